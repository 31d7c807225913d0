//! `esker show`.

use std::sync::Arc;

use esker_project::inspect::{self, Document, RedactedState};
use esker_project::{Project, Result};
use esker_state::{Objects, decode_outputs};
use esker_value::Schema;

use super::output;
use crate::args::Show;
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &Show) -> Result {
    // As in Terraform, the JSON hides nothing.
    match inspect::show(project, flags.file.as_deref(), flags.show_sensitive || flags.json)? {
        Document::Plan(plan) if flags.json => {
            terminal.write_exact(|out| esker_plan::json::write_plan(out, &plan))
        }
        Document::Plan(plan) => terminal.write(|out| {
            esker_report::write_plan(out, &plan, terminal.style(flags.show_sensitive))
        }),
        Document::State(state) => show_state(terminal, &state, flags),
    }
}

fn show_state(
    terminal: &Terminal,
    RedactedState { state, schemas }: &RedactedState,
    flags: &Show,
) -> Result {
    if flags.json {
        return terminal.write_exact(|out| esker_plan::json::write_state(out, state));
    }
    if state.is_empty() {
        return terminal.print(if state.version.lineage.is_empty() {
            "No state.\n"
        } else {
            "The state is empty.\n"
        });
    }
    print_objects(terminal, &state.objects, schemas, flags.show_sensitive)?;
    let outputs = decode_outputs(&state.outputs)?;
    output::print_after_text(terminal, &outputs, flags.show_sensitive)
}

pub(super) fn print_objects(
    terminal: &Terminal,
    objects: &Objects,
    schemas: &[Option<Arc<Schema>>],
    show_sensitive: bool,
) -> Result {
    let style = terminal.style(show_sensitive);
    terminal.write(|out| {
        objects.iter().zip(schemas).enumerate().try_for_each(|(at, ((key, object), schema))| {
            out.write_all(if at == 0 { b"" } else { b"\n" })?;
            esker_report::write_object(out, key, object, schema.as_deref(), style)
        })
    })
}
