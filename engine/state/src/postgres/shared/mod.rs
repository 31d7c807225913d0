//! Terraform's own table in PostgreSQL, which has a state file in each row.

mod lock;
mod table;
mod versions;

use std::collections::BTreeSet;

use esker_store::{Archive, Attempt, FileStore, LockInfo, Result, StoredFile};
use esker_value::Diagnostic;
use lock::RowLock;
use table::Table;
use versions::Versions;

use super::Postgres;

pub struct PgStore {
    table: Table,
    versions: Versions,
}

impl PgStore {
    pub fn new(server: Postgres) -> Self {
        Self { table: Table::new(server.clone()), versions: Versions::new(server) }
    }

    /// For messages.
    pub fn table_name(&self) -> String {
        self.table.description()
    }

    pub fn has_table(&self) -> Result<bool> {
        Ok(self.table.exists()?)
    }
}

impl FileStore for PgStore {
    fn location(&self, workspace: &str) -> String {
        format!("the row {workspace:?} in {}", self.table.server().location())
    }

    fn prepare(&self, _: &str) -> Result {
        Ok(self.table.create()?)
    }

    fn workspaces(&self) -> Result<BTreeSet<String>> {
        Ok(self.table.names()?.into_iter().collect())
    }

    fn get(&self, workspace: &str) -> Result<Option<StoredFile>> {
        Ok(self.table.read(workspace)?)
    }

    fn try_lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt> {
        Ok(match RowLock::try_acquire(&self.table, workspace, info)? {
            Some(lock) => Attempt::Locked(Box::new(lock)),
            None => Attempt::HeldBy(self.lock_holder(workspace)?.unwrap_or_default()),
        })
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        Ok(lock::holder(&self.table, workspace)?)
    }

    fn lock_outlives_process(&self) -> bool {
        false
    }

    /// The id of a lock is that of the server's process for its connection.
    fn force_unlock(&self, workspace: &str, id: &str) -> Result {
        let is_held =
            || Ok::<_, Diagnostic>(self.lock_holder(workspace)?.is_some_and(|it| it.id == id));
        if is_held()? {
            lock::end_connection(&self.table, id)?;
        }
        match is_held()? {
            true => {
                Err(Diagnostic::error("The server has not closed the lock holder's connection"))
            }
            false => Ok(()),
        }
    }

    fn archive(&self) -> Option<&dyn Archive> {
        Some(&self.versions)
    }
}
