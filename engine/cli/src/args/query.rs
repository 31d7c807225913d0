//! The flags of `query`.

use std::path::PathBuf;

use clap::Args;

use super::planning::Stream;
use super::shared::WarningFlags;
use super::values::VariableFlags;

#[derive(Args)]
pub(crate) struct Query {
    /// The resource types to list. With none, run the list blocks of the .tfquery.hcl files
    #[arg(value_name = "TYPE")]
    pub types: Vec<String>,
    /// Show only the objects that no state has
    #[arg(long)]
    pub unmanaged: bool,
    /// Compare with the state of every root module in the repository
    #[arg(long)]
    pub all: bool,
    /// Write an import block and a resource block into this new file for each unmanaged object
    #[arg(long, value_name = "FILE")]
    pub generate_config_out: Option<PathBuf>,
    #[command(flatten)]
    pub variables: VariableFlags,
    /// With -input=false, never ask anything
    #[arg(long, default_value_t = true)]
    pub input: bool,
    #[command(flatten)]
    pub stream: Stream,
    #[command(flatten)]
    pub warnings: WarningFlags,
}
