//! The flags of the commands that edit state, and of those for workspaces.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::shared::LockFlags;

#[derive(Args)]
pub(crate) struct Taint {
    /// The address of a managed resource instance
    pub address: String,
    /// Succeed even if the resource instance is not in the state
    #[arg(long)]
    pub allow_missing: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct Move {
    /// The address of the resource, resource instance or module to move
    pub source: String,
    /// The new address, which must be unused and of the same kind and resource type
    pub destination: String,
    /// Move to the state of another root module, given by its folder or its name in .esker.hcl
    #[arg(long, value_name = "DIR")]
    pub to: Option<String>,
    /// Set an environment variable for the -to root module only. NAME without a value unsets the
    /// variable
    #[arg(long, value_name = "NAME=VALUE", requires = "to")]
    pub to_env: Vec<String>,
    /// Show what would be moved, without changing the state
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct Remove {
    /// The addresses of the resources, resource instances or modules to remove
    #[arg(required = true, value_name = "ADDRESS")]
    pub addresses: Vec<String>,
    /// Show what would be removed, without changing the state
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct ReplaceProvider {
    /// The source address of the provider to replace, such as hashicorp/aws
    pub from: String,
    /// The source address of the new provider
    pub to: String,
    /// Skip interactive approval
    #[arg(long)]
    pub auto_approve: bool,
    #[command(flatten)]
    pub locking: LockFlags,
}

#[derive(Args)]
pub(crate) struct ForceUnlock {
    /// The lock ID from the lock error. Defaults to the current lock
    pub id: Option<String>,
    /// Skip interactive approval
    #[arg(long)]
    pub force: bool,
}

#[derive(Subcommand)]
pub(crate) enum Workspace {
    /// List the workspaces, marking the current one with *
    List,
    /// Show the name of the current workspace
    Show,
    /// Create a new workspace and select it
    New {
        /// The name of the workspace
        name: String,
        /// Copy this Terraform state file into the new workspace
        #[arg(long, value_name = "FILE")]
        state: Option<PathBuf>,
        #[command(flatten)]
        locking: LockFlags,
    },
    /// Select a workspace
    Select {
        /// The name of the workspace
        name: String,
        /// Create the workspace if it does not exist
        #[arg(long)]
        or_create: bool,
        #[command(flatten)]
        locking: LockFlags,
    },
    /// Delete an empty workspace
    Delete {
        /// The workspace to delete
        name: String,
        /// Delete the workspace even if it manages resources. The resources are not destroyed
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        locking: LockFlags,
    },
}
