//! `esker output`.

use std::collections::BTreeMap;

use esker_project::{Project, Result, inspect};
use esker_value::json::Plain;
use esker_value::{Diagnostic, Text, Type, Value, convert};

use crate::args::Output;
use crate::terminal::Terminal;

type Outputs = BTreeMap<Text, Value>;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &Output) -> Result {
    if flags.raw && (flags.json || flags.name.is_none()) {
        return Err(Diagnostic::error(
            "`-raw` needs the name of one output, and cannot be used with `-json`",
        )
        .into());
    }
    let outputs = inspect::outputs(project)?;
    let Some(name) = &flags.name else {
        if flags.json {
            return terminal.print_json(&esker_plan::json::outputs(&outputs));
        }
        if outputs.is_empty() {
            terminal.warn(
                Diagnostic::warning("No outputs found")
                    .help("declare an `output` block, and run `esker apply`"),
            );
        }
        return terminal.write(|out| {
            esker_report::write_outputs(out, &outputs, terminal.style(flags.show_sensitive))
        });
    };
    let missing = || {
        let error = Diagnostic::error(format!("The state has no output `{name}`"));
        error
            .help(
                "run `esker apply` to save new outputs; an output whose value is null is not saved",
            )
            .suggest(name, outputs.keys())
    };
    let value = outputs.get(name.as_str()).ok_or_else(missing)?;
    if flags.json {
        terminal.print(&(Plain(value).to_json()? + "\n"))
    } else if flags.raw {
        let unfit = || {
            Diagnostic::error(format!(
                "`-raw` prints a string, a number or a bool, and `{name}` is {}",
                value.ty().describe()
            ))
        };
        let text = convert(value, Type::STRING).ok().and_then(|text| text.as_text().cloned());
        terminal.print_exact(&text.ok_or_else(|| unfit().help("use `-json`"))?)
    } else {
        terminal.print(&(esker_report::value_text(value, terminal.style(true)) + "\n"))
    }
}

/// Prints the outputs under a heading, if there are any.
pub(super) fn print_after_text(
    terminal: &Terminal,
    outputs: &Outputs,
    show_sensitive: bool,
) -> Result {
    if outputs.is_empty() {
        return Ok(());
    }
    terminal.print("\nOutputs:\n\n")?;
    terminal.write(|out| esker_report::write_outputs(out, outputs, terminal.style(show_sensitive)))
}
