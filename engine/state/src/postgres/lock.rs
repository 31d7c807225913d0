//! Advisory locks. All writes go through the connection that holds the lock, so whoever loses
//! that can write nothing more until it has the lock again. It gets the lock back only if nobody
//! else has it, has written, or has forced it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::session::Session;
use super::{FORMAT, Postgres, digest};
use crate::StateError;
use crate::database::{Held, Row, Traces, Transaction, Work, cells};
use crate::error::Result;
use crate::holder::Holder;

/// The server ends a connection that is silent for this long.
pub(super) const SILENCE: &str = "60s";
pub(super) const HEARTBEAT: Duration = Duration::from_secs(10);
pub(super) const WATCH: Duration = Duration::from_millis(200);
const OLDER_TRANSACTIONS: Duration = Duration::from_secs(20);
/// How long a server may take to restart.
pub(super) const RESTART: Duration = Duration::from_secs(30);
/// How often one transaction is sent, in case it is what breaks the connection.
const ATTEMPTS: usize = 5;

/// A project's first key is its own. The second is 0 for the whole project, which the writer of a
/// workspace shares, or else is that of the workspace.
#[derive(Clone, Copy)]
struct Keys {
    project: u32,
    workspace: u32,
}

impl Keys {
    fn new(server: &Postgres, workspace: Option<&str>) -> Self {
        let key = |name: &str| digest(&format!("{}\0{name}", server.0.prefix)) >> 1;
        Self { project: key(""), workspace: workspace.map_or(0, |name| key(name) | 1) }
    }
}

pub(super) struct AdvisoryLock {
    server: Postgres,
    keys: Keys,
    /// `None` if it is for all of them.
    workspace: Option<String>,
    id: String,
    signature: String,
    /// What [`revisions_of_others`] gave when the lock was first taken.
    base: BTreeSet<(String, i64)>,
    /// The connection, or why the lock is lost.
    link: Mutex<Result<Session>>,
}

impl AdvisoryLock {
    pub fn try_acquire(
        server: &Postgres,
        workspace: Option<&str>,
        holder: &Holder,
    ) -> Result<Option<Arc<Self>>> {
        let (keys, mut signature) = (Keys::new(server, workspace), holder.signature());
        signature.extend(whoami::hostname().map(|host| format!(" on {host}")));
        let session = server.session()?;
        if !take(&session, keys, &signature)? {
            server.put_back(session);
            return Ok(None);
        }
        let base = match revisions_of_others(&session, workspace, &holder.id) {
            // If the tables are missing, the first read says so more clearly.
            Err(StateError::Storage(_)) => BTreeSet::new(),
            base => base?,
        };
        let lock = Arc::new(Self {
            server: server.clone(),
            keys,
            workspace: workspace.map(str::to_owned),
            id: holder.id.clone(),
            signature,
            base,
            link: Mutex::new(Ok(session)),
        });
        let watched = Arc::downgrade(&lock);
        std::thread::spawn(move || keep_alive(&watched));
        Ok(Some(lock))
    }

    fn link(&self) -> MutexGuard<'_, Result<Session>> {
        self.link.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work`, and again if the connection breaks meanwhile.
    fn with_session(&self, work: &mut dyn FnMut(&Session) -> Result) -> Result {
        let (mut link, mut attempts) = (self.link(), 0);
        loop {
            let session = link.as_ref().map_err(Clone::clone)?;
            attempts += 1;
            match work(session) {
                Err(_) if !session.is_open() && attempts < ATTEMPTS => *link = self.reconnect(),
                result => return result,
            }
        }
    }

    fn reconnect(&self) -> Result<Session> {
        let deadline = Instant::now() + RESTART;
        loop {
            match self.server.connect().and_then(|session| Ok((self.retake(&session)?, session))) {
                Ok((true, session)) => return Ok(session),
                Ok((false, _)) => return Err(StateError::LockEnded),
                Err(_) if Instant::now() < deadline => std::thread::sleep(WATCH),
                Err(error) => return Err(error),
            }
        }
    }

    fn retake(&self, session: &Session) -> Result<bool> {
        let db: &dyn Transaction = session;
        begin_handover(db, self.keys)?;
        // Behind a proxy, the server may not have noticed that the old connection is gone.
        let end_old = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
            WHERE starts_with(application_name, ?1) AND usename = session_user AND pid != pg_backend_pid()";
        db.execute(end_old, cells![&*format!("{} ", self.id)])?;
        let is_untouched = || {
            Result::<bool>::Ok(
                revisions_of_others(session, self.workspace.as_deref(), &self.id)?
                    .is_subset(&self.base),
            )
        };
        // A lock that was forced is not taken even for a moment, as `force-unlock` checks that it is free.
        let is_taken =
            is_untouched()? && take(session, self.keys, &self.signature)? && is_untouched()?;
        if !is_taken {
            release(session)?;
        }
        session.run("COMMIT").map(|()| is_taken)
    }
}

/// Begins a transaction in which no other connection forces or retakes a lock of the project.
fn begin_handover(db: &dyn Transaction, Keys { project, .. }: Keys) -> Result {
    db.execute("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?;
    db.execute(&format!("SET LOCAL idle_in_transaction_session_timeout = '{SILENCE}'"), &[])?;
    db.execute(&format!("SELECT pg_advisory_xact_lock({project}, -2)::text"), &[])
}

/// The revision of each locked workspace that was last written under another lock than `id`.
fn revisions_of_others(
    db: &dyn Transaction,
    workspace: Option<&str>,
    id: &str,
) -> Result<BTreeSet<(String, i64)>> {
    let query = "SELECT name, revision FROM #workspaces
        WHERE (name = ?1 OR ?1 = '') AND NOT starts_with(writer, ?2)";
    let read = |row: Row<'_>| Ok((row.text(0)?.to_owned(), row.integer(1)?));
    Ok(db.rows(query, cells![workspace.unwrap_or_default(), id], read)?.into_iter().collect())
}

fn take(session: &Session, Keys { project, workspace }: Keys, signature: &str) -> Result<bool> {
    let db: &dyn Transaction = session;
    db.execute("SELECT set_config('application_name', ?1, false)", cells![signature])?;
    let query = format!(
        "SELECT CASE WHEN pg_try_advisory_lock_shared({project}, 0)
            THEN pg_try_advisory_lock({project}, {workspace}) ELSE false END"
    );
    let is_taken = db.row(&query, &[], |row| row.integer(0))? == Some(1);
    if !is_taken {
        release(session)?;
    }
    Ok(is_taken)
}

fn release(session: &Session) -> Result {
    session.run("SELECT pg_advisory_unlock_all()::text")
}

/// Takes the lock again as soon as the server can be reached, even if there is nothing to write for a while.
fn keep_alive(lock: &Weak<AdvisoryLock>) {
    let mut last = Instant::now();
    loop {
        std::thread::sleep(WATCH);
        let Some(lock) = lock.upgrade() else { return };
        let _ = lock.with_session(&mut |session| match last.elapsed() < HEARTBEAT
            && session.is_open()
        {
            true => Ok(()),
            false => session.run("SELECT").map(|()| last = Instant::now()),
        });
    }
}

/// If a name is too long for the indexes of format 2, it migrates the schema and tries again.
fn transact(session: &Session, work: Work<'_>) -> Result {
    match transact_once(session, work) {
        Err(_) if session.take_hit_limit() => {
            transact_once(session, &mut |_| migrate(session)).map_err(|error| match error {
                StateError::Storage(cause) => StateError::Storage(format!(
                    "an instance key or an output's name is too long for the indexes that an earlier \
                     release made, and they cannot be replaced ({cause}). Run this command once as \
                     the owner of Esker's tables"
                )),
                other => other,
            })?;
            transact_once(session, work)
        }
        result => result,
    }
}

fn migrate(session: &Session) -> Result {
    let db: &dyn Transaction = session;
    // The writer of another workspace may be doing the same.
    if db.row("SELECT format FROM #file FOR UPDATE", &[], |row| row.integer(0))? == Some(FORMAT) {
        return Ok(());
    }
    session.execute_script(include_str!("migrate-2.sql"))
}

fn transact_once(session: &Session, work: Work<'_>) -> Result {
    session.execute("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?;
    session
        .execute(&format!("SET LOCAL idle_in_transaction_session_timeout = '{SILENCE}'"), &[])?;
    let result = work(session).and_then(|()| session.run("COMMIT"));
    result.inspect_err(|_| drop(session.roll_back()))
}

impl Held for AdvisoryLock {
    fn commit(&self, work: Work<'_>) -> Result {
        self.with_session(&mut |session| transact(session, work))
    }

    fn settle(&self) -> Result {
        Ok(())
    }

    /// It is not run again on a new connection, as it may have been committed.
    fn overwrite(&self, traces: Traces, work: Work<'_>) -> Result {
        let link = self.link();
        let session = link.as_ref().map_err(Clone::clone)?;
        session.be_patient(true);
        let mut result = transact(session, work);
        if traces == Traces::Erased {
            result = result.and_then(|()| erase(session));
        }
        session.be_patient(false);
        result
    }
}

fn erase(session: &Session) -> Result {
    let db: &dyn Transaction = session;
    let erase = || {
        // The server passes over another's table with a mere warning.
        let owns = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class
            WHERE oid = (SELECT tableoid FROM #file)";
        if db.row(owns, &[], |row| row.integer(0))? != Some(1) {
            return Err(StateError::Storage("only the owner of the tables can do that".into()));
        }
        outlast_older_transactions(db)?;
        // While it waits for a reader, all others wait for it.
        db.execute("SET lock_timeout = '10s'", &[])?;
        let erased =
            session.run("VACUUM (FULL, ANALYZE) #objects, #outputs, #foreign_fields, #runs");
        session.run("RESET lock_timeout").and(erased)
    };
    erase().map_err(|error| match error {
        StateError::Storage(cause) | StateError::Disconnected(cause) => {
            StateError::NotErased(cause)
        }
        other => other,
    })
}

/// The server keeps each row that one of them could still ask for.
fn outlast_older_transactions(db: &dyn Transaction) -> Result {
    let now =
        db.row("SELECT pg_current_xact_id()::xid::text", &[], |row| Ok(row.text(0)?.to_owned()))?;
    let older = "SELECT pid::int8 FROM pg_stat_activity
        WHERE pid != pg_backend_pid() AND usesysid IS NOT NULL AND (age(backend_xid) > age(?1::xid)
            OR (datname = current_database() AND age(backend_xmin) > age(?1::xid)))";
    let deadline = Instant::now() + OLDER_TRANSACTIONS;
    while let Some(process) = db.row(older, cells![now.as_deref()], |row| row.integer(0))? {
        if Instant::now() > deadline {
            return Err(StateError::Storage(format!(
                "the server's process {process} has an older transaction open"
            )));
        }
        std::thread::sleep(WATCH);
    }
    Ok(())
}

impl Drop for AdvisoryLock {
    /// The server would notice a moment later, when the next command may be asking already.
    fn drop(&mut self) {
        if let Ok(session) = &*self.link() {
            let _ = release(session);
        }
    }
}

impl Postgres {
    /// Each holder, with the server's process for it.
    pub(super) fn holders(&self, workspace: Option<&str>) -> Result<Vec<(Holder, i64)>> {
        let Keys { project, workspace } = Keys::new(self, workspace);
        let query = format!(
            "SELECT application_name, pid::int8 FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND granted AND mode = 'ExclusiveLock' AND objsubid = 2
                AND datname = current_database() AND classid = {project}
                AND (objid IN (0, {workspace}) OR {workspace} = 0)"
        );
        self.briefly(|session| {
            let db: &dyn Transaction = session;
            db.rows(&query, &[], |row| Ok((Holder::from_signature(row.text(0)?), row.integer(1)?)))
        })
    }

    /// Ends the connection of a workspace's holder, if it is still that one. A new revision tells
    /// the holder that this was no accident.
    pub(super) fn end_lock(&self, workspace: &str, holder: &Holder) -> Result {
        for (_, process) in self.holders(Some(workspace))?.iter().filter(|(it, _)| it == holder) {
            self.briefly(|session| {
                begin_handover(session, Keys::new(self, Some(workspace)))?;
                // This fails early for a role that could not raise the revision.
                session.execute("UPDATE #workspaces SET revision = revision WHERE false", &[])?;
                session.execute(&format!("SELECT pg_terminate_backend({process}, 10000)"), &[])?;
                let raise = "INSERT INTO #workspaces AS old (name, lineage, serial, revision)
                    VALUES (?1, '', 0, 1)
                    ON CONFLICT (name) DO UPDATE SET revision = old.revision + 1, writer = ''";
                session.execute(raise, cells![workspace])?;
                session.run("COMMIT")
            })?;
        }
        match self.holders(Some(workspace))?.iter().any(|(it, _)| it == holder) {
            true => Err(StateError::Storage(
                "the server has not closed the lock holder's connection".into(),
            )),
            false => Ok(()),
        }
    }
}
