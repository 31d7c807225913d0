//! Copying every workspace, with its history, from one database to another.

use esker_value::Type;
use foldhash::HashMap;

use super::codec::{Codec, identity};
use super::dependency_sets::{self, SetReader, SetWriter};
use super::history::{RUN_COLUMNS, run};
use super::read::{OBJECT_COLUMNS, Reader};
use super::tally;
use super::write::{TypeIds, type_id};
use super::{PAYLOAD_COLUMNS, Table};
use crate::Key;
use crate::database::{Cell, Held, Row, Traces, Transaction, cells};
use crate::error::Result;

/// Where `dependencies` is among the cells of an object that is copied.
const DEPENDENCIES_CELL: usize = 7;

/// `key` is that of the target.
pub(crate) fn copy(source: &Reader, target: &dyn Held, key: Option<&Key>) -> Result {
    source.confirm_tables(&tally::TABLES)?;
    target.overwrite(Traces::Stay, &mut |db| {
        let codec = Codec::for_writing(db, key)?;
        source.copy_workspaces(db)?;
        source.copy_plain(db, "runs", &format!("workspace, {RUN_COLUMNS}"))?;
        source.copy_plain(db, "intents", "workspace, address, deposed, serial, operation")?;
        Table::ALL.into_iter().try_for_each(|table| source.copy_versions(db, &codec, table))?;
        source.workspace_names()?.iter().try_for_each(|name| dependency_sets::drop_unused(db, name))
    })
}

impl Reader {
    pub fn diverged_from(&self, source: &Self) -> Result<Vec<String>> {
        let latest = format!(
            "SELECT workspace, {RUN_COLUMNS} FROM #runs
            WHERE (workspace, serial) IN (SELECT name, serial FROM #workspaces) ORDER BY workspace"
        );
        let same = format!("SELECT {RUN_COLUMNS} FROM #runs WHERE workspace = ?1 AND serial = ?2");
        let names = self.db.rows(&latest, &[], |row| {
            let (name, own) = (row.text(0)?, run(row.skip(1))?);
            let exists = "SELECT name FROM #workspaces WHERE name = ?1";
            let is_replaced = source.db.row(exists, cells![name], |_| Ok(()))?.is_some();
            let is_known = source.db.row(&same, cells![name, own.serial], run)? == Some(own);
            Ok((is_replaced && !is_known).then(|| name.to_owned()))
        })?;
        Ok(names.into_iter().flatten().collect())
    }

    /// With those that are deleted.
    fn workspace_names(&self) -> Result<Vec<String>> {
        self.db.rows("SELECT name FROM #workspaces", &[], |row| Ok(row.text(0)?.to_owned()))
    }

    fn copy_workspaces(&self, db: &dyn Transaction) -> Result {
        // Where a workspace is replaced, its revision must still rise.
        let put = "INSERT INTO #workspaces AS old (name, lineage, serial, revision, pruned)
            VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (name) DO UPDATE
            SET lineage = ?2, serial = ?3, revision = old.revision + ?4, pruned = ?5, writer = ''";
        let query = "SELECT name, lineage, serial, revision, pruned FROM #workspaces";
        self.db.query(query, &[], &mut |row| {
            for table in Table::ALL.map(Table::name).into_iter().chain(["runs", "intents"]) {
                db.execute(&format!("DELETE FROM #{table} WHERE workspace = ?1"), &row.0[..1])?;
            }
            db.execute(put, row.0)
        })
    }

    fn copy_plain(&self, db: &dyn Transaction, table: &str, columns: &str) -> Result {
        // A rescue note in PostgreSQL belongs to no workspace.
        let query = format!(
            "SELECT {columns} FROM #{table} WHERE workspace IN (SELECT name FROM #workspaces)"
        );
        let insert = insert(table, columns);
        self.db.query(&query, &[], &mut |row| db.execute(&insert, row.0))
    }

    fn copy_versions(&self, db: &dyn Transaction, codec: &Codec, table: Table) -> Result {
        let columns = match table {
            Table::Objects => format!("workspace, address, deposed, {OBJECT_COLUMNS}"),
            _ => "workspace, name, since, until".into(),
        };
        let query = format!("SELECT {}, {columns} FROM #{}", table.payload_columns(), table.name());
        let insert = insert(table.name(), &format!("{columns}, codec, payload, checksum"));
        let (mut types, mut ids): (HashMap<i64, Type>, TypeIds) = Default::default();
        let (mut sets, mut stored_sets) = (SetReader::default(), HashMap::<String, _>::default());
        self.db.query(&query, &[], &mut |row| {
            let json = self.codec.decode(table, row)?;
            let payload = codec.encode(table, identity(row)?, &json)?;
            let mut cells = row.skip(PAYLOAD_COLUMNS).0.to_vec();
            let column;
            if table == Table::Objects {
                let workspace = row.text(0)?;
                let set = sets.read(
                    &*self.db,
                    workspace,
                    row.text(PAYLOAD_COLUMNS + DEPENDENCIES_CELL)?,
                )?;
                let stored = stored_sets.entry(workspace.to_owned()).or_default();
                let mut writer = SetWriter::new(db, workspace, stored);
                column = writer.column(&set)?;
                let added = writer.into_added();
                stored.extend(added);
                cells[DEPENDENCIES_CELL] = Cell::Text(&column);
            }
            if table == Table::Objects
                && let Some(id) = row.optional(row.0.len() - 1, Row::integer)?
            {
                cells.pop();
                cells.push(Cell::Integer(type_id(db, self.ty(id, &mut types)?, &mut ids)?));
            }
            cells.extend(payload.cells());
            db.execute(&insert, &cells)
        })
    }
}

fn insert(table: &str, columns: &str) -> String {
    let parameters: Vec<_> = (1..=columns.split(',').count()).map(|at| format!("?{at}")).collect();
    format!("INSERT INTO #{table} ({columns}) VALUES ({})", parameters.join(", "))
}
