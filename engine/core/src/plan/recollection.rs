//! What one pass of `-refresh=changed` keeps for the next, so that no provider is asked twice.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use esker_provider::protocol;
use esker_state::{Object, ObjectKey};
use esker_value::{Diagnostics, Marks, Value};
use foldhash::HashMap;

use crate::providers::ResourceType;
use crate::resource::have_same_marks;

#[derive(Default)]
pub(super) struct Recollection {
    pub readings: Answers<Reading>,
    pub data: Answers<Value>,
    /// The objects that have not been read, and that match their configuration as they are stored.
    pub unchanged: Answers<Unchanged>,
}

/// An object as it is stored and as it is now, each with its marks.
#[derive(Clone)]
pub(super) struct Reading {
    pub stored: protocol::Instance,
    pub now: protocol::Instance,
    pub warnings: Diagnostics,
}

#[derive(Clone)]
pub(super) struct Unchanged {
    pub value: Value,
    pub stored: Arc<Object>,
}

/// An answer holds only for the same arguments and the same settings of the provider. Both may
/// come from an object that a later pass finds to have drifted.
pub(super) struct Answers<T>(Mutex<HashMap<ObjectKey, Answer<T>>>);

struct Answer<T> {
    arguments: Value,
    settings: Value,
    result: T,
}

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Answers<T> {
    pub fn recall(&self, key: &ObjectKey, ty: &ResourceType, arguments: &Value) -> Option<T> {
        let is_same = |a: &Value, b: &Value| {
            a == b && Marks::all().iter().all(|mark| have_same_marks(a, b, mark))
        };
        let answers = self.answers();
        let answer = answers.get(key)?;
        (is_same(&answer.arguments, arguments) && is_same(&answer.settings, &ty.settings()))
            .then(|| answer.result.clone())
    }

    pub fn keep(&self, key: &ObjectKey, ty: &ResourceType, arguments: &Value, result: T) {
        let answer = Answer { arguments: arguments.clone(), settings: ty.settings(), result };
        self.answers().insert(key.clone(), answer);
    }

    fn answers(&self) -> MutexGuard<'_, HashMap<ObjectKey, Answer<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
