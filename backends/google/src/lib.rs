//! The backend `gcs`. Internal.
