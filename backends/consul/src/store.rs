//! A key for each workspace, each with a lock of its own.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_backend_signing::{Uploads, Written};
use esker_store::{
    Attempt, DEFAULT_WORKSPACE, FileLock, FileStore, LockInfo, Result, Settings, StoredFile,
    Upload, block_on,
};
use esker_value::Diagnostic;
use tokio::task::JoinHandle;

use crate::agent::Agent;
use crate::session_lock::SessionLock;
use crate::state_key::StateKey;

const WORKSPACE_MARK: &str = "-env:";

pub fn open(mut settings: Settings) -> Result<Arc<dyn FileStore>> {
    let path = settings.required("path", &[])?;
    if path.starts_with('/') {
        return Err(settings.invalid("path", "a key in Consul cannot start with `/`"));
    }
    let store = Store {
        path,
        compresses: settings.flag("gzip", &[])?.unwrap_or(false),
        locks: settings.flag("lock", &[])?.unwrap_or(true),
        agent: Arc::new(Agent::new(&mut settings)?),
    };
    settings.finish()?;
    Ok(Arc::new(store))
}

struct Store {
    agent: Arc<Agent>,
    path: String,
    compresses: bool,
    locks: bool,
}

impl Store {
    fn key(&self, workspace: &str) -> String {
        match workspace {
            DEFAULT_WORKSPACE => self.path.clone(),
            _ => format!("{}{WORKSPACE_MARK}{workspace}", self.path),
        }
    }

    fn state(&self, workspace: &str) -> StateKey {
        StateKey::new(self.agent.clone(), &self.key(workspace), self.compresses)
    }

    fn lock(&self, workspace: &str) -> SessionLock {
        SessionLock::new(self.agent.clone(), &self.key(workspace))
    }
}

impl FileStore for Store {
    fn location(&self, workspace: &str) -> String {
        self.state(workspace).location()
    }

    fn workspaces(&self) -> Result<BTreeSet<String>> {
        let prefix = format!("{}{WORKSPACE_MARK}", self.path);
        let keys = block_on(self.agent.keys(&prefix))?;
        let names = keys.iter().filter_map(|key| key.strip_prefix(&prefix));
        Ok(names.filter(|name| !name.is_empty() && !name.contains('/')).map(Into::into).collect())
    }

    fn get(&self, workspace: &str) -> Result<Option<StoredFile>> {
        block_on(self.state(workspace).get())
    }

    fn try_lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt> {
        let mut held = Lock {
            state: self.state(workspace),
            id: info.id.clone(),
            session: None,
            uploads: Uploads::default(),
        };
        let lock = self.lock(workspace);
        block_on(async {
            if self.locks {
                held.id = match lock.take(info).await? {
                    Ok(session) => session,
                    Err(holder) => return Ok(Attempt::HeldBy(holder)),
                };
                held.session = Some((lock.clone(), tokio::spawn(lock.keep_alive(held.id.clone()))));
            }
            Ok(Attempt::Locked(Box::new(held)))
        })
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        block_on(self.lock(workspace).holder())
    }

    fn force_unlock(&self, workspace: &str, id: &str) -> Result {
        match self.lock_holder(workspace)? {
            Some(holder) if holder.id == id => block_on(self.lock(workspace).end(id)),
            Some(holder) => Err(Diagnostic::error(format!(
                "The lock on {} has the ID `{}`, not `{id}`",
                self.location(workspace),
                holder.id
            ))),
            // Its session may have lapsed just now.
            None => Ok(()),
        }
    }
}

struct Lock {
    state: StateKey,
    id: String,
    /// With the task that renews it. `None` if the settings ask for no lock.
    session: Option<(SessionLock, JoinHandle<()>)>,
    uploads: Uploads,
}

impl FileLock for Lock {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn put(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        let state = &self.state;
        let write = |expected: Option<String>| async move {
            match state.put(upload.bytes, expected.as_deref()).await {
                Err(error) if error.status() == Some(409) => Ok(Written::Refused(error.into())),
                outcome => Ok(Written::Stored(outcome?)),
            }
        };
        block_on(self.uploads.put(upload, &state.location(), write, || state.get()))
    }

    fn delete(&mut self) -> Result {
        block_on(self.state.delete())
    }

    fn unlock(self: Box<Self>) -> Result {
        let Some((lock, renewal)) = self.session else { return Ok(()) };
        renewal.abort();
        block_on(lock.end(&self.id))
    }
}
