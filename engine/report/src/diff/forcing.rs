//! Following the paths that force a replacement down through a value.

use esker_value::{Path, Step};

use super::{Diff, Forces};

/// The paths that lead to one part or into it, sorted.
#[derive(Clone, Copy, Default)]
pub(super) struct Forcing<'a> {
    paths: &'a [&'a Path],
    depth: usize,
}

/// A step, with attributes and keys taken alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PlainStep<'a> {
    Name(&'a str),
    Index(usize),
}

fn plain_step(step: &Step) -> PlainStep<'_> {
    match step {
        Step::Attr(name) | Step::Key(name) => PlainStep::Name(name),
        Step::Index(index) => PlainStep::Index(*index),
    }
}

impl<'a> Forcing<'a> {
    pub fn new(paths: &'a mut [&'a Path]) -> Self {
        paths.sort_by(|a, b| a.iter().map(plain_step).cmp(b.iter().map(plain_step)));
        Self { paths, depth: 0 }
    }

    pub fn is_empty(self) -> bool {
        self.paths.is_empty()
    }

    pub fn leads_inside(self) -> bool {
        self.paths.last().is_some_and(|path| path.len() > self.depth)
    }

    pub fn at(self, wanted: PlainStep<'_>) -> Self {
        let order = |path: &Path| path.get(self.depth).map(plain_step).cmp(&Some(wanted));
        let start = self.paths.partition_point(|path| order(path).is_lt());
        let end = self.paths.partition_point(|path| order(path).is_le());
        Self { paths: &self.paths[start..end], depth: self.depth + 1 }
    }

    /// A path that leads to nothing shown, as into a secret, marks the last part on its way.
    pub fn mark(self, diff: Diff) -> Diff {
        let Some(shortest) = self.paths.first() else { return diff };
        let is_inside = shortest.len() > self.depth && diff.has_child(|it| it.forces != Forces::No);
        Diff { forces: if is_inside { Forces::Inside } else { Forces::Here }, ..diff }
    }
}
