//! Terraform's version 4 state file, in both directions. Fields that Esker does not know survive.

mod read;
mod write;

pub use read::{StateFileError, origin, read};
pub use write::write;

const FILE_VERSION: u64 = 4;
/// The payload field that keeps the unknown fields of the resource around an instance.
const RESOURCE_FIELD: &str = "esker_resource";
