//! A review as data, which holds no secret. Its JSON is a public format, and can be read back.

use std::collections::BTreeMap;

use esker_plan::{Location, RulingLevel, Rulings};
use serde::{Deserialize, Serialize};

use super::sentence::Sentence;
use crate::diff::FlatLine;

pub(super) const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Review {
    pub(super) esker_review: u32,
    #[serde(flatten)]
    pub context: Context,
    /// Of objects or outputs, for every kind.
    #[serde(skip_deserializing)]
    pub(super) counts: BTreeMap<Kind, usize>,
    #[serde(skip_deserializing)]
    pub(super) uncertain_counts: BTreeMap<Kind, usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) policy: Option<Rulings>,
    /// Set in a review of all root modules, and has those that it covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) roots: Option<Vec<RootRow>>,
    pub(super) errors: Vec<Problem>,
    pub(super) warnings: Vec<Problem>,
    pub(super) notes: Vec<Sentence>,
    /// By risk.
    #[serde(rename = "changes")]
    pub(super) groups: Vec<Group>,
    pub(super) graph: Graph,
}

/// What was planned, and how.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Context {
    /// From the repository's root.
    pub folder: String,
    pub workspace: String,
    pub commit: Option<String>,
    /// The work tree differs from that commit.
    pub has_edits: bool,
    /// The merge base's commit.
    pub base: Option<String>,
    pub input: Input,
    pub has_state: bool,
    pub digest: Option<String>,
    /// For a comment, by which an apply can say how its plan differs.
    #[serde(skip)]
    pub digest_parts: Option<String>,
    /// For a comment too, by which an apply can tell this request's changes from those of others.
    #[serde(skip)]
    pub share: Option<String>,
    #[serde(skip)]
    pub links: Links,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    #[default]
    Fresh,
    Offline,
    SavedPlan,
    PlanJson,
    /// A fresh plan, of which only the drift is shown.
    Drift,
    /// Several plans.
    Joined,
}

/// One root module in a review of several.
#[derive(Serialize, Deserialize)]
pub(super) struct RootRow {
    pub name: String,
    pub path: String,
    pub workspace: String,
    /// By their names.
    pub depends_on: Vec<String>,
    pub status: RootStatus,
    pub summary: Sentence,
    pub counts: BTreeMap<Kind, usize>,
    pub digest: Option<String>,
}

/// In the order in which a table lists them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RootStatus {
    Failed,
    /// A root that it depends on has failed.
    Skipped,
    Denied,
    /// It destroys or replaces something, or may.
    Dangerous,
    Changed,
    Unchanged,
}

/// The addresses up to where a path from the repository's root follows.
#[derive(Clone, Default)]
pub struct Links {
    pub commit: Option<String>,
    pub base: Option<String>,
}

/// In the order of risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Destroy,
    Replace,
    Update,
    Create,
    Move,
    Import,
    Forget,
    Read,
    Defer,
    Output,
    /// It has happened outside Esker. The object is gone, or an apply would undo the change.
    Drift,
    /// It has happened outside Esker, and an apply would only record it.
    Refresh,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Origin {
    /// The branch, or with no base, the configuration.
    Change,
    /// Applying the base would do it too.
    Pending,
    Drift,
    /// Drift that an earlier report has too.
    Earlier,
}

/// What all changes under one heading have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Class {
    #[serde(rename = "action")]
    pub kind: Kind,
    pub origin: Origin,
    /// Or else it is the gravest that may happen.
    pub is_certain: bool,
    pub creates_first: bool,
    /// Whether a replacement leaves the old object in existence.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forgets_old: bool,
}

/// The same edit to one or more objects.
#[derive(Serialize, Deserialize)]
pub(super) struct Group {
    #[serde(flatten)]
    pub class: Class,
    /// In a review of several plans, the one that it is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,

    /// The address, or else the block or the type that the objects share, if any.
    pub label: String,
    /// Each reads on from "because".
    pub why: Vec<Sentence>,
    /// Where the chains end. It reads on from "from".
    pub root: Sentence,
    pub remarks: Vec<Sentence>,
    pub effects: Vec<Sentence>,
    /// What else may turn out to happen, to `at_stake` if that names any objects.
    pub may_also: Vec<Kind>,
    pub at_stake: Vec<String>,
    /// Their lines differ only in values.
    pub variants: Vec<Variant>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Variant {
    pub objects: Vec<ListedObject>,
    pub diff: Vec<FlatLine>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ListedObject {
    pub address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_address: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Problem {
    pub summary: String,
    pub detail: Option<String>,
    pub help: Option<String>,
    pub location: Option<Location>,
    pub addresses: Vec<String>,
    /// In a review of several plans, the one that it is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
}

/// The blocks that change, and those that refer to one that is destroyed or replaced.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// The second node refers to the first.
    pub edges: Vec<[usize; 2]>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Node {
    pub block: String,
    /// The position of its gravest change.
    pub change: Option<usize>,
}

impl Kind {
    pub const ALL: [Self; 12] = [
        Self::Destroy,
        Self::Replace,
        Self::Update,
        Self::Create,
        Self::Move,
        Self::Import,
        Self::Forget,
        Self::Read,
        Self::Defer,
        Self::Output,
        Self::Drift,
        Self::Refresh,
    ];

    pub fn name(self) -> &'static str {
        self.forms()[0]
    }

    pub(super) fn participle(self) -> &'static str {
        self.forms()[1]
    }

    fn forms(self) -> [&'static str; 2] {
        match self {
            Self::Destroy => ["destroy", "destroyed"],
            Self::Replace => ["replace", "replaced"],
            Self::Update => ["update", "updated"],
            Self::Create => ["create", "created"],
            Self::Move => ["move", "moved"],
            Self::Import => ["import", "imported"],
            Self::Forget => ["forget", "forgotten"],
            Self::Read => ["read", "read during apply"],
            Self::Defer => ["defer", "deferred"],
            Self::Output => ["output", "changed"],
            Self::Drift => ["drift", "changed outside Esker"],
            Self::Refresh => ["refresh", "changed outside Esker, and left so"],
        }
    }

    pub(super) fn is_dangerous(self) -> bool {
        self <= Self::Replace
    }

    /// Whether its diff is a whole object, and no edit.
    pub(super) fn is_whole(self) -> bool {
        matches!(self, Self::Destroy | Self::Create | Self::Import)
    }
}

impl Class {
    pub fn certain(kind: Kind, origin: Origin) -> Self {
        Self { kind, origin, is_certain: true, creates_first: false, forgets_old: false }
    }

    /// What destroys comes first, whoever asks for it.
    pub fn rank(self) -> impl Ord {
        let Self { kind, origin, is_certain, creates_first, forgets_old } = self;
        (kind.min(Kind::Update), origin, kind, !is_certain, forgets_old, creates_first)
    }
}

impl Group {
    pub fn is_dangerous(&self) -> bool {
        self.class.kind.is_dangerous() || !self.at_stake.is_empty()
    }

    pub fn members(&self) -> impl Iterator<Item = &ListedObject> + Clone {
        self.variants.iter().flat_map(|variant| &variant.objects)
    }

    pub fn count(&self) -> usize {
        self.variants.iter().map(|variant| variant.objects.len()).sum()
    }
}

impl Review {
    pub fn has_failed(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn denials(&self) -> usize {
        self.policy.as_ref().map_or(0, |it| it.count(RulingLevel::Deny))
    }

    pub(super) fn recount(&mut self) {
        [self.counts, self.uncertain_counts] = [true, false].map(|is_certain| {
            let mut counts = BTreeMap::from(Kind::ALL.map(|kind| (kind, 0)));
            for group in self.groups.iter().filter(|it| it.class.is_certain == is_certain) {
                *counts.entry(group.class.kind).or_default() += group.count();
            }
            counts
        });
    }

    pub(super) fn sections(&self) -> impl Iterator<Item = &[Group]> {
        self.groups.chunk_by(|a, b| a.class == b.class)
    }
}
