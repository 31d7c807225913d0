//! The instances of a block, and the one value that expressions see for all of them.

use std::hash::Hash;
use std::ops::Range;

use esker_lang::Repetition;
use esker_value::{InstanceKey, Marks, Symbol, Type, Value};

const REPRESENTATIVE_KEY: &str = "(each)";

/// A position among the instances of one module. The root module has only instance 0.
pub(crate) type ModuleInstanceId = usize;

/// The instances of a block, in every instance of the module that declares it.
#[derive(Default)]
pub(crate) struct Expansion {
    pub instances: Vec<Instance>,
    /// For each module instance, the positions of its instances, which are sorted by key.
    groups: Vec<Range<usize>>,
}

/// One instance of a block.
pub(crate) struct Instance {
    /// The module instance that it is in.
    pub module_instance: ModuleInstanceId,
    pub key: InstanceKey,
    /// `each.value`.
    pub value: Value,
    /// Whether it takes the place of all instances of a block whose `count` or `for_each` is
    /// unknown.
    pub is_placeholder: bool,
    /// Set on a [representative](Self::representative): names its unknown `count` or `for_each`.
    pub symbol: Option<Symbol>,
}

impl Instance {
    pub fn new(module_instance: ModuleInstanceId, key: InstanceKey) -> Self {
        Self { module_instance, key, value: Value::UNKNOWN, is_placeholder: false, symbol: None }
    }

    /// One instance that an offline plan plans in place of all that an unknown `repetition` gives.
    pub(super) fn representative(
        module_instance: ModuleInstanceId,
        argument: &str,
        repetition: &Value,
    ) -> Self {
        let symbol = Symbol::of((argument, repetition));
        let key = if argument == "enabled" {
            InstanceKey::None
        } else {
            InstanceKey::Key(REPRESENTATIVE_KEY.into())
        };
        let value = Value::unknown(repetition.ty().element().unwrap_or(Type::DYNAMIC));
        let value = value.with_symbol(symbol.and("value")).with_marks(repetition.deep_marks());
        Self { value, symbol: Some(symbol), ..Self::new(module_instance, key) }
    }

    pub(super) fn is_representative_key(key: &str) -> bool {
        key == REPRESENTATIVE_KEY
    }

    /// `count.index` or `each.key`.
    pub fn key_value(&self, ty: Type) -> Value {
        let unknown = || Value::unknown_not_null(ty);
        match self.symbol {
            Some(symbol) => unknown().with_symbol(symbol.and("key")),
            None => self.key.to_value().unwrap_or_else(unknown),
        }
    }

    pub fn placeholder(module_instance: ModuleInstanceId) -> Self {
        Self { is_placeholder: true, ..Self::new(module_instance, InstanceKey::None) }
    }
}

impl Expansion {
    pub(super) fn of_root() -> Self {
        let mut root = Self::default();
        root.add_group([Instance::new(0, InstanceKey::None)]);
        root
    }

    pub(super) fn add_group(&mut self, instances: impl IntoIterator<Item = Instance>) {
        let start = self.instances.len();
        self.instances.extend(instances);
        self.groups.push(start..self.instances.len());
    }

    /// Whether the instances within one module instance are known.
    pub fn is_known(&self, module_instance: ModuleInstanceId) -> bool {
        !self.instances[self.groups[module_instance].clone()]
            .first()
            .is_some_and(|instance| instance.is_placeholder)
    }

    /// If a module instance has only a representative, the named unknown for what `reader` reads
    /// from all its instances. `value_of` reads that from the instance at a position.
    pub fn summary(
        &self,
        module_instance: ModuleInstanceId,
        reader: impl Hash,
        value_of: impl Fn(usize) -> Value,
    ) -> Option<Value> {
        let at = self.groups[module_instance].clone().next()?;
        let (symbol, value) = (self.instances[at].symbol?, value_of(at));
        let symbol = symbol.and((reader, &value));
        Some(Value::UNKNOWN.with_symbol(symbol).with_marks(value.deep_marks() & Marks::CONCEALED))
    }

    /// The positions of the instances within one module instance.
    pub fn group(&self, module_instance: ModuleInstanceId) -> Range<usize> {
        self.groups[module_instance].clone()
    }

    pub fn position(&self, module_instance: ModuleInstanceId, key: &InstanceKey) -> Option<usize> {
        let group = self.groups.get(module_instance)?.clone();
        let found =
            self.instances[group.clone()].binary_search_by(|instance| instance.key.cmp(key));
        found.ok().map(|at| group.start + at)
    }

    /// For each module instance, the block as expressions see it. `values` are the instances'.
    pub(super) fn collect(&self, repetition: &Repetition, values: &[Value]) -> Vec<Value> {
        let collect = |(module_instance, group): (usize, &Range<usize>)| {
            if let Some(summary) = self.summary(module_instance, (), |at| values[at].clone()) {
                return summary;
            }
            let (instances, values) = (&self.instances[group.clone()], &values[group.clone()]);
            match repetition {
                _ if !self.is_known(module_instance) => Value::UNKNOWN,
                Repetition::Single => values[0].clone(),
                Repetition::Enabled(_) => values.first().cloned().unwrap_or(Value::NULL),
                Repetition::Count(_) => Value::tuple(values.iter().cloned()),
                Repetition::ForEach(_) => {
                    Value::object(instances.iter().zip(values).filter_map(|(instance, value)| {
                        match &instance.key {
                            InstanceKey::Key(key) => Some((key, value.clone())),
                            _ => None,
                        }
                    }))
                }
            }
        };
        self.groups.iter().enumerate().map(collect).collect()
    }
}
