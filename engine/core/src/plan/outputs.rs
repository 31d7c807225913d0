//! How the root module's outputs change.

use std::collections::BTreeMap;

use esker_plan::{Action, Goal, OutputChange};
use esker_state::State;
use esker_value::{Diagnostics, Marks, Text, Value};

use crate::resource::refuse_infinite;
use crate::walk::{Visited, Walk};

pub(super) fn changes(
    walk: &Walk,
    stored: &State,
    goal: Goal,
) -> Visited<BTreeMap<Text, OutputChange>> {
    let (mut changes, mut problems) = (BTreeMap::new(), Diagnostics::new());
    for (name, output) in &stored.outputs {
        changes.insert(
            name.clone(),
            OutputChange { action: Action::Delete, before: output.value()?, after: Value::NULL },
        );
    }
    let declared =
        walk.setting.config.modules[0].module.outputs.iter().filter(|_| goal == Goal::Converge);
    for (name, output) in declared {
        let Some([after]) = walk.values(walk.setting.graph.modules[0].outputs[name]) else {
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

fn is_sensitive(value: &Value) -> bool {
    value.marks().contains(Marks::SENSITIVE)
}
