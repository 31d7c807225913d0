//! The flags of `query`.

use std::path::PathBuf;

use clap::Args;

use super::planning::Stream;
use super::shared::WarningFlags;
use super::values::VariableFlags;

#[derive(Args)]
pub(crate) struct Query {
    /// The resource types to list. By default, run the list blocks in .tfquery.hcl files
    #[arg(value_name = "TYPE")]
    pub types: Vec<String>,
    /// Show only the objects that are not in any state
    #[arg(long)]
    pub unmanaged: bool,
    /// Compare with the state of every root module in the repository
    #[arg(long)]
    pub all: bool,
    /// Generate import and resource blocks in this new file for the unmanaged objects
    #[arg(long, value_name = "FILE")]
    pub generate_config_out: Option<PathBuf>,
    #[command(flatten)]
    pub variables: VariableFlags,
    /// With -input=false, disable interactive prompts
    #[arg(long, default_value_t = true)]
    pub input: bool,
    #[command(flatten)]
    pub stream: Stream,
    #[command(flatten)]
    pub warnings: WarningFlags,
}
