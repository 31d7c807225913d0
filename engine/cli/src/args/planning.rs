//! The flags of the commands that plan.

use std::path::PathBuf;

use clap::Args;

use super::{LockFlags, VariableFlags, WarningFlags};

/// The flags that `plan`, `apply` and `destroy` share.
#[derive(Args)]
pub(crate) struct Planning {
    #[command(flatten)]
    pub variables: VariableFlags,
    /// With -refresh=false, take the state as it is and read no objects
    #[arg(long, default_value_t = true)]
    pub refresh: bool,
    /// With -input=false, never ask anything
    #[arg(long, default_value_t = true)]
    pub input: bool,
    /// The most operations at once
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    pub parallelism: u32,
    /// Show sensitive values
    #[arg(long)]
    pub show_sensitive: bool,
    /// Print no progress lines
    #[arg(long)]
    pub concise: bool,
    #[command(flatten)]
    pub locking: LockFlags,
    #[command(flatten)]
    pub warnings: WarningFlags,
}

#[derive(Args)]
pub(crate) struct Plan {
    /// Save the plan, to apply exactly that later
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Plan to destroy every object
    #[arg(long)]
    pub destroy: bool,
    /// Exit with 2 if there are changes, 0 if there are none, and 1 on an error
    #[arg(long)]
    pub detailed_exitcode: bool,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(crate) struct Apply {
    /// A saved plan, which is applied without asking
    pub plan: Option<PathBuf>,
    /// Destroy every object
    #[arg(long)]
    pub destroy: bool,
    #[command(flatten)]
    pub run: Destroy,
}

#[derive(Args)]
pub(crate) struct Destroy {
    /// Do not ask first
    #[arg(long)]
    pub auto_approve: bool,
    #[command(flatten)]
    pub planning: Planning,
}
