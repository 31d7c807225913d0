//! The file `esker.db`: creating it, opening it, and telling whether it can be trusted.

mod lock;
mod log;
mod statements;
mod writer;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lock::FileLock;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::StateError;
use crate::database::{Database, Held, Transaction};
use crate::error::Result;
use crate::holder::Holder;
use crate::rows::tally::Tallies;

pub(crate) const FILE_NAME: &str = "esker.db";
/// The format that this release writes.
const FORMAT: i64 = 4;
const FIRST_WITH_TALLIES: i64 = 3;
const FIRST_WITH_DEPENDENCY_SETS: i64 = 4;
/// "Eskr", in the header of every state database.
const APPLICATION_ID: i64 = 0x4573_6b72;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Sqlite {
    path: PathBuf,
    /// The folder that a writer locks.
    folder: PathBuf,
}

impl Database for Sqlite {
    fn snapshot(&self, allow_incomplete: bool) -> Result<Option<Box<dyn Transaction>>> {
        if !self.exists() {
            return Ok(None);
        }
        let connection = self.open(allow_incomplete)?;
        if format(&connection)? == 1 {
            connection.execute_batch(include_str!("read-1.sql"))?;
        }
        connection.execute_batch("PRAGMA query_only = ON")?;
        Ok(Some(Box::new(connection)))
    }

    fn try_lock(&self, workspace: Option<&str>, holder: &Holder) -> Result<Option<Arc<dyn Held>>> {
        let signature = holder.working_in(workspace).signature();
        Ok(FileLock::try_acquire(self, &signature)?.map(|lock| Arc::new(lock) as _))
    }

    fn holder(&self, _: Option<&str>) -> Result<Option<Holder>> {
        Ok(FileLock::holder(self))
    }

    fn can_force_unlock(&self) -> bool {
        false
    }

    fn force_unlock(&self, _: &str, holder: &Holder) -> Result {
        Err(StateError::Locked(holder.clone().into_info().info))
    }

    fn identity(&self) -> String {
        // The file itself may not exist yet.
        let folder = fs::canonicalize(folder_of(&self.path)).unwrap_or_default();
        folder.join(self.path.file_name().unwrap_or_default()).display().to_string()
    }

    fn rescue_note(&self, workspace: &str) -> Result<Option<String>> {
        match fs::read(self.rescue_note_path(workspace)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(String::from_utf8_lossy(&bytes?).into_owned())),
        }
    }

    /// The note is a file of its own, as even a full disk usually has room for an empty one.
    fn set_rescue_note(&self, workspace: &str, note: Option<&str>) -> Result {
        let path = self.rescue_note_path(workspace);
        let Some(note) = note else { return remove(&path) };
        let mut file = File::create(path)?;
        let _ = file.write_all(note.as_bytes());
        Ok(file.sync_all()?)
    }
}

impl Sqlite {
    pub fn new(path: &Path) -> Self {
        // SQLite keeps its log beside a link's target, and all who share that need one lock.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        // Under another name, the target may share its folder with other projects' states.
        let folder = folder_of(if target.ends_with(FILE_NAME) { &target } else { path });
        Self { path: target, folder }
    }

    fn rescue_note_path(&self, workspace: &str) -> PathBuf {
        self.sibling(&format!("-unsaved-{workspace}"))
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
    fn open(&self, allow_incomplete: bool) -> Result<Connection> {
        let connection = self.connect_even_if_read_only()?;
        let keep_log =
            |keeps| connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps);
        // Closing the connection would fold the log into the file, even one that is refused.
        let had_log = self.has_log();
        keep_log(had_log)?;
        let is_open = match inspect(&connection, allow_incomplete && !had_log) {
            Err(StateError::Damaged(_)) if had_log => return Err(StateError::ForeignLog),
            is_open => is_open?,
        };
        if is_open && !self.has_log() && !allow_incomplete {
            return Err(StateError::Incomplete);
        }
        let page_bytes = pragma(&connection, "page_size")? as usize;
        let is_broken = had_log && log::has_lost_commits(&self.sibling("-wal"), page_bytes);
        if is_broken && !allow_incomplete {
            return Err(StateError::damaged(
                "esker.db-wal has commits that cannot be read. `esker state pull \
                 -allow-incomplete` prints the state from before those commits",
            ));
        }
        // The log is all that tells a writer's brief mark from an incomplete copy.
        keep_log(is_broken || (is_open && self.has_log()))?;
        Ok(connection)
    }

    /// SQLite makes files beside the database even to read it. Where it cannot, and no writer has
    /// made them either, the file is read with no locks. The checksums refuse it if a writer comes.
    fn connect_even_if_read_only(&self) -> Result<Connection> {
        let connection = connect(&self.path)?;
        let is_refused = || {
            let probe = connection.pragma_query_value(None, "schema_version", |_| Ok(()));
            matches!(
                probe.err().and_then(|it| it.sqlite_error_code()),
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)
            )
        };
        match url::Url::from_file_path(&self.path) {
            Ok(address) if !self.has_log() && is_refused() => {
                let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
                Ok(Connection::open_with_flags(format!("{address}?immutable=1"), flags)?)
            }
            _ => Ok(connection),
        }
    }

    fn has_log(&self) -> bool {
        fs::metadata(self.sibling("-wal")).is_ok_and(|log| log.len() > 0)
    }

    /// Builds the file aside and then moves it into place, so that it is never seen half made.
    fn create(&self) -> Result {
        let draft = self.sibling("-new");
        // A log that outlived its database would be replayed into the new one.
        for leftover in [&draft, &self.sibling("-wal"), &self.sibling("-shm")] {
            remove(leftover)?;
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create_new(true).open(&draft)?;
        let connection = connect(&draft)?;
        connection.execute_batch(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 2; BEGIN; {}",
            include_str!("format.sql")
        ))?;
        upgrade(&connection)?;
        connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL;")?;
        connection.close().map_err(|(_, error)| error)?;
        file.sync_all()?;
        drop(file);
        // SQLite syncs the folder when it creates the log, before the first commit returns.
        Ok(fs::rename(&draft, &self.path)?)
    }
}

/// Begins a transaction, checks that this release can use the file, and gives its mark `open`.
fn inspect(connection: &Connection, ignores_stamps: bool) -> Result<bool> {
    // A temporary file could hold what has been erased or encrypted since.
    connection.execute_batch("PRAGMA temp_store = MEMORY; BEGIN")?;
    if pragma(connection, "application_id")? != APPLICATION_ID {
        return Err(StateError::damaged("esker.db is empty, or is not Esker's database"));
    }
    let format = format(connection)?;
    if format > FORMAT {
        return Err(StateError::NewerFormat(format));
    }
    let has_tallies = format >= FIRST_WITH_TALLIES;
    if format < 1 || connection.table_exists(Some("main"), "tallies")? != has_tallies {
        return Err(StateError::damaged("its tables do not match its format version"));
    }
    if has_tallies && !ignores_stamps && !log::has_own_stamps(connection)? {
        return Err(StateError::damaged("its pages come from different database files"));
    }
    Ok(connection.query_one("SELECT open FROM file", [], |row| row.get(0))?)
}

/// Brings an earlier format up to date, within the caller's transaction.
fn upgrade(connection: &Connection) -> Result {
    if format(connection)? == 1 {
        connection.execute_batch(include_str!("migrate-1.sql"))?;
    }
    if format(connection)? == 2 {
        connection.execute_batch(include_str!("migrate-2.sql"))?;
        Tallies::count(connection)?.save(connection)?;
    }
    Ok(connection.execute_batch(include_str!("migrate-3.sql"))?)
}

pub(crate) fn is_own_header(bytes: &[u8]) -> bool {
    bytes.starts_with(b"SQLite format 3\0")
        && bytes.get(68..72) == Some(&APPLICATION_ID.to_be_bytes()[4..])
}

fn folder_of(file: &Path) -> PathBuf {
    Path::new(".").join(file.parent().unwrap_or(file))
}

fn remove(path: &Path) -> Result {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(48);
    Ok(connection)
}

fn pragma(connection: &Connection, name: &str) -> Result<i64> {
    Ok(connection.pragma_query_value(None, name, |row| row.get(0))?)
}

fn format(connection: &Connection) -> Result<i64> {
    pragma(connection, "user_version")
}
