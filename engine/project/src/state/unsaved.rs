//! State that could not be written to its backend: putting it aside, and insisting that it comes back.
//!
//! The next run may not see the file, so a note that says where it went is left with the state.

use std::path::{Path, PathBuf};

use esker_state::{DEFAULT_WORKSPACE, RowBackend, State, Store, Version, tfstate};
use esker_value::{Diagnostic, Diagnostics, Environment, printable};

use super::file_keys::FileKeys;
use crate::files::{self, has_content};
use crate::prompter::Prompter;
use crate::result::Result;

/// The work that runs in one workspace could not save, if there is any.
pub(crate) struct UnsavedWork<'a> {
    environment: &'a Environment,
    keys: &'a FileKeys,
    store: Store,
}

impl<'a> UnsavedWork<'a> {
    pub fn new(environment: &'a Environment, keys: &'a FileKeys, store: Store) -> Self {
        Self { environment, keys, store }
    }

    /// Where the work goes: into the root module's folder, or else into the temporary folder, under
    /// a name that every run on the same state can work out.
    pub fn files(&self) -> [PathBuf; 2] {
        // A state file does not say which workspace it is of, so its name does.
        let name = match self.store.workspace() {
            DEFAULT_WORKSPACE => "errored.tfstate".into(),
            workspace => format!("errored-{workspace}.tfstate"),
        };
        let id = crc32fast::hash(self.store.identity().as_bytes());
        [PathBuf::from(&name), std::env::temp_dir().join(format!("esker-{id:08x}-{name}"))]
    }

    /// Fails if an earlier run put aside work that the state, which is at `version`, still lacks.
    pub fn refuse(&self, version: &Version) -> Result<(), Diagnostic> {
        let (workspace, [file, spare]) = (self.store.workspace(), self.files());
        let waiting = |path: &Path| {
            // The temporary folder gets emptied, so a deletion there does not give the work up.
            let discard =
                if *path == spare { " and run `esker state discard-unsaved`" } else { "" };
            let push = push_command(workspace, path);
            Diagnostic::error(format!(
                "{} contains state changes that an earlier run could not save",
                path.display()
            ))
            .help(format!("save the changes with `{push}`, or delete the file{discard} if you do not need them"))
        };
        let mut candidates = [&file].into_iter().chain(is_own(&spare).then_some(&spare));
        if let Some(path) = candidates.find(|path| self.is_ahead(path, version)) {
            return Err(waiting(path));
        }
        let keepers = self.note_keepers();
        let mut notes = keepers.iter().map(Store::rescue_note).collect::<Result<Vec<_>, _>>()?;
        if let Some(Some(local)) = notes.last().cloned()
            && local == self.note_about(Some(&file))
        {
            if has_content(&self.environment.resolve(&file)) {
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
        Err(Diagnostic::error("An earlier run could not save its changes to the state")
        .detail(format!(
            "The unsaved state is in {place}. Without it, a plan may offer to create objects that already exist."
        ))
        .help(format!(
            "save it with `{}`; if it is lost or you do not need it, run `esker state discard-unsaved`",
            push_command(workspace, Path::new("FILE"))
        )))
    }

    pub fn refuse_in_any_workspace(&self) -> Result {
        for name in self.store.workspaces()? {
            let store = self.store.in_workspace(&name);
            let version = store.version()?;
            Self { store, ..*self }.refuse(&version)?;
        }
        Ok(())
    }

    /// For when the work has been pushed, or given up.
    pub fn remove_notes(&self) -> Result {
        for keeper in self.note_keepers() {
            // A read-only folder refuses even to delete a file that it does not have.
            if keeper.rescue_note()?.is_some() {
                keeper.set_rescue_note(None)?;
            }
        }
        Ok(())
    }

    /// Puts state that could not be stored wherever it can go, and says how to load it.
    pub fn save(&self, prompter: &dyn Prompter, state: &State) -> Diagnostic {
        let (error, file) = self.save_in(&self.files(), prompter, state);
        let note = self.note_about(file.as_deref());
        // Either place may be what has failed.
        self.note_keepers().iter().rev().for_each(|it| drop(it.set_rescue_note(Some(&note))));
        error
    }

    /// The same for a test's state, which must never pass for the folder's own.
    pub fn save_for_test(&self, prompter: &dyn Prompter, state: &State) -> Diagnostic {
        let name = format!("esker-test-{}-errored.tfstate", std::process::id());
        let (error, _) = self.save_in(&[std::env::temp_dir().join(name)], prompter, state);
        error.help("if the test's clean-up does not destroy the objects in that state, delete them yourself")
    }

    /// Gives the error to report, and the first of `paths` that could be written.
    fn save_in(
        &self,
        paths: &[PathBuf],
        prompter: &dyn Prompter,
        state: &State,
    ) -> (Diagnostic, Option<PathBuf>) {
        let error = Diagnostic::error("The latest changes could not be saved to the backend");
        let text = tfstate::write(state).map_err(Diagnostics::from);
        let bytes = match text.and_then(|text| self.keys.seal_state(text.into(), &state.version)) {
            Ok(bytes) => bytes,
            Err(cause) => return (error.detail(&cause[0].summary), None),
        };
        let workspace = &state.version.workspace;
        let saved = paths
            .iter()
            .find(|path| files::replace_private(&self.environment.resolve(path), &bytes).is_ok());
        let error = match saved {
            Some(path) => error
                .detail(format!("The whole state was written to {} instead.", path.display()))
                .help(format!(
                    "fix the cause, and then run `{}` before any other command",
                    push_command(workspace, path)
                )),
            // Losing track of objects is worse than showing their secrets.
            None => {
                prompter.show_unsaved_state(&bytes);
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

    /// Where the note goes: to a server, if that has the state, and into the root module's folder,
    /// since the server may be out of reach.
    fn note_keepers(&self) -> Vec<Store> {
        let local = RowBackend::in_folder(self.environment.folder()).store(self.store.workspace());
        let server = (local.identity() != self.store.identity()).then(|| self.store.clone());
        server.into_iter().chain([local]).collect()
    }

    /// It reads on from "The work is in".
    fn note_about(&self, file: Option<&Path>) -> String {
        let place = file.map(|path| self.environment.resolve(path).display().to_string());
        let place = place.unwrap_or("the output of that run".into());
        format!("{place}, on the machine {}", whoami::hostname().unwrap_or_default())
    }

    /// A file that is there and cannot be read counts as ahead.
    fn is_ahead(&self, name: &Path, version: &Version) -> bool {
        let path = self.environment.resolve(name);
        let origin = || {
            let bytes = self.keys.open(name, esker_lang::read_regular(&path).ok()?.into()).ok()?;
            tfstate::origin(str::from_utf8(&bytes).ok()?).ok()
        };
        has_content(&path) && origin().is_none_or(|origin| origin.serial > version.serial)
    }
}

/// The command that loads a file into a workspace, whichever is selected by then.
pub(crate) fn push_command(workspace: &str, path: &Path) -> String {
    let word = |text: &str| shlex::try_quote(text).unwrap_or(text.into()).into_owned();
    format!("TF_WORKSPACE={} esker state push {}", word(workspace), word(&path.to_string_lossy()))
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
