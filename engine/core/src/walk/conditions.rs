//! Validations, preconditions, postconditions, `check` blocks and `prevent_destroy`.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use esker_lang::{Condition, Expr, ModuleId, Resource};
use esker_plan::{Checked, CheckedInstance, Subject, Verdict};
use esker_value::function::Phase;
use esker_value::{Address, Diagnostic, Diagnostics, InstanceKey, Severity, Type, Value, convert};
use petgraph::graph::NodeIndex;

use super::expansion::plain_switch;
use super::{Block, Manner, Member, Place, Visited, Walk};
use crate::graph::{Kind, Node};

/// Tells the failure of a condition from an error in it.
pub(crate) const FALSE_LABEL: &str = "this is false";

/// What the conditions of each instance gave, for a plan to keep.
#[derive(Default)]
pub(super) struct Verdicts(Mutex<BTreeMap<(NodeIndex, usize, InstanceKey), CheckedInstance>>);

impl Walk {
    /// Evaluates conditions, and gives the problem that `describe` makes of each that is false.
    pub(super) fn failures(
        &self,
        node: NodeIndex,
        place: &Place<'_>,
        conditions: &[Condition],
        describe: impl Fn() -> Diagnostic,
    ) -> Diagnostics {
        let mut problems = Diagnostics::new();
        for rule in conditions {
            let (verdict, message) = problems
                .keep(outcome(|expr| place.evaluate(expr), rule))
                .unwrap_or((Verdict::Error, None));
            self.note_verdict(node, place, verdict, message.clone());
            problems.extend(message.map(|message| {
                describe().detail(message).at(rule.condition.span()).label(FALSE_LABEL)
            }));
        }
        problems
    }

    fn note_verdict(
        &self,
        node: NodeIndex,
        place: &Place<'_>,
        verdict: Verdict,
        message: Option<String>,
    ) {
        if self.runtime.phase != Phase::Plan {
            return;
        }
        let (module, key) = (self.setting.graph.nodes[node].module, place.key());
        let mut verdicts = self.verdicts.0.lock().unwrap_or_else(PoisonError::into_inner);
        let noted = verdicts.entry((node, place.copy(), key.clone())).or_insert_with(|| {
            let module = self.copies(module)[place.copy()].clone();
            CheckedInstance { module, key, verdict, messages: Vec::new() }
        });
        noted.verdict = noted.verdict.max(verdict);
        noted.messages.extend(message);
    }

    /// Conditions that stop what depends on them, if this walk is one that changes objects.
    pub(super) fn require(
        &self,
        node: NodeIndex,
        place: &Place<'_>,
        (noun, conditions): (&str, &[Condition]),
        subject: &dyn std::fmt::Display,
    ) -> Visited {
        let describe = || {
            let mut problem = Diagnostic::warning(format!("A {noun} failed"));
            if self.manner == Manner::Exact {
                problem.severity = Severity::Error;
            }
            problem
        };
        let mut problems = self.failures(node, place, conditions, describe);
        problems.retain(|problem| problem.is_error() || self.manner != Manner::Tolerant);
        self.check(problems.map(|problem| problem.about(subject)))
    }

    pub fn require_preconditions(
        &self,
        block: &Block,
        member: &Member,
        address: &Address,
    ) -> Visited {
        let conditions = &block.resource.lifecycle.preconditions;
        let place = self.place_of(block.module, member);
        self.require(block.node, &place, ("precondition", conditions), address)
    }

    pub fn require_postconditions(
        &self,
        block: &Block,
        member: &Member,
        address: &Address,
        object: &Value,
    ) -> Visited {
        let conditions = &block.resource.lifecycle.postconditions;
        let place = self.place_of(block.module, member).with_self(None, object);
        self.require(block.node, &place, ("postcondition", conditions), address)
    }

    /// A failed assertion is a warning.
    pub(super) fn assert(
        &self,
        node: NodeIndex,
        copy: usize,
        check: &esker_lang::Check,
    ) -> Visited<Value> {
        let module = self.setting.graph.nodes[node].module;
        let name = Subject::Check(check.name.clone()).within(&self.copies(module)[copy]);
        let describe = || Diagnostic::warning(format!("An assertion of {name} failed"));
        let mut problems =
            self.failures(node, &self.place(module, copy), &check.assertions, describe);
        problems.retain(|problem| problem.is_error() || self.manner != Manner::Tolerant);
        self.check(problems).map(|()| Value::NULL)
    }

    /// The value of `prevent_destroy` in one instance of its module.
    pub(super) fn guard(&self, module: ModuleId, copy: usize, expr: &Expr) -> Visited<Value> {
        let switch = plain_switch("prevent_destroy", &self.place(module, copy).evaluate(expr)?);
        Ok(switch.map_err(|error| error.at(expr.span()))?.map_or(Value::UNKNOWN, Value::from))
    }

    /// `None` if that is not known, as in a module instance that is gone and so has no `copy`.
    pub fn prevents_destroy(
        &self,
        module: ModuleId,
        resource: &Resource,
        copy: Option<usize>,
    ) -> Option<bool> {
        let Some(expr) = &resource.lifecycle.prevent_destroy else { return Some(false) };
        let node = self.setting.graph.modules[module].guards.get(&resource.id)?;
        match self.values(*node).zip(copy) {
            Some((values, copy)) => values[copy].as_bool(),
            None => convert(&expr.constant()?, Type::BOOL).ok()?.as_bool(),
        }
    }

    /// An entry for each block that has conditions. `is_whole` says whether all its instances
    /// were planned.
    pub fn checks(&self, is_whole: impl Fn(NodeIndex) -> bool) -> Vec<Checked> {
        let mut verdicts =
            std::mem::take(&mut *self.verdicts.0.lock().unwrap_or_else(PoisonError::into_inner));
        let nodes = &self.setting.graph.nodes;
        let checked = nodes.node_indices().rev().filter_map(|node| {
            let Node { module, kind } = &nodes[node];
            let subject = match kind {
                Kind::Validate(it) => Subject::Variable(it.name.clone()),
                Kind::Check(it) => Subject::Check(it.name.clone()),
                Kind::Output(it) if !it.preconditions.is_empty() => {
                    Subject::Output(it.name.clone())
                }
                Kind::Resource(it) | Kind::Ephemeral(it) if it.lifecycle.has_conditions() => {
                    Subject::Resource(it.id.clone())
                }
                _ => return None,
            };
            let instances: Vec<_> =
                verdicts.split_off(&(node, 0, InstanceKey::None)).into_values().collect();
            let rest = if is_whole(node) { Verdict::Pass } else { Verdict::Unknown };
            let verdict = instances.iter().map(|it| it.verdict).fold(rest, Verdict::max);
            let module = self.setting.config.modules[*module].path.clone();
            Some(Checked { module, subject, verdict, instances })
        });
        let mut checked: Vec<Checked> = checked.collect();
        checked.sort_by_cached_key(|it| it.subject.within(&it.module));
        checked
    }
}

/// With the author's message, if the condition is false.
pub(crate) fn outcome(
    evaluate: impl Fn(&Expr) -> Visited<Value>,
    rule: &Condition,
) -> Visited<(Verdict, Option<String>)> {
    let typed = |expr: &Expr, ty: Type, name: &str| -> Visited<Value> {
        let wrong =
            || Diagnostic::error(format!("`{name}` must be a {}", ty.describe())).at(expr.span());
        Ok(convert(&evaluate(expr)?, ty).ok().filter(|value| !value.is_null()).ok_or_else(wrong)?)
    };
    match typed(&rule.condition, Type::BOOL, "condition")?.as_bool() {
        Some(true) => return Ok((Verdict::Pass, None)),
        None => return Ok((Verdict::Unknown, None)),
        Some(false) => {}
    }
    let message = typed(&rule.error_message, Type::STRING, "error_message")?;
    let message = match message.as_str() {
        _ if message.marks().is_secret() => {
            "Its `error_message` holds a sensitive value, so it is not shown."
        }
        Some(text) => text.trim(),
        None => "Its `error_message` is not known until apply.",
    };
    Ok((Verdict::Fail, Some(message.to_owned())))
}
