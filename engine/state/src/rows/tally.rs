//! Tallies, by which a reader knows that it got exactly the rows that were written.
//!
//! Each row has a fingerprint, and a tally is the sum of the fingerprints in one part of the state.
//! A row that is altered, lost, or skipped by a damaged index gives another sum. A write only adds
//! and subtracts the fingerprints of its own rows, so it never hides damage that was there.

use std::collections::BTreeMap;

use super::history::RUN_COLUMNS;
use super::read::OBJECT_COLUMNS;
use super::{PAYLOAD_COLUMNS, Table};
use crate::StateError;
use crate::database::{Cell, Row, Transaction, cells};
use crate::error::Result;

/// Every table that has tallies.
pub(crate) const TABLES: [&str; 8] =
    ["file", "workspaces", "runs", "types", "intents", "objects", "outputs", "foreign_fields"];

/// The columns that a fingerprint covers. Their order is part of the format.
pub(crate) fn columns(table: &str) -> String {
    match (table, versioned(table)) {
        (_, Some(table @ Table::Objects)) => {
            format!("{}, {OBJECT_COLUMNS}", table.payload_columns())
        }
        (_, Some(table)) => format!("{}, since, until", table.payload_columns()),
        ("file", _) => "key_header".into(),
        ("workspaces", _) => "name, lineage, serial, revision, pruned, writer".into(),
        ("runs", _) => format!("workspace, {RUN_COLUMNS}"),
        ("types", _) => "id, json".into(),
        _ => "workspace, address, deposed, serial, operation".into(),
    }
}

fn versioned(name: &str) -> Option<Table> {
    Table::ALL.into_iter().find(|table| table.name() == name)
}

/// Rows that are read together, and so have a tally.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    /// A table, with all workspaces and all history.
    Whole(&'a str),
    /// The current rows of a table in a workspace.
    Current(Table, &'a str),
    /// Only the addresses of the current objects in a workspace.
    Addresses(&'a str),
    /// The current objects in a workspace at one address.
    At(&'a str, &'a str),
}

impl<'a> Part<'a> {
    /// The columns `workspace`, `part` and `name` of its tally.
    fn key(self) -> [&'a str; 3] {
        match self {
            Self::Whole(table) => ["", "whole", table],
            Self::Current(table, workspace) => [workspace, "current", table.name()],
            Self::Addresses(workspace) => [workspace, "current", "addresses"],
            Self::At(workspace, address) => [workspace, "object", address],
        }
    }

    /// Fails unless `sum` is the tally. A database with no tallies can still check its index.
    pub fn confirm(self, db: &dyn Transaction, sum: i64) -> Result {
        if !db.has_tallies()? {
            return match self {
                Self::Current(Table::Objects, _) | Self::Addresses(_) => {
                    refuse_faults(db, Some("objects"))
                }
                Self::Current(Table::Outputs, _) => refuse_faults(db, Some("outputs")),
                _ => Ok(()),
            };
        }
        let query = "SELECT coalesce(
            (SELECT total FROM #tallies WHERE workspace = ?1 AND part = ?2 AND name = ?3), 0)";
        db.query(query, &self.key().map(Cell::from), &mut |row| match row.integer(0)? == sum {
            true => Ok(()),
            false => Err(StateError::Damaged(mismatch(self.key()))),
        })
    }
}

fn mismatch([workspace, _, name]: [&str; 3]) -> String {
    let within = if workspace.is_empty() {
        String::new()
    } else {
        format!(" in the workspace {workspace:?}")
    };
    format!("the rows of {name:?}{within} differ from the rows that were written")
}

pub(crate) fn refuse_faults(db: &dyn Transaction, table: Option<&str>) -> Result {
    db.faults(table)?.into_iter().next().map_or(Ok(()), |fault| Err(StateError::Damaged(fault)))
}

/// Reads whole tables, and fails unless each has its tally.
pub(super) fn confirm_tables(db: &dyn Transaction, tables: &[&str]) -> Result {
    if !db.has_tallies()? {
        return Ok(());
    }
    tables.iter().try_for_each(|table| {
        let mut sum = 0;
        each_row(db, table, &mut |row| {
            sum += fingerprint(row);
            Ok(())
        })?;
        Part::Whole(table).confirm(db, sum)
    })
}

fn each_row(db: &dyn Transaction, table: &str, each: &mut dyn FnMut(Row<'_>) -> Result) -> Result {
    db.query(&format!("SELECT {} FROM #{table}", columns(table)), &[], each)
}

/// A payload that has a checksum is left out, so that its damage spoils only its own row.
pub(super) fn fingerprint(row: Row<'_>) -> i64 {
    let mut hasher = crc32fast::Hasher::new();
    let mut feed = |kind: u8, bytes: &[u8]| {
        let [a, b, c, ..] = bytes.len().to_le_bytes();
        hasher.update(&[kind, a, b, c]);
        hasher.update(bytes);
    };
    let has_checksum = matches!(row.0.get(PAYLOAD_COLUMNS - 1), Some(Cell::Integer(_)));
    for cell in row.0 {
        match cell {
            Cell::Null => feed(0, &[]),
            Cell::Integer(number) => feed(1, &number.to_le_bytes()),
            Cell::Text(text) => feed(2, text.as_bytes()),
            Cell::Bytes(_) if has_checksum => {}
            Cell::Bytes(bytes) => feed(3, bytes),
        }
    }
    // Never 0, which is the tally of no rows.
    i64::from(hasher.finalize()) + 1
}

/// Sums of fingerprints, by the key of their tally.
#[derive(Default)]
pub(crate) struct Tallies(BTreeMap<[String; 3], i64>);

impl Tallies {
    /// What the tallies should be, going by the rows.
    pub fn count(db: &dyn Transaction) -> Result<Self> {
        let mut tallies = Self::default();
        for table in TABLES {
            each_row(db, table, &mut |row| tallies.add(table, row, 1))?;
        }
        Ok(tallies)
    }

    /// `row` has the table's [`columns`]. `sign` is 1 for a row that comes, and -1 for one that goes.
    pub fn add(&mut self, table: &str, row: Row<'_>, sign: i64) -> Result {
        let mut add = |part: Part<'_>, fingerprint: i64| {
            *self.0.entry(part.key().map(str::to_owned)).or_default() += sign * fingerprint;
        };
        let whole = fingerprint(row);
        add(Part::Whole(table), whole);
        let until = row.0.get(PAYLOAD_COLUMNS + 1);
        let Some(table) = versioned(table).filter(|_| matches!(until, Some(Cell::Null))) else {
            return Ok(());
        };
        let workspace = row.text(0)?;
        add(Part::Current(table, workspace), whole);
        if table == Table::Objects {
            add(Part::At(workspace, row.text(1)?), whole);
            add(Part::Addresses(workspace), fingerprint(Row(&row.0[1..2])));
        }
        Ok(())
    }

    /// Adds these sums to the stored tallies.
    pub fn save(self, db: &dyn Transaction) -> Result {
        let add = "INSERT INTO #tallies VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET total = total + ?4";
        let drop_empty =
            "DELETE FROM #tallies WHERE workspace = ?1 AND part = ?2 AND name = ?3 AND total = 0";
        for ([workspace, part, name], sum) in self.0.into_iter().filter(|(_, sum)| *sum != 0) {
            let row = cells![&*workspace, &*part, &*name, sum];
            db.execute(add, row)?;
            if sum < 0 {
                db.execute(drop_empty, &row[..3])?;
            }
        }
        Ok(())
    }

    /// Each stored tally that the rows do not bear out.
    pub fn faults(db: &dyn Transaction) -> Result<Vec<String>> {
        if !db.has_tallies()? {
            return Ok(Vec::new());
        }
        let Self(mut sums) = Self::count(db)?;
        db.query("SELECT workspace, part, name, total FROM #tallies", &[], &mut |row| {
            let key = [row.text(0)?, row.text(1)?, row.text(2)?].map(str::to_owned);
            let sum = sums.entry(key).or_default();
            *sum = sum.wrapping_sub(row.integer(3)?);
            Ok(())
        })?;
        let wrong = sums.iter().filter(|(_, difference)| **difference != 0);
        Ok(wrong.map(|(key, _)| mismatch(key.each_ref().map(String::as_str))).collect())
    }
}
