//! What an apply records of itself: its effect on each object, and the outputs that its plan did not know.

use std::collections::BTreeMap;

use esker_plan::{Action, Plan};
use esker_state::{Effect, ObjectKey, Sanction};

/// Those that the changes to records would not tell. `has_begun` says whether an operation was started.
pub(super) fn effects(
    plan: &Plan,
    has_begun: impl Fn(&ObjectKey) -> bool,
) -> BTreeMap<String, Effect> {
    let mut effects = BTreeMap::new();
    for gone in plan.drift.iter().filter(|it| it.action == Action::Delete) {
        effects.insert(
            gone.key.to_string(),
            if has_begun(&gone.key) && plan.position(&gone.key).is_some() {
                Effect::Create
            } else {
                Effect::Refresh
            },
        );
    }
    let moves = plan
        .changes
        .iter()
        .chain(&plan.drift)
        .filter_map(|it| Some((it, it.previous_address.as_ref()?)));
    for (change, origin) in moves {
        effects
            .extend([change.key.to_string(), origin.to_string()].map(|name| (name, Effect::Move)));
        if change.action == Action::Delete && has_begun(&change.key) {
            effects.insert(origin.to_string(), Effect::Destroy);
        }
    }
    for change in &plan.changes {
        let effect = match change.action {
            Action::Replace if has_begun(&change.key) => Effect::Replace,
            _ if change.import_id.is_some() => Effect::Import,
            Action::Update if has_begun(&change.key) => Effect::Update,
            Action::Forget => Effect::Forget,
            _ => continue,
        };
        effects.insert(change.key.to_string(), effect);
    }
    effects
}

pub(super) fn unknown_outputs(plan: &Plan, sanction: &Sanction) -> Option<String> {
    // What an unfinished review did not know still counts, also if this apply finishes it by hand.
    let unfinished = plan.prior.last_work().filter(|it| it.sanction.reviewed_changes.is_some());
    if let Some(earlier) =
        unfinished.filter(|it| sanction.digest.is_none() || sanction.digest == it.sanction.digest)
    {
        return earlier.unknown_outputs;
    }
    let outputs = plan.outputs.iter().map(|(name, it)| (name, &it.after)).filter(|(_, it)| {
        // An ordinary apply keeps no second copy of a secret.
        it.is_unknown()
            || (it.has_unknown()
                && (sanction.reviewed_changes.is_some() || !it.deep_marks().is_secret()))
    });
    let outputs = BTreeMap::from_iter(outputs);
    serde_json::to_string(&outputs).ok().filter(|_| !outputs.is_empty())
}
