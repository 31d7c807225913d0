//! Hashing syntax without its layout, comments or positions.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use super::{Access, AccessKind, Block, Expr, Kind};

pub(crate) struct Outline<'a> {
    hasher: &'a mut DefaultHasher,
    /// Sets the calls of some functions apart from those in another hash.
    is_set_apart: &'a dyn Fn(&str) -> bool,
}

impl<'a> Outline<'a> {
    pub fn new(hasher: &'a mut DefaultHasher, is_set_apart: &'a dyn Fn(&str) -> bool) -> Self {
        Self { hasher, is_set_apart }
    }

    pub fn block(&mut self, block: &Block) {
        let (attributes, blocks) = (&block.body.attributes, &block.body.blocks);
        (&block.type_name, attributes.len(), blocks.len()).hash(self.hasher);
        block.labels.iter().for_each(|label| label.text.hash(self.hasher));
        for attribute in attributes {
            attribute.name.hash(self.hasher);
            self.expr(&attribute.value);
        }
        blocks.iter().for_each(|block| self.block(block));
    }

    pub fn expr(&mut self, expr: &Expr) {
        discriminant(&expr.kind).hash(self.hasher);
        match &expr.kind {
            Kind::Literal(value) => value.hash(self.hasher),
            Kind::Named(named) => named.root.hash(self.hasher),
            Kind::Binary(operator, _) => operator.as_str().hash(self.hasher),
            Kind::For(it) => {
                (&it.head.key_name, &it.head.value_name, it.key.is_some(), it.groups)
                    .hash(self.hasher);
            }
            Kind::Call(it) => {
                (&it.name, it.expands_last, (self.is_set_apart)(&it.name)).hash(self.hasher)
            }
            _ => {}
        }
        let operands = expr.operands();
        operands.len().hash(self.hasher);
        operands.into_iter().for_each(|operand| self.expr(operand));
        match &expr.kind {
            Kind::Named(named) => self.steps(&named.steps),
            Kind::Access(_, steps) => self.steps(steps),
            _ => {}
        }
    }

    fn steps(&mut self, steps: &[Access]) {
        steps.len().hash(self.hasher);
        steps.iter().for_each(|step| self.step(&step.kind));
    }

    pub fn step(&mut self, step: &AccessKind) {
        discriminant(step).hash(self.hasher);
        match step {
            AccessKind::Attribute(name) => name.hash(self.hasher),
            AccessKind::Index(key) => self.expr(key),
            AccessKind::Splat(each) => self.steps(each),
        }
    }
}

impl Expr {
    /// Equal for two expressions that differ only in their layout.
    pub(crate) fn outline(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        Outline::new(&mut hasher, &|_| false).expr(self);
        hasher.finish()
    }

    /// The expressions directly inside it, but for the keys of its steps.
    pub(crate) fn operands(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Literal(_) | Kind::Named(_) => Vec::new(),
            Kind::Access(it, _) | Kind::Join(it) | Kind::Not(it) | Kind::Negate(it) => vec![it],
            Kind::Tuple(tuple) => tuple.items.iter().collect(),
            Kind::Object(it) => it.items.iter().flat_map(|item| [&item.key, &item.value]).collect(),
            Kind::Template(parts) => parts.iter().collect(),
            Kind::Binary(_, operands) => operands.iter().collect(),
            Kind::Conditional(parts) => parts.iter().collect(),
            Kind::For(it) => [&it.head.collection, &it.value]
                .into_iter()
                .chain(&it.key)
                .chain(&it.condition)
                .collect(),
            Kind::Call(call) => call.arguments.iter().collect(),
        }
    }
}
