//! `state prune`, `state backup`, `state check` and `state discard-unsaved`.

use std::path::Path;
use std::time::Duration;

use esker_state::{LockRequest, Provenance, Pruned, RowBackend, StateError, Store};
use esker_value::Diagnostic;

use crate::inspect::{Moment, no_state, run_at, with_history};
use crate::project::Project;
use crate::result::Result;
use crate::state::LockOptions;
use crate::state::root_backend::RootBackend;

/// How much history to keep.
#[derive(Clone, Copy)]
pub enum Keep {
    /// The states of so many runs, which is at least 1.
    Last(usize),
    /// The state of this moment, and all later ones.
    Since(Moment),
}

pub struct Pruning {
    /// The oldest serial that is kept.
    pub oldest: u64,
    pub erased: Pruned,
}

pub fn prune(
    project: &Project,
    keep: Keep,
    is_dry_run: bool,
    locking: LockOptions,
) -> Result<Pruning> {
    let state = project.state();
    state.refuse_changed_backend()?;
    let store = state.unchecked()?;
    let (backend, workspace) = match state.backend()? {
        RootBackend::Own(rows, _) => (rows, store.workspace()),
        RootBackend::Shared(shared) => {
            let oldest = oldest_to_keep(project, keep)?;
            let count = shared.prune(store.workspace(), oldest, is_dry_run)?.ok_or_else(|| {
                Diagnostic::error("This state's history is kept by the backend's own versioning, which Esker does not prune")
                    .help("set a rule on the bucket or the container that expires old versions")
            })?;
            return Ok(Pruning { oldest, erased: Pruned { runs: count, versions: count } });
        }
    };
    let lock =
        (!is_dry_run).then(|| state.lock_history(backend, Some(workspace), "state prune", locking));
    let (lock, oldest) = (lock.transpose()?, oldest_to_keep(project, keep)?);
    let erased = backend.prunable(workspace, oldest)?;
    lock.iter().try_for_each(|lock| lock.prune(workspace, oldest))?;
    Ok(Pruning { oldest, erased })
}

fn oldest_to_keep(project: &Project, keep: Keep) -> Result<u64> {
    let snapshot = with_history(project)?;
    let runs = snapshot.history().runs()?;
    let oldest = match keep {
        Keep::Since(Moment::Time(time)) => run_at(&runs, time),
        Keep::Since(Moment::Serial(serial)) if serial > snapshot.version()?.serial => {
            return Err(StateError::NoSuchRun(serial).into());
        }
        Keep::Since(Moment::Serial(serial)) => runs.iter().rfind(|run| run.serial <= serial),
        Keep::Last(count) => runs.iter().nth_back(count.saturating_sub(1)),
    };
    Ok(oldest.or(runs.first()).map_or(0, |run| run.serial))
}

/// Writes a consistent copy of all workspaces. That of Esker's own state has its history too.
pub fn backup(project: &Project, file: &Path) -> Result {
    project.state().unchecked()?.snapshot()?.ok_or_else(no_state)?;
    let request = LockRequest::new("state backup", Provenance::default(), Duration::ZERO);
    write_backup(project, file, |copy| match project.state().backend()? {
        RootBackend::Own(rows, _) => Ok(copy.lock(None, &request)?.copy_from(rows)?),
        RootBackend::Shared(shared) if shared.is_encrypted() => {
            let error =
                Diagnostic::error("A backup would contain the encrypted state in plain text");
            Err(error.help("copy the encrypted state file from the backend instead").into())
        }
        shared => {
            for store in shared.stores()? {
                let target = copy.store(store.workspace());
                target.lock(&request)?.replace(&target.read()?, &store.read()?)?;
            }
            Ok(true)
        }
    })
}

/// The file appears whole or not at all, and never in place of another. `fill` says whether it had anything to copy.
pub(crate) fn write_backup(
    project: &Project,
    name: &Path,
    fill: impl FnOnce(&RowBackend) -> Result<bool>,
) -> Result {
    let path = project.environment().resolve(name);
    let refusal = |cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("Cannot save a copy in `{}`: {cause}", name.display()))
    };
    if path.symlink_metadata().is_ok() {
        return Err(refusal(&"it already exists").help("choose another name").into());
    }
    let beside = path.with_file_name("");
    let folder = tempfile::tempdir_in(beside).map_err(|error| refusal(&error.kind()))?;
    let copy = RowBackend::in_folder(folder.path()).with_key(project.keys().own().current()?);
    if !fill(&copy)? {
        return Err(no_state().into());
    }
    let moved = std::fs::rename(folder.path().join(RowBackend::FILE_NAME), path);
    Ok(moved.map_err(|error| refusal(&error))?)
}

/// Each fault in any workspace or its history.
pub fn check(project: &Project) -> Result<Vec<String>> {
    let faults = match project.state().backend()? {
        RootBackend::Own(rows, _) => rows.check(),
        shared => shared.stores()?.iter().try_for_each(read_fully).map(|()| Some(Vec::new())),
    };
    match faults {
        Err(StateError::Damaged(cause)) => Ok(vec![cause]),
        faults => Ok(faults?.ok_or_else(no_state)?),
    }
}

fn read_fully(store: &Store) -> Result<(), StateError> {
    store.read()?.objects.values().try_for_each(|object| object.value().map(drop))
}

/// Stops waiting for work that a run could not save. It deletes no file, as that may be the only
/// record of an object.
pub fn discard_unsaved(project: &Project, locking: LockOptions) -> Result {
    let store = project.state().unchecked()?;
    let _lock = project.state().lock_unchecked(&store, "state discard-unsaved", locking)?;
    let unsaved = project.state().unsaved_work(&store);
    unsaved.remove_notes()?;
    Ok(unsaved.refuse(&store.version()?)?)
}
