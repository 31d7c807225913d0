//! The flags of the commands that edit state, and of those for workspaces.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::shared::LockFlags;

#[derive(Args)]
pub(crate) struct Taint {
    /// An instance of a managed resource
    pub address: String,
    /// Succeed even if the state has no such instance
    #[arg(long)]
    pub allow_missing: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct Move {
    /// An instance, a resource or a module
    pub source: String,
    /// An address of the same kind and type, which must be free
    pub destination: String,
    /// Move the objects into the state of the root module in this folder, or of this name in .esker.hcl
    #[arg(long, value_name = "DIR")]
    pub to: Option<String>,
    /// Set an environment variable for that root module alone. A name with no value unsets it
    #[arg(long, value_name = "NAME=VALUE", requires = "to")]
    pub to_env: Vec<String>,
    /// Only say what would be moved
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct Remove {
    /// Instances, resources or modules
    #[arg(required = true, value_name = "ADDRESS")]
    pub addresses: Vec<String>,
    /// Only say what would be removed
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct ReplaceProvider {
    /// A provider's source, such as hashicorp/aws
    pub from: String,
    /// The source that takes its place
    pub to: String,
    /// Do not ask first
    #[arg(long)]
    pub auto_approve: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct ForceUnlock {
    /// The id that the refusal to lock has named; whichever lock there is if left out
    pub id: Option<String>,
    /// Do not ask first
    #[arg(long)]
    pub force: bool,
}

#[derive(Subcommand)]
pub(crate) enum Workspace {
    /// List the workspaces, with a star at the selected one
    List,
    /// Print the name of the selected workspace
    Show,
    /// Create a workspace, and select it
    New {
        name: String,
        /// Begin with the state in Terraform's state file
        #[arg(long, value_name = "FILE")]
        state: Option<PathBuf>,
        #[command(flatten)]
        locking: LockFlags,
    },
    /// Select the workspace that later commands work in
    Select {
        name: String,
        /// Create it if it does not exist
        #[arg(long)]
        or_create: bool,
        #[command(flatten)]
        locking: LockFlags,
    },
    /// Delete a workspace that holds no objects
    Delete {
        name: String,
        /// Do so even if it holds some, which are then forgotten
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        locking: LockFlags,
    },
}
