//! Whether a value already is what the configuration wants.

use esker_value::Value;
use esker_value::schema::Nesting;

use super::matching;
use crate::layout::{Field, Layout, is_present};

impl Layout {
    /// Whether `actual` agrees with every configured part of `wanted`.
    pub fn satisfies(&self, wanted: &Value, actual: &Value) -> bool {
        if !is_present(wanted) || !is_present(actual) {
            return is_identical(wanted, actual);
        }
        self.zip(wanted, actual).all(|(field, wanted, actual)| field.satisfies(wanted, actual))
    }
}

impl Field {
    pub fn satisfies(&self, wanted: &Value, actual: &Value) -> bool {
        if self.is_left_open(wanted)
            || is_identical(wanted, actual)
            || self.is_equal(actual, wanted)
        {
            return true;
        }
        let Some((nesting, inner)) = &self.nested else { return false };
        let (wants, actuals) = (self.objects(wanted), self.objects(actual));
        if !is_present(wanted) || !is_present(actual) || wants.len() != actuals.len() {
            return false;
        }
        let keys = |map| Value::as_fields(map).map(|fields| fields.keys());
        match nesting {
            Nesting::Set => matching::equal_ones(inner, wants, actuals).iter().all(Option::is_some),
            Nesting::Map if keys(wanted) != keys(actual) => false,
            _ => wants.iter().zip(actuals).all(|(wanted, actual)| inner.satisfies(wanted, actual)),
        }
    }

    /// Whether the attribute's own equality takes two different values as one.
    pub fn is_equal(&self, old: &Value, new: &Value) -> bool {
        self.behaviour.equality.as_ref().is_some_and(|equality| {
            !old.has_unknown() && !new.has_unknown() && old != new && (equality.call)(old, new)
        })
    }
}

/// Nulls are equal whatever their types, which can differ in an attribute of type `any`.
fn is_identical(a: &Value, b: &Value) -> bool {
    a == b || (a.is_null() && b.is_null())
}
