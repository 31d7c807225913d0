//! Telling quickly that two values are interchangeable, so that work on one serves for the other.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Data, Value};

/// A collection with more items, or a text with more bytes, is recognised only by its address.
const MOST_ITEMS: usize = 16;
const MOST_BYTES: usize = 256;
/// So is a collection that is nested deeper in the value.
const LEVELS: u8 = 2;

/// A value as a key that takes bounded time to hash and to compare. Equal keys have values that
/// nothing can tell apart, not even by marks or by what is known of unknowns. Two large values that
/// were built separately are different keys.
#[derive(Clone)]
pub struct Same(pub Value);

impl PartialEq for Same {
    fn eq(&self, other: &Self) -> bool {
        is_same(&self.0, &other.0, LEVELS)
    }
}

impl Eq for Same {}

impl Hash for Same {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash(&self.0, LEVELS, state);
    }
}

/// Where its contents are, if it is recognised by that alone.
fn address(value: &Value, levels: u8) -> Option<usize> {
    match &value.data {
        Data::String(text) if text.len() > MOST_BYTES => Some(text.as_ptr().addr()),
        Data::Compound(it) if it.items.len() > MOST_ITEMS || levels == 0 => {
            Some(Arc::as_ptr(it).addr())
        }
        _ => None,
    }
}

fn is_same(a: &Value, b: &Value, levels: u8) -> bool {
    let place = address(a, levels);
    if a.marks != b.marks || place != address(b, levels) {
        return false;
    }
    match (&a.data, &b.data) {
        _ if place.is_some() => true,
        (Data::Compound(a), Data::Compound(b)) => {
            (a.ty, &a.keys, a.items.len()) == (b.ty, &b.keys, b.items.len())
                && a.items.iter().zip(&b.items).all(|(a, b)| is_same(a, b, levels - 1))
        }
        (Data::Number(a), Data::Number(b)) => a.is_identical(b),
        (Data::Refined(a), Data::Refined(b)) => a == b,
        (Data::Refined(_), _) | (_, Data::Refined(_)) => false,
        _ => a == b,
    }
}

fn hash(value: &Value, levels: u8, state: &mut impl Hasher) {
    match (address(value, levels), &value.data) {
        (Some(address), _) => address.hash(state),
        (None, Data::Compound(it)) => {
            it.items.iter().for_each(|item| hash(item, levels - 1, state))
        }
        (None, _) => value.hash(state),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Marks, Number, Type};

    #[test]
    fn small_values_are_the_same_unless_something_tells_them_apart() {
        let wrapped = |value: &Value| Same(Value::tuple([value.clone()]));
        let all = [
            Value::from("a"),
            Value::from("a").with_marks(Marks::SENSITIVE),
            Value::unknown(Type::STRING),
            Value::unknown_not_null(Type::STRING),
            Value::null(Type::STRING),
            Value::from(Number::from(0)),
            Value::from(Number::from(0).negated()),
        ];
        for (at, one) in all.iter().enumerate() {
            for (other_at, other) in all.iter().enumerate() {
                assert_eq!(wrapped(one) == wrapped(other), at == other_at, "{at} {other_at}");
            }
        }
    }

    #[test]
    fn a_large_value_is_the_same_only_as_its_clones() {
        let build = || Value::tuple((0..100).map(Value::from));
        let large = build();
        assert!(Same(Value::tuple([large.clone()])) == Same(Value::tuple([large.clone()])));
        assert!(Same(large) != Same(build()));
    }
}
