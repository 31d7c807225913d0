//! `esker state report`.

use std::collections::BTreeMap;

use esker_project::inspect::{self, Overview, Shown};
use esker_project::{OutputFile, Project, Result};
use esker_value::{Diagnostic, Environment, Value};
use serde::Serialize;

use super::run::{Entry, entries};
use crate::args::Report;
use crate::commands::state::{resources, shown_values};
use crate::terminal::Terminal;

#[derive(Serialize)]
struct Document<'a, R> {
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<&'a str>,
    workspace: &'a str,
    resources: Vec<R>,
    outputs: BTreeMap<&'a str, Shown>,
    runs: Vec<Entry<'a>>,
}

pub fn run(project: &Project, terminal: &Terminal, flags: &Report) -> Result {
    let reveals = flags.showing.show_sensitive;
    deliver(project.environment(), terminal, flags, || {
        if !flags.showing.json {
            return Ok(inspect::page(project, reveals)?.html(reveals)?);
        }
        let overview = inspect::overview(project, reveals)?;
        let values = shown_values(&overview.attributes, reveals);
        Ok(serde_json::to_string_pretty(&document(None, &overview, &values, reveals)?)? + "\n")
    })
}

/// `values` has the attributes of each object, as they are to be shown.
pub fn document<'a>(
    root: Option<&'a str>,
    Overview { workspace, objects, outputs, log, .. }: &'a Overview,
    values: &'a [Value],
    reveals: bool,
) -> Result<impl Serialize + 'a> {
    let outputs = outputs.iter().map(|(name, it)| (name.as_str(), Shown::new(it, reveals)));
    Ok(Document {
        root,
        workspace,
        resources: resources(objects, values)?,
        outputs: outputs.collect(),
        runs: entries(log).collect(),
    })
}

/// Prints the report, or writes it to the file that `-out` names.
pub fn deliver(
    environment: &Environment,
    terminal: &Terminal,
    flags: &Report,
    report: impl FnOnce() -> Result<String>,
) -> Result {
    let Some(name) = &flags.out else { return terminal.print(&report()?) };
    let file = OutputFile::new(environment, name)?;
    Ok(file.write(report()?.as_bytes()).map_err(|error| {
        Diagnostic::error(format!("Cannot write `{}`: {error}", file.name().display()))
    })?)
}
