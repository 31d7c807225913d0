//! The two kinds of equality: the language's, which may be unknown, and that of structure.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Data, Value, View};

impl Value {
    /// The language's `==`, which never converts. `None` means that it is not known yet.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self.view(), other.view()) {
            (View::Unknown, View::Unknown) => None,
            (View::Unknown, _) => other.equals(self),
            (_, View::Unknown) => {
                let other_type =
                    !self.is_null() && !other.ty().has_dynamic() && !self.may_have_type_of(other);
                (other_type || other.refinement().excludes(self)).then_some(false)
            }
            (View::Null, _) | (_, View::Null) => Some(self.is_null() && other.is_null()),
            _ if !self.has_unknown() && !other.has_unknown() => Some(self == other),
            _ if !self.may_have_type_of(other) => Some(false),
            _ if self.has_unknown_type() || other.has_unknown_type() => None,
            _ if self.ty() != other.ty() => Some(false),
            (View::Set(_), _) => None,
            (View::Map(a), View::Map(b)) if a.keys() != b.keys() => Some(false),
            _ if self.items().len() != other.items().len() => Some(false),
            _ => {
                let mut verdicts = self.items().iter().zip(other.items()).map(|(a, b)| a.equals(b));
                verdicts.find(|verdict| *verdict != Some(true)).unwrap_or(Some(true))
            }
        }
    }

    fn may_have_type_of(&self, other: &Self) -> bool {
        let both_open = self.has_unknown_type() && other.has_unknown_type();
        both_open || self.ty().conforms_to(other.ty()) || other.ty().conforms_to(self.ty())
    }

    /// Whether the type itself waits for an unknown part.
    pub fn has_unknown_type(&self) -> bool {
        self.has_unknown()
            && self.ty().has_dynamic()
            && (self.is_unknown() || self.items().iter().any(Self::has_unknown_type))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Number(a), Data::Number(b)) => a == b,
            (Data::String(a), Data::String(b)) => a == b,
            (Data::Null(a), Data::Null(b)) => a == b,
            (Data::Compound(a), Data::Compound(b)) => {
                Arc::ptr_eq(a, b) || (a.ty == b.ty && a.keys == b.keys && a.items == b.items)
            }
            _ => {
                let name = |unknown: &Self| (unknown.ty(), unknown.symbol());
                self.is_unknown() && other.is_unknown() && name(self) == name(other)
            }
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.data {
            Data::Bool(value) => value.hash(state),
            Data::Number(number) => number.hash(state),
            Data::String(text) => text.hash(state),
            Data::Compound(compound) => (compound.ty, &compound.keys, &compound.items).hash(state),
            _ => (self.is_null(), self.ty(), self.symbol()).hash(state),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Refinement, Type, Value};

    #[test]
    fn refinements_decide_some_comparisons() {
        let arn = Value::refined(Type::STRING, Refinement::starting_with("arn:"));
        assert_eq!(arn.equals(&"".into()), Some(false));
        assert_eq!(arn.equals(&Value::NULL), Some(false));
        assert_eq!(arn.equals(&"arn:x".into()), None);
        assert_eq!(arn.equals(&1.into()), Some(false));
        assert_eq!(Value::unknown(Type::STRING).equals(&Value::NULL), None);
    }

    #[test]
    fn any_two_nulls_are_equal_and_nothing_converts() {
        assert_eq!(Value::null(Type::STRING).equals(&Value::null(Type::NUMBER)), Some(true));
        let list = Value::list(Type::STRING, ["a".into()]);
        assert_eq!(Value::tuple(["a".into()]).equals(&list), Some(false));
        assert_eq!(Value::tuple([Value::UNKNOWN]).equals(&Value::tuple([1.into()])), None);
    }
}
