//! `replace_triggered_by`.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use esker_lang::{Selector, Target, Trigger};
use esker_plan::{Action, Change, Doubt, Feed};
use esker_value::{Address, Diagnostic, InstanceKey, Step, Value};

use super::Planner;
use crate::walk::{Block, Member, Place, Visited};

/// The updates and replacements so far, each with its object before and after, and whether it is
/// certain to change.
#[derive(Default)]
pub(super) struct Changed(RwLock<BTreeMap<Address, ([Value; 2], bool)>>);

impl Changed {
    pub fn note<'a>(&self, changes: impl Iterator<Item = &'a Change>) {
        let changes = changes.filter(|it| {
            matches!(it.action, Action::Update | Action::Replace)
                || matches!(it.doubt, Some(Doubt::Existence | Doubt::Import))
        });
        let entry = |it: &Change| {
            let is_certain =
                matches!(it.doubt, None | Some(Doubt::Values { is_updated: true, .. }));
            (it.key.address.clone(), ([it.before.clone(), it.after.clone()], is_certain))
        };
        self.0.write().unwrap_or_else(PoisonError::into_inner).extend(changes.map(entry));
    }
}

impl Planner {
    /// The first element that asks to replace an instance, and whether that is certain.
    pub(super) fn trigger(
        &self,
        block: &Block,
        member: &Member,
        address: &Address,
    ) -> Visited<Option<(Box<Feed>, bool)>> {
        let place = self.walk.place_of(block.module, member);
        for trigger in &block.resource.lifecycle.replace_triggered_by {
            let source = Address {
                resource: trigger.resource.clone(),
                ..address.with_key(InstanceKey::None)
            };
            let fired = self.fire(&place, block, trigger, source);
            if let Some((reference, is_certain)) =
                fired.map_err(|errors| errors.map(|it| it.about(address)))?
            {
                let (argument, location) =
                    ("replace_triggered_by".into(), trigger.expr.span().into());
                return Ok(Some((Box::new(Feed { argument, reference, location }), is_certain)));
            }
        }
        Ok(None)
    }

    /// Whether an offline plan cannot tell which instance or part a trigger names.
    fn is_open(&self, place: &Place<'_>, trigger: &Trigger, source: &Address) -> bool {
        let is_unknown = |it: &Selector| match it {
            Selector::Key(key) => place.evaluate(key).is_ok_and(|key| key.is_unknown()),
            Selector::Name(_) => false,
        };
        self.offline.is_some()
            && (trigger.steps.iter().any(is_unknown)
                || self.notebook.open().open_blocks.contains(&source.block()))
    }

    fn changes_in(&self, block: &Address) -> bool {
        self.changed.iter().any(|Changed(changed)| {
            let changed = changed.read().unwrap_or_else(PoisonError::into_inner);
            changed
                .range(block..)
                .next()
                .is_some_and(|(found, _)| found.with_key(InstanceKey::None) == *block)
        })
    }

    /// The name of what changes, if it does.
    fn fire(
        &self,
        place: &Place<'_>,
        block: &Block,
        trigger: &Trigger,
        mut source: Address,
    ) -> Visited<Option<(String, bool)>> {
        if self.is_open(place, trigger, &source) {
            return Ok(self.changes_in(&source).then(|| (source.to_string(), false)));
        }
        let steps = trigger.steps.iter().map(|selector| step(place, selector));
        let mut steps = steps.collect::<Visited<Vec<Step>>>()?;
        let declared = &self.walk.setting.config.modules[block.module].module.resources;
        let has_keys = declared.get(&trigger.resource).is_some_and(|it| it.repetition.has_keys());
        let is_whole_block = steps.is_empty();
        if has_keys && !is_whole_block {
            let first = steps.remove(0);
            let all =
                place.lookup(&Target::Resource(trigger.resource.clone()), trigger.expr.span())?;
            let is_absent = !all.is_unknown() && all.position_of(&first).is_none();
            source.key = match first {
                Step::Index(index) => InstanceKey::Index(index as u64),
                Step::Attr(key) | Step::Key(key) => InstanceKey::Key(key),
            };
            if is_absent {
                let summary =
                    format!("`replace_triggered_by` names {source}, which does not exist");
                return Err(Diagnostic::error(summary).at(trigger.expr.span()).into());
            }
        }
        let Some(Changed(changed)) = &self.changed else { return Ok(None) };
        let changed = changed.read().unwrap_or_else(PoisonError::into_inner);
        let Some((found, ([before, after], is_certain))) = changed.range(&source..).next() else {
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
        let is_open =
            before.at(&steps).zip(after.at(&steps)).is_some_and(|(a, b)| !a.surely_differs(b));
        Ok(fires.then(|| {
            (format!("{found}{attribute}"), *is_certain && (steps.is_empty() || !is_open))
        }))
    }
}

fn step(place: &Place<'_>, selector: &Selector) -> Visited<Step> {
    let key = match selector {
        Selector::Name(name) => return Ok(Step::Attr(name.clone())),
        Selector::Key(key) => key,
    };
    match InstanceKey::from_value(&place.evaluate(key)?) {
        Some(InstanceKey::Key(key)) => Ok(Step::Key(key)),
        Some(InstanceKey::Index(index)) if let Ok(index) = index.try_into() => {
            Ok(Step::Index(index))
        }
        _ => Err(Diagnostic::error("A key must be a string, or a whole number from zero")
            .at(key.span())
            .into()),
    }
}
