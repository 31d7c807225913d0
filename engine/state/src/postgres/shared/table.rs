//! The statements on Terraform's table. Its names come from the user, and so are sent verbatim.

use esker_store::StoredFile;

use crate::database::{Cell, Row, Transaction, cells};
use crate::error::{Result, StateError};
use crate::postgres::session::Session;
use crate::postgres::{Postgres, digest, quoted};

#[derive(Clone)]
pub(super) struct Table {
    server: Postgres,
    /// Quoted, with its schema.
    name: String,
}

/// Runs one statement with `$1` for a parameter, and gives its rows.
pub(super) fn ask<T>(
    session: &Session,
    statement: String,
    parameters: &[Cell<'_>],
    read: impl Fn(Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut found = Vec::new();
    session.execute_verbatim(statement, parameters);
    session.flush(&mut |row| read(row).map(|it| found.push(it))).map(|()| found)
}

/// Tells one state from another, also on a server that has no MD5.
pub(super) const TAG: &str = "encode(sha256(convert_to(coalesce(data, ''), 'UTF8')), 'hex')";

impl Table {
    pub fn new(server: Postgres) -> Self {
        Self { name: format!("{}.{}", quoted(&server.0.schema), quoted(&server.0.table)), server }
    }

    pub fn server(&self) -> &Postgres {
        &self.server
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> String {
        format!("the table {}.{}", self.server.0.schema, self.server.0.table)
    }

    pub fn exists(&self) -> Result<bool> {
        self.server.briefly(|session| self.server.has_table(session, &self.name))
    }

    /// As Terraform does, unless the table is there already or a setting forbids it.
    pub fn create(&self) -> Result {
        let (server, table) = (&*self.server.0, &self.name);
        let forbidden = |setting: &str| {
            StateError::Storage(format!(
                "{} does not exist, and `{setting}` is set",
                self.description()
            ))
        };
        self.server.briefly(|session| {
            let db: &dyn Transaction = session;
            if self.server.has_table(session, table)? {
                return Ok(());
            }
            db.execute("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?;
            // Others may be doing the same, and all schemas share one sequence.
            db.execute(&format!("SELECT pg_advisory_xact_lock({}, -1)::text", digest("") >> 1), &[])?;
            let query = "SELECT nspname FROM pg_namespace WHERE nspname = ?1";
            match db.row(query, cells![&*server.schema], |_| Ok(()))? {
                _ if !server.may_create_tables => return Err(forbidden("skip_table_creation")),
                None if !server.may_create_schema => return Err(forbidden("skip_schema_creation")),
                None => session.execute_verbatim(format!("CREATE SCHEMA {}", quoted(&server.schema)), &[]),
                Some(()) => {}
            }
            if !self.server.has_table(session, "public.global_states_id_seq")? {
                db.execute("CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint", &[])?;
            }
            let columns = "id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY, name text UNIQUE, data text";
            session.execute_verbatim(format!("CREATE TABLE IF NOT EXISTS {table} ({columns})"), &[]);
            if let Some(index) = server.index.as_deref().map(quoted) {
                session.execute_verbatim(format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} (name)"), &[]);
            }
            session.run("COMMIT")
        })
    }

    pub fn names(&self) -> Result<Vec<String>> {
        let query = format!("SELECT name FROM {} WHERE name IS NOT NULL", self.name);
        self.server
            .briefly(|session| ask(session, query.clone(), &[], |row| Ok(row.text(0)?.into())))
    }

    /// A missing table is an error, since a wrong schema must not pass for an empty state.
    pub fn read(&self, workspace: &str) -> Result<Option<StoredFile>> {
        let query = format!("SELECT coalesce(data, ''), {TAG} FROM {} WHERE name = $1", self.name);
        let read = |row: Row<'_>| {
            Ok(StoredFile { bytes: row.text(0)?.into(), tag: Some(row.text(1)?.into()) })
        };
        match self.server.briefly(|session| ask(session, query.clone(), cells![workspace], read)) {
            Err(_) if !self.exists()? => Err(StateError::Storage(format!(
                "{} does not exist. If that is the right place, run `esker init`",
                self.description()
            ))),
            rows => Ok(rows?.pop()),
        }
    }
}
