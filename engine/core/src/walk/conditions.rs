//! Validations, preconditions, postconditions and the assertions of `check` blocks.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use esker_lang::{Condition, Expr};
use esker_plan::{Checked, CheckedInstance, Subject, Verdict};
use esker_value::function::Phase;
use esker_value::{Diagnostic, Diagnostics, InstanceKey, Type, Value, convert};
use petgraph::graph::NodeIndex;

use super::expansion::ModuleInstanceId;
use super::scope::EvalScope;
use crate::graph::{Kind, Node};
use crate::prepared::PreparedConfig;
use crate::problems::Result;

/// The label of a condition that is false, as opposed to one that has an error.
pub(crate) const FALSE_LABEL: &str = "this condition is false";

/// What the conditions of each instance gave.
pub(crate) struct Verdicts {
    /// Only a plan and an apply keep them.
    are_kept: bool,
    kept: Mutex<BTreeMap<(NodeIndex, ModuleInstanceId, InstanceKey), CheckedInstance>>,
}

impl Verdicts {
    pub(super) fn new(phase: Phase) -> Self {
        Self { are_kept: matches!(phase, Phase::Plan | Phase::Apply), kept: Mutex::default() }
    }

    /// Evaluates conditions, and gives a problem, begun by `describe`, for each that is false.
    pub(super) fn evaluate(
        &self,
        node: NodeIndex,
        scope: &EvalScope<'_>,
        conditions: &[Condition],
        describe: impl Fn() -> Diagnostic,
    ) -> Diagnostics {
        let mut problems = Diagnostics::new();
        for rule in conditions {
            let (verdict, message) = problems
                .keep(judge(|expr| scope.evaluate(expr), rule))
                .unwrap_or((Verdict::Error, None));
            self.keep_verdict(node, scope, verdict, message.clone());
            problems.extend(message.map(|message| {
                describe().detail(message).at(rule.condition.span()).label(FALSE_LABEL)
            }));
        }
        problems
    }

    pub(super) fn has_failed(&self, node: NodeIndex, module_instance: ModuleInstanceId) -> bool {
        let verdicts = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        verdicts
            .get(&(node, module_instance, InstanceKey::None))
            .is_some_and(|it| it.verdict == Verdict::Fail)
    }

    pub(super) fn keep_verdict(
        &self,
        node: NodeIndex,
        scope: &EvalScope<'_>,
        verdict: Verdict,
        message: Option<String>,
    ) {
        if !self.are_kept {
            return;
        }
        let key = scope.key();
        let mut verdicts = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let noted =
            verdicts.entry((node, scope.module_instance(), key.clone())).or_insert_with(|| {
                let module = scope.module_address().clone();
                CheckedInstance { module, key, verdict, messages: Vec::new() }
            });
        noted.verdict = noted.verdict.max(verdict);
        noted.messages.extend(message);
    }

    /// An entry for each block that has conditions. `is_whole` says whether all its instances
    /// were planned.
    pub fn take_checks(
        &self,
        prepared: &PreparedConfig,
        is_whole: impl Fn(NodeIndex) -> bool,
    ) -> Vec<Checked> {
        let mut verdicts =
            std::mem::take(&mut *self.kept.lock().unwrap_or_else(PoisonError::into_inner));
        let nodes = &prepared.graph.nodes;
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
            let module = prepared.config.modules[*module].path.clone();
            Some(Checked { module, subject, verdict, instances })
        });
        let mut checked: Vec<Checked> = checked.collect();
        checked.sort_by_cached_key(|it| it.subject.within(&it.module));
        checked
    }
}

/// Evaluates one condition. It also gives the `error_message`, if the condition is false.
pub(crate) fn judge(
    evaluate: impl Fn(&Expr) -> Result<Value>,
    rule: &Condition,
) -> Result<(Verdict, Option<String>)> {
    let typed = |expr: &Expr, ty: Type, name: &str| -> Result<Value> {
        let wrong =
            || Diagnostic::error(format!("`{name}` must be a {}", ty.describe())).at(expr.span());
        Ok(convert(&evaluate(expr)?, ty).ok().filter(|value| !value.is_null()).ok_or_else(wrong)?)
    };
    let verdict = match typed(&rule.condition, Type::BOOL, "condition")?.as_bool() {
        Some(true) => Verdict::Pass,
        None => Verdict::Unknown,
        Some(false) => Verdict::Fail,
    };
    if verdict != Verdict::Fail {
        // A broken message is found before the day on which it is needed.
        return evaluate(&rule.error_message).map(|_| (verdict, None));
    }
    let message = typed(&rule.error_message, Type::STRING, "error_message")?;
    let message = match message.as_str() {
        _ if message.marks().is_secret() => {
            "Its `error_message` contains a sensitive value, so it is not shown."
        }
        Some(text) => text.trim(),
        None => "Its `error_message` is not known until apply.",
    };
    Ok((Verdict::Fail, Some(message.to_owned())))
}
