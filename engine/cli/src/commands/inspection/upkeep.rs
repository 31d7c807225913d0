//! `esker state prune`, `esker state backup` and `esker state check`.

use std::path::Path;
use std::time::Duration;

use esker_state::{Provenance, Pruned, Reader, StateError, Store};
use esker_value::Diagnostic;
use serde_json::json;

use super::reading;
use crate::args::{Moment, Prune};
use crate::commands::adoption;
use crate::project::Project;
use crate::{Outcome, key};

/// How many faults an error names.
const FAULTS_NAMED: usize = 20;

pub(super) fn prune(project: &Project<'_>, flags: &Prune) -> Outcome {
    adoption::refuse_changed_backend()?;
    let store = project.store()?;
    let (verb, (oldest, Pruned { runs, versions })) = match flags.dry_run {
        true => ("Would erase", prunable(project, flags)?),
        false => project.writing(&store, "state prune", &flags.locking, |lock| {
            let found = prunable(project, flags)?;
            Ok(store.prune(lock, found.0).map(|()| ("Erased", found))?)
        })?,
    };
    project.terminal.print(&format!(
        "{verb} {runs} run(s) and {versions} old version(s). The oldest state kept is serial {oldest}.\n"
    ))
}

/// The oldest serial to keep, and what lies before it.
fn prunable(project: &Project<'_>, flags: &Prune) -> Outcome<(u64, Pruned)> {
    let (store, reader) = reading::history(project)?;
    let runs = store.runs(&reader)?;
    let oldest = match flags.before {
        Some(Moment::Time(time)) => reading::run_at(&runs, time),
        Some(Moment::Serial(serial)) if serial > reader.version()?.serial => {
            return Err(StateError::NoSuchRun(serial).into());
        }
        Some(Moment::Serial(serial)) => runs.iter().rfind(|run| run.serial <= serial),
        None => flags.keep.and_then(|count| runs.iter().nth_back(count as usize - 1)),
    };
    let oldest = oldest.or(runs.first()).map_or(0, |run| run.serial);
    Ok((oldest, reader.prunable(oldest)?))
}

pub(super) fn backup(project: &Project<'_>, path: &Path, json: bool) -> Outcome {
    let reader = project.store()?.reader()?.ok_or_else(reading::no_state)?;
    write_backup(&reader, path)?;
    drop(reader);
    match json {
        true => project.terminal.print_json(&json!({"file": path.to_string_lossy()})),
        false => project.terminal.print(&format!("Saved a copy in {}.\n", path.display())),
    }
}

/// The file appears whole or not at all, and never in place of another.
pub fn write_backup(source: &Reader, path: &Path) -> Outcome {
    let refusal = |cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("Cannot save a copy in `{}`: {cause}", path.display()))
    };
    if path.symlink_metadata().is_ok() {
        return Err(refusal(&"it exists already").help("choose another name").into());
    }
    let beside = Path::new(".").join(path).with_file_name("");
    let folder = tempfile::tempdir_in(beside).map_err(|error| refusal(&error.kind()))?;
    let copy = Store::in_folder(folder.path()).with_key(key::current()?).as_a_whole();
    copy.copy_from(&copy.lock("state backup", Provenance::default(), Duration::ZERO)?, source)?;
    let moved = std::fs::rename(folder.path().join(Store::FILE_NAME), path);
    Ok(moved.map_err(|error| refusal(&error))?)
}

pub(super) fn check(project: &Project<'_>, json: bool) -> Outcome {
    let faults = match project.store()?.reader() {
        Err(StateError::Damaged(cause)) => vec![cause],
        reader => reader?.ok_or_else(reading::no_state)?.check()?,
    };
    if json {
        project.terminal.print_json(&json!({"sound": faults.is_empty(), "faults": faults}))?;
    } else if faults.is_empty() {
        project.terminal.print("The state and its history are sound.\n")?;
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "The state is damaged in {} place(s), and was left untouched",
        faults.len()
    ))
    .detail(faults[..faults.len().min(FAULTS_NAMED)].join("\n"))
    .help("put a backup in its place, or save what is left with `esker state pull -at` or `-allow-incomplete`")
    .into())
}
