//! What planning found for one object.

use std::sync::Arc;

use esker_plan::{Change, Deferral};
use esker_state::{Object, ObjectKey};
use esker_value::Value;

pub(super) struct Finding {
    pub key: ObjectKey,
    /// What expressions see.
    pub value: Value,
    /// The object in the refreshed state.
    pub refreshed: Option<Arc<Object>>,
    pub drift: Option<Change>,
    pub change: Option<Change>,
    pub coverage: Coverage,
}

/// Whether the plan covers an object.
pub(super) enum Coverage {
    /// With no change, it is listed as unchanged.
    Planned,
    /// It was not compared with the configuration, so it is not listed as unchanged.
    LeftOut,
    /// With an entry of its own, if it has no deferred block to be listed under.
    Deferred(Option<Box<Deferral>>),
}

impl Finding {
    pub fn new(key: ObjectKey, value: Value) -> Self {
        Self { key, value, refreshed: None, drift: None, change: None, coverage: Coverage::Planned }
    }
}
