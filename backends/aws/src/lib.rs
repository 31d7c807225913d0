//! The backend `s3`, and keys from AWS KMS. Internal.

mod bucket;
mod client;
mod credentials;
mod endpoints;
mod kms;
mod locks;
mod profiles;
mod protocol;
mod sso;
mod store;
mod sts;
mod table;

pub use kms::open_kms;
pub use store::open;
