//! The flags of `roots`, and those that make a command work on every root module.

use clap::Args;
use esker_value::Diagnostic;

use super::values::VariableFlags;

#[derive(Args)]
pub(crate) struct Roots {
    /// Show which root modules are affected by changes since the merge base with this git revision
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct All {
    /// Run the command on every root module in or below this folder
    #[arg(long)]
    pub all: bool,
    /// With -all, limit the number of root modules that run at once [default: the number of cores,
    /// from 4 to 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub root_parallelism: Option<u16>,
}

#[derive(Args, Default)]
pub(crate) struct Affected {
    #[command(flatten)]
    pub all: All,
    /// With -all, run only on root modules affected by changes since the merge base with this git
    /// revision
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
}

impl All {
    /// Whether the command is for all roots. `base` is a `-base` that only `-all` gives a meaning.
    pub fn is_given(self, base: Option<&String>) -> Result<bool, Diagnostic> {
        let stray = base.map(|_| "-base").or(self.root_parallelism.map(|_| "-root-parallelism"));
        match stray.filter(|_| !self.all) {
            Some(flag) => {
                Err(Diagnostic::error(format!("`{flag}` needs `-all` with this command")))
            }
            None => Ok(self.all),
        }
    }
}
