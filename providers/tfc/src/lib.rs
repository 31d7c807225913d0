//! The provider `tfc`: the `Workspace` object of the HCP Terraform operator, applied straight to
//! the API of HCP Terraform or Terraform Enterprise. Internal.

mod api;
mod collections;
mod convert;
mod schema;
mod sources;
mod workspace;

pub use convert::convert;
use esker_provider::{Provider, ProviderBuilder};

const RESOURCE_TYPE: &str = "tfc_workspace";

pub fn provider() -> Provider {
    ProviderBuilder::with_environment("esker/tfc", api::Api::new)
        .settings(schema::settings)
        .resource::<workspace::WorkspaceResource>(RESOURCE_TYPE)
        .build()
}
