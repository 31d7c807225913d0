//! Terraform's version 4 state file, in both directions. Fields that Esker does not know survive.
//!
//! What only Esker records goes into fields that begin with `esker_`, which Terraform and OpenTofu skip.

mod closure;
mod compare;
mod read;
mod write;

pub use compare::have_same_objects;
pub(crate) use compare::{is_same_object, would_be_same_file};
pub(crate) use read::read_shared;
pub use read::{StateFileError, origin, read};
use serde::{Deserialize, Serialize};
pub use write::write;
pub(crate) use write::{outputs_json, write_shared};

const FILE_VERSION: u64 = 4;
pub(crate) const VERSION_FIELD: &str = "terraform_version";
/// Describes the run of Esker that wrote a shared file.
const RUN_FIELD: &str = "esker_run";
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
