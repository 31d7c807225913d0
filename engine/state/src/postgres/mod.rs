//! The backend `pg`: the same rows, in a schema of a PostgreSQL database.

mod address;
mod lock;
mod session;
mod settings;
mod tls;

use std::sync::{Arc, Mutex, PoisonError};

use aws_lc_rs::digest::{SHA256, digest as hash};
use esker_value::Environment;
use lock::AdvisoryLock;
use session::Session;
pub use settings::{PG_SETTING_NAMES, PgSettings, pg_setting};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::database::{Cell, Database, Held, Row, Transaction, cells};
use crate::error::{Result, StateError, again_if_disconnected};
use crate::holder::Holder;

/// The format of new schemas. One of format 2 is migrated only when a name is too long for it, so
/// that a team can go on using both releases until then.
const FORMAT: i64 = 3;
const USUAL_TABLE: &str = "states";
/// The server cuts longer names short, so that two could be the same.
const LONGEST_NAME: usize = 63;

/// One root module's tables on a server. It connects when that is first needed.
#[derive(Clone)]
pub struct Postgres(Arc<Server>);

struct Server {
    config: tokio_postgres::Config,
    tls: MakeRustlsConnect,
    schema: String,
    /// Terraform's.
    table: String,
    /// The quoted schema, and how the name of each of Esker's tables begins.
    prefix: String,
    location: String,
    may_create_schema: bool,
    may_create_tables: bool,
    idle: Mutex<Option<Session>>,
}

impl Postgres {
    /// Takes Terraform's settings. One that is absent comes from `PG_` and its name in capitals.
    pub fn new(settings: &PgSettings, environment: &Environment) -> Result<Self> {
        let server = Server::new(settings, environment).map_err(StateError::Settings)?;
        Ok(Self(Arc::new(server)))
    }

    /// Names the place, with no credentials.
    pub fn location(&self) -> &str {
        &self.0.location
    }

    /// Creates the schema and the tables, if they are missing.
    pub fn prepare(&self) -> Result {
        let Server { schema, prefix, location, may_create_schema, may_create_tables, .. } =
            &*self.0;
        let forbidden = |setting: &str| {
            StateError::Settings(format!(
                "Esker's tables are not in {location} yet, and `{setting}` is set. Run `esker init` once without it"
            ))
        };
        self.briefly(|session| {
            let db: &dyn Transaction = session;
            db.execute("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?;
            // Others may be doing the same.
            db.execute(
                &format!("SELECT pg_advisory_xact_lock({}, -1)::text", digest(schema) >> 1),
                &[],
            )?;
            if !self.has_table(session, &format!("{prefix}file"))? {
                let query = "SELECT nspname FROM pg_namespace WHERE nspname = ?1";
                match db.row(query, cells![&**schema], |_| Ok(()))? {
                    _ if !may_create_tables => return Err(forbidden("skip_table_creation")),
                    None if !may_create_schema => return Err(forbidden("skip_schema_creation")),
                    None => {
                        session.execute_verbatim(format!("CREATE SCHEMA {}", quoted(schema)), &[])
                    }
                    Some(()) => {}
                }
                session.execute_script(include_str!("format.sql"))?;
                session.execute_script(include_str!("migrate-2.sql"))?;
            }
            session.run("COMMIT")
        })
    }

    /// The workspaces in Terraform's own table.
    pub fn terraform_workspaces(&self) -> Result<Vec<String>> {
        self.ask_terraforms_table("name", "name IS NOT NULL", &[])
    }

    /// The text of a workspace's state file in Terraform's own table.
    pub fn terraform_state(&self, workspace: &str) -> Result<Option<String>> {
        Ok(self.ask_terraforms_table("data", "name = $1 AND data != ''", cells![workspace])?.pop())
    }

    /// The name of that table, for messages.
    pub fn terraform_table(&self) -> String {
        format!("the table {}.{}", self.0.schema, self.0.table)
    }

    fn ask_terraforms_table(
        &self,
        column: &str,
        condition: &str,
        parameters: &[Cell<'_>],
    ) -> Result<Vec<String>> {
        let table = format!("{}.{}", quoted(&self.0.schema), quoted(&self.0.table));
        self.briefly(|session| {
            let mut found = Vec::new();
            if self.has_table(session, &table)? {
                session.execute_verbatim(
                    format!("SELECT {column} FROM {table} WHERE {condition}"),
                    parameters,
                );
                session.flush(&mut |row| row.text(0).map(|text| found.push(text.to_owned())))?;
            }
            Ok(found)
        })
    }

    /// It asks the catalogue with a query, as a lookup by name may miss what another has just made.
    fn has_table(&self, db: &dyn Transaction, table: &str) -> Result<bool> {
        let query =
            "SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE nspname = (parse_ident(?1))[1]::name AND relname = (parse_ident(?1))[2]::name";
        Ok(db.row(query, cells![table], |_| Ok(()))?.is_some())
    }

    fn connect(&self) -> Result<Session> {
        let Server { config, tls, prefix, location, .. } = &*self.0;
        let session = Session::connect(config, tls, prefix).map_err(|cause| {
            StateError::Storage(format!("cannot connect to {location}: {cause}"))
        })?;
        session.execute(&format!("SET idle_session_timeout = '{}'", lock::SILENCE), &[])?;
        // A client that has stopped reading keeps the server busy, and so never idle.
        session.execute(&format!("SET tcp_user_timeout = '{}'", lock::SILENCE), &[])?;
        session.run(
            "SELECT set_config('synchronous_commit', 'on', false)
            WHERE current_setting('synchronous_commit') = 'off'",
        )?;
        Ok(session)
    }

    /// The connection that was last put back, or a new one.
    fn session(&self) -> Result<Session> {
        let idle = self.0.idle.lock().unwrap_or_else(PoisonError::into_inner).take();
        idle.filter(Session::is_open).map_or_else(|| self.connect(), Ok)
    }

    fn put_back(&self, session: Session) {
        *self.0.idle.lock().unwrap_or_else(PoisonError::into_inner) = Some(session);
    }

    /// After an error the connection is closed, which ends any transaction. `work` may run twice.
    fn briefly<T>(&self, work: impl Fn(&Session) -> Result<T>) -> Result<T> {
        again_if_disconnected(|| {
            let session = self.session()?;
            work(&session).inspect(|_| self.put_back(session))
        })
    }

    /// Missing tables are an error, since a wrong schema must not pass for an empty state.
    fn begin_snapshot(&self) -> Result<Box<dyn Transaction>> {
        let session = self.session()?;
        session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", &[])?;
        let snapshot: Box<dyn Transaction> =
            Box::new(Snapshot { server: self.clone(), session: Some(session) });
        match snapshot.row("SELECT format FROM #file", &[], |row| row.integer(0)) {
            Ok(Some(2..=FORMAT)) => Ok(snapshot),
            Ok(Some(format)) if format > FORMAT => Err(StateError::NewerFormat(format)),
            Ok(_) => Err(StateError::damaged("its tables do not say which format they have")),
            Err(error) => {
                drop(snapshot);
                match self.briefly(|it| self.has_table(it, &format!("{}file", self.0.prefix))) {
                    Ok(false) => Err(StateError::NoTables(self.0.location.clone())),
                    _ => Err(error),
                }
            }
        }
    }
}

impl Server {
    fn new(settings: &PgSettings, environment: &Environment) -> Result<Self, String> {
        let get = |name: &str| {
            settings.get(name).cloned().or_else(|| {
                environment.text(&format!("PG_{}", name.to_uppercase())).map(Into::into)
            })
        };
        let name = |setting: &str, usual: &str| match get(setting).unwrap_or(usual.into()) {
            name if (1..=LONGEST_NAME).contains(&name.len()) && !name.contains('\0') => Ok(name),
            _ => Err(format!("`{setting}` must have from 1 to {LONGEST_NAME} bytes")),
        };
        let is_wanted = |skip: &str| match get(skip).unwrap_or_default().to_lowercase().as_str() {
            "" | "0" | "f" | "false" => Ok(true),
            "1" | "t" | "true" => Ok(false),
            _ => Err(format!("`{skip}` must be true or false")),
        };
        is_wanted("skip_index_creation")?;
        let (schema, table) =
            (name("schema_name", "terraform_remote_state")?, name("table_name", USUAL_TABLE)?);
        let mut parameters =
            address::parameters(&get("conn_str").unwrap_or_default(), environment)?;
        let [host, port, database] = ["host", "port", "dbname"].map(|name| &parameters[name]);
        let mut location = format!("the schema {schema:?} at {host}:{port}/{database}");
        let mut prefix = format!("{}.esker_", quoted(&schema));
        // OpenTofu keeps projects apart by their tables too.
        if table != USUAL_TABLE {
            prefix += &format!("{:08x}_", digest(&table));
            location += &format!(" (for the table {table:?})");
        }
        let (mode, tls) = tls::connector(&mut parameters, environment)?;
        let mut config = address::config(parameters, environment)?;
        config.ssl_mode(mode);
        let (may_create_schema, may_create_tables) =
            (is_wanted("skip_schema_creation")?, is_wanted("skip_table_creation")?);
        let idle = Mutex::default();
        Ok(Self {
            config,
            tls,
            schema,
            table,
            prefix,
            location,
            may_create_schema,
            may_create_tables,
            idle,
        })
    }
}

impl Database for Postgres {
    fn snapshot(&self, _: bool) -> Result<Option<Box<dyn Transaction>>> {
        again_if_disconnected(|| self.begin_snapshot()).map(Some)
    }

    fn try_lock(&self, workspace: Option<&str>, holder: &Holder) -> Result<Option<Arc<dyn Held>>> {
        Ok(again_if_disconnected(|| AdvisoryLock::try_acquire(self, workspace, holder))?
            .map(|lock| lock as _))
    }

    fn holder(&self, workspace: Option<&str>) -> Result<Option<Holder>> {
        Ok(self.holders(workspace)?.pop().map(|(holder, _)| holder))
    }

    fn can_force_unlock(&self) -> bool {
        true
    }

    fn force_unlock(&self, workspace: &str, holder: &Holder) -> Result {
        self.end_lock(workspace, holder)
    }

    fn identity(&self) -> String {
        self.0.location.clone()
    }

    fn rescue_note(&self, workspace: &str) -> Result<Option<String>> {
        self.briefly(|session| {
            let (db, query): (&dyn Transaction, _) =
                (session, "SELECT command FROM #runs WHERE workspace = ?1");
            db.row(query, cells![&*rescue_key(workspace)], |row| Ok(row.text(0)?.to_owned()))
        })
    }

    fn set_rescue_note(&self, workspace: &str, note: Option<&str>) -> Result {
        let key = rescue_key(workspace);
        self.briefly(|session| match note {
            None => session.query("DELETE FROM #runs WHERE workspace = ?1", cells![&*key], &mut |_| Ok(())),
            Some(note) => {
                let put = "INSERT INTO #runs (workspace, serial, lineage, command, started)
                    VALUES (?1, 0, '', ?2, 0) ON CONFLICT (workspace, serial) DO UPDATE SET command = ?2";
                session.query(put, cells![&*key, note], &mut |_| Ok(()))
            }
        })
    }
}

/// A rescue note is a row of `runs` under a name that no workspace can have. Every schema has that
/// table, and every role that applies may write it.
fn rescue_key(workspace: &str) -> String {
    format!("{workspace}/unsaved")
}

/// A transaction that only reads. Its connection is used again afterwards.
struct Snapshot {
    server: Postgres,
    session: Option<Session>,
}

impl Transaction for Snapshot {
    fn query(
        &self,
        statement: &str,
        parameters: &[Cell<'_>],
        each: &mut dyn FnMut(Row<'_>) -> Result,
    ) -> Result {
        self.session.iter().try_for_each(|session| session.query(statement, parameters, each))
    }

    fn execute(&self, statement: &str, parameters: &[Cell<'_>]) -> Result {
        self.query(statement, parameters, &mut |_| Ok(()))
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Some(session) = self.session.take().filter(|session| session.roll_back().is_ok()) {
            self.server.put_back(session);
        }
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The same in every release, as names of tables and keys of locks come from it.
fn digest(text: &str) -> u32 {
    let bytes = hash(&SHA256, text.as_bytes());
    bytes.as_ref()[..4].iter().fold(0, |number, byte| number << 8 | u32::from(*byte))
}
