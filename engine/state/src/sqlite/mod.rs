//! The file `esker.db`: creating it, opening it, and telling whether it can be trusted.

mod lock;
mod statements;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lock::FileLock;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::database::{FORMAT, Held, Place, Stored, Transaction};
use crate::{Holder, StateError};

/// "Eskr", in the header of every state database.
const APPLICATION_ID: i64 = 0x4573_6b72;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Sqlite {
    path: PathBuf,
}

impl Place for Sqlite {
    fn snapshot(&self, allow_incomplete: bool) -> Stored<Option<Box<dyn Transaction>>> {
        if !self.exists() {
            return Ok(None);
        }
        let connection = self.open(allow_incomplete)?;
        if format(&connection)? < FORMAT {
            connection.execute_batch(include_str!("read-1.sql"))?;
        }
        connection.execute_batch("PRAGMA query_only = ON")?;
        Ok(Some(Box::new(connection)))
    }

    fn try_lock(&self, workspace: Option<&str>, holder: &Holder) -> Stored<Option<Arc<dyn Held>>> {
        let signature = holder.working_in(workspace).signature();
        Ok(FileLock::try_acquire(self, &signature)?.map(|lock| Arc::new(lock) as _))
    }

    fn holder(&self, _: Option<&str>) -> Stored<Option<Holder>> {
        Ok(FileLock::holder(self))
    }
}

impl Sqlite {
    pub fn new(path: &Path) -> Self {
        // SQLite keeps its log beside a link's target, and all who share that need one lock.
        Self { path: fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()) }
    }

    /// True for a broken link too, which must not be taken for an empty state.
    fn exists(&self) -> bool {
        !self.path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
    }

    fn sibling(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    /// The connection is within a transaction, so that what was checked stays true.
    fn open(&self, allow_incomplete: bool) -> Stored<Connection> {
        let connection = connect(&self.path)?;
        // A temporary file could hold what has been erased or encrypted since.
        connection.execute_batch("PRAGMA temp_store = MEMORY; BEGIN")?;
        if pragma(&connection, "application_id")? != APPLICATION_ID {
            return Err(StateError::damaged("esker.db is empty, or is not Esker's database"));
        }
        let format = format(&connection)?;
        let is_open = format <= FORMAT
            && connection.query_one("SELECT open FROM file", [], |row| row.get(0))?;
        let has_log = || fs::metadata(self.sibling("-wal")).is_ok_and(|log| log.len() > 0);
        if format > FORMAT || (is_open && has_log()) {
            // The log is all that tells a writer's brief mark from an incomplete copy.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        } else if is_open && !allow_incomplete {
            return Err(StateError::Incomplete);
        }
        if format > FORMAT { Err(StateError::NewerFormat(format)) } else { Ok(connection) }
    }

    /// Builds the file aside and then moves it into place, so that it is never seen half made.
    fn create(&self) -> Stored {
        let draft = self.sibling("-new");
        // A log that outlived its database would be replayed into the new one.
        for leftover in [&draft, &self.sibling("-wal"), &self.sibling("-shm")] {
            match fs::remove_file(leftover) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create_new(true).open(&draft)?;
        let connection = connect(&draft)?;
        connection.execute_batch(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};
             BEGIN; {} COMMIT; PRAGMA journal_mode = WAL;",
            include_str!("format.sql")
        ))?;
        connection.close().map_err(|(_, error)| error)?;
        file.sync_all()?;
        drop(file);
        // SQLite syncs the folder when it creates the log, before the first commit returns.
        Ok(fs::rename(&draft, &self.path)?)
    }
}

fn connect(path: &Path) -> Stored<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(32);
    Ok(connection)
}

fn pragma(connection: &Connection, name: &str) -> Stored<i64> {
    Ok(connection.pragma_query_value(None, name, |row| row.get(0))?)
}

fn format(connection: &Connection) -> Stored<i64> {
    pragma(connection, "user_version")
}
