//! The file `esker.db`: creating it, opening it, and telling whether it can be trusted.

mod read;
mod write;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use esker_value::Text;
pub use read::Reader;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
pub(crate) use write::Writer;

use crate::{DEFAULT_WORKSPACE, Lock, State, StateError, Status, Version};

const FORMAT: i64 = 1;
/// "Eskr", in the header of every state database.
const APPLICATION_ID: i64 = 0x4573_6b72;
/// The codec of a payload that is plain JSON.
const JSON: &str = "json";
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// Where the state of one workspace is kept. All share one file, which appears with the first write.
#[derive(Clone, Debug)]
pub struct Store {
    path: PathBuf,
    workspace: Text,
}

impl Store {
    pub const FILE_NAME: &str = "esker.db";

    pub fn in_folder(folder: &Path) -> Self {
        let path = folder.join(Self::FILE_NAME);
        // SQLite keeps its log beside a link's target, and all who share that need one lock.
        Self { path: fs::canonicalize(&path).unwrap_or(path), workspace: DEFAULT_WORKSPACE.into() }
    }

    /// Another workspace of the same file. It need not exist, and does from its first write on.
    #[must_use]
    pub fn in_workspace(&self, name: &str) -> Self {
        Self { path: self.path.clone(), workspace: name.into() }
    }

    pub fn workspace(&self) -> &str {
        &self.workspace
    }

    /// The names of all workspaces in the file.
    pub fn workspaces(&self) -> Result<BTreeSet<Text>, StateError> {
        let mut names = self.reader()?.map(|it| it.workspaces()).transpose()?.unwrap_or_default();
        names.insert(DEFAULT_WORKSPACE.into());
        Ok(names)
    }

    /// True for a broken link too, which must not be taken for an empty state.
    pub fn exists(&self) -> bool {
        !self.path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
    }

    /// Waits up to `timeout` for another writer to finish. `command` names the holder to others.
    /// The lock is for the whole file, since a second writer's checkpoint would clear its mark.
    pub fn lock(&self, command: &str, timeout: Duration) -> Result<Lock, StateError> {
        Lock::acquire(&self.sibling("-lock"), command, &self.workspace, timeout)
    }

    /// Who is writing to the file, in whichever workspace.
    pub fn lock_holder(&self) -> Option<String> {
        Lock::holder(&self.sibling("-lock"))
    }

    /// Whether a writer may be at work in this workspace.
    pub fn is_locked(&self) -> bool {
        self.lock_holder().is_some_and(|holder| Lock::may_write(&holder, &self.workspace))
    }

    /// A consistent view that takes no lock, or `None` if nothing was ever stored.
    pub fn reader(&self) -> Result<Option<Reader>, StateError> {
        self.exists().then(|| Reader::new(self.open(false)?, &self.workspace)).transpose()
    }

    pub fn read(&self) -> Result<State, StateError> {
        self.reader()?.map_or_else(|| Ok(self.unwritten()), |reader| reader.state())
    }

    pub fn version(&self) -> Result<Version, StateError> {
        self.reader()?.map_or_else(|| Ok(self.unwritten().version), |reader| reader.version())
    }

    /// Reads what there is in a copy that lacks its write-ahead log.
    pub fn salvage(&self) -> Result<State, StateError> {
        if self.exists() {
            Reader::new(self.open(true)?, &self.workspace)?.state()
        } else {
            Ok(self.unwritten())
        }
    }

    fn unwritten(&self) -> State {
        let version = Version { workspace: self.workspace.clone(), ..Version::default() };
        State { version, ..State::default() }
    }

    fn sibling(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    fn open(&self, allow_incomplete: bool) -> Result<Connection, StateError> {
        let connection = connect(&self.path)?;
        let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        if pragma("application_id")? != APPLICATION_ID {
            return Err(StateError::damaged("esker.db is empty, or is not Esker's database"));
        }
        let format = pragma("user_version")?;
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
    fn create(&self) -> Result<(), StateError> {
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

fn connect(path: &Path) -> Result<Connection, StateError> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Ready => "ready",
        Status::Tainted => "tainted",
        Status::Incomplete => "incomplete",
    }
}
