//! Runs, what each changed, and the states that they left.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{Address, Text};

use super::read::{Shared, key, named};
use super::tally;
use crate::database::{Row, Stored, cells};
use crate::{Holder, Object, ObjectKey, Outcome, Provenance, Reader, Run, StateError, Version};

pub(super) const RUN_COLUMNS: &str =
    "serial, lineage, command, user_name, git_commit, ci_job, started, ended, outcome";

/// An object as it was from the serial `since` up to, but not at, `until`.
pub struct ObjectVersion {
    pub key: ObjectKey,
    pub since: u64,
    pub until: Option<u64>,
    pub object: Arc<Object>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub serial: u64,
    pub subject: Subject,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Object(ObjectKey),
    Output(Text),
}

/// What happened to a record, whatever happened to the thing that it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    Delete,
}

impl Action {
    pub fn word(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Object(key) => key.fmt(f),
            Self::Output(name) => write!(f, "output.{name}"),
        }
    }
}

impl Reader {
    /// From now on, reads the state that a run left, and the history up to it. Serial 0 is the
    /// empty state before the first run.
    pub fn rewind(&mut self, serial: u64) -> Stored {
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
        self.past = Some(Version { lineage, serial, ..Version::unwritten(&self.workspace) });
        Ok(())
    }

    /// Reads all history once, however many questions about it follow.
    pub(super) fn confirm_history(&self) -> Stored {
        let tables = ["runs", "objects", "outputs", "foreign_fields"];
        self.is_history_sound.get_or_init(|| self.confirm_tables(&tables)).clone()
    }

    /// The oldest serial that was kept when history was pruned, or 0. What that run changed is
    /// no longer known.
    pub fn pruned(&self) -> Stored<u64> {
        let query = "SELECT pruned FROM #workspaces WHERE name = ?1";
        Ok(self.own_rows(query, |row| row.count(0))?.pop().unwrap_or_default())
    }

    /// Sorted by serial, and then by subject.
    pub fn changes(&self) -> Stored<Vec<Change>> {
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

    /// Each version that the object at an address has had, oldest first.
    pub fn versions_of(&self, address: &Address) -> Stored<Vec<ObjectVersion>> {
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

    /// A run with no end counts as interrupted here.
    pub(crate) fn runs(&self) -> Stored<Vec<Run>> {
        self.confirm_tables(&["runs"])?;
        let query = format!(
            "SELECT {RUN_COLUMNS} FROM #runs WHERE workspace = ?1 AND serial <= ?2 ORDER BY serial"
        );
        self.db.rows(&query, cells![self.workspace.as_str(), self.version()?.serial], run)
    }

    pub(crate) fn has_writer_or_end(&self, serial: u64, holder: Option<&Holder>) -> Stored<bool> {
        let query = "SELECT ended, (SELECT writer FROM #workspaces WHERE name = ?1 AND serial = ?2)
            FROM #runs WHERE workspace = ?1 AND serial = ?2";
        let found = self.db.row(query, cells![self.workspace.as_str(), serial], |row| {
            let lock = row.optional(1, Row::text)?.and_then(|writer| writer.split_once('/'));
            let is_held = lock.zip(holder).is_some_and(|((id, _), holder)| id == holder.id);
            Ok(is_held || row.optional(0, Row::integer)?.is_some())
        });
        Ok(found?.unwrap_or_default())
    }
}

pub(super) fn run(row: Row<'_>) -> Stored<Run> {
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
