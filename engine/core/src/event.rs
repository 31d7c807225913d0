//! What the planner and the applier tell the outside while they work.

use std::time::Duration;

use esker_lang::ProvisionerKind;
use esker_state::ObjectKey;
use esker_value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Create,
    Read,
    Update,
    Delete,
    Refresh,
}

/// No event holds a secret value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Started {
        key: ObjectKey,
        step: Step,
        /// Of an object that exists already.
        id: Option<String>,
    },
    /// The result is on disk.
    Finished {
        key: ObjectKey,
        step: Step,
        id: Option<String>,
        elapsed: Duration,
    },
    Failed {
        key: ObjectKey,
        step: Step,
        elapsed: Duration,
    },
    /// The step succeeded, but its result could not be saved in the state.
    Unsaved {
        key: ObjectKey,
        step: Step,
        elapsed: Duration,
    },
    Provisioner {
        key: ObjectKey,
        kind: ProvisionerKind,
        news: Provision,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provision {
    Started,
    /// From the command, or about it.
    Line(String),
    Finished,
    Failed,
}

/// An object's `id`, unless that is a secret.
pub(crate) fn shown_id(object: &Value) -> Option<String> {
    let id = object.get("id").filter(|id| !(id.marks() | object.marks()).is_secret());
    id.and_then(Value::as_str).map(str::to_owned)
}

/// Called from any thread, and must not block for long.
pub trait Observer: Send + Sync {
    fn notify(&self, event: Event);
}

impl Observer for () {
    fn notify(&self, _: Event) {}
}
