//! The state of a test. It is on disk like any other, so that a crash loses track of nothing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use esker_state::{Lock, Store};
use esker_value::Diagnostic;

use crate::{Outcome, key, provenance};

/// The line for `esker.db-*` in `.gitignore` covers it.
const PREFIX: &str = "esker.db-test-";

pub(super) struct Scratch {
    pub store: Store,
    pub lock: Lock,
    folder: PathBuf,
}

impl Scratch {
    pub fn new(command_line: &str) -> Outcome<Self> {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(".").map_err(|error| {
            Diagnostic::error(format!("Cannot make a folder for the test's state: {error}"))
        })?;
        let store = Store::in_folder(folder.path()).with_key(key::current()?);
        let lock = store.lock("test", provenance::gather(command_line), Duration::ZERO)?;
        Ok(Self { store, lock, folder: folder.keep() })
    }

    pub fn remove(self) -> std::io::Result<()> {
        drop(self.lock);
        std::fs::remove_dir_all(self.folder)
    }

    pub fn advice(&self) -> String {
        advice(&self.folder)
    }
}

fn advice(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    format!("see what is left with `esker -chdir={name} show`, remove that, and delete the folder")
}

/// A warning for each state that an earlier test did not clean up.
pub(super) fn leftovers() -> impl Iterator<Item = Diagnostic> {
    let entries = std::fs::read_dir(".").into_iter().flatten().flatten();
    let ours = entries.filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX));
    let is_idle = |folder: &PathBuf| matches!(Store::in_folder(folder).lock_holder(), Ok(None));
    ours.map(|it| it.path()).filter(is_idle).map(|folder| {
        Diagnostic::warning("An earlier test may have left objects behind").help(advice(&folder))
    })
}
