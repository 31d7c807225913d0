//! `esker state status`.

use std::io::{self, Write};

use esker_state::{Outcome as RunOutcome, Status};
use serde::Serialize;

use super::log::RunView;
use crate::Outcome;
use crate::commands::{adoption, rescue};
use crate::project::Project;
use crate::table::printable;

#[derive(Default, Serialize)]
struct Report<'a> {
    workspace: &'a str,
    serial: u64,
    lock: Option<String>,
    last_run: Option<RunView<'a>>,
    in_flight: Vec<Operation>,
    interrupted: Vec<Operation>,
    tainted: Vec<String>,
    incomplete: Vec<String>,
    deposed: Vec<String>,
}

#[derive(Serialize)]
struct Operation {
    address: String,
    operation: &'static str,
    serial: u64,
}

pub(super) fn run(project: &Project<'_>, json: bool) -> Outcome {
    let store = adoption::store_to_read(project)?;
    let reader = store.reader()?;
    let last = reader.as_ref().map(|it| store.runs(it)).transpose()?.and_then(|mut it| it.pop());
    let running = last.as_ref().filter(|run| run.outcome == RunOutcome::Running);
    let mut report = Report {
        workspace: store.workspace(),
        serial: last.as_ref().map_or(0, |run| run.serial),
        lock: store.lock_holder()?.map(|holder| holder.to_string()),
        last_run: last.as_ref().map(RunView::new),
        ..Report::default()
    };
    if let Some(reader) = reader {
        for (intent, serial) in reader.intents()? {
            let is_running = running.is_some_and(|run| run.serial == serial);
            let list = if is_running { &mut report.in_flight } else { &mut report.interrupted };
            let (address, operation) = (intent.key.to_string(), intent.operation.verb());
            list.push(Operation { address, operation, serial });
        }
        for (key, object) in reader.unsettled_objects()? {
            let list = match object.status {
                _ if key.deposed.is_some() => &mut report.deposed,
                Status::Incomplete => &mut report.incomplete,
                _ => &mut report.tainted,
            };
            list.push(key.to_string());
        }
        let unsaved = rescue::refuse_unsaved_work(&store, &reader.version()?).err();
        project.terminal.report(unsaved.iter().map(adoption::as_warning).collect());
    }
    match json {
        true => project.terminal.print_json(&report),
        false => project.terminal.write(|out| write_text(out, &report)),
    }
}

fn write_text(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    writeln!(out, "Workspace: {}", report.workspace)?;
    match &report.lock {
        Some(holder) => writeln!(out, "Lock:      held by {}", printable(holder)),
        None => writeln!(out, "Lock:      free"),
    }?;
    match &report.last_run {
        Some(run) => {
            writeln!(out, "Last run:  serial {}, {}", run.serial, printable(&run.to_string()))
        }
        None => writeln!(out, "Last run:  none"),
    }?;
    let line =
        |it: &Operation| format!("{} of {}, in serial {}", it.operation, it.address, it.serial);
    for (heading, lines) in [
        ("In flight", &report.in_flight.iter().map(line).collect()),
        ("Interrupted", &report.interrupted.iter().map(line).collect()),
        ("Tainted", &report.tainted),
        ("Incomplete", &report.incomplete),
        ("Deposed", &report.deposed),
    ] {
        if !lines.is_empty() {
            writeln!(out, "\n{heading}:\n  {}", lines.join("\n  "))?;
        }
    }
    Ok(())
}
