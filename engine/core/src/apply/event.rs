//! What the applier tells the outside while it works.

use std::time::Duration;

use esker_state::ObjectKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Create,
    Read,
    Update,
    Delete,
}

/// No event holds a secret value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Started {
        key: ObjectKey,
        step: Step,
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
    },
    /// A line from a provisioner, or about one.
    Provisioner {
        key: ObjectKey,
        line: String,
    },
}

/// Called from any thread, and must not block for long.
pub trait Observer: Send + Sync {
    fn notify(&self, event: Event);
}
