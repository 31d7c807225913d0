//! Looking for damage in every row of every workspace.

use super::history::{RUN_COLUMNS, run};
use super::read::{OBJECT_COLUMNS, Reader, Shared, key};
use super::tally::Tallies;
use super::{PAYLOAD_COLUMNS, Table};
use crate::database::Row;
use crate::error::Result;
use crate::payload::split;
use crate::{Output, StateError};

impl Reader {
    /// Each fault, in words that quote no value.
    pub fn check(&self) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        let finished = self.find_faults(&mut faults);
        faults.extend(damage(finished)?);
        Ok(faults)
    }

    fn find_faults(&self, faults: &mut Vec<String>) -> Result {
        faults.extend(self.db.faults(None)?);
        let mut shared = Shared::default();
        for table in Table::ALL {
            let rest = if table == Table::Objects { OBJECT_COLUMNS } else { "since" };
            let query =
                format!("SELECT {}, {rest} FROM #{}", table.payload_columns(), table.name());
            self.db.query(&query, &[], &mut |row| {
                if let Some(cause) = damage(self.read_fully(table, row, &mut shared))? {
                    let (workspace, name) = (row.text(0)?, row.text(1)?);
                    let since = row.integer(PAYLOAD_COLUMNS)?;
                    faults.push(format!("{name} in {workspace:?}, from serial {since}: {cause}"));
                }
                Ok(())
            })?;
            faults.extend(self.misplaced_versions(table)?);
        }
        faults.extend(Tallies::faults(&*self.db)?);
        self.db.rows(&format!("SELECT {RUN_COLUMNS} FROM #runs"), &[], run)?;
        self.db.rows("SELECT address, deposed FROM #intents", &[], key)?;
        let unexplained = "SELECT name FROM #workspaces AS own
            WHERE serial != coalesce((SELECT max(serial) FROM #runs WHERE workspace = own.name), 0)";
        faults.extend(self.db.rows(unexplained, &[], |row| {
            Ok(format!(
                "the serial of the workspace {:?} does not match its last run",
                row.text(0)?
            ))
        })?);
        Ok(())
    }

    fn read_fully(&self, table: Table, row: Row<'_>, shared: &mut Shared) -> Result {
        match table {
            Table::Objects => self.object_version(row, shared)?.object.value().map(drop),
            Table::Outputs => Output(self.codec.decode(table, row)?).value().map(drop),
            Table::ForeignFields => split(&self.codec.decode(table, row)?).map(drop),
        }
    }

    /// Versions that overlap the next one, or that no run began or ended.
    fn misplaced_versions(&self, table: Table) -> Result<Vec<String>> {
        let (name, key) = match table {
            Table::Objects => ("address", "address, deposed"),
            _ => ("name", "name"),
        };
        let is_run = |serial: &str| {
            format!("EXISTS (SELECT 1 FROM #runs WHERE workspace = own.name AND serial = {serial})")
        };
        let query = format!(
            "SELECT it.workspace, it.label, since FROM (
                SELECT workspace, {name} AS label, since, until,
                    lead(since) OVER (PARTITION BY workspace, {key} ORDER BY since) AS following
                FROM #{}
            ) AS it LEFT JOIN #workspaces AS own ON own.name = it.workspace
            WHERE own.name IS NULL OR until <= since OR following < coalesce(until, following + 1)
                OR (since >= pruned AND NOT {}) OR (until IS NOT NULL AND NOT {})",
            table.name(),
            is_run("since"),
            is_run("until"),
        );
        self.db.rows(&query, &[], |row| {
            let (workspace, name, since) = (row.text(0)?, row.text(1)?, row.integer(2)?);
            Ok(format!(
                "{name} in {workspace:?}, from serial {since}: its serials do not match the runs"
            ))
        })
    }
}

fn damage(result: Result) -> Result<Option<String>> {
    match result {
        Err(StateError::Damaged(cause)) => Ok(Some(cause)),
        other => other.map(|()| None),
    }
}
