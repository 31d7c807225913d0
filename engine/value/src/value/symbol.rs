//! Names for unknown values. A plan that is made with no state gives one to every unknown, so that
//! it can tell whether two revisions of a configuration mean the same value. No other run has any.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::HashSet;

use super::{Data, Fields, Value, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A plan with state would not know it either.
    Pending,
    /// A plan with state would know it. Equal numbers stand for equal values.
    Placeholder(u64),
}

impl Symbol {
    /// The placeholder for whatever `origin` determines.
    pub fn of(origin: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        origin.hash(&mut hasher);
        Self::Placeholder(hasher.finish())
    }

    /// That of a value that follows from this one and `rest`.
    pub fn and(self, rest: impl Hash) -> Self {
        if self == Self::Pending { self } else { Self::of((self, rest)) }
    }
}

impl Value {
    pub fn symbol(&self) -> Option<Symbol> {
        match &self.data {
            Data::Refined(refined) => refined.2,
            _ => None,
        }
    }

    pub fn is_placeholder(&self) -> bool {
        matches!(self.symbol(), Some(Symbol::Placeholder(_)))
    }

    /// Whether it has an unknown part for which `test` holds.
    pub fn any_unknown(&self, test: fn(&Self) -> bool) -> bool {
        match self.is_unknown() {
            true => test(self),
            false => self.has_unknown() && self.items().iter().any(|it| it.any_unknown(test)),
        }
    }

    /// Whether it has a part that even a plan with state would not know.
    pub fn has_pending(&self) -> bool {
        self.any_unknown(|it| !it.is_placeholder())
    }

    /// Whether a plan with state would find the two different, whatever their placeholders stand for.
    pub fn surely_differs(&self, other: &Self) -> bool {
        let has_stranger = |a: &[Self], b: &[Self]| {
            let shared: HashSet<&Self> = b.iter().collect();
            a.iter().any(|x| !shared.contains(x) && b.iter().all(|y| x.surely_differs(y)))
        };
        let (a, b) = (self.items(), other.items());
        match (self.view(), other.view()) {
            _ if self.has_pending() || other.has_pending() => true,
            _ if self == other => false,
            (View::Unknown, View::Unknown) => {
                let (x, y) = (self.refinement(), other.refinement());
                let may_match =
                    x.prefix.starts_with(&*y.prefix) || y.prefix.starts_with(&*x.prefix);
                !may_match && (x.not_null || y.not_null)
            }
            (View::Unknown, _) => self.refinement().excludes(other),
            (_, View::Unknown) => other.surely_differs(self),
            _ if !self.has_unknown() && !other.has_unknown() => true,
            (View::Set(_), View::Set(_)) => has_stranger(a, b) || has_stranger(b, a),
            _ => {
                a.len() != b.len()
                    || self.as_fields().map(Fields::keys) != other.as_fields().map(Fields::keys)
                    || a.iter().zip(b).any(|(x, y)| x.surely_differs(y))
            }
        }
    }

    /// Changes each unknown part, in order.
    pub fn map_unknowns(&self, change: &mut dyn FnMut(&Self) -> Self) -> Self {
        match self.is_unknown() {
            true => change(self).with_marks(self.marks),
            false if !self.has_unknown() => self.clone(),
            false => {
                self.with_items(self.items().iter().map(|it| it.map_unknowns(change)).collect())
            }
        }
    }

    /// The same unknown under another symbol.
    pub fn with_symbol(&self, symbol: Symbol) -> Self {
        let refined = (self.ty(), self.refinement(), Some(symbol));
        Self { data: Data::Refined(Arc::new(refined)), marks: self.marks }
    }

    /// Gives each unknown part that has no symbol one that follows from `symbol`.
    pub fn named(self, symbol: impl FnOnce() -> Symbol) -> Self {
        if !self.any_unknown(|it| it.symbol().is_none()) {
            return self;
        }
        let (symbol, mut position) = (symbol(), 0_usize);
        self.map_unknowns(&mut |unknown| {
            position += 1;
            unknown.with_symbol(unknown.symbol().unwrap_or_else(|| symbol.and(position)))
        })
    }

    /// Names the unknowns of a value that `rule` made from `source`, if those have symbols.
    pub fn derived_from(self, source: &Self, rule: impl Hash) -> Self {
        if !self.has_unknown() || !source.any_unknown(|it| it.symbol().is_some()) {
            return self;
        }
        self.named(
            || if source.has_pending() { Symbol::Pending } else { Symbol::of((source, rule)) },
        )
    }
}
