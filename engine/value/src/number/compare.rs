//! Equality and order. Terraform compares whole numbers by value, and fractions by their printed
//! digits. So a fraction of any precision equals what the state gives back for it.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::float::Float;
use super::{Number, Repr};

impl Number {
    /// The order of the language's `<`, which looks at every bit. It can tell apart two fractions
    /// that print alike, and so are equal.
    pub fn compare_exactly(&self, other: &Self) -> Ordering {
        self.compare_by(other, Self::finite)
    }

    /// The value that decides equality. `None` for an infinity.
    fn identity(&self) -> Option<Float> {
        match self.has_own_precision() && !self.is_integer() {
            true => self.as_stored().finite(),
            false => self.finite(),
        }
    }

    fn compare_by(&self, other: &Self, value: fn(&Self) -> Option<Float>) -> Ordering {
        if let (Some(a), Some(b)) = (self.to_i64(), other.to_i64()) {
            return a.cmp(&b);
        }
        let side = |number: &Self| match number.0 {
            Repr::Infinite { negative: true, .. } => -1,
            Repr::Infinite { negative: false, .. } => 1,
            _ => 0,
        };
        match (value(self), value(other)) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => side(self).cmp(&side(other)),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.compare_by(other, Self::identity)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (self.to_i64(), other.to_i64()) {
            (None, None) => self.cmp(other).is_eq(),
            (a, b) => a == b,
        }
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.to_i64() {
            Some(small) => small.hash(state),
            None => (self.identity(), self.is_negative()).hash(state),
        }
    }
}
