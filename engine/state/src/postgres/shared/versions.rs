//! Earlier versions of the rows of Terraform's table, in a table of Esker's beside it.

use esker_store::{Archive, FileVersion};

use crate::database::{Cell, Row, Transaction, cells};
use crate::error::Result;
use crate::postgres::Postgres;

pub(super) struct Versions(Postgres);

impl Versions {
    pub fn new(server: Postgres) -> Self {
        Self(server)
    }

    /// There are no rows until the first version has been added.
    fn rows<T>(
        &self,
        statement: &str,
        parameters: &[Cell<'_>],
        read: impl Fn(Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.0.briefly(|session| {
            let db: &dyn Transaction = session;
            match self.exists(db)? {
                true => db.rows(statement, parameters, &read),
                false => Ok(Vec::new()),
            }
        })
    }

    fn exists(&self, db: &dyn Transaction) -> Result<bool> {
        self.0.has_table(db, &format!("{}versions", self.0.0.prefix))
    }
}

impl Archive for Versions {
    fn list(&self, workspace: &str) -> esker_store::Result<Vec<FileVersion>> {
        let query = "SELECT id, extract(epoch FROM added)::int8 FROM #versions WHERE workspace = ?1 ORDER BY added, id";
        let read = |row: Row<'_>| {
            Ok(FileVersion { id: row.text(0)?.into(), time: row.integer(1)?, user: None })
        };
        Ok(self.rows(query, cells![workspace], read)?)
    }

    fn get(&self, workspace: &str, id: &str) -> esker_store::Result<Option<Vec<u8>>> {
        let query = "SELECT data FROM #versions WHERE workspace = ?1 AND id = ?2";
        Ok(self.rows(query, cells![workspace, id], |row| Ok(row.bytes(0)?.to_vec()))?.pop())
    }

    fn add(&self, workspace: &str, id: &str, bytes: &[u8]) -> esker_store::Result {
        let create = "CREATE TABLE IF NOT EXISTS #versions (workspace text, id text,
            added timestamptz NOT NULL DEFAULT clock_timestamp(), data bytea NOT NULL, PRIMARY KEY (workspace, id))";
        let insert = "INSERT INTO #versions (workspace, id, data) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        if self.0.0.may_create_tables {
            self.0.briefly(
                |session| if self.exists(session)? { Ok(()) } else { session.run(create) },
            )?;
        }
        Ok(self.rows(insert, cells![workspace, id, bytes], |_| Ok(())).map(drop)?)
    }

    fn remove(&self, workspace: &str, id: &str) -> esker_store::Result {
        let delete = "DELETE FROM #versions WHERE workspace = ?1 AND id = ?2";
        Ok(self.rows(delete, cells![workspace, id], |_| Ok(())).map(drop)?)
    }
}
