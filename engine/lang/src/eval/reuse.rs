//! Deciding which results of an evaluation go into the run's [`Memo`](super::memo::Memo).

use esker_value::{ConvertError, Type, Value, convert, unify};

use super::memo::{Key, Operation, Site, is_heavy};
use super::{Evaluator, Outside};
use crate::Target;
use crate::syntax::{Access, AccessKind, Expr, For};
use crate::walk::FreeNames;

/// A shorter tuple or object is quicker to build again than to look up.
const LONG_LITERAL: usize = 32;

/// The most that a result depends on besides its operands.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purity {
    #[default]
    Pure,
    ReadsFiles,
    Volatile,
}

impl Evaluator<'_> {
    /// Gives what `run` gave for the same key before, or else runs it. A failure is never kept.
    pub(super) fn reusing(
        &mut self,
        key: Key,
        site: Site,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        self.reusing_if(key, site, |_| true, run)
    }

    /// `is_whole_key` says whether the key covers all operands. It is asked only after a run.
    fn reusing_if(
        &mut self,
        mut key: Key,
        site: Site,
        is_whole_key: impl FnOnce(&Self) -> bool,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let Some(runtime) = self.runtime else { return run(self) };
        if let Some(value) = runtime.memo.recall(&key) {
            return value;
        }
        // A log of the files that are read must get each of them every time.
        let place = self.place.filter(|_| runtime.files_read.is_none());
        key.reader = place.map(|place| (site, place.module));
        if let Some(value) = key.reader.and_then(|_| runtime.memo.recall(&key)) {
            self.purity = self.purity.max(Purity::ReadsFiles);
            return value;
        }
        let (outer, before) = (std::mem::take(&mut self.purity), self.faults.mark());
        let value = run(self);
        let purity = self.purity;
        self.purity = purity.max(outer);
        match purity {
            _ if self.faults.any_since(before) || !is_whole_key(self) => value,
            Purity::Pure => {
                key.reader = None;
                runtime.memo.keep(key, value)
            }
            Purity::ReadsFiles if key.reader.is_some() => runtime.memo.keep(key, value),
            _ => value,
        }
    }

    /// `None` if the loop is not worth keeping.
    pub(super) fn loop_key(&self, expr: &Expr, each: &For, collection: &Value) -> Option<Key> {
        let names =
            is_heavy([collection]).then(|| self.free_roots(|names| names.loop_body(each)))??;
        let operation = Operation::Loop(Site::of(expr, expr.span), self.levels_aside);
        Some(Key::new(operation, names.into_iter().chain([collection.clone()])))
    }

    /// For a tuple or an object with this many items.
    pub(super) fn reusing_literal(
        &mut self,
        expr: &Expr,
        length: usize,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        // An offline plan may name the result after its items, which would not have been evaluated.
        let is_worth_it = length >= LONG_LITERAL && self.revision().is_none();
        let Some(place) = self.place.filter(|_| is_worth_it) else { return run(self) };
        let site = Site::of(expr, expr.span);
        let key = Key::new(Operation::Literal(site, self.levels_aside, place), []);
        self.reusing_if(key, site, |this| !this.depends_on_instance(expr), run)
    }

    /// The value, if it has no error and another evaluation would give the same.
    pub(super) fn settled(&mut self, expr: &Expr) -> Option<Value> {
        let outer = std::mem::take(&mut self.purity);
        let (value, succeeded) = self.attempt(expr);
        let is_repeatable = self.purity != Purity::Volatile;
        self.purity = self.purity.max(outer);
        (succeeded && is_repeatable).then_some(value)
    }

    /// `None` if a key among the steps has to be evaluated.
    pub(super) fn splat_key(source: &Value, each: &[Access]) -> Option<Key> {
        let steps = is_heavy([source]).then(|| literal_steps(each))??;
        Some(Key::new(Operation::Splat, [source.clone(), steps]))
    }

    pub(super) fn unified(&self, a: &Value, b: &Value) -> Option<Type> {
        let run = || unify(&[a.ty(), b.ty()]).map(Value::unknown).ok_or(());
        let common = match self.runtime.filter(|_| is_heavy([a, b])) {
            Some(runtime) => {
                runtime.memo.compute(Key::new(Operation::Unify(a.ty(), b.ty()), []), run)
            }
            None => run(),
        };
        common.ok().map(|it| it.ty())
    }

    pub(super) fn converted(&self, value: &Value, ty: Type) -> Result<Value, ConvertError> {
        match self.runtime.filter(|_| value.ty() != ty && is_heavy([value])) {
            Some(runtime) => runtime
                .memo
                .compute(Key::new(Operation::Convert(ty), [value.clone()]), || convert(value, ty)),
            None => convert(value, ty),
        }
    }

    /// What each name from outside stands for, before any step into it.
    /// `None` if one has an error.
    pub(super) fn free_roots<'e>(
        &self,
        visit: impl FnOnce(&mut FreeNames<'e, '_>),
    ) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        visit(&mut FreeNames::new(&mut |named, span, _| {
            let bound = self.bound.iter().rfind(|(name, _)| *name == named.root);
            values.push(match (bound, self.outside) {
                (Some((_, value)), _) => Some(value.clone()),
                (None, Outside::Variables(variables)) => variables.get(&named.root).cloned(),
                (None, Outside::Scope(scope)) => {
                    named.split(span).and_then(|it| scope.resolve(&it.target, it.span)).ok()
                }
                (None, Outside::Nothing) => None,
            });
        }));
        values.into_iter().collect()
    }

    fn depends_on_instance(&self, expr: &Expr) -> bool {
        let mut depends = false;
        FreeNames::new(&mut |named, span, _| {
            let target = named.split(span).map(|split| split.target);
            depends |= self.bound.iter().any(|(name, _)| *name == named.root)
                || matches!(target, Ok(Target::CountIndex | Target::EachKey | Target::EachValue));
        })
        .expr(expr);
        depends
    }
}

/// Each step as its name, as a tuple of its key, or as a tuple of `null` and a splat's steps.
fn literal_steps(steps: &[Access]) -> Option<Value> {
    let step = |step: &Access| match &step.kind {
        AccessKind::Attribute(name) => Some(Value::from(name)),
        AccessKind::Index(_) => Some(Value::tuple([step.as_literal_key()?.clone()])),
        AccessKind::Splat(each) => Some(Value::tuple([Value::NULL, literal_steps(each)?])),
    };
    steps.iter().map(step).collect::<Option<Vec<_>>>().map(Value::tuple)
}
