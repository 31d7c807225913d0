//! The flags of `roots`, and those that make a command work on every root module.

use clap::Args;

use super::values::VariableFlags;

#[derive(Args)]
pub(crate) struct Roots {
    /// Mark the roots that the changes since the merge base of this git revision affect
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}
