//! What the page shows. Each value must have a mark on all that may be secret.

use esker_state::{Action, Effect, Run, Subject};
use esker_value::{ProviderSource, Value};

use crate::Difference;

pub struct StatePage {
    pub roots: Vec<Root>,
    pub items: Vec<Item>,
    /// Sets of items that are read together, such as all instances of a resource. With them, N
    /// instances that read M cost N + M entries.
    pub groups: Vec<Vec<usize>>,
    /// For each group, the groups whose members it has too, at any depth.
    pub included: Vec<Vec<usize>>,
}

pub struct Root {
    /// `None` if the page is only about the root in the working directory.
    pub name: Option<String>,
    pub workspace: String,
    pub serial: u64,
    /// The roots that it reads.
    pub reads: Vec<usize>,
    /// Oldest first.
    pub runs: Vec<RootRun>,
}

pub struct RootRun {
    pub run: Run,
    pub time: String,
    pub requests: Option<String>,
    pub digest: Option<String>,
    /// Whether what it changed is no longer known.
    pub is_pruned: bool,
}

/// An object or an output that the state has, or had.
pub struct Item {
    pub root: usize,
    pub subject: Subject,
    /// One word, such as `ready` or `tainted`.
    pub status: &'static str,
    pub provider: Option<ProviderSource>,
    /// Its attributes, of which an output has one, `value`. They are null if it was removed.
    pub attributes: Value,
    /// The groups that it reads.
    pub reads: Vec<usize>,
    /// Oldest first.
    pub changes: Vec<ItemChange>,
}

impl Item {
    /// The status of an item that only the history has.
    pub const REMOVED: &str = "removed";
}

pub struct ItemChange {
    pub serial: u64,
    pub action: Action,
    pub effect: Option<Effect>,
    /// The attributes, or null.
    pub before: Value,
    pub after: Value,
    /// What state holds of an object beside its attributes.
    pub metadata: Vec<Difference>,
}
