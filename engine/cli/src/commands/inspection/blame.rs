//! `esker state blame`.

use esker_report::{differences, leaves};
use esker_state::{ObjectVersion, Objects};
use esker_value::Address;
use serde::Serialize;

use super::log::RunView;
use super::reading::{self, Shown};
use super::veil::{Veil, give_types};
use crate::args::Showing;
use crate::commands::state;
use crate::project::Project;
use crate::{Outcome, table};

#[derive(Serialize)]
struct Line<'a> {
    path: String,
    value: Shown,
    serial: u64,
    /// `None` if that run, or what it changed, has been pruned. The value may be older still.
    run: Option<RunView<'a>>,
}

pub(super) fn run(project: &Project<'_>, text: &str, showing: Showing) -> Outcome {
    let (address, (store, reader)) = (text.parse::<Address>()?, reading::state_at(project, None)?);
    let mut versions = reader.versions_of(&address)?;
    let Some(current) = versions.pop().filter(|version| version.until.is_none()) else {
        return Err(state::absent(text, &reader.addresses()?).into());
    };
    let (runs, pruned) = (store.runs(&reader)?, reader.pruned()?);
    let veil = Veil::new(project, &reader, &alone(&current), showing.show_sensitive)?;
    drop(reader);

    let value = veil.values(&alone(&current))?.remove(0);
    let parts = leaves(&value);
    let (mut serials, mut reached) = (vec![current.since; parts.len()], current.since);
    while let Some(earlier) = versions.pop().filter(|version| version.until == Some(reached))
        && serials.contains(&reached)
    {
        let mut earlier_object = alone(&earlier);
        give_types(project, earlier_object.iter_mut())?;
        let old = earlier_object[&earlier.key].value()?;
        for ((path, part), serial) in parts.iter().zip(&mut serials) {
            if *serial == reached
                && old.at(path).is_some_and(|old| differences(old, part).is_empty())
            {
                *serial = earlier.since;
            }
        }
        reached = earlier.since;
    }

    let lines = parts.into_iter().zip(serials).map(|((path, part), serial)| {
        let run =
            runs.binary_search_by_key(&serial, |run| run.serial).ok().filter(|_| serial > pruned);
        let value = Shown::new(part, showing.show_sensitive);
        Line { path: path.to_string(), value, serial, run: run.map(|at| RunView::new(&runs[at])) }
    });
    if showing.json {
        return project.terminal.print_json(&lines.collect::<Vec<_>>());
    }
    let mut rows =
        vec![["SERIAL", "TIME", "USER", "COMMIT", "ATTRIBUTE"].map(String::from).to_vec()];
    rows.extend(lines.map(|Line { path, value, serial, run }| {
        let attribute = format!("{path} = {value}");
        match run {
            Some(run) => {
                let (user, commit) = (run.user.unwrap_or("-").into(), run.short_commit());
                vec![serial.to_string(), run.time, user, commit, attribute]
            }
            None => {
                vec![format!("<={serial}"), "(pruned)".into(), "-".into(), "-".into(), attribute]
            }
        }
    }));
    project.terminal.write(|out| table::write_columns(out, &rows))
}

fn alone(version: &ObjectVersion) -> Objects {
    Objects::from([(version.key.clone(), version.object.clone())])
}
