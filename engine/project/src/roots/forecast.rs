//! What one root module's plan says of its outputs, in the form in which others read them.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_core::Foreseen;
use esker_plan::{Action, Plan, Subject};
use esker_report::review::OutputCauses;
use esker_value::{Marks, Text, Value, names_credential};

pub(super) type Outputs = BTreeMap<Text, Value>;

#[derive(Clone)]
pub(super) struct Forecast {
    /// Of the state that was planned from, or empty if there is none.
    lineage: String,
    is_ahead_of_store: bool,
    before: Outputs,
    after: Outputs,
}

/// What a root leaves for those that read it. With no forecast, they read its state.
#[derive(Default)]
pub(super) struct Published {
    pub planned: Option<Forecast>,
    pub at_base: Option<Forecast>,
    /// For a rerun: the outputs that have become known since the review are unknown again.
    pub as_reviewed: Option<Forecast>,
    pub causes: Option<Arc<OutputCauses>>,
}

impl Published {
    pub fn differs_from_base(&self) -> bool {
        self.planned.as_ref().map(|it| &it.after) != self.at_base.as_ref().map(|it| &it.after)
    }
}

impl Forecast {
    /// `None` if the state has all the outputs already.
    pub fn if_changed(plan: &Plan) -> Option<Self> {
        let changes = plan.outputs.values().any(|it| it.action != Action::NoOp)
            || deferred(plan).next().is_some();
        (changes || is_unpublished(plan)).then(|| Self::of(plan))
    }

    /// The state does not keep what is known about an unknown, so a rerun could not repeat it.
    pub fn of(plan: &Plan) -> Self {
        Self::with(plan, |unknown| Value::unknown(unknown.ty()))
    }

    /// Two roots have objects at the same addresses, after which placeholders are named.
    pub fn offline(plan: &Plan, root: &str) -> Self {
        Self::with(plan, |it| {
            it.symbol().map_or_else(|| it.clone(), |symbol| it.with_symbol(symbol.and(root)))
        })
    }

    fn with(plan: &Plan, for_unknown: impl Fn(&Value) -> Value) -> Self {
        let read = |(name, value): (&Text, &Value)| {
            (!value.is_null()).then(|| (name.clone(), as_read(value, &for_unknown)))
        };
        let before = plan.outputs.iter().map(|(name, it)| (name, &it.before)).filter_map(read);
        let after = plan.outputs.iter().map(|(name, it)| (name, &it.after)).filter_map(read);
        let after = after.chain(deferred(plan).map(|name| (name.clone(), Value::UNKNOWN)));
        Self {
            lineage: plan.prior.version.lineage.clone(),
            is_ahead_of_store: plan.prior.is_ahead_of_store,
            before: before.collect(),
            after: after.collect(),
        }
    }

    /// Whether a state that others read with this lineage, or find empty, is the one that was planned from.
    pub fn is_of(&self, lineage: &str) -> bool {
        lineage == self.lineage || (lineage.is_empty() && self.is_ahead_of_store)
    }

    pub fn unknown_outputs(&self) -> Outputs {
        self.after
            .iter()
            .filter(|it| it.1.has_unknown())
            .map(|(name, it)| (name.clone(), it.clone()))
            .collect()
    }

    /// `None` if there are no `outputs` to put in the place of its own.
    pub fn overlaid(mut self, outputs: Outputs) -> Option<Self> {
        let is_changed = !outputs.is_empty();
        self.after.extend(outputs.into_iter().map(|(name, it)| (name, as_read(&it, Value::clone))));
        is_changed.then_some(self)
    }

    /// The objects of a `terraform_remote_state` with these arguments.
    pub fn read_by(&self, arguments: &Value) -> Foreseen {
        let object = |outputs: &Outputs| {
            let defaults = arguments.get("defaults").and_then(Value::as_fields).unwrap_or_default();
            let marks = arguments.get("defaults").map(Value::marks).unwrap_or_default();
            let mut all = Outputs::from_iter(
                defaults.iter().map(|(name, it)| (name.clone(), it.clone().with_marks(marks))),
            );
            all.extend(outputs.clone());
            with_outputs(arguments, &Value::object(all))
        };
        Foreseen { before: object(&self.before), after: object(&self.after) }
    }
}

/// As in Terraform, a reader does not get the sensitive mark. It gets no null either, which is not stored.
fn as_read(output: &Value, for_unknown: impl Fn(&Value) -> Value) -> Value {
    let marks = if output.deep_marks().is_secret() { Marks::CONCEALED } else { Marks::empty() };
    output.unmarked_deep().map_unknowns(&mut |it| for_unknown(it)).with_marks(marks)
}

pub(super) fn with_outputs(arguments: &Value, outputs: &Value) -> Value {
    Value::object(arguments.as_fields().unwrap_or_default().iter().map(|(name, value)| {
        match name.as_str() {
            "outputs" => (name, outputs.clone()),
            "config" => (name, concealing_credentials(value)),
            _ => (name, value.clone()),
        }
    }))
}

/// Whether others cannot read the state that was planned from until an apply has stored it.
pub(super) fn is_unpublished(plan: &Plan) -> bool {
    plan.prior.version.lineage.is_empty() || plan.prior.is_ahead_of_store
}

pub(super) fn deferred(plan: &Plan) -> impl Iterator<Item = &Text> {
    plan.deferred
        .iter()
        .filter_map(|it| if let Subject::Output(name) = &it.subject { Some(name) } else { None })
}

fn concealing_credentials(config: &Value) -> Value {
    let Some(settings) = config.as_fields() else { return config.clone() };
    let marks = |name: &str| if names_credential(name) { Marks::CONCEALED } else { Marks::empty() };
    config
        .with_items(settings.iter().map(|(name, it)| it.clone().with_marks(marks(name))).collect())
}
