//! The backend `s3`, modules from its buckets, and keys from AWS KMS. Internal.

mod bucket;
mod client;
mod credentials;
mod endpoints;
mod kms;
mod locks;
mod objects;
mod profiles;
mod protocol;
mod sso;
mod store;
mod sts;
mod table;

pub use kms::open_kms;
pub use objects::open_objects;
pub use store::open;
