//! The errors of one evaluation.

use esker_value::{Diagnostic, Diagnostics, Span};

/// How many errors are worded. The rest are only counted.
const REPORTED: usize = 50;

#[derive(Default)]
pub(crate) struct Faults {
    count: usize,
    reported: Vec<Diagnostic>,
    fatal: Option<Diagnostic>,
    /// Set where errors are expected and ignored, as in `try`.
    quiet: bool,
}

/// A moment in an evaluation.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    count: usize,
    reported: usize,
}

impl Faults {
    pub fn mark(&self) -> Mark {
        Mark { count: self.count, reported: self.reported.len() }
    }

    pub fn any_since(&self, mark: Mark) -> bool {
        self.count > mark.count || self.is_fatal()
    }

    /// Forgets the errors since `mark`.
    pub(super) fn rewind(&mut self, mark: Mark) {
        self.count = mark.count;
        self.reported.truncate(mark.reported);
    }

    /// Gives the setting before.
    pub(super) fn set_quiet(&mut self, quiet: bool) -> bool {
        std::mem::replace(&mut self.quiet, quiet)
    }

    pub(super) fn is_fatal(&self) -> bool {
        self.fatal.is_some()
    }

    pub(super) fn abort(&mut self, error: Diagnostic) {
        self.fatal.get_or_insert(error);
    }

    fn has_room(&self) -> bool {
        !self.quiet && !self.is_fatal() && self.reported.len() < REPORTED
    }

    pub fn add(&mut self, error: Diagnostic) {
        self.count += 1;
        if self.has_room() && !self.reported.contains(&error) {
            self.reported.push(error);
        }
    }

    /// Words one error for each place, however often a loop comes by.
    pub(super) fn add_once_at(&mut self, span: Span, error: impl FnOnce() -> Diagnostic) {
        self.count += 1;
        if self.has_room() && self.reported.iter().all(|known| known.span != Some(span)) {
            self.reported.push(error().or_at(span));
        }
    }

    pub(super) fn into_result<T>(self, value: T) -> Result<T, Diagnostics> {
        match self.fatal {
            Some(fatal) => Err(fatal.into()),
            None if self.count > 0 => Err(self.reported.into_iter().collect()),
            None => Ok(value),
        }
    }
}
