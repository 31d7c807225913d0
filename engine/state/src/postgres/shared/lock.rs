//! The advisory lock that Terraform takes on a row's id. All writes go through its connection.
//!
//! A row that does not exist yet has no id. Terraform and OpenTofu each guard that case with one more
//! key, which Esker holds shared until its first write, so that it stays out of the way of other schemas.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Instant;

use esker_store::{FileLock, LockInfo, Upload};

use super::table::{TAG, Table, ask};
use crate::database::{Row, Transaction, cells};
use crate::error::{Result, StateError};
use crate::postgres::digest;
use crate::postgres::lock::{HEARTBEAT, RESTART, WATCH};
use crate::postgres::session::Session;

pub(super) struct RowLock(Arc<Holding>);

struct Holding {
    table: Table,
    workspace: String,
    signature: String,
    /// The connection, or why the lock is lost.
    link: Mutex<Result<Session>>,
    process: String,
}

/// The two keys under which Esker's own runs exclude each other, whether or not there is a row.
fn own_keys(table: &Table, workspace: &str) -> (u32, u32) {
    (digest(table.name()) >> 1, digest(workspace) >> 1)
}

/// Terraform's, and OpenTofu's, which is the negated FNV-1 hash of the schema and the table.
fn creation_keys(table: &Table) -> [i64; 2] {
    let server = &table.server().0;
    let name = format!("{}\0{}", server.schema, server.table);
    let hash = name
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte));
    [-1, -i64::from(hash)]
}

pub(super) fn holder(table: &Table, workspace: &str) -> Result<Option<LockInfo>> {
    let (first, second) = own_keys(table, workspace);
    let query = format!(
        "SELECT pid::text, application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE locktype = 'advisory' AND granted AND datname = current_database()
            AND ((objsubid = 2 AND classid = {first} AND objid = {second}) OR (objsubid = 1
                AND (classid::int8 << 32 | objid::int8) IN (SELECT id FROM {} WHERE name = $1)))",
        table.name()
    );
    let read = |row: Row<'_>| {
        let name = row.optional(1, Row::text)?.filter(|it| !it.is_empty());
        let info = name.unwrap_or("Terraform or OpenTofu").into();
        Ok(LockInfo { id: row.text(0)?.into(), info, ..LockInfo::default() })
    };
    Ok(table
        .server()
        .briefly(|session| ask(session, query.clone(), cells![workspace], read))?
        .pop())
}

pub(super) fn end_connection(table: &Table, process: &str) -> Result {
    let statement = "SELECT pg_terminate_backend(?1::text::int, 10000)";
    table.server().briefly(|session| session.query(statement, cells![process], &mut |_| Ok(())))
}

impl RowLock {
    pub fn try_acquire(table: &Table, workspace: &str, info: &LockInfo) -> Result<Option<Self>> {
        let session = table.server().connect()?;
        let process = ask(&session, "SELECT pg_backend_pid()::text".into(), &[], |row| {
            Ok(row.text(0)?.to_owned())
        })?;
        let holding = Holding {
            table: table.clone(),
            workspace: workspace.into(),
            signature: format!("Esker, run by {info}"),
            link: Mutex::new(Err(StateError::LockEnded)),
            process: process.concat(),
        };
        if !holding.take(&session)? {
            return release(&session).map(|()| None);
        }
        *holding.link() = Ok(session);
        let holding = Arc::new(holding);
        let watched = Arc::downgrade(&holding);
        std::thread::spawn(move || keep_alive(&watched));
        Ok(Some(Self(holding)))
    }
}

impl Holding {
    fn link(&self) -> MutexGuard<'_, Result<Session>> {
        self.link.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, session: &Session) -> Result<bool> {
        let ((first, second), [a, b]) =
            (own_keys(&self.table, &self.workspace), creation_keys(&self.table));
        session.execute(
            "SELECT set_config('application_name', ?1, false)",
            cells![&*self.signature],
        )?;
        let guards = format!(
            "SELECT pg_try_advisory_lock({first}, {second})
                AND pg_try_advisory_lock_shared({a}) AND pg_try_advisory_lock_shared({b})"
        );
        if ask(session, guards, &[], |row| row.integer(0))? != [1] {
            return Ok(false);
        }
        self.lock_row(session)
    }

    /// Once there is a row, its own lock takes the place of those that guard its creation.
    fn lock_row(&self, session: &Session) -> Result<bool> {
        let lock =
            format!("SELECT pg_try_advisory_lock(id) FROM {} WHERE name = $1", self.table.name());
        let found = ask(session, lock, cells![&*self.workspace], |row| row.integer(0))?;
        if found == [1] {
            let [a, b] = creation_keys(&self.table);
            session.run(&format!(
                "SELECT pg_advisory_unlock_shared({a}), pg_advisory_unlock_shared({b})"
            ))?;
        }
        Ok(found != [0])
    }

    /// If the connection breaks, it takes the lock again and repeats `work`. Another run may have
    /// written meanwhile, so `work` must check what it replaces.
    fn with_session<T>(&self, work: impl Fn(&Session) -> Result<T>) -> Result<T> {
        let mut link = self.link();
        let session = link.as_ref().map_err(Clone::clone)?;
        match work(session) {
            Err(_) if !session.is_open() => *link = self.reconnect(),
            result => return result,
        }
        work(link.as_ref().map_err(Clone::clone)?)
    }

    fn reconnect(&self) -> Result<Session> {
        let deadline = Instant::now() + RESTART;
        loop {
            match self.table.server().connect().and_then(|it| Ok((self.take(&it)?, it))) {
                Ok((true, session)) => return Ok(session),
                Ok((false, _)) => return Err(StateError::LockEnded),
                Err(_) if Instant::now() < deadline => std::thread::sleep(WATCH),
                Err(error) => return Err(error),
            }
        }
    }

    /// Gives the new tag.
    fn write(&self, session: &Session, text: &str, replaces: Option<&str>) -> Result<String> {
        let (table, row) =
            (self.table.name(), cells![&*self.workspace, text, replaces.unwrap_or_default()]);
        // `data = $2` is for a write that was made already, and whose answer was lost.
        let put = format!(
            "INSERT INTO {table} AS old (name, data) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET data = $2
            WHERE old.data = $2 OR {} = $3 RETURNING {TAG}",
            TAG.replace("(data", "(old.data")
        );
        let tag = ask(session, put, row, |row| Ok(row.text(0)?.to_owned()))?.pop();
        if replaces.is_none() {
            self.lock_row(session)?;
        }
        tag.ok_or(StateError::LockLost)
    }
}

impl FileLock for RowLock {
    fn id(&self) -> String {
        self.0.process.clone()
    }

    fn put(&mut self, upload: &Upload<'_>) -> esker_store::Result<Option<String>> {
        let text = str::from_utf8(upload.bytes)?;
        Ok(Some(self.0.with_session(|session| self.0.write(session, text, upload.replaces))?))
    }

    fn delete(&mut self) -> esker_store::Result {
        let (delete, name) =
            (format!("DELETE FROM {} WHERE name = $1", self.0.table.name()), &*self.0.workspace);
        Ok(self
            .0
            .with_session(|session| ask(session, delete.clone(), cells![name], |_| Ok(())))
            .map(drop)?)
    }

    /// If this fails, the connection is gone, and the lock with it.
    fn unlock(self: Box<Self>) -> esker_store::Result {
        let session = std::mem::replace(&mut *self.0.link(), Err(StateError::LockEnded));
        let _ = session.and_then(|session| release(&session));
        Ok(())
    }
}

fn release(session: &Session) -> Result {
    session.run("SELECT pg_advisory_unlock_all()::text")
}

/// The server ends a connection that is silent for long. One that has been ended is left so until the
/// next write, as somebody may have forced the lock.
fn keep_alive(holding: &Weak<Holding>) {
    loop {
        std::thread::sleep(HEARTBEAT);
        let Some(holding) = holding.upgrade() else { return };
        let _ = holding.link().as_ref().map(|session| session.run("SELECT"));
    }
}
