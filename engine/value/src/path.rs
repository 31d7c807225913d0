//! Paths to the parts of a value.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::{Quoted, Text, is_identifier};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Step {
    /// An attribute of an object.
    Attr(Text),
    /// A key of a map.
    Key(Text),
    /// A position in a list, a tuple or a set.
    Index(usize),
}

/// The way from a value to one of its parts. It displays as `disks[0].tags["a"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Path(Vec<Step>);

impl Path {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn attr(&self, name: impl Into<Text>) -> Self {
        self.join(Step::Attr(name.into()))
    }

    pub fn key(&self, key: impl Into<Text>) -> Self {
        self.join(Step::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.join(Step::Index(index))
    }

    pub fn join(&self, step: Step) -> Self {
        self.iter().cloned().chain([step]).collect()
    }

    pub fn push(&mut self, step: Step) {
        self.0.push(step);
    }

    pub fn pop(&mut self) -> Option<Step> {
        self.0.pop()
    }

    /// The same path from one level further out.
    pub fn prepend(&mut self, step: Step) {
        self.0.insert(0, step);
    }
}

impl Deref for Path {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0
    }
}

/// The path of one top-level attribute.
impl From<&str> for Path {
    fn from(name: &str) -> Self {
        Self::root().attr(name)
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(at, step)| match step {
            Step::Attr(name) if is_identifier(name) && at == 0 => write!(f, "{name}"),
            Step::Attr(name) if is_identifier(name) => write!(f, ".{name}"),
            Step::Attr(key) | Step::Key(key) => write!(f, "[{}]", Quoted(key)),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}
