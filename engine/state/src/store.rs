//! The way to the state of one workspace, wherever that is kept.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use esker_value::Text;

use crate::database::{Place, Stored, again_if_disconnected};
use crate::sqlite::Sqlite;
use crate::{DEFAULT_WORKSPACE, Key, Outcome, Reader, Run, State, Version};

#[derive(Clone)]
pub struct Store {
    pub(crate) place: Arc<dyn Place>,
    pub(crate) key: Option<Key>,
    /// Whether its lock is for all workspaces.
    pub(crate) is_whole: bool,
    workspace: Text,
}

impl Store {
    pub const FILE_NAME: &str = "esker.db";

    /// All workspaces share one file, which appears with the first write.
    pub fn in_folder(folder: &Path) -> Self {
        Self::in_file(&folder.join(Self::FILE_NAME))
    }

    pub fn in_file(path: &Path) -> Self {
        Self::new(Arc::new(Sqlite::new(path)))
    }

    /// Whether these are the first bytes of an `esker.db`, or of a backup of one.
    pub fn is_database(start: &[u8]) -> bool {
        crate::sqlite::is_own_header(start)
    }

    pub(crate) fn new(place: Arc<dyn Place>) -> Self {
        Self { place, key: None, is_whole: false, workspace: DEFAULT_WORKSPACE.into() }
    }

    /// Another workspace in the same place. It need not exist, and does from its first write on.
    #[must_use]
    pub fn in_workspace(&self, name: &str) -> Self {
        Self { workspace: name.into(), ..self.clone() }
    }

    /// The key must be the state's own, or absent if it has none. A new state takes it on.
    #[must_use]
    pub fn with_key(&self, key: Option<Key>) -> Self {
        Self { key, ..self.clone() }
    }

    /// The same store, with a lock that keeps out the writers of every workspace.
    #[must_use]
    pub fn as_a_whole(&self) -> Self {
        Self { is_whole: true, ..self.clone() }
    }

    pub fn workspace(&self) -> &str {
        &self.workspace
    }

    pub fn workspaces(&self) -> Stored<BTreeSet<Text>> {
        let mut names = self.reader()?.map(|it| it.workspaces()).transpose()?.unwrap_or_default();
        names.insert(DEFAULT_WORKSPACE.into());
        Ok(names)
    }

    /// A consistent view that takes no lock, or `None` if nothing was ever stored.
    pub fn reader(&self) -> Stored<Option<Reader>> {
        self.open(false)
    }

    pub fn read(&self) -> Stored<State> {
        again_if_disconnected(|| self.state(self.reader()?))
    }

    /// Reads what there is in a copy that lacks its write-ahead log, or that fails its tallies.
    pub fn salvage(&self) -> Stored<State> {
        self.state(self.open(true)?)
    }

    pub fn version(&self) -> Stored<Version> {
        let unwritten = || Ok(Version::unwritten(&self.workspace));
        again_if_disconnected(|| self.reader()?.map_or_else(unwritten, |it| it.version()))
    }

    /// Tells this workspace's state from all others on this machine. It holds no credentials.
    pub fn name(&self) -> String {
        format!("{} ({})", self.place.name(), self.workspace)
    }

    /// Where a run has put work that it could not store, if that has not come back yet. The note
    /// is empty if there was no room for its text.
    pub fn rescue_note(&self) -> Stored<Option<String>> {
        self.place.rescue_note(&self.workspace)
    }

    pub fn set_rescue_note(&self, note: Option<&str>) -> Stored {
        self.place.set_rescue_note(&self.workspace, note)
    }

    /// The runs that a reader of this store sees, oldest first.
    pub fn runs(&self, reader: &Reader) -> Stored<Vec<Run>> {
        let mut runs = reader.runs()?;
        if let Some(last) = runs.last_mut().filter(|run| run.outcome == Outcome::Interrupted)
            && self.is_running(last.serial)?
        {
            last.outcome = Outcome::Running;
        }
        Ok(runs)
    }

    /// Whether a run that was seen to have no end is still going, or has come to its end since.
    fn is_running(&self, serial: u64) -> Stored<bool> {
        // In this order, a run that ends meanwhile is caught by one test or the other.
        let holder = self.lock_holder()?;
        self.reader()?.map_or(Ok(false), |now| now.has_writer_or_end(serial, holder.as_ref()))
    }

    fn open(&self, is_salvage: bool) -> Stored<Option<Reader>> {
        let snapshot = self.place.snapshot(is_salvage)?;
        snapshot
            .map(|it| Reader::new(it, self.key.as_ref(), &self.workspace, is_salvage))
            .transpose()
    }

    fn state(&self, reader: Option<Reader>) -> Stored<State> {
        let unwritten = State { version: Version::unwritten(&self.workspace), ..State::default() };
        reader.map_or(Ok(unwritten), |reader| reader.state())
    }
}
