//! How the root module's outputs change.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_plan::{Action, Goal, OutputChange, Plan};
use esker_state::State;
use esker_value::function::Phase;
use esker_value::{Diagnostics, Marks, Text, Value};

use super::Planner;
use crate::resource::refuse_infinite;
use crate::stored::AsStored;
use crate::walk::{self, Manner, Setting, Visited, Walk};

impl Planner {
    pub(super) fn output_changes(&self, stored: &State) -> Visited<BTreeMap<Text, OutputChange>> {
        let (walk, goal) = (&self.walk, self.options.goal);
        let (mut changes, mut problems) = (BTreeMap::new(), Diagnostics::new());
        for (name, output) in &stored.outputs {
            changes.insert(
                name.clone(),
                OutputChange {
                    action: Action::Delete,
                    before: output.value()?,
                    after: Value::NULL,
                },
            );
        }
        let declared = &walk.setting.config.modules[0].module.outputs;
        if self.scope.is_narrowed() {
            changes.retain(|name, _| goal != Goal::Destroy && declared.contains_key(name));
        }
        for (name, output) in declared.iter().filter(|_| goal != Goal::Destroy) {
            let node = walk.setting.graph.modules[0].outputs[name];
            let Some([after]) = walk.values(node).filter(|_| !walk.is_held_up_anywhere(node))
            else {
                changes.remove(name);
                continue;
            };
            problems.keep(refuse_infinite(after).map_err(|error| error.at(output.value.span())));
            let before = changes.remove(name).map(|change| change.before);
            let action = match &before {
                None if after.is_null() => Action::NoOp,
                None => Action::Create,
                Some(before)
                    if before.equals(after) == Some(true)
                        && is_sensitive(before) == is_sensitive(after) =>
                {
                    Action::NoOp
                }
                Some(_) => Action::Update,
            };
            changes.insert(
                name.clone(),
                OutputChange {
                    action,
                    before: before.unwrap_or(Value::NULL),
                    after: after.clone(),
                },
            );
        }
        problems.or_ok(changes)
    }
}

/// As in Terraform, the refresh before a destroy also brings up to date the outputs that it removes.
/// One that does not evaluate stays as it is stored, and does not hold up the destroy.
pub(super) async fn refresh(plan: &mut Plan, setting: &Arc<Setting>, mut state: State) {
    let (graph, declared) = (&setting.graph, &setting.graph.modules[0].outputs);
    let mut wanted = graph.needed_for(declared.values().copied());
    (0..setting.providers.slots.len())
        .for_each(|slot| wanted[graph.provider(slot).index()] = false);
    state.objects.extend(plan.prior.objects.clone());
    let walk = Walk::new(
        setting.clone(),
        (Phase::Plan, plan.time),
        Manner::Tolerant,
        plan.variables.clone(),
    );
    let stored = Arc::new(AsStored { walk, state, wanted: Some(wanted) });
    walk::run(&stored, 0).await;
    stored.walk.close_ephemerals().await;
    for (name, change) in &mut plan.outputs {
        if let Some([value]) = declared.get(name).and_then(|node| stored.walk.values(*node))
            && !value.has_unknown()
            && refuse_infinite(value).is_ok()
        {
            change.before = value.clone();
        }
    }
}

fn is_sensitive(value: &Value) -> bool {
    value.marks().contains(Marks::SENSITIVE)
}
