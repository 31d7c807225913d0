//! The interface that each backend implements.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_value::Diagnostic;

use crate::archive::{Archive, FileVersion};
use crate::lock_info::LockInfo;
use crate::settings::Settings;

pub type Result<T = (), E = Diagnostic> = std::result::Result<T, E>;

/// The workspace that always exists.
pub const DEFAULT_WORKSPACE: &str = "default";

/// Checks a backend's settings. It reaches no network, and runs no program.
pub type OpenStore = fn(Settings) -> Result<Arc<dyn FileStore>>;

/// Keeps one state file for each workspace. Every call blocks, and may come from any thread.
///
/// Only the service's own word that a file or a lock is absent may give `None`. A refusal, a failure,
/// a time-out or a missing bucket is an error, since a plan from an empty state creates everything again.
pub trait FileStore: Send + Sync {
    /// Where a workspace's file is, such as `s3://states/app.tfstate`. It holds no credentials, and it
    /// differs for any two files, also for those of the same name on different servers.
    fn location(&self, workspace: &str) -> String;

    /// What `init` does: it creates what Terraform's own `init` would, such as a table.
    fn prepare(&self, _workspace: &str) -> Result {
        Ok(())
    }

    /// The workspaces that have a file. The default one may be left out.
    fn workspaces(&self) -> Result<BTreeSet<String>>;

    /// The workspace to use where the user has selected `selected`, or an error if these settings
    /// cannot have that one. A `cloud` block with one `name` puts that in place of the default.
    fn resolve_workspace(&self, selected: &str) -> Result<String> {
        Ok(selected.into())
    }

    /// `None` if there is no file. It needs only the right to read, and writes nothing.
    fn get(&self, workspace: &str) -> Result<Option<StoredFile>>;

    /// Tries once. If the answer was lost, it finds out whether the lock is now its own. With settings
    /// that ask for no lock, it always succeeds.
    fn try_lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt>;

    /// It writes nothing.
    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>>;

    /// False if the service tells only those who try to lock, so that `lock_holder` is always `None`.
    fn tells_lock_holder(&self) -> bool {
        true
    }

    /// False if a lock ends with the process or the connection that holds it.
    fn lock_outlives_process(&self) -> bool {
        true
    }

    /// `id` is the one that Terraform prints for the lock. It is an error if the lock has another.
    fn force_unlock(&self, workspace: &str, id: &str) -> Result;

    /// Oldest first, the current one included. `None` if the store keeps no earlier versions.
    fn versions(&self, _workspace: &str) -> Result<Option<Vec<FileVersion>>> {
        Ok(None)
    }

    /// The bytes of one of [`Self::versions`], or `None` if that has been deleted since.
    fn get_version(&self, _workspace: &str, _id: &str) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Set if the whole team can share one. Otherwise each folder has an archive of its own.
    fn archive(&self) -> Option<&dyn Archive> {
        None
    }
}

/// The right to write one workspace's file.
pub trait FileLock: Send {
    /// What [`FileStore::force_unlock`] takes for this lock.
    fn id(&self) -> String;

    /// Stores the whole file, and gives its new tag. Where the service can check it, the file must
    /// still be the one that `replaces` names. It succeeds too if an earlier attempt, whose answer
    /// was lost, has stored these very bytes.
    fn put(&mut self, upload: &Upload<'_>) -> Result<Option<String>>;

    /// Deletes the workspace.
    fn delete(&mut self) -> Result;

    /// The caller always ends a lock with this. It never ends a lock that another run has taken since.
    fn unlock(self: Box<Self>) -> Result;
}

pub enum Attempt {
    Locked(Box<dyn FileLock>),
    /// Its id is what [`FileStore::force_unlock`] takes.
    HeldBy(LockInfo),
}

pub struct StoredFile {
    /// The file as Terraform would parse it, with the store's own compression or chunks undone. It
    /// is empty for a placeholder that holds no state.
    pub bytes: Vec<u8>,
    /// Tells this version from all others, if the service has such a thing, like an ETag.
    pub tag: Option<String>,
}

#[derive(Default)]
pub struct Upload<'a> {
    pub bytes: &'a [u8],
    /// Both are in the file too, which may be encrypted.
    pub serial: u64,
    pub lineage: &'a str,
    /// Whether it replaces a state of another lineage, as the user has asked.
    pub is_forced: bool,
    /// The JSON of the file's `outputs`, or `None` if the file is encrypted.
    pub outputs: Option<&'a str>,
    /// The tag of the last `get` or `put` under this lock, if that gave one.
    pub replaces: Option<&'a str>,
}
