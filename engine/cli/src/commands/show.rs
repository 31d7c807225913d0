//! `esker show`.

use std::path::Path;
use std::sync::Arc;

use esker_plan::{Plan, PlanFileError};
use esker_state::{Objects, Reader, State, tfstate};
use esker_value::{Diagnostic, Schema, decode_text};

use super::inspection::veil::Veil;
use super::{output, plan};
use crate::Outcome;
use crate::args::Show;
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, flags: &Show) -> Outcome {
    // As in Terraform, the JSON hides nothing.
    let reveals = flags.show_sensitive || flags.json;
    let Some(path) = &flags.file else {
        let reader = super::adoption::store_to_read(project)?.reader()?;
        let state = reader.as_ref().map(Reader::state).transpose()?.unwrap_or_default();
        let veil = match reader {
            Some(reader) => Veil::new(project, &reader, &state.objects, reveals)?,
            None => Veil::of_file(project, &state, reveals)?,
        };
        return show_state(project, (state, veil), flags);
    };
    let (terminal, bytes) = (project.terminal, plan::read_file(path)?);
    match Plan::from_bytes(&bytes) {
        Ok(plan) if flags.json => {
            terminal.write_exact(|out| esker_plan::json::write_plan(out, &plan))
        }
        Ok(plan) => terminal.write(|out| {
            esker_report::write_plan(out, &plan, terminal.style(flags.show_sensitive))
        }),
        Err(PlanFileError::NotAPlan) => {
            let state = state_file(path, &bytes)?;
            let veil = Veil::of_file(project, &state, reveals)?;
            show_state(project, (state, veil), flags)
        }
        Err(error) => Err(plan::unreadable(path, &error).into()),
    }
}

fn state_file(path: &Path, bytes: &[u8]) -> Result<State, Diagnostic> {
    let state = decode_text(bytes).map_err(|error| error.to_string());
    state.and_then(|text| tfstate::read(&text).map_err(|error| error.to_string())).map_err(
        |cause| {
            Diagnostic::error(format!(
                "`{}` is neither a plan that Esker saved nor a state file",
                path.display()
            ))
            .detail(format!("As a state file: {cause}."))
        },
    )
}

fn show_state(
    project: &Project<'_>,
    (mut state, veil): (State, Veil<'_>),
    flags: &Show,
) -> Outcome {
    let terminal = project.terminal;
    let schemas = veil.objects(&mut state.objects)?;
    if flags.json {
        return terminal.write_exact(|out| esker_plan::json::write_state(out, &state));
    }
    if state.is_empty() {
        return terminal.print(if state.version.lineage.is_empty() {
            "No state.\n"
        } else {
            "The state is empty.\n"
        });
    }
    print_objects(project, &state.objects, &schemas, flags.show_sensitive)?;
    let outputs = output::decoded(&veil.outputs(state.outputs)?)?;
    output::print_after_text(terminal, &outputs, flags.show_sensitive)
}

pub(super) fn print_objects(
    project: &Project<'_>,
    objects: &Objects,
    schemas: &[Option<Arc<Schema>>],
    show_sensitive: bool,
) -> Outcome {
    let style = project.terminal.style(show_sensitive);
    project.terminal.write(|out| {
        objects.iter().zip(schemas).enumerate().try_for_each(|(at, ((key, object), schema))| {
            out.write_all(if at == 0 { b"" } else { b"\n" })?;
            esker_report::write_object(out, key, object, schema.as_deref(), style)
        })
    })
}
