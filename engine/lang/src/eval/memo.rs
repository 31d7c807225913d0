//! The results of costly operations, so that the instances of a block do not each repeat them.
//!
//! An operation is known by its operands, and a large operand by its address. A kept result has one
//! address, so what is computed from it is found again too. In
//! `element(concat(a[*].id, b[*].id), count.index)`, only `element` runs for each instance.

use std::sync::{Mutex, PoisonError};

use esker_value::{Same, Span, Text, Type, Value};
use foldhash::HashMap;

/// An operation whose operands weigh less together is quicker to repeat than to look up.
const LIGHTEST: usize = 1_024;
/// The weight of one generation, unless some entry is heavier than its share of that.
const BUDGET: usize = 32 << 20;
const FEWEST_ENTRIES: usize = 32;

/// An expression or a block in the source. An address alone could be used again for another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Site([usize; 3]);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    /// With how many levels of templates it may render.
    Call(Text, Option<u8>),
    Splat,
    /// A `for` expression, whose operands are its collection and what its body takes from outside.
    Loop(Site, Option<u8>),
    /// Where in a collection one side of a loop's `==` has which value.
    Positions(Site, Option<u8>),
    /// A long tuple or object that is written out, in one instance of a module.
    Literal(Site, Option<u8>, Place),
    Unify(Type, Type),
    Convert(Type),
    /// The conversion to a variable's type, with its defaults.
    Variable(Site),
}

/// One instance of one module in the tree, by any numbers that tell it from the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub module: usize,
    pub instance: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    operation: Operation,
    operands: Vec<Same>,
    /// Set if a file was read: by which expression, in which module. Another expression may come
    /// after a resource that writes the file.
    pub(super) reader: Option<(Site, usize)>,
}

/// What is not used again before two generations have filled up is dropped, which bounds the memory.
#[derive(Default)]
pub(crate) struct Memo(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: HashMap<Key, Value>,
    old: HashMap<Key, Value>,
    young_weight: usize,
    heaviest: usize,
}

impl Site {
    pub fn of<T>(syntax: &T, span: Span) -> Self {
        let source = std::ptr::from_ref(span.source()).addr();
        Self([std::ptr::from_ref(syntax).addr(), source, span.range().start])
    }
}

impl Key {
    pub fn new(operation: Operation, operands: impl IntoIterator<Item = Value>) -> Self {
        Self { operation, operands: operands.into_iter().map(Same).collect(), reader: None }
    }
}

pub(crate) fn is_heavy<'a>(operands: impl IntoIterator<Item = &'a Value>) -> bool {
    operands.into_iter().map(Value::weight).fold(0, usize::saturating_add) >= LIGHTEST
}

impl Memo {
    pub fn recall(&self, key: &Key) -> Option<Value> {
        let mut generations = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = generations.young.get(key) {
            return Some(value.clone());
        }
        let (key, value) = generations.old.remove_entry(key)?;
        Some(generations.add(key, value))
    }

    /// Gives the result that is kept, which is another thread's if that one was first.
    pub fn keep(&self, key: Key, value: Value) -> Value {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).add(key, value)
    }

    /// For an operation that reads no file and calls no function.
    pub fn compute<E>(&self, key: Key, run: impl FnOnce() -> Result<Value, E>) -> Result<Value, E> {
        self.recall(&key).map_or_else(|| run().map(|value| self.keep(key, value)), Ok)
    }
}

impl Generations {
    fn add(&mut self, key: Key, value: Value) -> Value {
        let held = key.operands.iter().map(|Same(it)| it).chain([&value]);
        let weight = held.map(Value::weight).fold(LIGHTEST, usize::saturating_add);
        self.heaviest = self.heaviest.max(weight);
        if self.young_weight > BUDGET.max(self.heaviest.saturating_mul(FEWEST_ENTRIES)) {
            (self.old, self.young_weight) = (std::mem::take(&mut self.young), 0);
        }
        self.young_weight = self.young_weight.saturating_add(weight);
        self.young.entry(key).or_insert(value).clone()
    }
}
