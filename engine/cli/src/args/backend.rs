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
    /// Copy the state, with its history, to a changed backend
    #[arg(long)]
    pub migrate_state: bool,
    /// The same, even over a state that has runs of its own
    #[arg(long)]
    pub force_copy: bool,
}
