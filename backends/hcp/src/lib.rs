//! The `cloud` block and the backend `remote`: state in a workspace of HCP Terraform or Terraform
//! Enterprise. Internal.

mod api;
mod mapping;
mod store;
mod workspace;

pub use store::{open_cloud, open_remote};
