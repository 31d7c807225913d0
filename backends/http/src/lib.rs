//! The backend `http`. Internal.
