//! The backend `pg`. New states share Terraform's table, in `shared`. A state that earlier releases
//! put into Esker's own tables stays there, in the same rows as in SQLite, until it is moved.

mod address;
mod lock;
mod session;
mod shared;
mod tls;

use std::sync::{Arc, Mutex, PoisonError};

use aws_lc_rs::digest::{SHA256, digest as hash};
use esker_store::Settings;
use esker_value::Diagnostic;
use lock::AdvisoryLock;
use session::Session;
pub use shared::PgStore;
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
    /// `None` if it must not be created.
    index: Option<String>,
    idle: Mutex<Option<Session>>,
}

impl Postgres {
    /// Takes Terraform's settings. One that is absent comes from `PG_` and its name in capitals.
    pub fn new(settings: Settings) -> Result<Self, Diagnostic> {
        Server::new(settings).map(|server| Self(Arc::new(server)))
    }

    /// Names the place, with no credentials.
    pub fn location(&self) -> &str {
        &self.0.location
    }

    pub fn has_own_tables(&self) -> Result<bool> {
        self.briefly(|session| self.has_table(session, &format!("{}file", self.0.prefix)))
    }

    /// For when their state has been moved. Others in the team then find out at their next command.
    pub fn drop_own_tables(&self) -> Result {
        let tables =
            "#file, #workspaces, #runs, #types, #objects, #outputs, #foreign_fields, #intents";
        self.briefly(|session| session.run(&format!("DROP TABLE IF EXISTS {tables}")))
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
            Ok(_) => Err(StateError::damaged("its tables have no format version")),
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
    fn new(mut settings: Settings) -> Result<Self, Diagnostic> {
        let mut name =
            |setting, variable, usual: &str| match settings
                .text(setting, &[variable])?
                .unwrap_or(usual.into())
            {
                name if name.len() <= LONGEST_NAME && !name.contains('\0') => Ok(name),
                _ => Err(settings
                    .invalid(setting, &format!("it must have from 1 to {LONGEST_NAME} bytes"))),
            };
        let schema = name("schema_name", "PG_SCHEMA_NAME", "terraform_remote_state")?;
        let table = name("table_name", "PG_TABLE_NAME", USUAL_TABLE)?;
        let index = name("index_name", "PG_INDEX_NAME", "states_by_name")?;
        let mut is_wanted =
            |skip, variable| settings.flag(skip, &[variable]).map(|it| it != Some(true));
        let may_create_schema = is_wanted("skip_schema_creation", "PG_SKIP_SCHEMA_CREATION")?;
        let may_create_tables = is_wanted("skip_table_creation", "PG_SKIP_TABLE_CREATION")?;
        let index = is_wanted("skip_index_creation", "PG_SKIP_INDEX_CREATION")?.then_some(index);
        let conn_str = settings.text("conn_str", &["PG_CONN_STR"])?.unwrap_or_default();
        let environment = &settings.environment().clone();
        settings.finish()?;
        let unusable = |cause| Diagnostic::error(format!("Cannot use the backend `pg`: {cause}"));
        let mut parameters = address::parameters(&conn_str, environment).map_err(unusable)?;
        let [host, port, database] = ["host", "port", "dbname"].map(|name| &parameters[name]);
        let mut location = format!("the schema {schema:?} at {host}:{port}/{database}");
        let mut prefix = format!("{}.esker_", quoted(&schema));
        // OpenTofu keeps projects apart by their tables too.
        if table != USUAL_TABLE {
            prefix += &format!("{:08x}_", digest(&table));
            location += &format!(" (for the table {table:?})");
        }
        let (mode, tls) = tls::connector(&mut parameters, environment).map_err(unusable)?;
        let mut config = address::config(parameters, environment).map_err(unusable)?;
        config.ssl_mode(mode);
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
            index,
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
