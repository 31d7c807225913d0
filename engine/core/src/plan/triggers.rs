//! What forces a replacement whatever the attributes are: `replace_triggered_by` and `-replace`.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use esker_lang::{Config, Selector, Target, Trigger};
use esker_plan::{Action, Change, Doubt, Reason};
use esker_value::{Address, Diagnostic, InstanceKey, Step, Value};
use foldhash::HashSet;

use super::options::PlanOptions;
use crate::graph::Graph;
use crate::problems::Result;
use crate::walk::EvalScope;

#[derive(Clone, Copy)]
pub(crate) struct ForcedReplacement {
    pub reason: Reason,
    pub is_certain: bool,
}

/// One element of `replace_triggered_by`, as one instance sees it.
pub(crate) struct TriggerUse<'a> {
    pub trigger: &'a Trigger,
    pub scope: EvalScope<'a>,
    /// The block that it names, in the instance's own module instance and with no key.
    pub source: Address,
}

/// A trigger whose source changes.
pub(crate) struct Fired {
    /// The name of what changes.
    pub reference: String,
    pub is_certain: bool,
}

struct Changed {
    before: Value,
    after: Value,
    is_certain: bool,
}

pub(crate) struct Triggers {
    requested: HashSet<Address>,
    /// The updates and replacements so far. Kept only if some block has `replace_triggered_by`.
    changed: Option<RwLock<BTreeMap<Address, Changed>>>,
    /// The instances that leave the state. A trigger may still name one, and does not fire.
    removed: RwLock<HashSet<Address>>,
}

impl Triggers {
    pub(super) fn new(graph: &Graph, options: &PlanOptions) -> Self {
        let mut resources = graph.nodes.node_indices().filter_map(|node| graph.resource(node));
        let has_triggers = resources.any(|it| !it.lifecycle.replace_triggered_by.is_empty());
        let requested = options.replace.iter().cloned().collect();
        let triggers = Self {
            requested,
            changed: has_triggers.then(RwLock::default),
            removed: RwLock::default(),
        };
        triggers.note(options.earlier_changes());
        triggers
    }

    /// Whether `-replace` names the instance.
    pub(super) fn is_requested(&self, address: &Address) -> bool {
        self.requested.contains(address)
    }

    pub(super) fn note<'a>(&self, changes: impl Iterator<Item = &'a Change>) {
        let Some(changed) = &self.changed else { return };
        let (removed, changes): (Vec<_>, Vec<_>) =
            changes.partition(|it| matches!(it.action, Action::Delete | Action::Forget));
        self.removed
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(removed.iter().map(|it| it.key.address.clone()));
        let changes = changes.into_iter().filter(|it| {
            matches!(it.action, Action::Update | Action::Replace)
                || matches!(it.doubt, Some(Doubt::Existence | Doubt::Import))
        });
        let entry = |it: &Change| {
            let is_certain =
                matches!(it.doubt, None | Some(Doubt::Values { is_updated: true, .. }));
            (
                it.key.address.clone(),
                Changed { before: it.before.clone(), after: it.after.clone(), is_certain },
            )
        };
        changed.write().unwrap_or_else(PoisonError::into_inner).extend(changes.map(entry));
    }

    /// Whether any instance of a block is updated or replaced. `block` has no key.
    pub fn has_change_in(&self, block: &Address) -> bool {
        self.changed.iter().any(|changed| {
            let changed = changed.read().unwrap_or_else(PoisonError::into_inner);
            changed
                .range(block..)
                .next()
                .is_some_and(|(found, _)| found.with_key(InstanceKey::None) == *block)
        })
    }

    pub fn fire(&self, config: &Config, used: TriggerUse<'_>) -> Result<Option<Fired>> {
        let TriggerUse { trigger, scope, mut source } = used;
        let steps = trigger.steps.iter().map(|selector| step(&scope, selector));
        let mut steps = steps.collect::<Result<Vec<Step>>>()?;
        let declared = &config.modules[scope.module()].module.resources;
        let has_keys = declared.get(&trigger.resource).is_some_and(|it| it.repetition.has_keys());
        let is_whole_block = steps.is_empty();
        if has_keys && !is_whole_block {
            let first = steps.remove(0);
            let all =
                scope.lookup(&Target::Resource(trigger.resource.clone()), trigger.expr.span())?;
            let is_absent = !all.is_unknown() && all.position_of(&first).is_none();
            source.key = match first {
                Step::Index(index) => InstanceKey::Index(index as u64),
                Step::Attr(key) | Step::Key(key) => InstanceKey::Key(key),
            };
            if is_absent
                && !self.removed.read().unwrap_or_else(PoisonError::into_inner).contains(&source)
            {
                let summary =
                    format!("`replace_triggered_by` refers to {source}, which does not exist");
                return Err(Diagnostic::error(summary).at(trigger.expr.span()).into());
            }
        }
        let Some(changed) = &self.changed else { return Ok(None) };
        let changed = changed.read().unwrap_or_else(PoisonError::into_inner);
        let Some((found, Changed { before, after, is_certain })) = changed.range(&source..).next()
        else {
            return Ok(None);
        };
        let is_source = match is_whole_block {
            true => found.with_key(InstanceKey::None) == source,
            false => *found == source,
        };
        let fires = is_source && (steps.is_empty() || before.at(&steps) != after.at(&steps));
        // Only the attribute is named, as a key within it may be secret.
        let attribute = match steps.first() {
            Some(Step::Attr(name) | Step::Key(name)) => format!(".{name}"),
            _ => String::new(),
        };
        let may_be_equal =
            before.at(&steps).zip(after.at(&steps)).is_some_and(|(a, b)| !a.surely_differs(b));
        Ok(fires.then(|| Fired {
            reference: format!("{found}{attribute}"),
            is_certain: *is_certain && (steps.is_empty() || !may_be_equal),
        }))
    }
}

fn step(scope: &EvalScope<'_>, selector: &Selector) -> Result<Step> {
    let key = match selector {
        Selector::Name(name) => return Ok(Step::Attr(name.clone())),
        Selector::Key(key) => key,
    };
    match InstanceKey::from_value(&scope.evaluate(key)?) {
        Some(InstanceKey::Key(key)) => Ok(Step::Key(key)),
        Some(InstanceKey::Index(index)) if let Ok(index) = index.try_into() => {
            Ok(Step::Index(index))
        }
        _ => Err(Diagnostic::error(
            "An instance key must be a string or a non-negative whole number",
        )
        .at(key.span())
        .into()),
    }
}
