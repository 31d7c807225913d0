//! `esker state report`.

use std::collections::BTreeMap;
use std::path::Path;

use esker_report::StatePage;
use esker_value::Diagnostic;
use serde::Serialize;

use super::log::{self, RunView};
use super::reading::{self, Shown};
use super::veil::Veil;
use crate::args::Showing;
use crate::commands::{output, plan};
use crate::project::Project;
use crate::{Outcome, private_file};

#[derive(Serialize)]
struct Document<'a, R> {
    workspace: &'a str,
    resources: Vec<R>,
    outputs: BTreeMap<&'a str, Shown>,
    runs: Vec<log::Entry<'a>>,
}

pub(super) fn run(project: &Project<'_>, out: Option<&Path>, showing: Showing) -> Outcome {
    out.into_iter().try_for_each(plan::refuse_to_overwrite)?;
    let (store, reader) = reading::state_at(project, None)?;
    let mut objects = reader.objects()?;
    let veil = Veil::new(project, &reader, &objects, showing.show_sensitive)?;
    let outputs = output::decoded(&veil.outputs(reader.outputs()?)?)?;
    let (runs, changes, pruned) = (store.runs(&reader)?, reader.changes()?, reader.pruned()?);
    drop(reader);
    let (workspace, show_sensitive) = (store.workspace(), showing.show_sensitive);
    let text = if showing.json {
        let values = reading::shown_values(&veil, &objects, show_sensitive)?;
        let outputs =
            outputs.iter().map(|(name, it)| (name.as_str(), Shown::new(it, show_sensitive)));
        let document = Document {
            workspace,
            resources: reading::resources(&objects, &values)?,
            outputs: outputs.collect(),
            runs: log::entries(&runs, &changes, pruned).collect(),
        };
        serde_json::to_string_pretty(&document)? + "\n"
    } else {
        let schemas = &veil.objects(&mut objects)?;
        let runs =
            &Vec::from_iter(runs.iter().rev().map(|it| (it.serial, RunView::new(it).to_string())));
        let (objects, outputs, changes) = (&objects, &outputs, &changes);
        StatePage { workspace, objects, schemas, outputs, runs, changes, show_sensitive }.html()?
    };
    let Some(path) = out else { return project.terminal.print(&text) };
    let written = private_file::write(path, text.as_bytes()).map(drop);
    Ok(written.map_err(|error| {
        Diagnostic::error(format!("Cannot write `{}`: {error}", path.display()))
    })?)
}
