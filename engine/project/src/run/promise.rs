//! What a plan that was made from another root module's planned outputs has promised, and whether a
//! later plan from the real ones keeps to that.

use std::collections::BTreeMap;

use esker_core::keeps_known_values;
use esker_plan::{Action, Change, Plan, Reason};
use esker_state::ObjectKey;
use esker_value::{Diagnostic, Text, Value};
use serde::{Deserialize, Serialize};

const MOST_NAMED: usize = 10;

/// It holds sensitive values. The state keeps it as JSON until all of it is done.
#[derive(Serialize, Deserialize)]
pub(crate) struct Promise {
    inputs: String,
    /// Sorted. Of each `before`, only the id is kept.
    changes: Vec<Change>,
    /// Those that change.
    outputs: BTreeMap<Text, Value>,
}

fn id_of(object: &Value) -> Value {
    object.get("id").map_or(Value::NULL, Value::unmarked_deep)
}

fn acts(plan: &Plan) -> impl Iterator<Item = &Change> {
    plan.changes.iter().filter(|it| it.action != Action::Read)
}

fn changed_outputs(plan: &Plan) -> impl Iterator<Item = (&Text, &Value)> {
    plan.outputs.iter().filter(|it| it.1.action != Action::NoOp).map(|(name, it)| (name, &it.after))
}

impl Promise {
    pub fn of(plan: &Plan) -> Self {
        let brief =
            |it: &Change| Change { before: id_of(&it.before), causes: Vec::new(), ..it.clone() };
        Self {
            inputs: plan.inputs_hash(),
            changes: acts(plan).map(brief).collect(),
            outputs: changed_outputs(plan).map(|(name, it)| (name.clone(), it.clone())).collect(),
        }
    }

    /// The plan may do less. The error quotes no value.
    pub fn check(&self, plan: &Plan) -> Result<(), Diagnostic> {
        let objects = acts(plan).filter_map(|it| Some(format!("{}: {}", it.key, self.breach(it)?)));
        let outputs =
            changed_outputs(plan).filter_map(|(name, after)| match self.outputs.get(name) {
                Some(promised) if keeps_known_values(promised, after) => None,
                Some(_) => {
                    Some(format!("output.{name}: the value differs from the reviewed value"))
                }
                None => Some(format!("output.{name}: the review did not include this change")),
            });
        let mut breaches = Vec::from_iter(objects.chain(outputs));
        if breaches.is_empty() && plan.has_changes() && plan.inputs_hash() != self.inputs {
            breaches.push("The configuration or a variable has changed.".into());
        }
        if breaches.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::error("The plan goes beyond what was reviewed, so it was not applied")
            .detail(first_lines(breaches))
            .help(
                "run `esker review -all` again, check the review, and pass its digest to `-expect`",
            ))
    }

    fn breach(&self, change: &Change) -> Option<&'static str> {
        const UNREVIEWED: Option<&str> = Some("the review did not include this action");
        let find = |key: &ObjectKey| {
            self.changes.binary_search_by(|it| it.key.cmp(key)).ok().map(|at| &self.changes[at])
        };
        let id = id_of(&change.before);
        let Some(promised) = find(&change.key) else {
            // An earlier run ended between the halves of a replacement that creates first.
            let replaced = find(&change.key.address.clone().into()).filter(|it| it.creates_first());
            let is_second_half =
                change.action == Action::Delete && replaced.is_some_and(|it| it.before == id);
            return UNREVIEWED.filter(|_| !is_second_half);
        };
        // An earlier run began to create this very object.
        let is_unfinished = matches!(promised.action, Action::Create | Action::Replace)
            && matches!(change.reason, Some(Reason::Tainted | Reason::Incomplete));
        let is_promised = match (promised.action, change.action) {
            (Action::Replace, Action::Replace) => {
                (promised.creates_first(), promised.forgets())
                    == (change.creates_first(), change.forgets())
            }
            (Action::Replace, Action::Create | Action::Update) | (_, Action::NoOp) => true,
            (promised, action) => promised == action || is_unfinished,
        };
        let is_placed = change.provider == promised.provider
            && (change.previous_address.is_none()
                || change.previous_address == promised.previous_address)
            && (change.import_id.is_none() || change.import_id == promised.import_id);
        match () {
            () if !is_promised || !is_placed => UNREVIEWED,
            () if !(id == promised.before || change.before.is_null() || is_unfinished) => {
                Some("this is not the object that was reviewed")
            }
            () => {
                (!keeps_values(promised, change)).then_some("a value has changed since the review")
            }
        }
    }
}

/// An update in place of a replacement keeps the attributes that a new object would not have.
fn keeps_values(promised: &Change, change: &Change) -> bool {
    let Some(attributes) = promised.after.as_fields() else { return change.after.is_null() };
    attributes.iter().all(|(name, known)| {
        let after = change.after.get(name);
        after.is_some_and(|it| keeps_known_values(known, it))
            || (promised.action != change.action
                && change.action != Action::Replace
                && change.before.get(name) == after)
    })
}

/// The first few, and how many more there are.
pub(super) fn first_lines(mut lines: Vec<String>) -> String {
    if lines.len() > MOST_NAMED {
        let rest = lines.drain(MOST_NAMED..).count();
        lines.push(format!("and {rest} more"));
    }
    lines.join("\n")
}
