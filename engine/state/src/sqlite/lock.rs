//! The lock on the file, and the writes made under it. The operating system holds the lock, so it
//! dies with its process.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};

use super::{Sqlite, format};
use crate::database::{FORMAT, Held, Stored, Traces, Work};
use crate::{Holder, StateError};

/// Commits between checkpoints, after which the write-ahead log is written over. Syncing a file that
/// does not grow takes a third of the time, and a checkpoint takes four syncs.
const COMMITS_PER_CHECKPOINT: u64 = 32;

/// It is for all workspaces, since a second writer's checkpoint would clear the first one's mark.
pub(super) struct FileLock {
    database: Sqlite,
    /// From the first commit on, with the number of commits.
    writer: Mutex<Option<(Connection, u64)>>,
    _file: File,
}

impl FileLock {
    pub fn try_acquire(database: &Sqlite, signature: &str) -> Stored<Option<Self>> {
        let mut file = File::options().create(true).append(true).open(database.sibling("-lock"))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => return Ok(None),
        }
        // The name is a courtesy, and a full disk must not keep the lock from being taken.
        let _ = file.set_len(0).and_then(|()| file.write_all(signature.as_bytes()));
        Ok(Some(Self { database: database.clone(), writer: Mutex::default(), _file: file }))
    }

    pub fn holder(database: &Sqlite) -> Option<Holder> {
        let path = database.sibling("-lock");
        let is_held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let signature = || std::fs::read_to_string(&path).unwrap_or_default();
        File::open(&path).is_ok_and(is_held).then(|| Holder::from_signature(&signature()))
    }

    fn writer(&self) -> MutexGuard<'_, Option<(Connection, u64)>> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self) -> Stored<Connection> {
        if !self.database.exists() {
            self.database.create()?;
        }
        let connection = self.database.open(false)?;
        // Any checkpoint but our own would clear the mark on the main file, or make it permanent.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch(
            "COMMIT; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 0;",
        )?;
        Ok(connection)
    }
}

impl Held for FileLock {
    fn commit(&self, work: Work<'_>) -> Stored {
        let mut writer = self.writer();
        let (connection, commits) = match &mut *writer {
            Some(writer) => writer,
            unopened => unopened.insert((self.open()?, 0)),
        };
        let marks_open = commits.is_multiple_of(COMMITS_PER_CHECKPOINT);
        if marks_open {
            // The main file then says "open" until it receives the log, which says otherwise.
            connection
                .execute_batch("UPDATE file SET open = 1; PRAGMA wal_checkpoint(PASSIVE);")?;
        }
        transact(connection, marks_open, work).map(|()| *commits += 1)
    }

    fn settle(&self) -> Stored {
        self.writer().take().map_or(Ok(()), |(connection, _)| close(connection))
    }

    fn overwrite(&self, traces: Traces, work: Work<'_>) -> Stored {
        let mut connection = self.open()?;
        connection.execute_batch("PRAGMA secure_delete = ON")?;
        transact(&mut connection, true, work)?;
        if traces == Traces::Stay {
            return close(connection);
        }
        let erase = || {
            connection.execute_batch("VACUUM")?;
            connection.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
        };
        match erase() {
            Ok(false) => close(connection),
            Ok(true) => Err(StateError::NotErased("a reader still has it open".into())),
            Err(error) => Err(StateError::NotErased(error.to_string())),
        }
    }
}

/// The first transaction clears the mark, and brings the format up to date.
fn transact(connection: &mut Connection, is_first: bool, work: Work<'_>) -> Stored {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if is_first {
        transaction.execute("UPDATE file SET open = 0", [])?;
        if format(&transaction)? < FORMAT {
            transaction.execute_batch(include_str!("migrate-1.sql"))?;
        }
    }
    work(&*transaction)?;
    Ok(transaction.commit()?)
}

fn close(connection: Connection) -> Stored {
    connection.execute_batch("PRAGMA wal_checkpoint(FULL)")?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(connection.close().map_err(|(_, error)| error)?)
}
