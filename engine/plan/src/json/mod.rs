//! Terraform's JSON for plans and state. As there, it holds sensitive values in the clear, beside
//! masks that say which they are.

mod changes;
mod checks;
mod configuration;
mod masks;
mod relevant;
mod values;

use std::collections::BTreeMap;
use std::io::{self, Write};

pub use changes::action_reason;
pub(crate) use changes::{ACTIONS, REASONS};
use changes::{ChangeBody, ResourceChange};
use esker_state::{Object, ObjectKey, State};
use esker_value::json::Plain;
use esker_value::{LANGUAGE_VERSION, Text, Value};
use serde::Serialize;
use values::{Module, Output, Resource, Values};

use crate::{Action, Change, Checked, Goal, Plan};

#[derive(Serialize)]
struct StateDocument<'a> {
    format_version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    terraform_version: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Values<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<serde_json::Value>,
}

#[derive(Serialize)]
struct PlanDocument<'a> {
    format_version: &'static str,
    terraform_version: &'static str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    variables: BTreeMap<&'a Text, Variable<'a>>,
    planned_values: Values<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_drift: Vec<ResourceChange<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_changes: Vec<ResourceChange<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    deferred_changes: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    output_changes: BTreeMap<&'a Text, ChangeBody<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prior_state: Option<StateDocument<'a>>,
    configuration: configuration::Json,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    relevant_attributes: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<serde_json::Value>,
    timestamp: String,
    applyable: bool,
    complete: bool,
    errored: bool,
    /// Esker's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    esker_unread_objects: Option<usize>,
}

#[derive(Serialize)]
struct Variable<'a> {
    value: Plain<'a>,
}

/// A state with its objects and outputs decoded.
struct Decoded<'a> {
    objects: BTreeMap<&'a ObjectKey, (&'a Object, u64, Value)>,
    outputs: BTreeMap<Text, Value>,
    checks: Vec<Checked>,
}

impl<'a> Decoded<'a> {
    fn new(state: &'a State) -> io::Result<Self> {
        let objects = state.objects.iter().map(|(key, object)| {
            let (version, value) = decode(object)?;
            Ok((key, (object.as_ref(), version, value)))
        });
        let outputs =
            state.outputs.iter().map(|(name, output)| Ok((name.clone(), output.value()?)));
        Ok(Self {
            checks: state.check_results().into_iter().filter_map(Checked::from_stored).collect(),
            objects: objects.collect::<io::Result<_>>()?,
            outputs: outputs
                .collect::<Result<_, esker_state::StateError>>()
                .map_err(io::Error::other)?,
        })
    }

    fn document(&self) -> Option<StateDocument<'_>> {
        let resources = self
            .objects
            .iter()
            .map(|(key, (object, version, value))| Resource::stored(key, object, *version, value));
        (!self.objects.is_empty() || !self.outputs.is_empty() || !self.checks.is_empty()).then(
            || StateDocument {
                checks: self.checks.iter().map(checks::check).collect(),
                format_version: "1.0",
                terraform_version: Some(LANGUAGE_VERSION),
                values: Some(Values {
                    outputs: values::outputs(self.outputs.iter()),
                    root_module: Module::of(resources),
                }),
            },
        )
    }
}

/// An object's schema version and its value.
fn decode(object: &Object) -> io::Result<(u64, Value)> {
    let contents = object.payload.contents().map_err(io::Error::other)?;
    Ok((contents.schema_version, contents.value(object.ty).map_err(io::Error::other)?))
}

fn write_line(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    // serde_json writes a few bytes at a time, which is slow through `dyn`.
    let mut out = io::BufWriter::new(out);
    serde_json::to_writer(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

/// The document of `output -json`.
pub fn outputs(outputs: &BTreeMap<Text, Value>) -> impl Serialize {
    values::outputs(outputs.iter())
}

/// One resource of the state's document, with `value` for its attributes.
pub fn resource<'a>(
    key: &'a ObjectKey,
    object: &'a Object,
    value: &'a Value,
) -> Result<impl Serialize + 'a, esker_state::StateError> {
    Ok(Resource::stored(key, object, object.payload.contents()?.schema_version, value))
}

pub fn write_state(out: &mut dyn Write, state: &State) -> io::Result<()> {
    let empty = StateDocument {
        format_version: "1.0",
        terraform_version: None,
        values: None,
        checks: Vec::new(),
    };
    write_line(out, &Decoded::new(state)?.document().unwrap_or(empty))
}

pub fn write_plan(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let prior = Decoded::new(&plan.prior)?;
    let unchanged = plan.unchanged.iter().filter_map(|address| {
        let key = ObjectKey::from(address.clone());
        let (object, _, value) = prior.objects.get(&key)?;
        Some(Change::new(key, object.provider.clone(), Action::NoOp, value.clone(), value.clone()))
    });
    let unchanged: Vec<Change> = unchanged.collect();
    let mut changes: Vec<&Change> = plan.changes.iter().chain(&unchanged).collect();
    changes.sort_by_key(|change| &change.key);

    let remaining = changes.iter().filter(|change| !change.after.is_null());
    let version = |change: &Change| {
        plan.schema(&change.key.address.resource).map_or(0, |schema| schema.version)
    };
    let outputs = plan.outputs.iter().filter(|(_, change)| change.action != Action::Delete);
    let planned_values = Values {
        outputs: outputs.map(|(name, change)| (name, Output::new(&change.after))).collect(),
        root_module: Module::of(remaining.map(|change| Resource::planned(change, version(change)))),
    };
    // Terraform refreshes before it starts a plan to destroy, so such a plan has no drift.
    let drift = plan.drift.iter().filter(|_| plan.goal != Goal::Destroy);
    let config = esker_lang::load_saved(&plan.sources).config;
    let timestamp = jiff::Timestamp::try_from(plan.time).map_err(io::Error::other)?;
    write_line(
        out,
        &PlanDocument {
            format_version: "1.2",
            terraform_version: LANGUAGE_VERSION,
            variables: plan
                .variables
                .iter()
                .filter(|(_, it)| !it.value.marks().is_ephemeral())
                .map(|(name, it)| (name, Variable { value: Plain(&it.value) }))
                .collect(),
            planned_values,
            resource_drift: drift.map(ResourceChange::new).collect(),
            resource_changes: changes.iter().map(|change| ResourceChange::new(change)).collect(),
            deferred_changes: plan.deferred.iter().filter_map(checks::deferred_change).collect(),
            checks: plan.checks.iter().map(checks::check).collect(),
            output_changes: plan
                .outputs
                .iter()
                .map(|(name, change)| (name, ChangeBody::of_output(change)))
                .collect(),
            prior_state: prior.document(),
            configuration: configuration::document(plan, config.as_ref()),
            relevant_attributes: config
                .iter()
                .flat_map(|it| relevant::attributes(plan, it))
                .collect(),
            timestamp: format!("{timestamp:.0}"),
            applyable: plan.has_changes() && !plan.is_errored,
            complete: plan.is_complete(),
            errored: plan.is_errored,
            esker_unread_objects: plan.unread,
        },
    )
}
