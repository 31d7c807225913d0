//! The backend `s3`, and keys from AWS KMS. Internal.
