//! Naming each unknown result after all that determines it. See [`Symbol`].

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use esker_value::{Symbol, Value};

use super::{Evaluator, Outside};
use crate::syntax::{AccessKind, Block, Expr, Kind, Named, Outline};
use crate::walk::FreeNames;

/// Which of the two revisions that an offline plan compares is being evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Revision {
    /// It is taken as applied, so all that is unknown is a placeholder.
    Base,
    Branch {
        /// Whether a file that a function might read differs from the base's.
        files_differ: bool,
    },
}

impl Revision {
    /// `is_strict` says that a pending input leaves the result pending, whatever the others are.
    fn symbol(self, operation: impl Hash, inputs: &[Value], is_strict: bool) -> Symbol {
        let has_placeholder = inputs.iter().any(|it| it.any_unknown(Value::is_placeholder));
        let is_pending = !has_placeholder || (is_strict && inputs.iter().any(Value::has_pending));
        if is_pending && self != Self::Base {
            Symbol::Pending
        } else {
            Symbol::of((operation, inputs))
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn revision(&self) -> Option<Revision> {
        self.runtime?.revision
    }

    /// Whether a function may give something else than it did in the base, for the same arguments.
    fn may_differ_from_base(&self, function: &str) -> bool {
        let Some(Revision::Branch { files_differ }) = self.revision() else { return false };
        let file_use = || self.runtime?.functions.get(function)?.file_use();
        ["timestamp", "plantimestamp", "uuid", "bcrypt"].contains(&function)
            || (files_differ && file_use().is_some())
    }

    pub(super) fn eval_naming(&mut self, expr: &Expr, revision: Revision) -> Value {
        let (start, before) = (self.inputs.len(), self.faults.mark());
        let value = self.eval_kind(expr);
        let mut inputs = self.inputs.split_off(start);
        if self.faults.any_since(before) {
            self.inputs.push(Value::NULL);
            return value;
        }
        let value = value.named(|| {
            let (mut operation, mut is_strict) = (DefaultHasher::new(), false);
            discriminant(&expr.kind).hash(&mut operation);
            match &expr.kind {
                Kind::Template(_) | Kind::Join(_) => is_strict = true,
                Kind::Binary(operator, _) => operator.as_str().hash(&mut operation),
                Kind::Call(call) if !["try", "can", "convert"].contains(&call.name.as_str()) => {
                    is_strict = !inputs.iter().any(Value::is_placeholder);
                    (&call.name, call.expands_last, self.may_differ_from_base(&call.name))
                        .hash(&mut operation);
                }
                // Parts of these may have been skipped, or tried on unknowns.
                Kind::Call(_) | Kind::For(_) => {
                    Outline::new(&mut operation, &|name| self.may_differ_from_base(name))
                        .expr(expr);
                    inputs = self.free_values(|names| names.expr(expr));
                }
                _ => {}
            }
            revision.symbol(operation.finish(), &inputs, is_strict)
        });
        self.inputs.push(value.clone());
        value
    }

    /// Names what one step took from `whole`. The inputs from `start` on are those of its keys.
    pub(super) fn name_part(
        &self,
        part: Value,
        whole: &Value,
        step: &AccessKind,
        start: usize,
    ) -> Value {
        let Some(revision) = self.revision() else { return part };
        let keys = &self.inputs[start..];
        let is_plain =
            !matches!(step, AccessKind::Splat(_)) && !keys.iter().any(Value::has_unknown);
        if is_plain && !whole.is_unknown() {
            return part;
        }
        part.named(|| {
            let mut operation = DefaultHasher::new();
            match step {
                AccessKind::Index(_) => {}
                _ => Outline::new(&mut operation, &|_| false).step(step),
            }
            revision.symbol(
                operation.finish(),
                &[keys, std::slice::from_ref(whole)].concat(),
                false,
            )
        })
    }

    /// Names the value of nested blocks, which is unknown if the `for_each` of one is.
    pub fn name_blocks(&self, value: Value, blocks: &[&Block], name: &str) -> Value {
        let Some(revision) = self.revision() else { return value };
        value.named(|| {
            let (mut operation, mut inputs) = (DefaultHasher::new(), Vec::new());
            for block in blocks.iter().filter(|block| block.generated_type() == name) {
                Outline::new(&mut operation, &|name| self.may_differ_from_base(name)).block(block);
                inputs.extend(self.free_values(|names| names.block(block)));
            }
            revision.symbol(operation.finish(), &inputs, false)
        })
    }

    /// The value of each name from outside, after as many of its steps as can be taken.
    fn free_values<'e>(&self, visit: impl FnOnce(&mut FreeNames<'e, '_>)) -> Vec<Value> {
        let mut values = Vec::new();
        visit(&mut FreeNames::new(&mut |named, span, _| {
            let value = (0..=named.steps.len()).rev().find_map(|length| {
                let start = Named { root: named.root.clone(), steps: named.steps[..length].into() };
                self.aside(self.outside).checked(&start.into_expr(span))
            });
            values.push(value.unwrap_or(Value::NULL));
        }));
        values
    }

    /// An evaluator that sees the same names, and whose errors go nowhere.
    fn aside<'a>(&'a self, outside: Outside<'a>) -> Evaluator<'a> {
        let mut aside = Evaluator::with(self.runtime, outside);
        aside.faults.set_quiet(true);
        Evaluator { bound: self.bound.clone(), template_depth: self.template_depth, ..aside }
    }
}
