//! State that could not be written to its database: putting it aside, and insisting that it comes back.
//!
//! The next run may not see the file, so a note that says where it went is left with the state.

use std::path::{Path, PathBuf};

use esker_state::{DEFAULT_WORKSPACE, State, Store, Version, tfstate};
use esker_value::Diagnostic;

use crate::args::LockFlags;
use crate::project::Project;
use crate::table::printable;
use crate::terminal::Terminal;
use crate::{Outcome, key, peer, private_file};

/// A state file does not say which workspace it is of, so its name does.
fn file_name(workspace: &str) -> String {
    match workspace {
        DEFAULT_WORKSPACE => "errored.tfstate".into(),
        _ => format!("errored-{workspace}.tfstate"),
    }
}

/// Where the work goes: into the working folder, or else into the temporary folder, under a name
/// that every run on the same state can work out.
pub(super) fn files(store: &Store) -> [PathBuf; 2] {
    let (name, id) = (file_name(store.workspace()), crc32fast::hash(store.name().as_bytes()));
    [PathBuf::from(&name), std::env::temp_dir().join(format!("esker-{id:08x}-{name}"))]
}

/// Where the note goes: to a server, if that has the state, and into the working folder, since the
/// server may be out of reach.
fn note_keepers(store: &Store) -> Vec<Store> {
    let local = Store::in_folder(Path::new(".")).in_workspace(store.workspace());
    let server = (local.name() != store.name()).then(|| store.clone());
    server.into_iter().chain([local]).collect()
}

/// It reads on from "The work is in".
fn note_about(file: Option<&Path>) -> String {
    let place = file.map_or("the output of that run".into(), |path| {
        std::path::absolute(path).unwrap_or(path.into()).display().to_string()
    });
    format!("{place}, on the machine {}", whoami::hostname().unwrap_or_default())
}

/// The command that loads a file into a workspace, whichever is selected by then.
pub(super) fn push_command(workspace: &str, path: &Path) -> String {
    let word = |text: &str| shlex::try_quote(text).unwrap_or(text.into()).into_owned();
    format!("TF_WORKSPACE={} esker state push {}", word(workspace), word(&path.to_string_lossy()))
}

/// Fails if an earlier run put aside work that the state, which is at `version`, still lacks.
pub(super) fn refuse_unsaved_work(store: &Store, version: &Version) -> Result<(), Diagnostic> {
    let (workspace, [file, spare]) = (store.workspace(), files(store));
    let waiting = |path: &Path| {
        // The temporary folder gets emptied, so a deletion there does not give the work up.
        let discard = if *path == spare { " and run `esker state discard-unsaved`" } else { "" };
        let push = push_command(workspace, path);
        Diagnostic::error(format!(
            "{} holds work that an earlier run could not save",
            path.display()
        ))
        .help(format!("take it over with `{push}`, or delete it{discard} if it is of no use"))
    };
    let mut candidates = [&file].into_iter().chain(is_own(&spare).then_some(&spare));
    if let Some(path) = candidates.find(|path| is_ahead(path, version)) {
        return Err(waiting(path));
    }
    let keepers = note_keepers(store);
    let mut notes = keepers.iter().map(Store::rescue_note).collect::<Result<Vec<_>, _>>()?;
    if let Some(Some(local)) = notes.last().cloned()
        && local == note_about(Some(&file))
    {
        if peer::has_content(&file) {
            return Err(waiting(&file));
        }
        // The file is gone and the note beside it is not, so somebody has deleted it on purpose.
        for (keeper, note) in keepers.iter().zip(&mut notes) {
            if note.take_if(|note| *note == local).is_some() {
                keeper.set_rescue_note(None)?;
            }
        }
    }
    let Some(note) = notes.into_iter().flatten().max_by_key(String::len) else { return Ok(()) };
    let place = match note.as_str() {
        "" => "the temporary folder or in the output of that run".into(),
        note => printable(note),
    };
    Err(Diagnostic::error("An earlier run could not save its work in the state")
        .detail(format!(
            "The work is in {place}. Without it, a plan may offer to create objects that exist."
        ))
        .help(format!(
            "take it over with `{}`; if it is lost or of no use, run `esker state discard-unsaved`",
            push_command(workspace, Path::new("FILE"))
        )))
}

pub(super) fn refuse_in_any_workspace(store: &Store) -> Outcome {
    for name in store.workspaces()? {
        let store = store.in_workspace(&name);
        refuse_unsaved_work(&store, &store.version()?)?;
    }
    Ok(())
}

/// Any user can put a file into the temporary folder, and Esker must not advise pushing it.
#[cfg(unix)]
fn is_own(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    path.symlink_metadata().is_ok_and(|file| file.uid() == rustix::process::geteuid().as_raw())
}

#[cfg(not(unix))]
fn is_own(_: &Path) -> bool {
    true
}

/// A file that is there and cannot be read counts as ahead.
fn is_ahead(path: &Path, version: &Version) -> bool {
    let origin = || {
        let bytes = key::open(path, esker_lang::read_regular(path).ok()?.into()).ok()?;
        tfstate::origin(str::from_utf8(&bytes).ok()?).ok()
    };
    peer::has_content(path) && origin().is_none_or(|origin| origin.serial > version.serial)
}

/// For when the work has been pushed, or given up.
pub(super) fn remove_notes(store: &Store) -> Outcome {
    for keeper in note_keepers(store) {
        // A read-only folder refuses even to delete a file that it does not have.
        if keeper.rescue_note()?.is_some() {
            keeper.set_rescue_note(None)?;
        }
    }
    Ok(())
}

/// `esker state discard-unsaved`. It deletes no file, as that may be the only record of an object.
pub(super) fn discard(project: &Project<'_>, locking: &LockFlags) -> Outcome {
    let store = project.store()?;
    project.writing(&store, "state discard-unsaved", locking, |_| {
        remove_notes(&store)?;
        Ok(refuse_unsaved_work(&store, &store.version()?)?)
    })?;
    project.terminal.print(
        "Esker no longer waits for unsaved work. Import or delete any object that the state lacks.\n",
    )
}

/// Puts state that could not be stored wherever it can go, and says how to load it.
pub(super) fn save_elsewhere(terminal: &Terminal, store: &Store, state: &State) -> Diagnostic {
    let (error, file) = save(terminal, state, &files(store));
    let note = note_about(file.as_deref());
    // Either place may be what has failed.
    note_keepers(store).iter().rev().for_each(|keeper| drop(keeper.set_rescue_note(Some(&note))));
    error
}

/// The same for a test's state, which must never pass for the folder's own.
pub(super) fn save_for_test(terminal: &Terminal, state: &State) -> Diagnostic {
    let name = format!("esker-test-{}-errored.tfstate", std::process::id());
    let (error, _) = save(terminal, state, &[std::env::temp_dir().join(name)]);
    error.help("remove the objects in it yourself, if the clean-up misses them")
}

/// Gives the error to report, and the first of `paths` that could be written.
fn save(terminal: &Terminal, state: &State, paths: &[PathBuf]) -> (Diagnostic, Option<PathBuf>) {
    let error = Diagnostic::error("The latest changes are not in the stored state");
    let text = tfstate::write(state).map_err(Diagnostic::from);
    let bytes = match text.and_then(|text| key::seal(text.into())) {
        Ok(bytes) => bytes,
        Err(cause) => return (error.detail(&cause.summary), None),
    };
    let workspace = &state.version.workspace;
    let saved = paths.iter().find(|path| private_file::replace(path, &bytes).is_ok());
    let error = match saved {
        Some(path) => error
            .detail(format!("The whole state is in {} instead.", path.display()))
            .help(format!(
                "mend the cause, and before anything else run `{}`",
                push_command(workspace, path)
            )),
        // Losing track of objects is worse than showing their secrets.
        None => {
            let _ = terminal.write_exact(|out| out.write_all(&bytes));
            error
                .detail("No file could be written either, so the whole state is printed above.")
                .help(format!(
                    "save that text to a file, and run `{}`",
                    push_command(workspace, Path::new("FILE"))
                ))
        }
    };
    (error, saved.cloned())
}
