//! `esker impact`.

use esker_state::{Direction, impact};
use serde_json::json;

use super::reading;
use crate::Outcome;
use crate::args::Impact;
use crate::commands::state;
use crate::project::Project;

pub fn run(project: &Project<'_>, flags: &Impact) -> Outcome {
    let (_, reader) = reading::state_at(project, None)?;
    let (all, objects, text) = (reader.addresses()?, reader.objects()?, &flags.address);
    drop(reader);
    let start = state::matching(&[text], &all)?;
    let direction = if flags.reverse { Direction::ToDependencies } else { Direction::ToDependants };
    let levels = impact(&objects, &start, direction);
    if flags.json {
        let rows = levels.iter().zip(1..).flat_map(|(level, depth)| {
            level.iter().map(move |address| json!({"address": address.to_string(), "depth": depth}))
        });
        return project.terminal.print_json(&rows.collect::<Vec<_>>());
    }
    project.terminal.write(|out| {
        match levels.is_empty() {
            true if flags.reverse => writeln!(out, "{text} depends on nothing in the state.")?,
            true => writeln!(out, "Nothing in the state depends on {text}.")?,
            false => {}
        }
        levels.iter().zip(1..).try_for_each(|(level, depth)| {
            writeln!(out, "Depth {depth}:")?;
            level.iter().try_for_each(|address| writeln!(out, "  {address}"))
        })
    })
}
