//! Running statements on SQLite.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};

use crate::database::{Cell, Row, Stored, Transaction, wrong_type};

impl Transaction for Connection {
    fn query(
        &self,
        statement: &str,
        parameters: &[Cell<'_>],
        each: &mut dyn FnMut(Row<'_>) -> Stored,
    ) -> Stored {
        let mut statement = self.prepare_cached(&statement.replace('#', ""))?;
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

    fn execute(&self, statement: &str, parameters: &[Cell<'_>]) -> Stored {
        self.query(statement, parameters, &mut |_| Ok(()))
    }

    fn faults(&self) -> Stored<Vec<String>> {
        let db: &dyn Transaction = self;
        let mut lines =
            db.rows("PRAGMA integrity_check", &[], |row| Ok(row.text(0)?.to_owned()))?;
        lines.retain(|line| line != "ok");
        Ok(lines)
    }
}

fn cell(value: ValueRef<'_>) -> Stored<Cell<'_>> {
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
