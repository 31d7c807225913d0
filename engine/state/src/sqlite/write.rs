//! Edits to rows. A change writes only its own rows, and the versions that it ends stay as history.

use esker_value::{Text, Type};
use foldhash::HashMap;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior, params};

use super::{JSON, Store, status_name};
use crate::{Edit, Object, ObjectKey, Outcome, State, StateError, Version};

type Written<T = ()> = Result<T, StateError>;

/// Commits between checkpoints, which bounds the write-ahead log.
const COMMITS_PER_CHECKPOINT: u64 = 500;

/// Writes one run.
pub(crate) struct Writer {
    store: Store,
    connection: Option<Connection>,
    run: Run,
}

struct Run {
    workspace: Text,
    lineage: String,
    serial: i64,
    /// The revision that the file must have before the next commit.
    revision: i64,
    command: String,
    /// Replaces the stored ones, if given.
    foreign_fields: Option<String>,
    commits: u64,
    type_ids: HashMap<Type, i64>,
}

impl Writer {
    pub fn new(store: Store, base: &Version, command: &str) -> Self {
        let lineage = Some(base.lineage.clone()).filter(|lineage| !lineage.is_empty());
        let run = Run {
            workspace: store.workspace.clone(),
            lineage: lineage.unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            serial: base.serial.cast_signed().saturating_add(1),
            revision: base.revision.cast_signed(),
            command: command.to_owned(),
            foreign_fields: None,
            commits: 0,
            type_ids: HashMap::default(),
        };
        Self { store, connection: None, run }
    }

    /// Carries on the history of a state that comes from elsewhere.
    pub fn adopt(&mut self, state: &State) {
        if !state.version.lineage.is_empty() {
            self.run.lineage.clone_from(&state.version.lineage);
        }
        self.run.serial = self.run.serial.max(state.version.serial.cast_signed());
        self.run.foreign_fields = Some(state.foreign_fields.clone());
    }

    /// Ends the history, and so the workspace. Its row stays, as serials must never repeat.
    pub fn end_lineage(&mut self) {
        self.run.lineage.clear();
    }

    /// Returns once the edits are on disk.
    pub fn commit(&mut self, edits: &[Edit]) -> Written {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            unopened => unopened.insert(open(&self.store)?),
        };
        let marks_open = self.run.commits.is_multiple_of(COMMITS_PER_CHECKPOINT);
        if marks_open {
            // The main file then says "open" until it receives the log, which says otherwise.
            connection
                .execute_batch("UPDATE file SET open = 1; PRAGMA wal_checkpoint(PASSIVE);")?;
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if marks_open {
            transaction.execute("UPDATE file SET open = 0", [])?;
        }
        self.run.raise_revision(&transaction)?;
        edits.iter().try_for_each(|edit| self.run.write(&transaction, edit))?;
        transaction.commit()?;
        self.run.revision += 1;
        self.run.commits += 1;
        Ok(())
    }

    pub fn close(self, outcome: Outcome) -> Written {
        let Some(connection) = self.connection else { return Ok(()) };
        let outcome = match outcome {
            Outcome::Succeeded => "succeeded",
            Outcome::Failed => "failed",
        };
        let end = "UPDATE runs SET ended = unixepoch(), outcome = ?3 WHERE workspace = ?1 AND serial = ?2";
        connection.execute(end, params![self.run.workspace.as_str(), self.run.serial, outcome])?;
        connection.execute_batch("PRAGMA wal_checkpoint(FULL)")?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(connection.close().map_err(|(_, error)| error)?)
    }
}

fn open(store: &Store) -> Written<Connection> {
    if !store.exists() {
        store.create()?;
    }
    let connection = store.open(false)?;
    // Any checkpoint but our own would clear the mark on the main file, or make it permanent.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 0;",
    )?;
    Ok(connection)
}

fn execute(db: &Connection, statement: &str, parameters: impl Params) -> Written<usize> {
    Ok(db.prepare_cached(statement)?.execute(parameters)?)
}

/// A key as its two columns.
fn columns(key: &ObjectKey) -> (String, &str) {
    (key.address.to_string(), key.deposed.as_deref().unwrap_or_default())
}

impl Run {
    /// Fails if anyone else has committed, as can happen if the lock's file was deleted.
    fn raise_revision(&self, db: &Connection) -> Written {
        if self.commits == 0 {
            execute(
                db,
                "INSERT OR IGNORE INTO workspaces VALUES (?1, '', 0, 0, '')",
                [self.workspace.as_str()],
            )?;
        }
        let raise = "UPDATE workspaces
            SET revision = revision + 1, lineage = ?3, serial = ?4, foreign_fields = coalesce(?5, foreign_fields)
            WHERE name = ?1 AND revision = ?2";
        if execute(
            db,
            raise,
            params![
                self.workspace.as_str(),
                self.revision,
                self.lineage,
                self.serial,
                self.foreign_fields
            ],
        )? != 1
        {
            return Err(StateError::LockLost);
        }
        if self.commits == 0 {
            let start = "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, unixepoch(), NULL, NULL)";
            execute(
                db,
                start,
                params![self.workspace.as_str(), self.serial, self.lineage, self.command],
            )?;
        }
        Ok(())
    }

    fn write(&mut self, db: &Connection, edit: &Edit) -> Written {
        match edit {
            Edit::Put(key, object) => {
                let key = columns(key);
                self.end_object(db, &key)?;
                self.insert_object(db, &key, object)
            }
            Edit::Remove(key) => self.end_object(db, &columns(key)),
            Edit::Begin(intent) => {
                let (address, deposed) = columns(&intent.key);
                let row = params![
                    self.workspace.as_str(),
                    address,
                    deposed,
                    self.serial,
                    intent.operation.verb()
                ];
                execute(db, "INSERT OR REPLACE INTO intents VALUES (?1, ?2, ?3, ?4, ?5)", row)
                    .map(drop)
            }
            Edit::End(key) => {
                let (address, deposed) = columns(key);
                let close =
                    "DELETE FROM intents WHERE workspace = ?1 AND address = ?2 AND deposed = ?3";
                execute(db, close, [self.workspace.as_str(), &address, deposed]).map(drop)
            }
            Edit::Output(name, output) => {
                let end = "UPDATE outputs SET until = ?3 WHERE workspace = ?1 AND name = ?2 AND until IS NULL";
                execute(db, end, params![self.workspace.as_str(), name.as_str(), self.serial])?;
                let Some(output) = output else { return Ok(()) };
                let insert = "INSERT INTO outputs (workspace, name, since, codec, payload) VALUES (?1, ?2, ?3, ?4, ?5)";
                execute(
                    db,
                    insert,
                    params![
                        self.workspace.as_str(),
                        name.as_str(),
                        self.serial,
                        JSON,
                        output.0.as_bytes()
                    ],
                )
                .map(drop)
            }
        }
    }

    /// A version that this run wrote was never current at any serial, so it is not history.
    fn end_object(&self, db: &Connection, (address, deposed): &(String, &str)) -> Written {
        let current = "SELECT id, since FROM objects
            WHERE workspace = ?1 AND address = ?2 AND deposed = ?3 AND until IS NULL";
        let found = db
            .prepare_cached(current)?
            .query_one([self.workspace.as_str(), address, deposed], |row| row.try_into());
        match found.optional()? {
            None::<(i64, i64)> => Ok(()),
            Some((id, since)) if since == self.serial => {
                execute(db, "DELETE FROM objects WHERE id = ?1", [id]).map(drop)
            }
            Some((id, _)) => {
                execute(db, "UPDATE objects SET until = ?2 WHERE id = ?1", [id, self.serial])
                    .map(drop)
            }
        }
    }

    fn insert_object(
        &mut self,
        db: &Connection,
        (address, deposed): &(String, &str),
        object: &Object,
    ) -> Written {
        let dependencies: Vec<String> =
            object.dependencies.iter().map(ToString::to_string).collect();
        let type_id = object.ty.map(|ty| self.type_id(db, ty)).transpose()?;
        let insert = "INSERT INTO objects (workspace, address, deposed, since, provider, status,
                dependencies, create_before_destroy, type, codec, payload, prevent_destroy)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)";
        let row = params![
            self.workspace.as_str(),
            address,
            deposed,
            self.serial,
            object.provider.to_string(),
            status_name(object.status),
            serde_json::Value::from(dependencies).to_string(),
            object.create_before_destroy,
            type_id,
            JSON,
            object.payload.0.as_bytes(),
            object.prevent_destroy,
        ];
        execute(db, insert, row).map(drop)
    }

    fn type_id(&mut self, db: &Connection, ty: Type) -> Written<i64> {
        if let Some(id) = self.type_ids.get(&ty) {
            return Ok(*id);
        }
        let json = ty.to_json();
        let find = |statement| db.query_row(statement, [&json], |row| row.get(0));
        let id = match find("SELECT id FROM types WHERE json = ?1").optional()? {
            Some(id) => id,
            None => find("INSERT INTO types (json) VALUES (?1) RETURNING id")?,
        };
        Ok(*self.type_ids.entry(ty).or_insert(id))
    }
}
