//! The backend `consul`. Internal.
