//! Credentials for the clouds' backends. Internal.
