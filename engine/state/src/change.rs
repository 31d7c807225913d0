//! What the runs in a history did to objects and outputs.

use std::sync::Arc;

use esker_value::Text;

use crate::model::{Object, ObjectKey};
use crate::payload::Output;

/// An object as it was from the serial `since` up to, but not at, `until`.
pub struct ObjectVersion {
    pub key: ObjectKey,
    pub since: u64,
    pub until: Option<u64>,
    pub object: Arc<Object>,
}

/// The versions that runs have replaced or removed, in no order. Each has the serial of that run.
#[derive(Clone, Default)]
pub struct Superseded {
    pub objects: Vec<(ObjectKey, u64, Arc<Object>)>,
    pub outputs: Vec<(Text, u64, Output)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub serial: u64,
    pub subject: Subject,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Object(ObjectKey),
    Output(Text),
}

/// What happened to a record, whatever happened to the thing that it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    Delete,
}

impl Action {
    pub fn word(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Object(key) => key.fmt(f),
            Self::Output(name) => write!(f, "output.{name}"),
        }
    }
}
