//! The right to write a workspace's state, and the runs that are written under it.

use std::time::{Duration, Instant};

pub use esker_store::LockInfo;
use esker_value::LANGUAGE_VERSION;

use crate::error::{Result, StateError};
use crate::model::{Edit, ObjectKey, State, Version};
use crate::run::{Outcome, Provenance};

/// Long enough to outlast a reader that only asks whether the lock is held.
const LEAST_WAIT: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(1);

/// What a command asks for when it locks the state.
pub struct LockRequest {
    /// Such as `state rm`.
    pub command: String,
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

    /// Ends a lock that would outlive the process. No writer can commit afterwards. Dropping the
    /// lock does the same, but cannot report a failure.
    fn release(&self) -> Result {
        Ok(())
    }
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

    /// Says which objects the run will create, in about that order. A backend whose writes are
    /// slow can then record those intents ahead, so that no provider call waits for one.
    fn expect_creates(&mut self, _keys: &mut dyn Iterator<Item = ObjectKey>) {}

    /// Stores all of the edits or none. From the run's first [`Edit::Begin`] on, they are durable
    /// when it returns. Earlier ones may wait for that, or for the run's end.
    fn commit(&mut self, edits: &[Edit]) -> Result;

    /// Records the run's end. A run that is dropped without it counts as interrupted.
    fn finish(self: Box<Self>, outcome: Outcome) -> Result;
}

impl LockRequest {
    pub fn new(command: &str, provenance: Provenance, timeout: Duration) -> Self {
        let user = provenance.user.as_deref().unwrap_or_default();
        // Terraform prints these fields when it finds the state locked.
        let info = LockInfo {
            id: uuid::Uuid::new_v4().to_string(),
            operation: match command {
                "apply" | "destroy" | "refresh" => LockInfo::APPLY.into(),
                other => other.into(),
            },
            info: format!(
                "Held by `esker {command}`. If it was killed, run Esker again in that folder first"
            ),
            who: format!("{user}@{}", whoami::hostname().unwrap_or_default()),
            version: LANGUAGE_VERSION.into(),
            created: jiff::Timestamp::now().to_string(),
            path: String::new(),
        };
        Self { command: command.into(), info, provenance, timeout }
    }

    /// Repeats `attempt` until it gives the lock, or until the time is up.
    pub fn wait<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let (start, mut pause) = (Instant::now(), RETRY);
        loop {
            let left = self.timeout.max(LEAST_WAIT).saturating_sub(start.elapsed());
            match attempt() {
                Err(StateError::Locked(_) | StateError::LockHeld { .. }) if !left.is_zero() => {}
                result => return result,
            }
            std::thread::sleep(pause.min(left));
            pause = (pause + pause / 4).min(LONGEST_RETRY);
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
        if matches!(lineage, Lineage::Keep) && current.foreign_fields != target.foreign_fields {
            edits.push(Edit::Fields(target.foreign_fields.clone()));
        }
        if current.intents != target.intents {
            edits.extend(current.intents.iter().map(|intent| Edit::End(intent.key.clone())));
            edits.extend(target.intents.iter().cloned().map(Edit::Begin));
        }
        let mut writer = self.writer(&current.version, lineage);
        writer.commit(&edits)?;
        writer.finish(Outcome::Succeeded)
    }
}
