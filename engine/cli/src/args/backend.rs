//! The flags of `init` that choose where state is kept.

use clap::Args;

#[derive(Args)]
pub(crate) struct BackendFlags {
    /// A setting of the backend, or a file of them; may be repeated
    #[arg(long, value_name = "NAME=VALUE|FILE")]
    pub backend_config: Vec<String>,
    /// Use a changed backend as it is, and leave the state where it was
    #[arg(long)]
    pub reconfigure: bool,
    /// Move the state to a changed backend, or from Esker's own database to Terraform's file
    #[arg(long)]
    pub migrate_state: bool,
    /// Like -migrate-state, but overwrite any state already in the new backend
    #[arg(long)]
    pub force_copy: bool,
}
