//! What a database must do to hold state.
//!
//! In a statement, `?1` is a parameter and `#objects` is a table, whose real name may be longer.

use std::sync::Arc;

use crate::error::{Result, StateError};
use crate::holder::Holder;

/// Holds the rows of all workspaces of one root module.
pub(crate) trait Database: Send + Sync {
    /// A consistent view that takes no lock, or `None` if nothing was ever stored.
    fn snapshot(&self, allow_incomplete: bool) -> Result<Option<Box<dyn Transaction>>>;

    /// `None` if another has the lock. With no workspace, it is for all of them.
    fn try_lock(&self, workspace: Option<&str>, holder: &Holder) -> Result<Option<Arc<dyn Held>>>;

    /// Who keeps this workspace, or else any, from being locked.
    fn holder(&self, workspace: Option<&str>) -> Result<Option<Holder>>;

    /// See [`crate::Backend::can_force_unlock`].
    fn can_force_unlock(&self) -> bool;

    /// Ends the lock that `holder` has, if it still has it.
    fn force_unlock(&self, workspace: &str, holder: &Holder) -> Result;

    /// See [`crate::Backend::identity`].
    fn identity(&self) -> String;

    /// See [`crate::Backend::rescue_note`].
    fn rescue_note(&self, workspace: &str) -> Result<Option<String>>;

    /// It needs no lock, since the run that leaves a note may have lost its lock.
    fn set_rescue_note(&self, workspace: &str, note: Option<&str>) -> Result;
}

/// The body of a transaction. It may be run again, even after it was committed.
pub(crate) type Work<'a> = &'a mut dyn FnMut(&dyn Transaction) -> Result;

/// A lock that is held. It is the only way to write.
pub(crate) trait Held: Send + Sync {
    /// One of a run's transactions. It returns once that is durable.
    fn commit(&self, work: Work<'_>) -> Result;

    /// Ends a series of commits.
    fn settle(&self) -> Result;

    /// A transaction by itself.
    fn overwrite(&self, traces: Traces, work: Work<'_>) -> Result;
}

/// What becomes of the bytes of rows that are removed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Traces {
    Stay,
    Erased,
}

pub(crate) trait Transaction {
    fn query(
        &self,
        statement: &str,
        parameters: &[Cell<'_>],
        each: &mut dyn FnMut(Row<'_>) -> Result,
    ) -> Result;

    /// It may be put off until the next query or the commit, which then fails in its place.
    fn execute(&self, statement: &str, parameters: &[Cell<'_>]) -> Result;

    /// What the database finds wrong with its own pages and indexes, if it can be asked. With
    /// no table, it looks at all of them.
    fn faults(&self, _table: Option<&str>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether it has the table `tallies`, and keeps that up to date.
    fn has_tallies(&self) -> Result<bool> {
        Ok(false)
    }

    /// Whether it has the table `dependency_sets`. If not, each row lists all its dependencies.
    fn has_dependency_sets(&self) -> Result<bool> {
        Ok(false)
    }
}

impl dyn Transaction + '_ {
    pub fn rows<T>(
        &self,
        statement: &str,
        parameters: &[Cell<'_>],
        mut read: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.query(statement, parameters, &mut |row| read(row).map(|it| all.push(it)))?;
        Ok(all)
    }

    /// For a query that gives at most one row.
    pub fn row<T>(
        &self,
        statement: &str,
        parameters: &[Cell<'_>],
        read: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.rows(statement, parameters, read)?.pop())
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Null,
    Integer(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

macro_rules! cells {
    ($($value:expr),* $(,)?) => { &[$($crate::database::Cell::from($value)),*] };
}

pub(crate) use cells;

impl From<i64> for Cell<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<u64> for Cell<'_> {
    fn from(count: u64) -> Self {
        Self::Integer(count.try_into().unwrap_or(i64::MAX))
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a [u8]> for Cell<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a>(pub &'a [Cell<'a>]);

impl<'a> Row<'a> {
    pub fn integer(self, column: usize) -> Result<i64> {
        let Cell::Integer(number) = self.0[column] else { return Err(wrong_type()) };
        Ok(number)
    }

    pub fn count(self, column: usize) -> Result<u64> {
        self.integer(column)?.try_into().map_err(|_| wrong_type())
    }

    pub fn text(self, column: usize) -> Result<&'a str> {
        let Cell::Text(text) = self.0[column] else { return Err(wrong_type()) };
        Ok(text)
    }

    pub fn bytes(self, column: usize) -> Result<&'a [u8]> {
        let Cell::Bytes(bytes) = self.0[column] else { return Err(wrong_type()) };
        Ok(bytes)
    }

    /// Reads a column that may be null with one of the other methods.
    pub fn optional<T>(
        self,
        column: usize,
        read: fn(Self, usize) -> Result<T>,
    ) -> Result<Option<T>> {
        (!matches!(self.0[column], Cell::Null)).then(|| read(self, column)).transpose()
    }

    pub fn skip(self, columns: usize) -> Self {
        Self(&self.0[columns..])
    }
}

pub(crate) fn wrong_type() -> StateError {
    StateError::damaged("a column holds a value of the wrong type")
}
