//! State to a state file.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::{InstanceKey, Mode, OPENTOFU_VERSION};

use serde::Serialize;

use super::closure::{Closure, Closures};
use super::{FILE_VERSION, Interrupted, RESOURCE_FIELD, VERSION_FIELD};
use crate::payload::{RawFields, split, take};
use crate::{Intent, Object, ObjectKey, State, StateError, Status, Work};

type Written<T> = Result<T, StateError>;

#[derive(Serialize)]
struct File<'a> {
    version: u64,
    terraform_version: String,
    serial: u64,
    lineage: &'a str,
    outputs: BTreeMap<&'a str, RawFields<'a>>,
    resources: Vec<Resource<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    esker_interrupted: Vec<Interrupted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    esker_run: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    esker_work: Option<Work>,
    #[serde(flatten)]
    foreign: RawFields<'a>,
}

#[derive(Serialize)]
struct Resource<'a> {
    #[serde(skip_serializing_if = "String::is_empty")]
    module: String,
    mode: Mode,
    r#type: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<String>,
    #[serde(flatten)]
    foreign: RawFields<'a>,
    instances: Vec<Instance<'a>>,
}

#[derive(Serialize)]
struct Instance<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    index_key: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<&'a str>,
    /// Set in place of the resource's, if the provider has `for_each`.
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<String>,
    #[serde(flatten)]
    payload: RawFields<'a>,
    #[serde(skip_serializing_if = "Closure::is_empty")]
    dependencies: Closure<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    create_before_destroy: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    esker_prevent_destroy: bool,
    /// Terraform refuses a `status` that it does not know, so it sees such an object as ready.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    esker_incomplete: bool,
}

pub fn write(state: &State) -> Written<String> {
    write_shared(state, None)
}

/// `run` describes the run that stores the file.
pub(crate) fn write_shared(state: &State, run: Option<serde_json::Value>) -> Written<String> {
    let mut foreign = state.fields_of_others()?;
    let terraform_version: Option<String> = take(&mut foreign, VERSION_FIELD)?;
    let closures = Closures::new(state);
    let objects: Vec<(&ObjectKey, &Arc<Object>)> = state.objects.iter().collect();
    let resources = objects.chunk_by(|(a, _), (b, _)| {
        (&a.address.module, &a.address.resource) == (&b.address.module, &b.address.resource)
    });
    let file = File {
        version: FILE_VERSION,
        terraform_version: terraform_version.unwrap_or(OPENTOFU_VERSION.into()),
        serial: state.version.serial,
        lineage: &state.version.lineage,
        outputs: outputs(state)?,
        resources: resources.map(|objects| resource(objects, &closures)).collect::<Written<_>>()?,
        esker_interrupted: state.intents.iter().map(interrupted).collect(),
        esker_work: run.as_ref().and_then(|_| Work::among(&state.foreign_fields)),
        esker_run: run,
        foreign,
    };
    Ok(serde_json::to_string_pretty(&file).map_err(StateError::damaged)? + "\n")
}

fn outputs(state: &State) -> Written<BTreeMap<&str, RawFields<'_>>> {
    state.outputs.iter().map(|(name, output)| Ok((name.as_str(), split(&output.0)?))).collect()
}

/// The file's `outputs` alone.
pub(crate) fn outputs_json(state: &State) -> Written<String> {
    serde_json::to_string(&outputs(state)?).map_err(StateError::damaged)
}

fn interrupted(Intent { key, operation }: &Intent) -> Interrupted {
    let (address, deposed) = (key.address.to_string(), key.deposed.clone());
    Interrupted { address, deposed, operation: operation.verb().into() }
}

/// `objects` are the instances of one resource, and at least one.
fn resource<'a>(
    objects: &[(&'a ObjectKey, &'a Arc<Object>)],
    closures: &'a Closures<'a>,
) -> Written<Resource<'a>> {
    let (ObjectKey { address, .. }, first) = objects[0];
    let has_keys = objects.iter().any(|(_, it)| it.provider.key.is_some());
    let mut resource = Resource {
        module: address.module.to_string(),
        mode: address.resource.mode,
        r#type: &address.resource.type_name,
        name: &address.resource.name,
        provider: (!has_keys).then(|| first.provider.to_string()),
        foreign: RawFields::new(),
        instances: Vec::new(),
    };
    for (key, object) in objects {
        let mut payload = split(&object.payload.0)?;
        payload.remove("provider");
        if let Some(foreign) = payload.remove(RESOURCE_FIELD) {
            resource.foreign = split(foreign.get())?;
        }
        resource.instances.push(Instance {
            index_key: match &key.address.key {
                InstanceKey::None => None,
                InstanceKey::Index(index) => Some((*index).into()),
                InstanceKey::Key(key) => Some(key.as_str().into()),
            },
            status: (object.status == Status::Tainted).then_some("tainted"),
            deposed: key.deposed.as_deref(),
            provider: has_keys.then(|| object.provider.to_string()),
            payload,
            dependencies: closures.of(&key.address.block(), &object.dependencies),
            create_before_destroy: object.create_before_destroy,
            esker_prevent_destroy: object.prevent_destroy,
            esker_incomplete: object.status == Status::Incomplete,
        });
    }
    Ok(resource)
}
