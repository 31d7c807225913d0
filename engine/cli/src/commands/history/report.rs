//! `esker state report`.

use std::collections::BTreeMap;
use std::path::Path;

use esker_project::inspect::{self, Overview, Redacted, Shown};
use esker_project::{OutputFile, Project, Result};
use esker_report::StatePage;
use esker_value::Diagnostic;
use serde::Serialize;

use super::run::{Entry, RunView, entries};
use crate::args::Showing;
use crate::commands::state::{resources, shown_values};
use crate::terminal::Terminal;

#[derive(Serialize)]
struct Document<'a, R> {
    workspace: &'a str,
    resources: Vec<R>,
    outputs: BTreeMap<&'a str, Shown>,
    runs: Vec<Entry<'a>>,
}

pub fn run(project: &Project, terminal: &Terminal, out: Option<&Path>, showing: Showing) -> Result {
    let file = out.map(|name| OutputFile::new(project.environment(), name)).transpose()?;
    let show_sensitive = showing.show_sensitive;
    let Overview { workspace, objects, outputs, log } =
        &inspect::overview(project, show_sensitive)?;
    let text = if showing.json {
        let values = shown_values(objects, show_sensitive)?;
        let outputs =
            outputs.iter().map(|(name, it)| (name.as_str(), Shown::new(it, show_sensitive)));
        let document = Document {
            workspace,
            resources: resources(&objects.objects, &values)?,
            outputs: outputs.collect(),
            runs: entries(log).collect(),
        };
        serde_json::to_string_pretty(&document)? + "\n"
    } else {
        let runs = log.runs().iter().rev().map(|it| (it.serial, RunView::new(it).to_string()));
        let (Redacted { objects, schemas }, runs, changes) =
            (objects, &Vec::from_iter(runs), log.changes());
        StatePage { workspace, objects, schemas, outputs, runs, changes, show_sensitive }.html()?
    };
    let Some(file) = file else { return terminal.print(&text) };
    Ok(file.write(text.as_bytes()).map_err(|error| {
        Diagnostic::error(format!("Cannot write `{}`: {error}", file.name().display()))
    })?)
}
