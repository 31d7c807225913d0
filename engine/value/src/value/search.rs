//! Finding an element of a large sequence without reading them all, as each instance of a block may.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Data, Value};

/// A shorter sequence is quicker to read than to index.
const SHORTEST_INDEXED: usize = 32;

/// A sequence gets one when it is first searched.
pub(super) struct Index {
    hasher: RandomState,
    /// The first position of each wholly known element.
    known: HashTable<usize>,
    /// The positions of the others, in order.
    unknown: Vec<usize>,
}

impl Index {
    fn new(items: &[Value]) -> Self {
        let (hasher, mut known, mut unknown) =
            (RandomState::default(), HashTable::new(), Vec::new());
        for (at, item) in items.iter().enumerate() {
            if item.has_unknown() {
                unknown.push(at);
            } else {
                let rehash = |at: &usize| hasher.hash_one(&items[*at]);
                known.entry(hasher.hash_one(item), |it| items[*it] == *item, rehash).or_insert(at);
            }
        }
        Self { hasher, known, unknown }
    }
}

/// Where an item is among the elements of a sequence, by the language's `==`.
#[derive(Debug, PartialEq, Eq)]
pub struct Found {
    /// The first element that is equal to it.
    pub equal: Option<usize>,
    /// The first element that may turn out to be equal to it.
    pub undecided: Option<usize>,
}

impl Value {
    pub fn find(&self, item: &Self) -> Found {
        let items = self.items();
        let is_undecided = |at: &usize| items[*at].equals(item).is_none();
        match &self.data {
            _ if item.has_unknown() => {
                Found { equal: None, undecided: (0..items.len()).find(is_undecided) }
            }
            Data::Compound(compound) if items.len() >= SHORTEST_INDEXED && !item.is_null() => {
                let index = compound.index.get_or_init(|| Box::new(Index::new(items)));
                let equal = index.known.find(index.hasher.hash_one(item), |at| items[*at] == *item);
                Found {
                    equal: equal.copied(),
                    undecided: index.unknown.iter().copied().find(is_undecided),
                }
            }
            _ => Found {
                equal: items.iter().position(|it| it.equals(item) == Some(true)),
                undecided: (0..items.len())
                    .filter(|at| items[*at].has_unknown())
                    .find(is_undecided),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;

    #[test]
    fn an_index_finds_what_a_scan_finds() {
        let element = |at: usize| match at % 7 {
            0 => Value::from(at % 21),
            1 => Value::from(format!("{}", at % 21)),
            2 => Value::tuple([Value::from(at % 3)]),
            3 => Value::NULL,
            4 if at > 40 => Value::unknown(Type::STRING),
            5 if at > 60 => Value::tuple([Value::unknown(Type::NUMBER)]),
            _ => Value::from(true),
        };
        for length in [0, 9, 35, 50, 90] {
            let list = Value::tuple((0..length).map(element));
            for item in (0..100).map(element) {
                let first =
                    |verdict| list.items().iter().position(|it| it.equals(&item) == verdict);
                assert_eq!(
                    list.find(&item),
                    Found { equal: first(Some(true)), undecided: first(None) }
                );
            }
        }
    }
}
