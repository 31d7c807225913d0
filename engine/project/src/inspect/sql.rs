//! `state sql`, and the views that it offers.

use esker_state::{Answer, History, Query, QueryError, Snapshot, Subject, Work};
use esker_value::{Diagnostic, Mode};
use serde_json::json;

use super::history::{Moment, state_at, time_text};
use super::log::Log;
use super::redaction::{Redactor, Shown};
use crate::project::Project;
use crate::result::Result;

/// These are an interface: a column may be added at the end, but never changed or removed.
const VIEWS: &str = "
    CREATE TABLE resources (address TEXT, module TEXT, type TEXT, name TEXT, provider TEXT, attributes TEXT);
    CREATE TABLE objects (address TEXT, deposed TEXT, block TEXT, mode TEXT, status TEXT);
    CREATE TABLE dependencies (address TEXT, depends_on TEXT);
    CREATE TABLE outputs (name TEXT, value TEXT, sensitive INTEGER);
    CREATE TABLE runs (serial INTEGER, time TEXT, user TEXT, git_commit TEXT, ci_job TEXT, outcome TEXT,
        command TEXT, started TEXT, ended TEXT, pull_request TEXT, digest TEXT);
    CREATE TABLE changes (serial INTEGER, address TEXT, action TEXT, deposed TEXT, kind TEXT, effect TEXT);";

pub fn query(
    project: &Project,
    sql: &str,
    at: Option<Moment>,
    shows_sensitive: bool,
) -> Result<Answer> {
    let query = Query::new(VIEWS, sql).map_err(refusal)?;
    let snapshot = state_at(project, at)?;
    fill_state(project, &query, &*snapshot, shows_sensitive)?;
    fill_history(&query, snapshot.history())?;
    drop(snapshot);
    Ok(query.run().map_err(refusal)?)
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

fn fill_state(
    project: &Project,
    query: &Query<'_>,
    snapshot: &dyn Snapshot,
    reveals: bool,
) -> Result {
    let json = |value: &_| serde_json::to_string(&Shown::new(value, reveals));
    let views = ["resources", "objects", "dependencies", "outputs"];
    if !views.into_iter().any(|view| query.reads(view)) {
        return Ok(());
    }
    let mut objects = snapshot.objects()?;
    let redactor = Redactor::new(project, snapshot, &objects, reveals)?;
    if query.reads("outputs") {
        for (name, output) in redactor.outputs(snapshot.outputs()?)? {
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
        for ((key, object), value) in
            objects.iter().zip(redactor.objects(objects.clone())?.values()?)
        {
            let (address, module) = (key.address.to_string(), key.address.module.to_string());
            let (id, provider) = (&key.address.resource, object.provider.source.to_string());
            let row = row![address, module, id.type_name, id.name, provider, json(&value)?];
            query.insert("resources", row)?;
        }
    }
    Ok(())
}

fn fill_history(query: &Query<'_>, history: &dyn History) -> Result {
    if !query.reads("runs") && !query.reads("changes") {
        return Ok(());
    }
    let log = Log::of(history)?;
    if query.reads("runs") {
        for run in log.runs() {
            let (by, outcome) = (&run.provenance, run.outcome.word());
            let mut row =
                row![run.serial, time_text(run.time()), by.user, by.git_commit, by.ci_job];
            row.extend(row![outcome, by.command, time_text(run.started), run.ended.map(time_text)]);
            let work = log.work(run.serial);
            row.extend(row![work.and_then(Work::requests), work.map(|it| &it.sanction.digest)]);
            query.insert("runs", row)?;
        }
    }
    if query.reads("changes") {
        for change in log.changes() {
            let (address, deposed, kind) = match &change.subject {
                Subject::Object(key) => (key.address.to_string(), key.deposed.as_ref(), "resource"),
                output => (output.to_string(), None, "output"),
            };
            let row = row![
                change.serial,
                address,
                change.action.word(),
                deposed,
                kind,
                log.effect(change)
            ];
            query.insert("changes", row)?;
        }
    }
    Ok(())
}
