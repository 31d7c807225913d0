//! What can go wrong with state.

use std::io;

use esker_store::LockInfo;
use esker_value::Diagnostic;

use crate::KeyError;

pub type Result<T = (), E = StateError> = std::result::Result<T, E>;

/// No variant quotes a stored value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StateError {
    #[error("The state is locked by {0}. The lock is released when that process exits")]
    Locked(String),
    /// For a lock that only its holder, or `force-unlock`, can end.
    #[error(
        "The state is locked by {}{}. If that run has died, release its lock with `esker force-unlock {}`",
        esker_value::printable(&holder.to_string()),
        holder.age().map(|age| format!(", since {} ({} minutes ago)", holder.created.escape_debug(), age / 60)).unwrap_or_default(),
        holder.id.escape_debug()
    )]
    LockHeld { holder: Box<LockInfo> },
    /// `serial` is the highest that the run may have stored.
    #[error("Cannot store the state: {cause}")]
    NotUploaded { cause: String, serial: u64 },
    #[error("The state is damaged, and was left untouched: {0}")]
    Damaged(String),
    #[error("The state has format {0}, which a later release of Esker wrote. Upgrade Esker")]
    NewerFormat(i64),
    #[error(
        "The state is incomplete: esker.db was copied during or after an unfinished run, without \
         esker.db-wal. Put both files in the same folder, or if esker.db-wal is lost, recover \
         what is left with `esker state pull -allow-incomplete`"
    )]
    Incomplete,
    #[error(
        "The state was left untouched: esker.db-wal was written for another esker.db, or one of \
         the two files is damaged. If you replaced esker.db with a backup or an older copy, move \
         esker.db-wal away"
    )]
    ForeignLog,
    #[error("Another process wrote the state while this one held the lock")]
    LockLost,
    #[error(
        "This run has lost the state lock, so it can no longer write the state. The lock was \
         force-unlocked, or another run took it while the connection was broken or unresponsive"
    )]
    LockEnded,
    #[error("Esker has no tables in {0}. If the state has been moved, run `esker init`")]
    NoTables(String),
    #[error("The state {0}")]
    Key(#[from] KeyError),
    #[error(
        "A key is set, but the state is not encrypted. Encrypt it with `esker state rekey`, or unset \
         ESKER_STATE_KEY and ESKER_STATE_KEY_FILE"
    )]
    NotEncrypted,
    #[error("No run has the serial {0}. Run `esker state log` to list the serials")]
    NoSuchRun(u64),
    #[error("Serial {serial} has been pruned. The oldest remaining serial is {oldest}")]
    Pruned { serial: u64, oldest: u64 },
    #[error(
        "The change was saved, but the old data is not erased yet: {0}. Run `esker state prune \
         -before=0` to erase it without losing any history"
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

impl StateError {
    /// For a message that has already said what failed.
    pub fn cause(&self) -> String {
        if let Self::Storage(cause) = self { cause.clone() } else { self.to_string() }
    }
}

/// All that a store says of a failure, on one line.
pub(crate) fn cause_of(error: &Diagnostic) -> String {
    let detail = error.detail.iter().map(|it| format!(": {}", it.trim_end_matches('.')));
    let help = error.help.iter().map(|it| format!("; {it}"));
    [error.summary.clone()].into_iter().chain(detail).chain(help).collect()
}

impl From<Diagnostic> for StateError {
    fn from(error: Diagnostic) -> Self {
        let cause = cause_of(&error);
        // A store may have failed with an error of this very type.
        Self::Storage(
            cause.strip_prefix(&Self::Storage(String::new()).to_string()).unwrap_or(&cause).into(),
        )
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
