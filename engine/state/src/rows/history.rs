//! Runs, what each changed, and the states that they left.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{Address, Text};

use super::read::{Reader, Shared, key, named};
use super::{PAYLOAD_COLUMNS, Table, tally};
use crate::database::{Row, cells};
use crate::error::Result;
use crate::{
    Action, Change, History, Object, ObjectKey, ObjectVersion, Outcome, Output, Provenance, Run,
    Snapshot, StateError, Subject, Superseded, Version, Work,
};

pub(super) const RUN_COLUMNS: &str =
    "serial, lineage, command, user_name, git_commit, ci_job, started, ended, outcome";

impl History for Reader {
    fn after(&self, serial: u64) -> Result<Box<dyn Snapshot>> {
        self.confirm_history()?;
        let query = "SELECT lineage FROM #runs WHERE workspace = ?1 AND serial = ?2";
        let run = cells![self.workspace.as_str(), serial];
        let lineage = self.db.row(query, run, |row| Ok(row.text(0)?.to_owned()))?;
        let lineage = match (lineage, self.pruned()?) {
            (Some(lineage), _) => lineage,
            (None, 0) if serial == 0 => String::new(),
            (None, oldest) if serial < oldest => return Err(StateError::Pruned { serial, oldest }),
            (None, _) => return Err(StateError::NoSuchRun(serial)),
        };
        let past = Some(Version { lineage, serial, ..Version::unwritten(&self.workspace) });
        Ok(Box::new(Self { past, ..self.clone() }))
    }

    fn pruned(&self) -> Result<u64> {
        let query = "SELECT pruned FROM #workspaces WHERE name = ?1";
        Ok(self.own_rows(query, |row| row.count(0))?.pop().unwrap_or_default())
    }

    fn changes(&self) -> Result<Vec<Change>> {
        self.confirm_history()?;
        let known = self.pruned()? + 1..=self.version()?.serial;
        let mut found = BTreeMap::new();
        let mut note = |subject: Subject, row: Row<'_>| {
            let ends = [
                (Some(row.count(0)?), Action::Create),
                (row.optional(1, Row::count)?, Action::Delete),
            ];
            for (serial, action) in ends {
                if let Some(serial) = serial.filter(|serial| known.contains(serial)) {
                    let entry = found.entry((serial, subject.clone()));
                    entry.and_modify(|it| *it = Action::Update).or_insert(action);
                }
            }
            Ok(())
        };
        let objects = "SELECT since, until, address, deposed FROM #objects WHERE workspace = ?1";
        self.own_rows(objects, |row| note(Subject::Object(key(row.skip(2))?), row))?;
        let outputs = "SELECT since, until, name FROM #outputs WHERE workspace = ?1";
        self.own_rows(outputs, |row| note(Subject::Output(row.text(2)?.into()), row))?;
        let change = |((serial, subject), action)| Change { serial, subject, action };
        Ok(found.into_iter().map(change).collect())
    }

    fn work(&self) -> Result<Vec<Work>> {
        self.confirm_history()?;
        let query = format!(
            "SELECT {} FROM #foreign_fields WHERE workspace = ?1",
            Table::ForeignFields.payload_columns()
        );
        let found = self.own_rows(&query, |row| {
            Ok(Work::among(&self.codec.decode(Table::ForeignFields, row)?))
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    fn versions_of(&self, address: &Address) -> Result<Vec<ObjectVersion>> {
        self.confirm_history()?;
        let query = format!(
            "SELECT {} FROM #objects
            WHERE workspace = ?1 AND address = ?2 AND deposed = '' AND since <= ?3 ORDER BY since",
            tally::columns("objects")
        );
        let (address, mut shared) = (address.to_string(), Shared::default());
        let parameters = cells![self.workspace.as_str(), &*address, self.version()?.serial];
        self.db.rows(&query, parameters, |row| self.object_version(row, &mut shared))
    }

    fn runs(&self) -> Result<Vec<Run>> {
        self.confirm_tables(&["runs"])?;
        let query = format!(
            "SELECT {RUN_COLUMNS} FROM #runs WHERE workspace = ?1 AND serial <= ?2 ORDER BY serial"
        );
        let parameters = cells![self.workspace.as_str(), self.version()?.serial];
        let mut runs = self.db.rows(&query, parameters, run)?;
        if let Some(last) = runs.last_mut().filter(|run| run.outcome == Outcome::Interrupted)
            && self.is_running(last.serial)?
        {
            last.outcome = Outcome::Running;
        }
        Ok(runs)
    }

    fn superseded(&self) -> Result<Superseded> {
        self.confirm_history()?;
        let (serial, mut shared) = (self.version()?.serial, Shared::default());
        let query = |table: &str| {
            let columns = tally::columns(table);
            format!(
                "SELECT {columns} FROM #{table} WHERE workspace = ?1 AND since < until AND until <= ?2"
            )
        };
        let objects =
            self.db.rows(&query("objects"), cells![self.workspace.as_str(), serial], |row| {
                let ObjectVersion { key, object, .. } = self.object_version(row, &mut shared)?;
                Ok((key, row.skip(PAYLOAD_COLUMNS).count(1)?, object))
            })?;
        let outputs =
            self.db.rows(&query("outputs"), cells![self.workspace.as_str(), serial], |row| {
                let output = Output(self.codec.decode(Table::Outputs, row)?);
                Ok((row.text(1)?.into(), row.skip(PAYLOAD_COLUMNS).count(1)?, output))
            })?;
        Ok(Superseded { objects, outputs })
    }

    fn every_object(&self) -> Result<Vec<(ObjectKey, Arc<Object>)>> {
        self.confirm_history()?;
        let (columns, mut shared) = (tally::columns("objects"), Shared::default());
        self.own_rows(&format!("SELECT {columns} FROM #objects WHERE workspace = ?1"), |row| {
            self.object_version(row, &mut shared).map(|version| (version.key, version.object))
        })
    }

    fn every_output(&self) -> Result<Vec<(Text, Output)>> {
        self.confirm_history()?;
        let columns = Table::Outputs.payload_columns();
        self.own_rows(&format!("SELECT {columns} FROM #outputs WHERE workspace = ?1"), |row| {
            Ok((row.text(1)?.into(), Output(self.codec.decode(Table::Outputs, row)?)))
        })
    }
}

impl Reader {
    /// Reads all history once, however many questions about it follow.
    pub(super) fn confirm_history(&self) -> Result {
        let tables = ["runs", "objects", "outputs", "foreign_fields"];
        self.is_history_sound.get_or_init(|| self.confirm_tables(&tables)).clone()
    }

    /// Whether a run that was seen to have no end is still going, or has come to its end since.
    fn is_running(&self, serial: u64) -> Result<bool> {
        // In this order, a run that ends meanwhile is caught by one test or the other.
        let holder = self.database.holder(Some(&self.workspace))?;
        let Some(now) = self.database.snapshot(false)? else { return Ok(false) };
        let query = "SELECT ended, (SELECT writer FROM #workspaces WHERE name = ?1 AND serial = ?2)
            FROM #runs WHERE workspace = ?1 AND serial = ?2";
        let found = now.row(query, cells![self.workspace.as_str(), serial], |row| {
            let lock = row.optional(1, Row::text)?.and_then(|writer| writer.split_once('/'));
            let is_held = lock.zip(holder.as_ref()).is_some_and(|((id, _), it)| id == it.id);
            Ok(is_held || row.optional(0, Row::integer)?.is_some())
        });
        Ok(found?.unwrap_or_default())
    }
}

pub(super) fn run(row: Row<'_>) -> Result<Run> {
    let text = |column| Ok::<_, StateError>(row.optional(column, Row::text)?.map(str::to_owned));
    let recorded = [Outcome::Succeeded, Outcome::Failed];
    let outcome = row.optional(8, Row::text)?.map(|word| named(word, &recorded, Outcome::word));
    Ok(Run {
        serial: row.count(0)?,
        lineage: row.text(1)?.into(),
        provenance: Provenance {
            command: row.text(2)?.into(),
            user: text(3)?,
            git_commit: text(4)?,
            ci_job: text(5)?,
        },
        started: row.integer(6)?,
        ended: row.optional(7, Row::integer)?,
        outcome: outcome.unwrap_or(Ok(Outcome::Interrupted))?,
    })
}
