//! The two changes to history itself: dropping its start, and giving it another key.

use super::codec::{Codec, identity};
use super::read::Reader;
use super::{PAYLOAD_COLUMNS, Table};
use super::{dependency_sets, tally};
use crate::Key;
use crate::database::{Held, Traces, Transaction, cells};
use crate::error::Result;

/// Bounds the memory that a change of key takes.
const ROWS_AT_ONCE: i64 = 1_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    pub runs: u64,
    pub versions: u64,
}

const OLD_RUNS: &str = "#runs WHERE workspace = ?1 AND serial < ?2";

fn old_versions(table: Table) -> String {
    format!("#{} WHERE workspace = ?1 AND until <= ?2", table.name())
}

impl Reader {
    /// What [`prune`] would drop.
    pub fn prunable(&self, oldest: u64) -> Result<Pruned> {
        self.confirm_history()?;
        let count = |rows: &str| {
            let query = format!("SELECT count(*) FROM {rows}");
            let found =
                self.db.row(&query, cells![self.workspace.as_str(), oldest], |it| it.count(0));
            found.map(Option::unwrap_or_default)
        };
        let versions =
            count(&old_versions(Table::Objects))? + count(&old_versions(Table::Outputs))?;
        Ok(Pruned { runs: count(OLD_RUNS)?, versions })
    }
}

pub(crate) fn prune(lock: &dyn Held, workspace: &str, oldest: u64) -> Result {
    let row = cells![workspace, oldest];
    lock.overwrite(Traces::Erased, &mut |db| {
            refuse_damage(db)?;
            let mark = format!(
                "UPDATE #workspaces SET pruned = ?2 WHERE name = ?1 AND EXISTS (SELECT 1 FROM {OLD_RUNS})"
            );
            db.execute(&mark, row)?;
            let mut rows = Table::ALL.map(old_versions).into_iter().chain([OLD_RUNS.into()]);
            rows.try_for_each(|rows| db.execute(&format!("DELETE FROM {rows}"), row))?;
dependency_sets::drop_unused(db, workspace)
        })
}

pub(crate) fn rekey(lock: &dyn Held, old: Option<&Key>, new: Option<&Key>) -> Result {
    lock.overwrite(Traces::Erased, &mut |db| {
        refuse_damage(db)?;
        let old = Codec::for_reading(db, old)?;
        let new = Codec::install(db, new)?;
        // A writer that has lost its lock must not go on with the old key.
        db.execute("UPDATE #workspaces SET revision = revision + 1, writer = ''", &[])?;
        Table::ALL.into_iter().try_for_each(|table| recode(db, table, &old, &new))
    })
}

/// Damage could make a change to history erase or skip the wrong rows.
fn refuse_damage(db: &dyn Transaction) -> Result {
    tally::refuse_faults(db, None)?;
    tally::confirm_tables(db, &tally::TABLES)
}

fn recode(db: &dyn Transaction, table: Table, old: &Codec, new: &Codec) -> Result {
    let (columns, name) = (table.payload_columns(), table.name());
    let query = format!("SELECT {columns}, id FROM #{name} WHERE id > ?1 ORDER BY id LIMIT ?2");
    let update =
        format!("UPDATE #{name} SET codec = ?1, payload = ?2, checksum = ?3 WHERE id = ?4");
    let mut last = i64::MIN;
    loop {
        let rows = db.rows(&query, cells![last, ROWS_AT_ONCE], |row| {
            let identity = identity(row)?.map(str::to_owned);
            Ok((row.integer(PAYLOAD_COLUMNS)?, identity, old.decode(table, row)?))
        })?;
        if rows.is_empty() {
            return Ok(());
        }
        for (id, identity, json) in rows {
            let payload = new.encode(table, identity.each_ref().map(String::as_str), &json)?;
            db.execute(&update, &[&payload.cells()[..], cells![id]].concat())?;
            last = id;
        }
    }
}
