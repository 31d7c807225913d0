//! Running statements on SQLite.

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};

use super::{FIRST_WITH_DEPENDENCY_SETS, FIRST_WITH_TALLIES, format};
use crate::StateError;
use crate::database::{Cell, Row, Transaction, wrong_type};
use crate::error::Result;

impl Transaction for Connection {
    fn query(
        &self,
        statement: &str,
        parameters: &[Cell<'_>],
        each: &mut dyn FnMut(Row<'_>) -> Result,
    ) -> Result {
        let result = run(self, statement, parameters, each);
        if matches!(result, Err(StateError::Damaged(_))) {
            // A damaged file is left as it is, also if it has a log.
            self.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        }
        result
    }

    fn execute(&self, statement: &str, parameters: &[Cell<'_>]) -> Result {
        self.query(statement, parameters, &mut |_| Ok(()))
    }

    fn faults(&self, table: Option<&str>) -> Result<Vec<String>> {
        let db: &dyn Transaction = self;
        let check = format!("PRAGMA main.integrity_check({})", table.unwrap_or("100"));
        let mut lines = db.rows(&check, &[], |row| Ok(row.text(0)?.to_owned()))?;
        lines.retain(|line| line != "ok");
        Ok(lines)
    }

    fn has_tallies(&self) -> Result<bool> {
        Ok(format(self)? >= FIRST_WITH_TALLIES)
    }

    fn has_dependency_sets(&self) -> Result<bool> {
        Ok(format(self)? >= FIRST_WITH_DEPENDENCY_SETS)
    }
}

fn run(
    connection: &Connection,
    statement: &str,
    parameters: &[Cell<'_>],
    each: &mut dyn FnMut(Row<'_>) -> Result,
) -> Result {
    let mut statement = connection.prepare_cached(&statement.replace('#', ""))?;
    let width = statement.column_count();
    let mut rows = statement.query(params_from_iter(parameters.iter().map(parameter)))?;
    while let Some(row) = rows.next()? {
        let mut cells = Vec::with_capacity(width);
        for column in 0..width {
            cells.push(cell(row.get_ref(column)?)?);
        }
        each(Row(&cells))?;
    }
    Ok(())
}

pub(super) fn cell(value: ValueRef<'_>) -> Result<Cell<'_>> {
    match value {
        ValueRef::Null => Ok(Cell::Null),
        ValueRef::Integer(number) => Ok(Cell::Integer(number)),
        ValueRef::Text(bytes) => str::from_utf8(bytes).map(Cell::Text).map_err(|_| wrong_type()),
        ValueRef::Blob(bytes) => Ok(Cell::Bytes(bytes)),
        ValueRef::Real(_) => Err(wrong_type()),
    }
}

fn parameter<'a>(cell: &Cell<'a>) -> ValueRef<'a> {
    match *cell {
        Cell::Null => ValueRef::Null,
        Cell::Integer(number) => ValueRef::Integer(number),
        Cell::Text(text) => text.into(),
        Cell::Bytes(bytes) => bytes.into(),
    }
}
