//! What the backends of AWS, Azure and Google share: credentials that expire, the means by which
//! the crate `reqsign` gets them, and requests that are safe to repeat. Internal.

mod cached;
mod context;
mod crypto;
mod sending;
mod system;
mod uploads;

pub use cached::{Cached, Expiring};
pub use context::context;
pub use crypto::Crypto;
pub use sending::{RETRIES, Unsigned, metadata_client, retry, send};
pub use system::{read_file, run, user_path};
pub use uploads::{Refusal, Uploads, Written};
