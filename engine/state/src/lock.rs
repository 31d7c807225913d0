//! The right to write the state, and who has it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::database::{Held, Stored};
use crate::{Provenance, StateError, Store};

/// Long enough to outlast a reader that only asks whether the lock is held.
const LEAST_WAIT: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(50);
const ID_LENGTH: usize = 8;
const IN_WORKSPACE: &str = " in the workspace ";

/// All that is written under it is recorded with its provenance.
#[derive(Clone)]
pub struct Lock {
    pub(crate) held: Arc<dyn Held>,
    pub(crate) id: String,
    pub(crate) provenance: Provenance,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    /// That of its lock, or empty if it has not signed yet.
    pub(crate) id: String,
    pub(crate) name: String,
}

impl Holder {
    /// A lock that covers all workspaces may still be held for the sake of one.
    pub fn may_write(&self, workspace: &str) -> bool {
        self.name.rsplit_once(IN_WORKSPACE).is_none_or(|(_, name)| name == workspace)
    }

    pub(crate) fn working_in(&self, workspace: Option<&str>) -> Self {
        let mut holder = self.clone();
        holder.name.extend(workspace.into_iter().flat_map(|name| [IN_WORKSPACE, name]));
        holder
    }

    pub(crate) fn signature(&self) -> String {
        format!("{} {}", self.id, self.name)
    }

    pub(crate) fn from_signature(text: &str) -> Self {
        match text.split_once(' ').filter(|(id, _)| id.len() == ID_LENGTH) {
            Some((id, name)) => Self { id: id.into(), name: name.into() },
            None => Self { id: String::new(), name: "another process".into() },
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Store {
    /// Waits up to `timeout` for another writer to finish. `command` names the holder to others.
    pub fn lock(&self, command: &str, provenance: Provenance, timeout: Duration) -> Stored<Lock> {
        let id = uuid::Uuid::new_v4().to_string()[..ID_LENGTH].to_owned();
        let mut name = format!("`esker {command}` (process {})", std::process::id());
        name.extend(provenance.user.iter().map(|user| format!(" of {user}")));
        let (holder, start) = (Holder { id: id.clone(), name }, Instant::now());
        loop {
            if let Some(held) = self.place.try_lock(self.scope(), &holder)? {
                return Ok(Lock { held, id, provenance });
            }
            if start.elapsed() >= timeout.max(LEAST_WAIT) {
                let other = self.lock_holder()?.unwrap_or_else(|| Holder::from_signature(""));
                return Err(StateError::Locked(other.name));
            }
            std::thread::sleep(RETRY);
        }
    }

    /// Who would keep a writer waiting.
    pub fn lock_holder(&self) -> Stored<Option<Holder>> {
        self.place.holder(self.scope())
    }

    fn scope(&self) -> Option<&str> {
        (!self.is_whole).then_some(self.workspace())
    }
}
