//! Reading one workspace's state, and its history.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{Address, Text};

use crate::change::{Change, ObjectVersion, Superseded};
use crate::error::Result;
use crate::model::{Intent, Object, ObjectKey, Objects, State, Version};
use crate::origin::Origin;
use crate::payload::Output;
use crate::run::Run;
use crate::work::Work;

/// One consistent view of the state, whatever a writer does meanwhile. Each method reads no more
/// than it needs. Drop a snapshot before waiting for a person, since it may delay a writer.
pub trait Snapshot {
    fn version(&self) -> Result<Version>;

    fn state(&self) -> Result<State>;

    /// The same as [`State::origin`].
    fn origin(&self) -> Result<Option<Origin>>;

    /// The addresses that have an object, sorted.
    fn addresses(&self) -> Result<Vec<Address>>;

    fn objects(&self) -> Result<Objects>;

    /// The object at an address, and any deposed ones.
    fn objects_at(&self, address: &Address) -> Result<Objects>;

    /// The objects that are tainted, incomplete or deposed.
    fn unsettled_objects(&self) -> Result<Objects>;

    fn outputs(&self) -> Result<BTreeMap<Text, Output>>;

    /// Each with the serial of the run that began it. Past states have none.
    fn intents(&self) -> Result<Vec<(Intent, u64)>>;

    /// Whether this came from [`History::after`].
    fn is_past(&self) -> bool;

    /// See [`State::is_ahead_of_store`].
    fn is_ahead_of_store(&self) -> bool {
        false
    }

    /// The history up to this state, from the same consistent view.
    fn history(&self) -> &dyn History;
}

pub trait History {
    /// Oldest first.
    fn runs(&self) -> Result<Vec<Run>>;

    fn last_run(&self) -> Result<Option<Run>> {
        Ok(self.runs()?.pop())
    }

    /// The state that a run left. Serial 0 is the empty state before the first run.
    fn after(&self, serial: u64) -> Result<Box<dyn Snapshot>>;

    /// The oldest serial that was kept when history was pruned, or 0. What that run changed is
    /// no longer known.
    fn pruned(&self) -> Result<u64>;

    /// Sorted by serial, and then by subject.
    fn changes(&self) -> Result<Vec<Change>>;

    /// What each apply recorded of its work, in no order. A record may come more than once.
    fn work(&self) -> Result<Vec<Work>>;

    /// Each version that the object at an address has had, oldest first.
    fn versions_of(&self, address: &Address) -> Result<Vec<ObjectVersion>>;

    /// What each change replaced or removed.
    fn superseded(&self) -> Result<Superseded>;

    /// Each version of each object that is at hand, the current ones included, even from a past state.
    fn every_object(&self) -> Result<Vec<(ObjectKey, Arc<Object>)>>;

    /// The same for outputs.
    fn every_output(&self) -> Result<Vec<(Text, Output)>>;
}
