//! A connection that writes. Triggers report each row that changes, so that no statement can
//! forget the tallies.

use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, TransactionBehavior};

use super::log::RENEW_STAMP;
use super::statements::cell;
use super::{FORMAT, Sqlite, format, upgrade};
use crate::StateError;
use crate::database::{Row, Transaction, Work};
use crate::error::Result;
use crate::rows::tally::{self, Tallies};

pub(super) struct Writer {
    connection: Connection,
    /// What the open transaction adds to the tallies.
    changes: Arc<Mutex<Tallies>>,
}

impl Writer {
    /// Creates the file, or brings its format up to date.
    pub fn open(database: &Sqlite) -> Result<Self> {
        if !database.exists() {
            database.create()?;
        }
        let mut connection = database.open(false)?;
        // Any checkpoint but our own would clear the mark on the main file, or make it permanent.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch(
            "COMMIT; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 0;",
        )?;
        if format(&connection)? < FORMAT {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if !transaction.has_tallies()? {
                // The tallies would vouch for any damage that is there.
                tally::refuse_faults(&*transaction, None)?;
            }
            upgrade(&transaction)?;
            transaction.commit()?;
            connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
        }
        let writer = Self { connection, changes: Arc::default() };
        writer.watch_tables().map(|()| writer)
    }

    fn watch_tables(&self) -> Result {
        let changes = self.changes.clone();
        self.connection.create_scalar_function(
            "tally",
            -1,
            FunctionFlags::SQLITE_UTF8,
            move |call| {
                let add = || {
                    let cells: Vec<_> =
                        (0..call.len()).map(|at| cell(call.get_raw(at))).collect::<Result<_>>()?;
                    let (row, mut changes) =
                        (Row(&cells), changes.lock().unwrap_or_else(PoisonError::into_inner));
                    changes.add(row.text(0)?, row.skip(2), row.integer(1)?)
                };
                add()
                    .map(|()| true)
                    .map_err(|error| rusqlite::Error::UserFunctionError(error.into()))
            },
        )?;
        for table in tally::TABLES {
            let columns = tally::columns(table);
            let [new, old] = [("new", 1), ("old", -1)].map(|(row, sign)| {
                let of_row =
                    |name: &str| if name == "''" { name.into() } else { format!("{row}.{name}") };
                let cells: Vec<String> = columns.split(", ").map(of_row).collect();
                format!("SELECT tally('{table}', {sign}, {});", cells.join(", "))
            });
            self.connection.execute_batch(&format!(
                "CREATE TEMP TRIGGER {table}_insert AFTER INSERT ON main.{table} BEGIN {new} END;
                CREATE TEMP TRIGGER {table}_update AFTER UPDATE ON main.{table} BEGIN {old} {new} END;
                CREATE TEMP TRIGGER {table}_delete AFTER DELETE ON main.{table} BEGIN {old} END;"
            ))?;
        }
        Ok(())
    }

    /// Folds the log into the main file, which then says "open" until it receives the next log.
    pub fn start_log(&mut self) -> Result {
        self.transact(&format!("UPDATE file SET open = 1; {RENEW_STAMP}"), &mut |_| Ok(()))?;
        Ok(self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?)
    }

    /// `is_first` is for the first commit after [`Self::start_log`].
    pub fn commit(&mut self, is_first: bool, work: Work<'_>) -> Result {
        // With the header in the log, a file of an earlier format cannot evade the stamps.
        let opening =
            is_first.then(|| format!("UPDATE file SET open = 0; PRAGMA user_version = {FORMAT};"));
        self.transact(&opening.unwrap_or_default(), work)
    }

    /// A transaction by itself, which overwrites what it deletes.
    pub fn overwrite(&mut self, work: Work<'_>) -> Result {
        self.connection.execute_batch("PRAGMA secure_delete = ON")?;
        self.transact(&format!("UPDATE file SET open = 0; {RENEW_STAMP}"), work)
    }

    fn transact(&mut self, opening: &str, work: Work<'_>) -> Result {
        let take_changes =
            || std::mem::take(&mut *self.changes.lock().unwrap_or_else(PoisonError::into_inner));
        // Any that are left are of a transaction that failed.
        take_changes();
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(opening)?;
        work(&*transaction)?;
        take_changes().save(&*transaction)?;
        Ok(transaction.commit()?)
    }

    /// Rewrites the file and empties the log, so that no byte of a deleted row is left.
    pub fn erase_traces(&self) -> Result {
        let erase = || {
            self.connection.execute_batch("VACUUM")?;
            self.connection.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
        };
        match erase() {
            Ok(false) => Ok(()),
            Ok(true) => Err(StateError::NotErased("a reader still has it open".into())),
            Err(error) => Err(StateError::NotErased(error.to_string())),
        }
    }

    pub fn close(self) -> Result {
        self.connection.execute_batch("PRAGMA wal_checkpoint(FULL)")?;
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(self.connection.close().map_err(|(_, error)| error)?)
    }
}
