//! Reading the JSON of a plan that Terraform, OpenTofu or Esker printed, in order to show it.

mod copies;
mod references;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use esker_state::{ObjectKey, State};
use esker_value::{
    Address, Diagnostic, Diagnostics, Marks, ModulePath, Path, ProviderAddress, ProviderSource,
    Step, Text, Value, json,
};
pub use references::References;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::json::{ACTIONS, REASONS};
use crate::{
    Action, Cause, Change, Deferral, Destruction, Goal, Obstacle, OutputChange, Plan, Reason,
    Subject,
};

pub struct Foreign {
    /// It has no state, sources or schemas, and cannot be applied.
    pub plan: Plan,
    pub references: References,
    /// Values with sensitive parts that the plan's changes may not hold.
    pub secrets: Vec<Value>,
    /// The checks that failed, and an error if the engine gave up on the plan.
    pub problems: Diagnostics,
}

#[derive(Debug, thiserror::Error)]
pub enum ForeignError {
    /// serde's own message may quote a secret.
    #[error("it is not the JSON of a plan (line {}, column {})", .0.line(), .0.column())]
    Malformed(#[from] serde_json::Error),
    #[error("it is JSON, but not a plan")]
    NotAPlan,
    #[error("its `format_version` is not 1.x")]
    OtherFormat,
    #[error("it has {0}")]
    Unknown(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    format_version: String,
    planned_values: Option<serde::de::IgnoredAny>,
    variables: BTreeMap<Text, Valued>,
    resource_changes: Option<Vec<Entry>>,
    resource_drift: Vec<Entry>,
    deferred_changes: Vec<Deferred>,
    output_changes: BTreeMap<Text, Body>,
    prior_state: Prior,
    configuration: references::Configuration,
    errored: bool,
    complete: Option<bool>,
    checks: Vec<Check>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Check {
    instances: Vec<CheckedInstance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CheckedInstance {
    address: Json,
    problems: Vec<Json>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Valued {
    value: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Entry {
    address: String,
    #[serde(default)]
    mode: String,
    previous_address: Option<String>,
    deposed: Option<Text>,
    action_reason: Option<String>,
    change: Body,
}

#[derive(Deserialize)]
struct Deferred {
    resource_change: Named,
    /// Only Esker writes it.
    #[serde(default)]
    may_destroy: Vec<String>,
}

#[derive(Deserialize)]
struct Named {
    address: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    actions: Vec<String>,
    before: Option<Box<RawValue>>,
    after: Option<Box<RawValue>>,
    after_unknown: Json,
    before_sensitive: Json,
    after_sensitive: Json,
    replace_paths: Vec<Vec<Json>>,
    importing: Option<Importing>,
}

#[derive(Deserialize)]
struct Importing {
    id: Option<String>,
    identity: Option<Json>,
}

impl Importing {
    fn value(&self) -> Value {
        let identity =
            || esker_value::json::decode_untyped(&self.identity.as_ref()?.to_string()).ok();
        self.id.clone().map(Value::from).or_else(identity).unwrap_or(Value::UNKNOWN)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Prior {
    values: PriorValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorValues {
    root_module: PriorModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorModule {
    resources: Vec<PriorObject>,
    child_modules: Vec<PriorModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorObject {
    values: Option<Box<RawValue>>,
    sensitive_values: Json,
}

impl Foreign {
    pub fn read(text: &str) -> Result<Self, ForeignError> {
        let document: Document = serde_json::from_str(text)?;
        if document.planned_values.is_none() && document.resource_changes.is_none() {
            return Err(ForeignError::NotAPlan);
        }
        if !["0.", "1."].iter().any(|major| document.format_version.starts_with(major)) {
            return Err(ForeignError::OtherFormat);
        }
        let (mut secrets, problems) = (document.secrets()?, document.problems());
        let mut references = References::new(document.configuration);
        let read_all = |entries: &[Entry]| {
            // OpenTofu lists the ephemeral resources that it has opened, which are no changes.
            let changes = entries
                .iter()
                .filter(|it| it.mode != "ephemeral")
                .map(|entry| entry.read(&references));
            changes.collect::<Result<Vec<Change>, _>>().map(|mut changes| {
                changes.sort_by(|a, b| a.key.cmp(&b.key));
                changes
            })
        };
        let is_idle = |it: &Change| {
            it.action == Action::NoOp && it.previous_address.is_none() && it.import_id.is_none()
        };
        let mut changes = read_all(&document.resource_changes.unwrap_or_default())?;
        let outputs = document.output_changes.iter().map(|(name, body)| {
            let ([before, after], (action, _)) = (body.sides()?, body.action()?);
            Ok((name.clone(), OutputChange { action, before, after }))
        });
        let mut outputs = outputs.collect::<Result<_, ForeignError>>()?;
        let mut drift = read_all(&document.resource_drift)?;
        copies::conceal(&mut changes, &mut outputs, &references);
        copies::conceal(&mut drift, &mut BTreeMap::new(), &references);
        let (unchanged, changes): (Vec<_>, _) = changes.into_iter().partition(is_idle);
        secrets.extend(unchanged.iter().flat_map(|it| [it.before.clone(), it.after.clone()]));
        let plan = Plan {
            address_flags: Vec::new(),
            is_errored: false,
            goal: Goal::Converge,
            time: SystemTime::UNIX_EPOCH,
            sources: Default::default(),
            variables: BTreeMap::new(),
            prior: State::default(),
            state_edits: Vec::new(),
            drift,
            changes,
            unchanged: unchanged.into_iter().map(|change| change.key.address).collect(),
            unread: None,
            is_targeted: document.complete == Some(false) && document.deferred_changes.is_empty(),
            deferred: document
                .deferred_changes
                .iter()
                .map(Deferred::read)
                .collect::<Result<_, _>>()?,
            pending_triggers: Vec::new(),
            checks: Vec::new(),
            suggestions: Vec::new(),
            outputs,
            feeds: BTreeMap::new(),
            schemas: BTreeMap::new(),
        };
        references.learn(&plan.changes);
        Ok(Self { plan, references, secrets, problems })
    }
}

impl Document {
    fn problems(&self) -> Diagnostics {
        let instances = self.checks.iter().flat_map(|check| &check.instances);
        let failures =
            instances.flat_map(|it| it.problems.iter().map(move |problem| (it, problem)));
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        let failure = |(it, problem): (&CheckedInstance, &Json)| {
            Diagnostic::warning("A check fails")
                .detail(text(&problem["message"]))
                .about(text(&it.address["to_display"]))
        };
        let mut problems: Diagnostics = failures.map(failure).collect();
        if self.errored {
            problems
                .push(Diagnostic::error("Planning failed, so this plan may be missing changes"));
        } else if self.complete == Some(false) && self.deferred_changes.is_empty() {
            problems
                .push(Diagnostic::warning("The plan is targeted, so it may not cover everything"));
        }
        problems
    }

    fn secrets(&self) -> Result<Vec<Value>, ForeignError> {
        let variables =
            self.variables.iter().filter(|(name, _)| self.configuration.is_sensitive(name));
        let mut sources: Vec<_> = variables.map(|(_, it)| (&it.value, &Json::Bool(true))).collect();
        let mut modules = vec![&self.prior_state.values.root_module];
        while let Some(module) = modules.pop() {
            sources.extend(module.resources.iter().map(|it| (&it.values, &it.sensitive_values)));
            modules.extend(&module.child_modules);
        }
        sources.retain(|(_, mask)| has_true(mask));
        sources.into_iter().map(|(raw, mask)| Ok(masked(decode(raw)?, mask, &sensitive))).collect()
    }
}

fn address(text: &str) -> Result<Address, ForeignError> {
    text.parse().map_err(|_| ForeignError::Unknown(format!("the invalid address {text:?}")))
}

impl Deferred {
    fn read(&self) -> Result<Deferral, ForeignError> {
        let label = self.resource_change.address.clone();
        let Address { module, resource, .. } = address(&label.replace("[*]", ""))?;
        let objects = self.may_destroy.iter().map(|it| address(it).map(ObjectKey::from));
        Ok(Deferral {
            module,
            subject: Subject::Resource(resource),
            label,
            obstacle: Obstacle::Untold,
            objects: objects.collect::<Result<_, _>>()?,
        })
    }
}

impl Entry {
    fn read(&self, references: &References) -> Result<Change, ForeignError> {
        let key = ObjectKey { address: address(&self.address)?, deposed: self.change_key() };
        let ((action, destruction), [before, after]) =
            (self.change.action()?, self.change.sides()?);
        let source = ProviderSource::implied_by(
            key.address.resource.type_name.split('_').next().unwrap_or_default(),
        );
        let provider = Arc::new(ProviderAddress {
            module: ModulePath::root(),
            source,
            alias: None,
            key: None,
        });
        let step = |step: &Json| {
            step.as_u64()
                .map(|at| Step::Index(at as usize))
                .or_else(|| Some(Step::Attr(step.as_str()?.into())))
        };
        let forcing = self
            .change
            .replace_paths
            .iter()
            .map(|path| (path.iter().map_while(step).collect(), true));
        let is_asked_for = |name: &Text, new: &Value| {
            before.get(name).is_some_and(|old| old != new)
                && (!new.is_unknown() || references.is_written(&key.address, name))
        };
        let differing = after
            .as_fields()
            .unwrap_or_default()
            .iter()
            .filter(|(name, new)| is_asked_for(name, new));
        let paths = forcing.chain(differing.map(|(name, _)| (Path::root().attr(name), false)));
        let reason = REASONS.iter().find(|(_, name)| Some(*name) == self.action_reason.as_deref());
        Ok(Change {
            previous_address: self.previous_address.as_deref().map(address).transpose()?,
            reason: reason
                .map(|(reason, _)| *reason)
                .filter(|it| action != Action::Forget || *it != Reason::NoBlock),
            causes: paths.map(|(path, replaces)| Cause { path, rule: None, replaces }).collect(),
            destruction,
            import_id: self.change.importing.as_ref().map(Importing::value),
            ..Change::new(key, provider, action, before, after)
        })
    }

    fn change_key(&self) -> Option<Text> {
        self.deposed.clone().filter(|key| !key.is_empty())
    }
}

impl Body {
    /// With what becomes of the old object in a replacement.
    fn action(&self) -> Result<(Action, Destruction), ForeignError> {
        let words: Vec<&str> = self.actions.iter().map(String::as_str).collect();
        match words[..] {
            ["create", "delete"] => Ok((Action::Replace, Destruction::Last(None))),
            ["forget", "create"] | ["create", "forget"] => {
                Ok((Action::Replace, Destruction::Never))
            }
            _ => ACTIONS
                .iter()
                .find(|(_, known)| **known == words)
                .map(|(action, _)| (*action, Destruction::First))
                .ok_or_else(|| ForeignError::Unknown(format!("the unknown actions {words:?}"))),
        }
    }

    fn sides(&self) -> Result<[Value; 2], ForeignError> {
        let after = masked(decode(&self.after)?, &self.after_unknown, &|_| Value::UNKNOWN);
        let sides =
            [(decode(&self.before)?, &self.before_sensitive), (after, &self.after_sensitive)];
        Ok(sides.map(|(value, mask)| masked(value, mask, &sensitive)))
    }
}

fn decode(raw: &Option<Box<RawValue>>) -> Result<Value, ForeignError> {
    let decoded = raw.as_ref().map_or(Ok(Value::NULL), |raw| json::decode_untyped(raw.get()));
    decoded.map_err(|_| ForeignError::Unknown("a value that exceeds Esker's limits".into()))
}

fn sensitive(value: Value) -> Value {
    value.with_marks(Marks::SENSITIVE)
}

fn has_true(mask: &Json) -> bool {
    match mask {
        Json::Array(items) => items.iter().any(has_true),
        Json::Object(fields) => fields.values().any(has_true),
        _ => *mask == true,
    }
}

/// Changes the parts at which a mask is true, or the whole of a part that has another shape.
fn masked(value: Value, mask: &Json, change: &dyn Fn(Value) -> Value) -> Value {
    match (mask, value.as_fields(), value.as_sequence()) {
        _ if !has_true(mask) => value,
        (Json::Object(masks), fields, None) if fields.is_some() || value.is_null() => {
            let fields = fields.unwrap_or_default();
            let changed = masks.iter().filter(|(_, mask)| has_true(mask)).map(|(key, mask)| {
                (
                    Text::from(key.as_str()),
                    masked(fields.get(key).cloned().unwrap_or(Value::NULL), mask, change),
                )
            });
            Value::object(fields.iter().map(|(key, it)| (key.clone(), it.clone())).chain(changed))
        }
        (Json::Array(masks), _, Some(items)) => {
            let item = |at| items.get(at).cloned().unwrap_or(Value::NULL);
            let all = 0..items.len().max(masks.len());
            Value::tuple(
                all.map(|at| masked(item(at), masks.get(at).unwrap_or(&Json::Null), change)),
            )
        }
        _ => change(value),
    }
}
