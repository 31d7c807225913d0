//! `esker convert`.

use esker_value::Diagnostic;

use crate::args::Convert;
use crate::terminal::Terminal;
use crate::{Converter, Outcome};

/// Prints nothing beside an error, so that half a configuration is never taken for the whole.
pub(super) fn run(terminal: &Terminal, converter: Option<Converter>, flags: &Convert) -> Outcome {
    let convert = converter.ok_or_else(|| Diagnostic::error("This build has no converter"))?;
    let (configuration, problems) = convert(crate::environment(), &flags.files);
    terminal.check(problems)?;
    terminal.print_exact(&configuration)
}
