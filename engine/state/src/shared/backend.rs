//! The backend that works in place on Terraform's state file.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use esker_store::{Cipher, FileStore};
use esker_value::Text;

use super::archive::{absent_as_none, write_private};
use super::lock::{LockedFile, claimant};
use super::lock_claim::Claimant;
use super::remote::RemoteFile;
use super::run_log::RunLog;
use super::snapshot::FileSnapshot;
use super::writer::SharedLock;
use crate::backend::Backend;
use crate::error::Result;
use crate::lock::{Lock, LockInfo, LockRequest};
use crate::model::{DEFAULT_WORKSPACE, State};
use crate::snapshot::Snapshot;

const RESCUE_NOTE: &str = "unsaved";

pub struct SharedBackend {
    store: Arc<dyn FileStore>,
    cipher: Option<Arc<dyn Cipher>>,
    work_folder: PathBuf,
    locked: Mutex<Vec<Weak<LockedFile>>>,
}

impl SharedBackend {
    /// Journals, and versions that the store does not keep, go into `work_folder`. Reading creates nothing there.
    pub fn new(
        store: Arc<dyn FileStore>,
        cipher: Option<Arc<dyn Cipher>>,
        work_folder: PathBuf,
    ) -> Self {
        Self { store, cipher, work_folder, locked: Mutex::default() }
    }

    pub fn store(&self) -> &dyn FileStore {
        &*self.store
    }

    pub fn is_encrypted(&self) -> bool {
        self.cipher.as_ref().is_some_and(|it| it.encrypts())
    }

    /// Erases the versions before a serial, and gives their number. `None` if they are the store's
    /// own, which only its rules can erase.
    pub fn prune(&self, workspace: &str, oldest: u64, is_dry_run: bool) -> Result<Option<u64>> {
        self.remote(workspace).prune(oldest, is_dry_run)
    }

    fn remote(&self, workspace: &str) -> RemoteFile {
        RemoteFile::new(self.store.clone(), self.cipher.clone(), &self.work_folder, workspace)
    }

    fn own_lock(&self, workspace: &str) -> Option<Arc<LockedFile>> {
        let locked = self.locked.lock().unwrap_or_else(PoisonError::into_inner);
        locked
            .iter()
            .filter_map(Weak::upgrade)
            .find(|it| it.remote().workspace() == workspace && it.is_held())
    }
}

impl Backend for SharedBackend {
    fn identity(&self) -> String {
        self.store.location(DEFAULT_WORKSPACE)
    }

    fn workspaces(&self) -> Result<BTreeSet<Text>> {
        Ok(self.store.workspaces()?.into_iter().map(Into::into).collect())
    }

    fn snapshot(&self, workspace: &str) -> Result<Option<Box<dyn Snapshot>>> {
        let remote = self.remote(workspace);
        let stored =
            self.own_lock(workspace).map_or_else(|| remote.fetch(), |it| it.file())?.document;
        let recovered = RunLog::recover(&remote, &stored)?;
        let exists = stored.exists() || recovered.is_some();
        Ok(exists.then(|| Box::new(FileSnapshot::new(remote, stored, recovered)) as _))
    }

    /// It leaves out the journal, which is all that can be damaged apart from the file itself.
    fn salvage(&self, workspace: &str) -> Result<Option<State>> {
        Ok(Some(self.remote(workspace).fetch()?.document.state.clone()))
    }

    fn try_lock(&self, workspace: &str, request: &LockRequest) -> Result<Box<dyn Lock>> {
        let file = Arc::new(LockedFile::try_acquire(self.remote(workspace), request)?);
        self.locked.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&file));
        Ok(Box::new(SharedLock { file, provenance: request.provenance.clone() }))
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        Ok(self.store.lock_holder(workspace)?)
    }

    fn has_writer(&self, workspace: &str) -> Result<bool> {
        // A reader may lack the right to see the lock.
        Ok(self.lock_holder(workspace).ok().flatten().is_some_and(|holder| {
            !self.store.lock_outlives_process()
                || claimant(&self.remote(workspace), &holder.id) == Claimant::Running
        }))
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn can_force_unlock(&self) -> bool {
        true
    }

    fn force_unlock(&self, workspace: &str, id: &str) -> Result {
        Ok(self.store.force_unlock(workspace, id)?)
    }

    fn rescue_note(&self, workspace: &str) -> Result<Option<String>> {
        let bytes = absent_as_none(fs::read(self.remote(workspace).local_path(RESCUE_NOTE)))?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn set_rescue_note(&self, workspace: &str, note: Option<&str>) -> Result {
        let path = self.remote(workspace).local_path(RESCUE_NOTE);
        Ok(match note {
            Some(note) => write_private(&path, note.as_bytes()).map(drop),
            None => absent_as_none(fs::remove_file(path)).map(drop),
        }?)
    }
}
