//! The difference between two values, as a tree that any format can draw.
//!
//! Secrets are taken out while the tree is built, so whoever draws it cannot leak one.

mod align;
mod compare;
mod forcing;
mod lines;
mod object;
mod secrets;
mod sequence;

pub(crate) use compare::Differ;
use esker_value::{Text, Value};
pub(crate) use secrets::{Mask, mark_object, visible_part};

pub(crate) struct Diff {
    pub edit: Edit,
    pub forces: Forces,
    pub note: Option<Note>,
    pub body: Body,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edit {
    Keep,
    Add,
    Remove,
    Change,
}

/// Whether a part forces a replacement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Forces {
    No,
    Inside,
    Here,
}

/// A change that the values alone would not show.
pub(crate) enum Note {
    Sensitivity { is_sensitive: bool, is_same_value: bool },
    Type { old: String, new: String },
    WhiteSpace,
}

pub(crate) enum Body {
    /// Unchanged, and left out.
    Folded,
    Secret,
    /// A null, an unknown, a bool, a number or a string of one line, with no marks.
    Scalar(Value),
    /// One value in place of another that it cannot be compared with part by part.
    Swap(Box<[Diff; 2]>),
    Lines(Vec<Line>),
    /// A string that holds JSON.
    Json(Box<Diff>),
    Sequence(Vec<Diff>),
    Map(Vec<Entry>),
    Object(Object),
}

pub(crate) struct Object {
    /// Whether its attributes are declared, so that a null one is an absent one.
    pub is_declared: bool,
    pub attributes: Vec<Entry>,
    pub blocks: Vec<NestedBlock>,
}

pub(crate) struct Entry {
    pub key: Text,
    pub diff: Diff,
}

pub(crate) struct NestedBlock {
    pub name: Text,
    pub label: Option<Text>,
    pub diff: Diff,
}

pub(crate) enum Line {
    /// So many unchanged lines.
    Folded(usize),
    Shown {
        edit: Edit,
        text: String,
        ending: Ending,
    },
}

/// What the eye would miss at the end of a changed line.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Plain,
    WhiteSpace,
    NoNewline,
}

impl Diff {
    const FOLDED: Self = Self::new(Edit::Keep, Body::Folded);

    const fn new(edit: Edit, body: Body) -> Self {
        Self { edit, forces: Forces::No, note: None, body }
    }

    pub fn is_folded(&self) -> bool {
        matches!(self.body, Body::Folded)
    }

    fn has_child(&self, test: impl Fn(&Self) -> bool) -> bool {
        match &self.body {
            Body::Sequence(items) => items.iter().any(test),
            Body::Map(entries) => entries.iter().any(|it| test(&it.diff)),
            Body::Object(Object { attributes, blocks, .. }) => {
                attributes.iter().any(|it| test(&it.diff)) || blocks.iter().any(|it| test(&it.diff))
            }
            _ => false,
        }
    }
}
