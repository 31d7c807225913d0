//! `esker show`.

use std::path::Path;
use std::sync::Arc;

use esker_plan::{Plan, PlanFileError};
use esker_state::{Objects, State, tfstate};
use esker_value::{Diagnostic, Schema, decode_text};

use super::{output, plan};
use crate::Outcome;
use crate::args::Show;
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, flags: &Show) -> Outcome {
    let Some(path) = &flags.file else {
        return show_state(project, super::adoption::store_to_read(project)?.read()?, flags);
    };
    let (terminal, bytes) = (project.terminal, plan::read_file(path)?);
    match Plan::from_bytes(&bytes) {
        Ok(plan) if flags.json => terminal.write(|out| esker_plan::json::write_plan(out, &plan)),
        Ok(plan) => terminal.write(|out| {
            esker_report::write_plan(out, &plan, terminal.style(flags.show_sensitive))
        }),
        Err(PlanFileError::NotAPlan) => show_state(project, state_file(path, &bytes)?, flags),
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

fn show_state(project: &Project<'_>, mut state: State, flags: &Show) -> Outcome {
    let terminal = project.terminal;
    let schemas = give_types(project, &mut state.objects)?;
    if flags.json {
        return terminal.write(|out| esker_plan::json::write_state(out, &state));
    }
    if state.is_empty() {
        return terminal.print(if state.version.lineage.is_empty() {
            "No state.\n"
        } else {
            "The state is empty.\n"
        });
    }
    print_objects(project, &state.objects, &schemas, flags.show_sensitive)?;
    output::print_after_text(terminal, &output::decoded(&state.outputs)?, flags.show_sensitive)
}

/// Finds each object's schema, and gives its type to an object that was pushed without one.
pub(super) fn give_types(
    project: &Project<'_>,
    objects: &mut Objects,
) -> Outcome<Vec<Option<Arc<Schema>>>> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let typed = objects.iter_mut().map(|(key, object)| {
        let schema = runtime.block_on(project.engine.schema_of(key, object));
        if let (None, Some(schema)) = (object.ty, &schema) {
            Arc::make_mut(object).ty = Some(schema.ty());
        }
        schema
    });
    Ok(typed.collect())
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
