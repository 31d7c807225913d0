//! The lock on the file, and the writes made under it. The operating system holds the lock, so it
//! dies with its process.
//!
//! Anyone may delete the lock file, so the folder is locked too where the system allows that. The
//! database itself cannot be, as closing a second handle on it would drop SQLite's own locks.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Sqlite;
use super::writer::Writer;
use crate::database::{Held, Traces, Work};
use crate::error::Result;
use crate::holder::Holder;

/// Commits between checkpoints, after which the write-ahead log is written over. Syncing a file that
/// does not grow takes a third of the time, and a checkpoint takes four syncs.
const COMMITS_PER_CHECKPOINT: u64 = 32;

/// It is for all workspaces, since a second writer's checkpoint would clear the first one's mark.
pub(super) struct FileLock {
    database: Sqlite,
    /// From the first commit on, with the number of commits.
    writer: Mutex<Option<(Writer, u64)>>,
    _file: File,
    _folder: Option<File>,
}

impl FileLock {
    pub fn try_acquire(database: &Sqlite, signature: &str) -> Result<Option<Self>> {
        let folder = File::open(&database.folder).ok();
        if folder.as_ref().is_some_and(|it| matches!(it.try_lock(), Err(TryLockError::WouldBlock)))
        {
            return Ok(None);
        }
        let mut file = File::options().create(true).append(true).open(database.sibling("-lock"))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => return Ok(None),
        }
        // The name is a courtesy, and a full disk must not keep the lock from being taken.
        let _ = file.set_len(0).and_then(|()| file.write_all(signature.as_bytes()));
        Ok(Some(Self {
            database: database.clone(),
            writer: Mutex::default(),
            _file: file,
            _folder: folder,
        }))
    }

    pub fn holder(database: &Sqlite) -> Option<Holder> {
        let path = database.sibling("-lock");
        let is_held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let signature = || std::fs::read_to_string(&path).unwrap_or_default();
        let is_locked =
            [&path, &database.folder].iter().any(|it| File::open(it).is_ok_and(is_held));
        is_locked.then(|| Holder::from_signature(&signature()))
    }

    fn writer(&self) -> MutexGuard<'_, Option<(Writer, u64)>> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Held for FileLock {
    fn commit(&self, work: Work<'_>) -> Result {
        let mut writer = self.writer();
        let (writer, commits) = match &mut *writer {
            Some(writer) => writer,
            unopened => unopened.insert((Writer::open(&self.database)?, 0)),
        };
        let starts_log = commits.is_multiple_of(COMMITS_PER_CHECKPOINT);
        if starts_log {
            writer.start_log()?;
        }
        writer.commit(starts_log, work).map(|()| *commits += 1)
    }

    fn settle(&self) -> Result {
        self.writer().take().map_or(Ok(()), |(writer, _)| writer.close())
    }

    fn overwrite(&self, traces: Traces, work: Work<'_>) -> Result {
        let mut writer = Writer::open(&self.database)?;
        writer.overwrite(work)?;
        if traces == Traces::Erased {
            writer.erase_traces()?;
        }
        writer.close()
    }
}
