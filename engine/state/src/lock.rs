//! The right to write a workspace's state, and the runs that are written under it.

use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use crate::error::{Result, StateError};
use crate::model::{Edit, State, Version};
use crate::run::{Outcome, Provenance};

/// Long enough to outlast a reader that only asks whether the lock is held.
const LEAST_WAIT: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(50);

/// Who holds a lock, in the fields that Terraform records. A backend that keeps only some of them
/// gives the others back empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LockInfo {
    pub id: String,
    /// The command, such as `apply`.
    pub operation: String,
    /// Describes the holder to a person.
    pub info: String,
    pub who: String,
    pub created: Option<SystemTime>,
}

/// What a command asks for when it locks the state.
pub struct LockRequest {
    pub info: LockInfo,
    /// It is recorded with each run that is written under the lock.
    pub provenance: Provenance,
    /// How long to wait for another writer to finish.
    pub timeout: Duration,
}

/// A lock that is held, which is the only way to write. Dropping it, and every writer that it
/// gave, releases it.
pub trait Lock: Send + Sync {
    /// Starts a run on top of `base`, which was read under this lock. A run takes a serial with
    /// its first commit, so a run with none leaves no trace.
    fn writer(&self, base: &Version, lineage: Lineage<'_>) -> Box<dyn Writer>;
}

/// What a run does to the workspace's lineage.
#[derive(Clone, Copy)]
pub enum Lineage<'a> {
    /// A workspace that has no lineage yet gets a new one.
    Keep,
    /// The run takes this state's lineage and foreign fields, and at least its serial.
    Adopt(&'a State),
    /// The run deletes the workspace.
    End,
}

/// Writes one run.
pub trait Writer: Send {
    /// The state that the run builds on. A commit fails if anyone else has written since.
    fn base(&self) -> &Version;

    /// Returns once all the edits are durable. After a crash, all or none of them are stored.
    fn commit(&mut self, edits: &[Edit]) -> Result;

    /// Records the run's end. A run that is dropped without it counts as interrupted.
    fn finish(self: Box<Self>, outcome: Outcome) -> Result;
}

impl LockInfo {
    pub(crate) const UNKNOWN: &str = "another process";
}

impl fmt::Display for LockInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.info)
    }
}

impl LockRequest {
    pub fn new(command: &str, provenance: Provenance, timeout: Duration) -> Self {
        let mut description = format!("`esker {command}` (process {})", std::process::id());
        description.extend(provenance.user.iter().map(|user| format!(" of {user}")));
        let info = LockInfo {
            id: uuid::Uuid::new_v4().to_string(),
            operation: command.into(),
            info: description,
            who: provenance.user.clone().unwrap_or_default(),
            created: Some(SystemTime::now()),
        };
        Self { info, provenance, timeout }
    }

    /// Repeats `attempt` until it gives the lock, or until the time is up.
    pub(crate) fn wait<T>(
        &self,
        attempt: impl Fn() -> Result<Option<T>>,
        holder: impl FnOnce() -> Result<Option<LockInfo>>,
    ) -> Result<T> {
        let start = Instant::now();
        loop {
            if let Some(lock) = attempt()? {
                return Ok(lock);
            }
            if start.elapsed() >= self.timeout.max(LEAST_WAIT) {
                let name = holder()?.map_or(LockInfo::UNKNOWN.into(), |holder| holder.info);
                return Err(StateError::Locked(name));
            }
            std::thread::sleep(RETRY);
        }
    }
}

/// Changes to the whole state, each as one run. `current` was read under the lock.
impl dyn Lock + '_ {
    pub fn rewrite(&self, current: &State, edited: &State) -> Result {
        self.write_whole(current, edited, Lineage::Keep)
    }

    /// For a state that comes from a file, or from the past.
    pub fn replace(&self, current: &State, state: &State) -> Result {
        self.write_whole(current, state, Lineage::Adopt(state))
    }

    /// Deletes the workspace. Its history stays.
    pub fn delete(&self, current: &State) -> Result {
        self.write_whole(current, &State::default(), Lineage::End)
    }

    fn write_whole(&self, current: &State, target: &State, lineage: Lineage<'_>) -> Result {
        let mut edits = current.edits_to(target);
        if current.intents != target.intents {
            edits.extend(current.intents.iter().map(|intent| Edit::End(intent.key.clone())));
            edits.extend(target.intents.iter().cloned().map(Edit::Begin));
        }
        let mut writer = self.writer(&current.version, lineage);
        writer.commit(&edits)?;
        writer.finish(Outcome::Succeeded)
    }
}
