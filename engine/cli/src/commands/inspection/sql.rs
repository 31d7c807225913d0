//! `esker state sql`, and the views that it offers.

use esker_state::{Answer, Query, QueryError, Reader, Store, Subject};
use esker_value::{Diagnostic, Mode};
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::reading::{self, Shown, time_text};
use super::veil::Veil;
use crate::args::{Moment, Showing};
use crate::project::Project;
use crate::{Outcome, table};

/// These are an interface: a column may be added at the end, but never changed or removed.
const VIEWS: &str = "
    CREATE TABLE resources (address TEXT, module TEXT, type TEXT, name TEXT, provider TEXT, attributes TEXT);
    CREATE TABLE objects (address TEXT, deposed TEXT, block TEXT, mode TEXT, status TEXT);
    CREATE TABLE dependencies (address TEXT, depends_on TEXT);
    CREATE TABLE outputs (name TEXT, value TEXT, sensitive INTEGER);
    CREATE TABLE runs (serial INTEGER, time TEXT, user TEXT, git_commit TEXT, ci_job TEXT, outcome TEXT,
        command TEXT, started TEXT, ended TEXT);
    CREATE TABLE changes (serial INTEGER, address TEXT, action TEXT, deposed TEXT, kind TEXT);";

pub(super) fn run(
    project: &Project<'_>,
    sql: &str,
    at: Option<Moment>,
    showing: Showing,
    csv: bool,
) -> Outcome {
    if csv && showing.json {
        return Err(Diagnostic::error("`-csv` and `-json` cannot be used together").into());
    }
    let query = Query::new(VIEWS, sql).map_err(refusal)?;
    let (store, reader) = reading::state_at(project, at)?;
    fill_state(project, &query, &reader, showing.show_sensitive)?;
    fill_history(&query, &store, &reader)?;
    drop(reader);
    let Answer { columns, rows } = query.run().map_err(refusal)?;
    if showing.json {
        let records: Vec<_> = rows.iter().map(|row| Record(&columns, row)).collect();
        return project.terminal.print_json(&records);
    }
    let text = |cell| match cell {
        Json::Null => String::new(),
        Json::String(text) if csv => table::csv_text(&text),
        Json::String(text) => text,
        number => number.to_string(),
    };
    let rows = rows.into_iter().map(|row| row.into_iter().map(text).collect());
    let heading = columns.into_iter().map(Json::String).map(text).collect();
    let rows: Vec<Vec<String>> = std::iter::once(heading).chain(rows).collect();
    let write = if csv { table::write_csv } else { table::write_columns };
    project.terminal.write(|out| write(out, &rows))
}

fn refusal(error: QueryError) -> Diagnostic {
    Diagnostic::error(format!("Cannot run the query: {error}")).help(
        "write one SELECT in SQLite's dialect, over resources, objects, dependencies, outputs, runs \
         and changes",
    )
}

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$(json!($cell)),*] };
}

fn fill_state(project: &Project<'_>, query: &Query<'_>, reader: &Reader, reveals: bool) -> Outcome {
    let json = |value: &_| serde_json::to_string(&Shown::new(value, reveals));
    let views = ["resources", "objects", "dependencies", "outputs"];
    if !views.into_iter().any(|view| query.reads(view)) {
        return Ok(());
    }
    let mut objects = reader.objects()?;
    let veil = Veil::new(project, reader, &objects, reveals)?;
    if query.reads("outputs") {
        for (name, output) in veil.outputs(reader.outputs()?)? {
            let value = output.value()?;
            query.insert("outputs", row![name, json(&value)?, value.marks().is_sensitive()])?;
        }
    }
    for (key, object) in objects.iter().filter(|_| query.reads("objects")) {
        let (address, block) = (key.address.to_string(), key.address.block().to_string());
        let mode = if key.address.resource.mode == Mode::Data { "data" } else { "managed" };
        query.insert("objects", row![address, key.deposed, block, mode, object.status.word()])?;
    }
    objects.retain(|key, _| key.deposed.is_none());
    for (key, object) in objects.iter().filter(|_| query.reads("dependencies")) {
        for block in object.dependencies.iter() {
            query.insert("dependencies", row![key.address.to_string(), block.to_string()])?;
        }
    }
    if query.reads("resources") {
        for ((key, object), value) in objects.iter().zip(veil.values(&objects)?) {
            let (address, module) = (key.address.to_string(), key.address.module.to_string());
            let (id, provider) = (&key.address.resource, object.provider.source.to_string());
            let row = row![address, module, id.type_name, id.name, provider, json(&value)?];
            query.insert("resources", row)?;
        }
    }
    Ok(())
}

fn fill_history(query: &Query<'_>, store: &Store, reader: &Reader) -> Outcome {
    if query.reads("runs") {
        for run in store.runs(reader)? {
            let (by, outcome) = (&run.provenance, run.outcome.word());
            let mut row =
                row![run.serial, time_text(run.time()), by.user, by.git_commit, by.ci_job];
            row.extend(row![outcome, by.command, time_text(run.started), run.ended.map(time_text)]);
            query.insert("runs", row)?;
        }
    }
    if query.reads("changes") {
        for change in reader.changes()? {
            let (address, deposed, kind) = match change.subject {
                Subject::Object(key) => (key.address.to_string(), key.deposed, "resource"),
                output => (output.to_string(), None, "output"),
            };
            let row = row![change.serial, address, change.action.word(), deposed, kind];
            query.insert("changes", row)?;
        }
    }
    Ok(())
}

/// A row as an object, with its columns in their order.
struct Record<'a>(&'a [String], &'a [Json]);

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}
