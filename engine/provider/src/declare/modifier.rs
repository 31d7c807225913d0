//! Plan modifiers.

use esker_value::Value;
use esker_value::schema::{Rule, Wording};

use super::attr::{Comparison, Described};

/// What [`Attr::modifier`](crate::Attr::modifier) takes: a [`RequiresReplace`], a
/// [`RequiresReplaceIf`] or a [`UseStateForUnknown`].
pub struct Modifier(Kind);

enum Kind {
    Replace,
    ReplaceIf(Described<Comparison>),
    UseState,
}

/// A change to the attribute replaces the object. So does a configured value that is not known
/// yet, and adding or removing a nested object in which the attribute is set.
#[derive(Clone, Copy, Debug)]
pub struct RequiresReplace;

/// Like [`RequiresReplace`], for some changes only.
pub struct RequiresReplaceIf(Described<Comparison>);

/// An update keeps this computed attribute's prior value, in place of "known after apply".
#[derive(Clone, Copy, Debug)]
pub struct UseStateForUnknown;

impl RequiresReplaceIf {
    /// Replaces the object where `condition(old, new)` holds. The two are known and differ, and
    /// either may be null; a new value that is not known yet always replaces. `description` is a
    /// sentence for users.
    pub fn new(
        description: impl Into<String>,
        condition: impl Fn(&Value, &Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self(Described { description: description.into(), call: Box::new(condition) })
    }
}

impl From<RequiresReplace> for Modifier {
    fn from(_: RequiresReplace) -> Self {
        Self(Kind::Replace)
    }
}

impl From<RequiresReplaceIf> for Modifier {
    fn from(modifier: RequiresReplaceIf) -> Self {
        Self(Kind::ReplaceIf(modifier.0))
    }
}

impl From<UseStateForUnknown> for Modifier {
    fn from(_: UseStateForUnknown) -> Self {
        Self(Kind::UseState)
    }
}

impl Modifier {
    pub(crate) fn rule(&self) -> Rule {
        match &self.0 {
            Kind::Replace => Rule::Replace,
            Kind::ReplaceIf(it) => Rule::ReplaceIf(Wording::Prose(it.description.clone())),
            Kind::UseState => Rule::KeepState,
        }
    }

    pub(crate) fn keeps_state(&self) -> bool {
        matches!(self.0, Kind::UseState)
    }

    pub(crate) fn may_replace(&self) -> bool {
        !self.keeps_state()
    }

    pub(crate) fn always_replaces(&self) -> bool {
        matches!(self.0, Kind::Replace)
    }

    /// Whether this change, between two values that differ, replaces the object.
    pub(crate) fn replaces(&self, old: &Value, new: &Value) -> bool {
        match &self.0 {
            Kind::Replace => true,
            Kind::ReplaceIf(condition) => new.has_unknown() || (condition.call)(old, new),
            Kind::UseState => false,
        }
    }
}
