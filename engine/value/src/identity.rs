//! What a provider knows an object by, whatever becomes of its attributes.

/// Only the provider has its schema, so everything else keeps it as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The version of the provider's identity schema, which is apart from that of the attributes.
    pub version: u64,
    /// An object, as in Terraform's state file.
    pub json: String,
}
