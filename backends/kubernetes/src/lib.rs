//! The backend `kubernetes`. Internal.
