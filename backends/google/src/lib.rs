//! The backend `gcs`, modules from its buckets, and keys from Google Cloud KMS. Internal.

mod bucket;
mod client;
mod credentials;
mod kms;
mod objects;
mod store;

pub use kms::open_kms;
pub use objects::open_objects;
pub use store::open;
