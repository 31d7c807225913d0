//! The flags of `init` that choose where state is kept.

use clap::Args;

#[derive(Args)]
pub(crate) struct BackendFlags {
    /// Set a backend argument, or load arguments from a file; may be repeated
    #[arg(long, value_name = "NAME=VALUE|FILE")]
    pub backend_config: Vec<String>,
    /// Switch to the new backend configuration without migrating the state
    #[arg(long)]
    pub reconfigure: bool,
    /// Migrate the state to the new backend, or from Esker's own database to a Terraform state file
    #[arg(long)]
    pub migrate_state: bool,
    /// Like -migrate-state, but overwrite any state already in the new backend
    #[arg(long)]
    pub force_copy: bool,
}
