//! What can go wrong with state.

use std::io;

use crate::KeyError;

pub type Result<T = (), E = StateError> = std::result::Result<T, E>;

/// No variant quotes a stored value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StateError {
    #[error("The state is locked by {0}. The lock ends when that process does")]
    Locked(String),
    #[error("The state is damaged, and was left untouched: {0}")]
    Damaged(String),
    #[error("The state has format {0}, which a later release of Esker wrote. Upgrade Esker")]
    NewerFormat(i64),
    #[error(
        "The state is incomplete: esker.db was copied during or after an unfinished run, without \
         esker.db-wal. Put both files together, or if that one is lost, save what is left with \
         `esker state pull -allow-incomplete`"
    )]
    Incomplete,
    #[error(
        "The state was left untouched: esker.db-wal was written for another esker.db, or one of the \
         two is damaged. If you have put a backup or an older copy in the place of esker.db, move \
         esker.db-wal away"
    )]
    ForeignLog,
    #[error("Another process wrote the state while this one held the lock")]
    LockLost,
    #[error(
        "The lock on the state has ended, so this run can write nothing more. It was forced, or \
         another run took it while the connection was broken or silent"
    )]
    LockEnded,
    #[error("Cannot use the backend `pg`: {0}")]
    Settings(String),
    #[error("Esker has no tables in {0}. If that is the right place, run `esker init`")]
    NoTables(String),
    #[error("The state {0}")]
    Key(#[from] KeyError),
    #[error(
        "A key is set, but the state is not encrypted. Encrypt it with `esker state rekey`, or unset \
         ESKER_STATE_KEY and ESKER_STATE_KEY_FILE"
    )]
    NotEncrypted,
    #[error("No run has the serial {0}. `esker state log` lists those that there are")]
    NoSuchRun(u64),
    #[error("Serial {serial} has been pruned. The oldest that is kept is {oldest}")]
    Pruned { serial: u64, oldest: u64 },
    #[error(
        "The change is made, but what it replaced is not erased yet: {0}. \
         `esker state prune -before=0` erases it, and drops no history"
    )]
    NotErased(String),
    #[error("Cannot read or write the state: {0}")]
    Storage(String),
    #[error("Cannot read or write the state: {0}")]
    Disconnected(String),
}

impl StateError {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<rusqlite::Error> for StateError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase, Unknown};
        match error.sqlite_error_code() {
            // Esker's own statements are refused only if the definition of a table is damaged.
            Some(DatabaseCorrupt | NotADatabase | Unknown) | None => Self::damaged(error),
            Some(_) => Self::Storage(error.to_string()),
        }
    }
}

impl From<io::Error> for StateError {
    fn from(error: io::Error) -> Self {
        Self::Storage(error.to_string())
    }
}

/// For work that is safe to repeat. The second try gets a new connection.
pub(crate) fn again_if_disconnected<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    match work() {
        Err(StateError::Disconnected(_)) => work(),
        result => result,
    }
}
