//! State in memory, and the edits that change it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use esker_store::DEFAULT_WORKSPACE;
use esker_value::{Address, ProviderAddress, Text, Type, Value};
use serde::{Deserialize, Serialize};

use crate::{Dependencies, Output, Payload, StateError};

pub type Objects = BTreeMap<ObjectKey, Arc<Object>>;

/// One consistent reading of a workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub version: Version,
    #[serde(with = "crate::packed")]
    pub objects: Objects,
    pub outputs: BTreeMap<Text, Output>,
    /// Operations that began and have no recorded end.
    pub intents: Vec<Intent>,
    /// The other fields of the state file, such as the results of checks, and the state's
    /// [`origin`](Self::origin), as a JSON object or empty.
    pub foreign_fields: String,
    /// Whether it was read from a backend that Terraform uses too. It is not stored.
    pub is_shared: bool,
    /// Whether it has a killed run's work that only this folder's journal holds, so that others
    /// still read an older state. It is not stored.
    #[serde(skip)]
    pub is_ahead_of_store: bool,
}

/// Tells one reading of state from every other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub workspace: Text,
    /// Names one history of states. Empty until something is stored, and in a deleted workspace.
    pub lineage: String,
    /// Rises with each run that changes anything.
    pub serial: u64,
    /// Rises with each commit, also within a run.
    pub revision: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectKey {
    pub address: Address,
    /// Set on an object that was replaced but not yet destroyed.
    pub deposed: Option<Text>,
}

/// With `Eq`, two `Arc`s of one object are equal without a look at its payload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub provider: Arc<ProviderAddress>,
    pub status: Status,
    /// The blocks that it depends on directly.
    pub dependencies: Dependencies,
    /// Both are as the block last had them, so that they hold when it is gone.
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    /// The schema's type, by which the payload can be read with no provider. A pushed state file
    /// does not give it.
    pub ty: Option<Type>,
    pub payload: Payload,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Ready,
    /// Half made, and so to be replaced.
    Tainted,
    /// Sound but unfinished, and so to be updated.
    Incomplete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// A provider call that may have changed something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    pub key: ObjectKey,
    pub operation: Operation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    Put(ObjectKey, Arc<Object>),
    Remove(ObjectKey),
    /// Opens an intent.
    Begin(Intent),
    /// Closes the intent on an object.
    End(ObjectKey),
    /// Sets or removes an output.
    Output(Text, Option<Output>),
    /// Replaces [`State::foreign_fields`].
    Fields(String),
}

impl Default for Version {
    fn default() -> Self {
        Self::unwritten(DEFAULT_WORKSPACE)
    }
}

impl Version {
    pub(crate) fn unwritten(workspace: &str) -> Self {
        Self { workspace: workspace.into(), lineage: String::new(), serial: 0, revision: 0 }
    }
}

impl State {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.outputs.is_empty()
    }

    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Put(key, object) => drop(self.objects.insert(key, object)),
            Edit::Remove(key) => drop(self.objects.remove(&key)),
            Edit::Begin(intent) => self.intents.push(intent),
            Edit::End(key) => self.intents.retain(|intent| intent.key != key),
            Edit::Output(name, Some(output)) => drop(self.outputs.insert(name, output)),
            Edit::Output(name, None) => drop(self.outputs.remove(&name)),
            Edit::Fields(json) => self.foreign_fields = json,
        }
    }

    /// The same, but an object has at most one intent, so an edit may be made twice.
    pub(crate) fn apply_once(&mut self, edit: Edit) {
        if let Edit::Begin(intent) = &edit {
            self.intents.retain(|other| other.key != intent.key);
        }
        self.apply(edit);
    }

    /// The fewest edits that give this state the objects and outputs of `target`.
    pub fn edits_to(&self, target: &Self) -> Vec<Edit> {
        let objects =
            differences(&self.objects, &target.objects).map(|(key, object)| match object {
                Some(object) => Edit::Put(key, object),
                None => Edit::Remove(key),
            });
        let outputs = differences(&self.outputs, &target.outputs);
        objects.chain(outputs.map(|(name, output)| Edit::Output(name, output))).collect()
    }
}

fn differences<'a, K: Ord + Clone, V: PartialEq + Clone>(
    from: &'a BTreeMap<K, V>,
    to: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (K, Option<V>)> + 'a {
    // Both are sorted, so one pass through each does it.
    let (mut kept, mut stored) = (to.keys().peekable(), from.iter().peekable());
    let removed = from.keys().filter(move |key| {
        while kept.next_if(|other| other < key).is_some() {}
        kept.next_if_eq(key).is_none()
    });
    let removed = removed.map(|key| (key.clone(), None));
    let changed = to.iter().filter(move |(key, value)| {
        while stored.next_if(|(other, _)| other < key).is_some() {}
        stored.next_if(|(other, _)| other == key).is_none_or(|(_, old)| old != *value)
    });
    removed.chain(changed.map(|(key, value)| (key.clone(), Some(value.clone()))))
}

impl Object {
    /// A quick test that says yes where it cannot tell. An object that has its type also has the
    /// marks of its schema.
    pub fn may_have_secrets(&self) -> bool {
        self.ty.is_none() || self.payload.may_have_marks()
    }

    /// Its attributes with their marks, read with no provider.
    pub fn value(&self) -> Result<Value, StateError> {
        self.payload.contents()?.value(self.ty)
    }
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Tainted => "tainted",
            Self::Incomplete => "incomplete",
        }
    }
}

impl Operation {
    pub(crate) const ALL: [Self; 3] = [Self::Create, Self::Update, Self::Delete];

    pub fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

impl From<Address> for ObjectKey {
    fn from(address: Address) -> Self {
        Self { address, deposed: None }
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.address)?;
        self.deposed
            .iter()
            .try_for_each(|key| write!(f, " (deposed object {})", key.escape_debug()))
    }
}
