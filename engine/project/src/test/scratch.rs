//! The state of a test. It is on disk like any other, so that a crash loses track of nothing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use esker_state::{DEFAULT_WORKSPACE, Lineage, Lock, RowBackend, Store, Writer};
use esker_value::{Diagnostic, Environment};

use crate::files;
use crate::project::Project;
use crate::result::Result;
use crate::state::TEST_FOLDER_PREFIX;

pub(super) struct Scratch {
    store: Store,
    lock: Box<dyn Lock>,
    folder: PathBuf,
}

impl Scratch {
    pub fn new(project: &Project) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(TEST_FOLDER_PREFIX)
            .tempdir_in(project.environment().folder());
        let folder = folder.map_err(|error| {
            Diagnostic::error(format!("Cannot make a folder for the test's state: {error}"))
        })?;
        let backend =
            RowBackend::in_folder(folder.path()).with_key(project.keys().own().current()?);
        let store = backend.store(DEFAULT_WORKSPACE);
        let lock = store.lock(&project.state().lock_request("test", Duration::ZERO))?;
        Ok(Self { store, lock, folder: folder.keep() })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn writer(&self) -> Result<Box<dyn Writer>> {
        Ok(self.lock.writer(&self.store.version()?, Lineage::Keep))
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
    format!(
        "list the remaining objects with `esker -chdir={name} show`, delete them, and then delete the folder"
    )
}

/// A warning for each state that an earlier test did not clean up.
pub(super) fn leftovers(environment: &Environment) -> impl Iterator<Item = Diagnostic> {
    let entries = files::entries(environment, Path::new(".")).into_iter();
    let ours = entries.filter(|it| it.to_string_lossy().starts_with(TEST_FOLDER_PREFIX));
    let holder =
        |folder: &PathBuf| RowBackend::in_folder(&environment.resolve(folder)).holder(None);
    ours.filter(move |folder| matches!(holder(folder), Ok(None))).map(|folder| {
        Diagnostic::warning("An earlier test may have left objects behind").help(advice(&folder))
    })
}
