//! `esker convert`.

use std::path::PathBuf;

use esker_project::Result;
use esker_value::{Diagnostic, Diagnostics, Environment};

use crate::args::Convert;
use crate::terminal::Terminal;

/// Gives the configuration for some manifests, and their problems.
pub(crate) type Converter = fn(&Environment, &[PathBuf]) -> (String, Diagnostics);

/// Prints nothing beside an error, so that half a configuration is never taken for the whole.
pub(super) fn run(
    environment: &Environment,
    terminal: &Terminal,
    converter: Option<Converter>,
    flags: &Convert,
) -> Result {
    let convert = converter
        .ok_or_else(|| Diagnostic::error("This build of Esker does not support `convert`"))?;
    let (configuration, problems) = convert(environment, &flags.files);
    terminal.check(problems)?;
    terminal.print_exact(&configuration)
}
