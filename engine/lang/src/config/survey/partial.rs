//! Text and settings of which only a part is known before a plan.

use std::collections::BTreeMap;

use esker_value::{Type, Value, convert};

/// A string that is known, or whose middle is not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Partial {
    Known(String),
    Between { start: String, end: String },
}

/// The arguments of a block or the attributes of an object. A nested one is named as in `a.b`.
#[derive(Clone, Debug, Default)]
pub struct PartialSettings {
    given: BTreeMap<String, Partial>,
    /// Whether it may have others too.
    is_open: bool,
}

impl Partial {
    pub const ANY: Self = Self::Between { start: String::new(), end: String::new() };

    /// `None` for null and for a collection.
    pub fn of(value: &Value) -> Option<Self> {
        let value = value.unmarked_deep();
        if value.is_unknown() {
            let start = value.refinement().prefix.to_string();
            return Some(Self::Between { start, end: String::new() });
        }
        convert(&value, Type::STRING).ok()?.as_str().map(Into::into)
    }

    pub fn known(&self) -> Option<&str> {
        match self {
            Self::Known(text) => Some(text),
            Self::Between { .. } => None,
        }
    }

    /// As much of its start as is known.
    pub fn start(&self) -> &str {
        let (Self::Known(start) | Self::Between { start, .. }) = self;
        start
    }

    /// As much of its end as is known.
    pub fn end(&self) -> &str {
        let (Self::Known(end) | Self::Between { end, .. }) = self;
        end
    }

    #[must_use]
    pub fn then(self, rest: impl Into<Self>) -> Self {
        match (self, rest.into()) {
            (Self::Known(a), Self::Known(b)) => Self::Known(a + &b),
            (Self::Known(a), Self::Between { start, end }) => {
                Self::Between { start: a + &start, end }
            }
            (Self::Between { start, end }, Self::Known(b)) => {
                Self::Between { start, end: end + &b }
            }
            (Self::Between { start, .. }, Self::Between { end, .. }) => {
                Self::Between { start, end }
            }
        }
    }

    /// Whether both may turn out to be the same string.
    pub fn may_equal(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => a == b,
            (Self::Known(text), Self::Between { start, end })
            | (Self::Between { start, end }, Self::Known(text)) => {
                text.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
            }
            (a, b) => {
                (a.start().starts_with(b.start()) || b.start().starts_with(a.start()))
                    && (a.end().ends_with(b.end()) || b.end().ends_with(a.end()))
            }
        }
    }
}

impl From<&str> for Partial {
    fn from(text: &str) -> Self {
        Self::Known(text.into())
    }
}

impl PartialSettings {
    /// `value` is an object, a map, null or unknown.
    pub fn of(value: &Value) -> Self {
        let mut settings = Self::default();
        settings.add("", value);
        settings
    }

    /// `None` if it surely has no such setting.
    pub fn get(&self, name: &str) -> Option<Partial> {
        let is_within_unknown =
            name.split_once('.').is_some_and(|it| self.given.contains_key(it.0));
        self.given
            .get(name)
            .cloned()
            .or((self.is_open || is_within_unknown).then_some(Partial::ANY))
    }

    /// Adds or replaces a setting. With no name, it adds each attribute of `value`.
    pub fn add(&mut self, name: &str, value: &Value) {
        match value.as_fields() {
            Some(fields) => fields.iter().for_each(|(key, it)| self.add(&nested(name, key), it)),
            None => Partial::of(value).into_iter().for_each(|it| self.add_text(name, it)),
        }
    }

    pub(super) fn add_text(&mut self, name: &str, text: Partial) {
        match name {
            "" => self.is_open = true,
            _ => drop(self.given.insert(name.into(), text)),
        }
    }
}

pub(super) fn nested(outer: &str, name: &str) -> String {
    if outer.is_empty() { name.into() } else { format!("{outer}.{name}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around(start: &str, end: &str) -> Partial {
        Partial::from(start).then(Partial::ANY).then(end)
    }

    #[test]
    fn both_ends_have_to_fit() {
        let key = around("envs/", "/network.tfstate");
        assert!(key.may_equal(&"envs/prod/network.tfstate".into()));
        assert!(!key.may_equal(&"envs/prod/app.tfstate".into()));
        assert!(!key.may_equal(&"envs/network.tfstate".into()));
        assert!(key.may_equal(&around("", "network.tfstate")));
        assert!(!key.may_equal(&around("other/", "")));
    }
}
