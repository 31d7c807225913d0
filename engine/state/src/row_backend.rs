//! The backend that keeps state as versioned rows, in SQLite or in PostgreSQL, and its upkeep.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use esker_value::Text;

use crate::backend::Backend;
use crate::database::{Database, Held};
use crate::encryption::Key;
use crate::error::{Result, StateError};
use crate::holder::Holder;
use crate::lock::{Lineage, Lock, LockInfo, LockRequest, Writer};
use crate::model::{DEFAULT_WORKSPACE, State, Version};
use crate::postgres::Postgres;
use crate::rows::{self, Author, Pruned, Reader, RowWriter};
use crate::snapshot::Snapshot;
use crate::sqlite::{self, Sqlite};
use crate::store::Store;

#[derive(Clone)]
pub struct RowBackend {
    database: Arc<dyn Database>,
    key: Option<Key>,
}

/// The lock on one workspace or on all, under which history itself can be changed.
pub struct RowLock {
    held: Arc<dyn Held>,
    key: Option<Key>,
    author: Author,
}

impl RowBackend {
    pub const FILE_NAME: &str = sqlite::FILE_NAME;

    /// All workspaces share one file, which appears with the first write.
    pub fn in_folder(folder: &Path) -> Self {
        Self::in_file(&folder.join(Self::FILE_NAME))
    }

    pub fn in_file(path: &Path) -> Self {
        Self { database: Arc::new(Sqlite::new(path)), key: None }
    }

    pub fn on_server(server: &Postgres) -> Self {
        Self { database: Arc::new(server.clone()), key: None }
    }

    /// Whether these are the first bytes of an `esker.db`, or of a backup of one.
    pub fn is_file_header(start: &[u8]) -> bool {
        sqlite::is_own_header(start)
    }

    /// The key must be the state's own, or absent if it has none. A new state takes it on.
    #[must_use]
    pub fn with_key(&self, key: Option<Key>) -> Self {
        Self { key, database: self.database.clone() }
    }

    pub fn store(&self, workspace: &str) -> Store {
        Store::new(Arc::new(self.clone()), workspace)
    }

    /// With no workspace, the lock keeps out the writers of all of them.
    pub fn lock(&self, workspace: Option<&str>, request: &LockRequest) -> Result<RowLock> {
        request.wait(|| self.attempt_lock(workspace, request))
    }

    /// Who keeps this workspace, or else any, from being locked.
    pub fn holder(&self, workspace: Option<&str>) -> Result<Option<LockInfo>> {
        Ok(self.database.holder(workspace)?.map(Holder::into_info))
    }

    /// Each fault in any workspace, in words that quote no value. `None` if nothing was ever stored.
    pub fn check(&self) -> Result<Option<Vec<String>>> {
        self.reader(DEFAULT_WORKSPACE)?.map(|reader| reader.check()).transpose()
    }

    /// What [`RowLock::prune`] would erase.
    pub fn prunable(&self, workspace: &str, oldest: u64) -> Result<Pruned> {
        self.reader(workspace)?.map_or(Ok(Pruned::default()), |reader| reader.prunable(oldest))
    }

    /// The workspaces in which a copy from `source` would drop runs that `source` never saw.
    pub fn diverged_from(&self, source: &Self) -> Result<Vec<String>> {
        let both = self.reader(DEFAULT_WORKSPACE)?.zip(source.reader(DEFAULT_WORKSPACE)?);
        both.map_or(Ok(Vec::new()), |(own, source)| own.diverged_from(&source))
    }

    fn reader(&self, workspace: &str) -> Result<Option<Reader>> {
        Reader::open(&self.database, self.key.as_ref(), workspace, false)
    }

    fn attempt_lock(&self, workspace: Option<&str>, request: &LockRequest) -> Result<RowLock> {
        let holder = Holder::new(request);
        let Some(held) = self.database.try_lock(workspace, &holder)? else {
            return Err(StateError::Locked(
                self.holder(workspace)?.unwrap_or_default().to_string(),
            ));
        };
        let author = Author { lock_id: holder.id, provenance: request.provenance.clone() };
        Ok(RowLock { held, key: self.key.clone(), author })
    }
}

impl Backend for RowBackend {
    fn identity(&self) -> String {
        self.database.identity()
    }

    fn workspaces(&self) -> Result<BTreeSet<Text>> {
        self.reader(DEFAULT_WORKSPACE)?.map_or(Ok(BTreeSet::new()), |it| it.workspaces())
    }

    fn snapshot(&self, workspace: &str) -> Result<Option<Box<dyn Snapshot>>> {
        Ok(self.reader(workspace)?.map(|reader| Box::new(reader) as _))
    }

    fn salvage(&self, workspace: &str) -> Result<Option<State>> {
        let reader = Reader::open(&self.database, self.key.as_ref(), workspace, true)?;
        reader.map(|reader| reader.state()).transpose()
    }

    fn try_lock(&self, workspace: &str, request: &LockRequest) -> Result<Box<dyn Lock>> {
        let lock = self.attempt_lock(Some(workspace), request)?;
        Ok(Box::new(WorkspaceLock { lock, workspace: workspace.into() }))
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        self.holder(Some(workspace))
    }

    fn has_writer(&self, workspace: &str) -> Result<bool> {
        Ok(self.database.holder(Some(workspace))?.is_some_and(|it| it.may_write(workspace)))
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn can_force_unlock(&self) -> bool {
        self.database.can_force_unlock()
    }

    fn force_unlock(&self, workspace: &str, id: &str) -> Result {
        let holder = self.database.holder(Some(workspace))?.filter(|holder| holder.id == id);
        holder.map_or(Ok(()), |holder| self.database.force_unlock(workspace, &holder))
    }

    fn rescue_note(&self, workspace: &str) -> Result<Option<String>> {
        self.database.rescue_note(workspace)
    }

    fn set_rescue_note(&self, workspace: &str, note: Option<&str>) -> Result {
        self.database.set_rescue_note(workspace, note)
    }
}

struct WorkspaceLock {
    lock: RowLock,
    workspace: Text,
}

impl Lock for WorkspaceLock {
    fn writer(&self, base: &Version, lineage: Lineage<'_>) -> Box<dyn Writer> {
        let RowLock { held, key, author } = &self.lock;
        let base = Version { workspace: self.workspace.clone(), ..base.clone() };
        Box::new(RowWriter::new(held.clone(), key.clone(), author.clone(), base, lineage))
    }
}

impl RowLock {
    /// The right to write one of the workspaces that this lock covers, with the key of `rows`.
    pub fn of_workspace(&self, rows: &RowBackend, workspace: &str) -> Box<dyn Lock> {
        let (held, author) = (self.held.clone(), self.author.clone());
        let lock = Self { held, key: rows.key.clone(), author };
        Box::new(WorkspaceLock { lock, workspace: workspace.into() })
    }

    /// Erases all that only the states before the run `oldest` need.
    pub fn prune(&self, workspace: &str, oldest: u64) -> Result {
        rows::prune(&*self.held, workspace, oldest)
    }

    /// Gives every row a new key or none, in one transaction. All workspaces must be locked.
    pub fn rekey(&self, old: Option<&Key>, new: Option<&Key>) -> Result {
        rows::rekey(&*self.held, old, new)
    }

    /// Takes every workspace of `source` with its history, in one transaction. A workspace of the
    /// same name is replaced, and any other stays. All workspaces must be locked. It gives false
    /// if `source` has never stored anything.
    pub fn copy_from(&self, source: &RowBackend) -> Result<bool> {
        let Some(source) = source.reader(DEFAULT_WORKSPACE)? else { return Ok(false) };
        rows::copy(&source, &*self.held, self.key.as_ref()).map(|()| true)
    }
}
