//! How the root module's outputs change.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_plan::{Action, Goal, OutputChange, Plan};
use esker_state::State;
use esker_value::{Diagnostics, Marks, Text, Value};

use super::context::Context;
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::resource::refuse_infinite;
use crate::walk::{StateWalk, Visitor, Walk};

pub(super) fn changes(cx: &Context, stored: &State) -> Result<BTreeMap<Text, OutputChange>> {
    let (walk, goal) = (&cx.walk, cx.options.goal);
    let (mut changes, mut problems) = (BTreeMap::new(), Diagnostics::new());
    for (name, output) in &stored.outputs {
        changes.insert(
            name.clone(),
            OutputChange { action: Action::Delete, before: output.value()?, after: Value::NULL },
        );
    }
    let declared = &walk.prepared.config.modules[0].module.outputs;
    if cx.targeting.is_narrowed() {
        changes.retain(|name, _| goal != Goal::Destroy && declared.contains_key(name));
    }
    for (name, output) in declared.iter().filter(|_| goal != Goal::Destroy) {
        let node = walk.prepared.graph.modules[0].outputs[name];
        let Some([after]) = walk.values(node).filter(|_| !walk.blocked().contains_node(node))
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
            OutputChange { action, before: before.unwrap_or(Value::NULL), after: after.clone() },
        );
    }
    problems.or_ok(changes)
}

/// As in Terraform, the refresh before a destroy also brings up to date the outputs that it
/// removes. One that does not evaluate stays as it is stored, and does not block the destroy.
pub(super) async fn refresh(plan: &mut Plan, prepared: &Arc<PreparedConfig>, mut state: State) {
    let (graph, declared) = (&prepared.graph, &prepared.graph.modules[0].outputs);
    let mut wanted = graph.needed_for(declared.values().copied());
    (0..prepared.providers.resolved().len())
        .for_each(|provider_id| wanted[graph.provider(provider_id).index()] = false);
    state.objects.extend(plan.prior.objects.clone());
    let stored = StateWalk::run(Walk::of_plan(prepared.clone(), plan), state, Some(wanted)).await;
    stored.walk().close_ephemerals().await;
    for (name, change) in &mut plan.outputs {
        if let Some([value]) = declared.get(name).and_then(|node| stored.walk().values(*node))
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
