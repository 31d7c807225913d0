//! The store's lock on one workspace, and the file as it stands under that lock.

use std::sync::{Mutex, MutexGuard, PoisonError};

use esker_store::{Attempt, FileLock, Upload};

use super::document::Document;
use super::lock_claim::{Claimant, LockClaim};
use super::remote::{Fetched, RemoteFile};
use crate::error::{Result, StateError, cause_of};
use crate::lock::LockRequest;
use crate::tfstate;

const CLAIMS: &str = "locks";

pub(super) struct LockedFile {
    remote: RemoteFile,
    id: String,
    inner: Mutex<Inner>,
}

struct Inner {
    /// `None` once it has been released.
    lock: Option<Box<dyn FileLock>>,
    claim: Option<LockClaim>,
    /// Nobody else can change the file, so it is read only once.
    file: Option<Fetched>,
}

/// Who took the lock with this id.
pub(super) fn claimant(remote: &RemoteFile, id: &str) -> Claimant {
    LockClaim::claimant(&remote.local_path(CLAIMS), id)
}

impl LockedFile {
    /// It ends another lock only if that is this folder's own, and its process is dead.
    pub fn try_acquire(remote: RemoteFile, request: &LockRequest) -> Result<Self> {
        let (store, workspace, claims) =
            (remote.store(), remote.workspace(), remote.local_path(CLAIMS));
        let mut claim = LockClaim::new(&claims, &request.info.id)?;
        let mut attempt = store.try_lock(workspace, &request.info)?;
        if let Attempt::HeldBy(holder) = &attempt
            && store.lock_outlives_process()
            && claimant(&remote, &holder.id) == Claimant::Dead
        {
            store.force_unlock(workspace, &holder.id)?;
            attempt = store.try_lock(workspace, &request.info)?;
        }
        let lock = match attempt {
            Attempt::Locked(lock) => lock,
            Attempt::HeldBy(holder) => {
                claim.withdraw();
                return Err(match store.lock_outlives_process() {
                    true => StateError::LockHeld { holder: Box::new(holder) },
                    false => StateError::Locked(esker_value::printable(&holder.to_string())),
                });
            }
        };
        let id = lock.id();
        // Without it, a kill only leaves the lock to `force-unlock`.
        let _ = claim.add_id(&id);
        LockClaim::remove_dead(&claims);
        let inner = Mutex::new(Inner { lock: Some(lock), claim: Some(claim), file: None });
        Ok(Self { remote, id, inner })
    }

    pub fn remote(&self) -> &RemoteFile {
        &self.remote
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_held(&self) -> bool {
        self.inner().lock.is_some()
    }

    pub fn file(&self) -> Result<Fetched> {
        match &mut self.inner().file {
            Some(file) => Ok(file.clone()),
            unread => Ok(unread.insert(self.remote.fetch()?).clone()),
        }
    }

    /// Stores `document` with the next serial, unless its own is higher.
    pub fn put(&self, mut document: Document) -> Result {
        let stored = self.file()?;
        let version = &mut document.state.version;
        let serial = version.serial.max(stored.document.state.version.serial.saturating_add(1));
        (version.serial, version.revision) = (serial, 0);
        document.run.iter_mut().for_each(|run| run.serial = serial);
        let failed = |cause| StateError::NotUploaded { cause, serial };
        let cipher = self.remote.cipher();
        let bytes = document.write(cipher).map_err(|error| failed(error.to_string()))?;
        let is_clear = cipher.is_none_or(|it| !it.encrypts());
        let outputs = is_clear.then(|| tfstate::outputs_json(&document.state)).transpose()?;
        let upload = Upload {
            bytes: &bytes,
            serial,
            lineage: &document.state.version.lineage,
            is_forced: stored.document.exists()
                && stored.document.state.version.lineage != document.state.version.lineage,
            outputs: outputs.as_deref(),
            replaces: stored.tag.as_deref(),
        };
        let mut inner = self.inner();
        let lock =
            inner.lock.as_mut().ok_or_else(|| failed("the state lock is no longer held".into()))?;
        let tag = lock.put(&upload).map_err(|error| failed(cause_of(&error)))?;
        inner.file = Some(Fetched { document: document.into(), bytes: bytes.into(), tag });
        Ok(())
    }

    pub fn delete(&self) -> Result {
        let mut inner = self.inner();
        inner.file = None;
        Ok(inner.lock.as_mut().ok_or(StateError::LockEnded)?.delete()?)
    }

    pub fn release(&self) -> Result {
        let mut inner = self.inner();
        let Some(lock) = inner.lock.take() else { return Ok(()) };
        lock.unlock().map_err(|error| {
            StateError::Storage(format!(
                "{}. If the state stays locked, release the lock with `esker force-unlock {}`",
                cause_of(&error),
                self.id
            ))
        })?;
        inner.claim.take().into_iter().for_each(LockClaim::withdraw);
        Ok(())
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        let _ = self.release();
    }
}
