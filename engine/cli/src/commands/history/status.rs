//! `esker state status`.

use std::io::{self, Write};

use esker_project::inspect::{self, OpenOperation};
use esker_project::{Project, Result};
use esker_state::ObjectKey;
use esker_value::printable;
use serde::Serialize;

use super::run::RunView;
use crate::terminal::Terminal;

#[derive(Serialize)]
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

pub fn run(project: &Project, terminal: &Terminal, json: bool) -> Result {
    let status = inspect::status(project)?;
    let operation = |OpenOperation { intent, serial }: &OpenOperation| Operation {
        address: intent.key.to_string(),
        operation: intent.operation.verb(),
        serial: *serial,
    };
    let names = |keys: &[ObjectKey]| keys.iter().map(ToString::to_string).collect();
    let report = Report {
        workspace: &status.workspace,
        serial: status.last_run.as_ref().map_or(0, |run| run.serial),
        lock: status.lock.as_ref().map(ToString::to_string),
        last_run: status.last_run.as_ref().map(RunView::new),
        in_flight: status.in_flight.iter().map(operation).collect(),
        interrupted: status.interrupted.iter().map(operation).collect(),
        tainted: names(&status.tainted),
        incomplete: names(&status.incomplete),
        deposed: names(&status.deposed),
    };
    match json {
        true => terminal.print_json(&report),
        false => terminal.write(|out| write_text(out, &report)),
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
