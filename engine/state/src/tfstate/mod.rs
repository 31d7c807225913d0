//! Terraform's version 4 state file, in both directions. Fields that Esker does not know survive.
//!
//! What only Esker records goes into fields that begin with `esker_`, which Terraform and OpenTofu skip.

mod compare;
mod read;
mod write;

pub use compare::have_same_objects;
pub use read::{StateFileError, origin, read};
use serde::{Deserialize, Serialize};
pub use write::write;

const FILE_VERSION: u64 = 4;
/// The payload field that keeps the unknown fields of the resource around an instance.
pub(crate) const RESOURCE_FIELD: &str = "esker_resource";

/// An element of `esker_interrupted`: an operation that began and has no recorded end.
#[derive(Serialize, Deserialize)]
struct Interrupted {
    address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    deposed: Option<esker_value::Text>,
    operation: String,
}
