//! OpenTofu's encryption of state and plans: its `encryption` block, and `TF_ENCRYPTION`. Internal.

mod declaration;
mod encryption;
mod envelope;
mod external;
mod key_provider;
mod method;
mod pbkdf2;
mod program;
mod target;

pub use encryption::Encryption;
pub use envelope::is_encrypted;
