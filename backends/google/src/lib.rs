//! The backend `gcs`, and keys from Google Cloud KMS. Internal.

mod bucket;
mod client;
mod credentials;
mod kms;
mod store;

pub use kms::open_kms;
pub use store::open;
