//! What shows only when the branch's whole plan is compared with the base's.

use esker_plan::{Action, Doubt, OutputChange, Plan};
use esker_value::{BlockAddress, Diagnostic, Diagnostics, Value};
use foldhash::HashSet;

use crate::evaluated::Evaluated;
use crate::walk::Walk;

/// Doubts each destroy in a block whose instances are not known.
pub(super) fn doubt_destroys(
    plan: &mut Plan,
    base: &Evaluated,
    unknown_blocks: &HashSet<BlockAddress>,
) {
    for change in plan.changes.iter_mut().filter(|change| change.action == Action::Delete) {
        let origin = change.previous_address.as_ref().unwrap_or(&change.key.address);
        if unknown_blocks.contains(&change.key.address.block())
            || base.assumptions().unknown_blocks.contains(&origin.block())
        {
            change.doubt = Some(Doubt::Instances);
        }
    }
}

/// The assumed state has no outputs, so those of the base's plan take their place.
pub(super) fn compare_outputs(plan: &mut Plan, base: &Evaluated) {
    let is_deferred =
        |name| plan.deferred.iter().any(|it| it.label.strip_prefix("output.") == Some(name));
    for (name, old) in
        base.plan.outputs.iter().filter(|(name, it)| !it.after.is_null() && !is_deferred(name))
    {
        let (before, after) =
            (old.after.clone(), plan.outputs.get(name).map(|it| it.after.clone()));
        let action = match &after {
            None => Action::Delete,
            Some(after) if *after == before && after.marks() == before.marks() => Action::NoOp,
            Some(_) => Action::Update,
        };
        plan.outputs.insert(
            name.clone(),
            OutputChange { action, before, after: after.unwrap_or(Value::NULL) },
        );
    }
}

/// Other settings may lead to another account or region, where the objects do not exist.
pub(super) fn changed_providers(walk: &Walk, base: &Evaluated) -> Diagnostics {
    let in_use: HashSet<_> =
        base.assumptions().objects.values().map(|it| &it.stored.provider).collect();
    let earlier = &base.walk().prepared.providers.resolved();
    let changed = walk.prepared.providers.resolved().iter().filter(|provider| {
        let old = earlier.iter().find(|old| old.address == provider.address);
        in_use.iter().any(|it| it.is_same_block(&provider.address))
            && old.is_some_and(|old| old.settings() != provider.settings())
    });
    let warnings = changed.map(|provider| {
        Diagnostic::warning(format!("The configuration of {} changes", provider.address))
            .detail("An offline review cannot tell whether the provider will still find its existing objects.")
    });
    warnings.collect()
}
