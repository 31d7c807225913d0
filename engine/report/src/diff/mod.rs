//! The difference between two values, as a tree that any format can draw.
//!
//! Secrets are taken out while the tree is built, so whoever draws it cannot leak one.

mod align;
mod compare;
mod flat;
mod forcing;
mod lines;
mod object;
mod secrets;
mod sequence;
pub(crate) mod words;
mod yaml;

pub(crate) use compare::Differ;
use esker_value::schema::Nesting;
use esker_value::{Text, Value};
pub(crate) use flat::{FlatLine, flatten};
pub(crate) use secrets::{Mask, mark_object, visible_part};
use serde::{Deserialize, Serialize};

pub(crate) struct Diff {
    pub edit: Edit,
    pub forces: Forces,
    pub note: Option<Note>,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    Sensitivity {
        is_sensitive: bool,
        is_same_value: bool,
    },
    Type {
        old: String,
        new: String,
    },
    WhiteSpace,
    /// JSON or YAML is written otherwise, and means the same.
    Formatting,
}

impl std::fmt::Display for Note {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sensitivity { is_sensitive, is_same_value } => {
                f.write_str(if *is_sensitive {
                    "becomes sensitive"
                } else {
                    "is no longer sensitive"
                })?;
                f.write_str(if *is_same_value { ", with the same value" } else { "" })
            }
            Self::Type { old, new } if old == new => f.write_str("its type changes"),
            Self::Type { old, new } => write!(f, "its type changes from {old} to {new}"),
            Self::WhiteSpace => f.write_str("only white space changes"),
            Self::Formatting => f.write_str("formatting only"),
        }
    }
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
    /// A string that holds `json` or `yaml`.
    Encoded(&'static str, Box<Diff>),
    Sequence {
        items: Vec<Diff>,
        is_set: bool,
    },
    Map(Vec<Entry>),
    Object(Object),
}

pub(crate) struct Object {
    /// Whether its attributes are declared, so that a null one is an absent one.
    pub is_declared: bool,
    /// It is an element of a set, and differs in more than computed attributes that turn unknown.
    pub is_edited_element: bool,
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
    pub nesting: Nesting,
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
            Body::Sequence { items, .. } => items.iter().any(test),
            Body::Map(entries) => entries.iter().any(|it| test(&it.diff)),
            Body::Object(Object { attributes, blocks, .. }) => {
                attributes.iter().any(|it| test(&it.diff)) || blocks.iter().any(|it| test(&it.diff))
            }
            _ => false,
        }
    }
}
