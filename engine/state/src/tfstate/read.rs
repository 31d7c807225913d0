//! A state file to state.

use std::sync::Arc;

use esker_value::{
    Address, BlockAddress, InstanceKey, Mode, ProviderAddress, ResourceId, Text, is_identifier,
};
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::{FILE_VERSION, Interrupted, RESOURCE_FIELD, RUN_FIELD};
use crate::payload::{RawFields, bad_field, split, take};
use crate::{
    Dependencies, Intent, Object, ObjectKey, Operation, Origin, Output, Payload, State, StateError,
    Status, Version,
};

const DEPENDENCIES_FIELD: &str = "dependencies";

type Read<T> = Result<T, StateError>;

/// Why a text is not a state file that Esker can take. It quotes no value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StateFileError(String);

pub fn read(text: &str) -> Result<State, StateFileError> {
    parse(text, |mut fields| {
        fields.remove(RUN_FIELD);
        state(fields)
    })
}

/// For a file that is changed in place. The state comes with the JSON of the run that wrote it, if that was Esker's.
pub(crate) fn read_shared(text: &str) -> Result<(State, Option<String>), StateFileError> {
    parse(text, |mut fields| {
        let run = fields.remove(RUN_FIELD).map(|raw| raw.get().to_owned());
        Ok((state(fields)?, run))
    })
}

/// Reads only the lineage and the serial, which an encrypted file has in the clear too.
pub fn origin(text: &str) -> Result<Origin, StateFileError> {
    parse(text, |mut fields| take_origin(&mut fields))
}

fn take_origin(fields: &mut RawFields<'_>) -> Read<Origin> {
    let serial = take::<i64>(fields, "serial")?.try_into().map_err(|_| bad_field("serial"))?;
    Ok(Origin { lineage: take(fields, "lineage")?, serial })
}

fn parse<T>(text: &str, read: fn(RawFields<'_>) -> Read<T>) -> Result<T, StateFileError> {
    let fields = serde_json::from_str(text).map_err(|error| {
        StateFileError(format!(
            "it is not a JSON object (line {}, column {})",
            error.line(),
            error.column()
        ))
    })?;
    read(fields).map_err(|error| match error {
        StateError::Damaged(cause) => StateFileError(cause),
        other => StateFileError(other.to_string()),
    })
}

fn state(mut fields: RawFields<'_>) -> Read<State> {
    if fields.contains_key("encrypted_data") {
        return Err(StateError::damaged(
            "it is encrypted, and there is no `encryption` block or TF_ENCRYPTION to decrypt it",
        ));
    }
    match take(&mut fields, "version")? {
        FILE_VERSION => {}
        0 => return Err(bad_field("version")),
        other => {
            return Err(StateError::Damaged(format!(
                "it has version {other}, and Esker reads version {FILE_VERSION}, which Terraform writes from 0.13 on"
            )));
        }
    }
    let Origin { lineage, serial } = take_origin(&mut fields)?;
    let mut state =
        State { version: Version { lineage, serial, ..Version::default() }, ..State::default() };
    for (name, raw) in nested::<RawFields>(&mut fields, "outputs")? {
        let output = Output(compact(raw.get()).into());
        output.value().map_err(|error| within(&format!("output {name:?}"), error))?;
        state.outputs.insert(name.into(), output);
    }
    let mut lists = DependencyLists::default();
    for resource in nested::<Vec<&RawValue>>(&mut fields, "resources")? {
        add_resource(&mut state, split(resource.get())?, &mut lists)?;
    }
    state.intents = take_intents(&mut fields)?;
    fields.retain(|_, raw| raw.get() != "null");
    if !fields.is_empty() {
        state.foreign_fields = joined(&fields)?;
    }
    Ok(state)
}

fn take_intents(fields: &mut RawFields<'_>) -> Read<Vec<Intent>> {
    const FIELD: &str = "esker_interrupted";
    let intent = |Interrupted { address, deposed, operation }| {
        let operation = Operation::ALL.into_iter().find(|it| it.verb() == operation)?;
        Some(Intent { key: ObjectKey { address: address.parse().ok()?, deposed }, operation })
    };
    let listed: Vec<Interrupted> = take(fields, FIELD)?;
    listed.into_iter().map(|it| intent(it).ok_or_else(|| bad_field(FIELD))).collect()
}

fn add_resource<'a>(
    state: &mut State,
    mut fields: RawFields<'a>,
    lists: &mut DependencyLists<'a>,
) -> Read<()> {
    let mut name = |field| match take::<Text>(&mut fields, field)? {
        name if is_identifier(&name) => Ok(name),
        _ => Err(bad_field(field)),
    };
    let (type_name, name) = (name("type")?, name("name")?);
    // OpenTofu lists ephemeral resources, which have no object to keep.
    if fields.get("mode").is_some_and(|mode| mode.get() == "\"ephemeral\"") {
        return Ok(());
    }
    let mode = take::<Option<Mode>>(&mut fields, "mode")?.ok_or_else(|| bad_field("mode"))?;
    let module = take::<String>(&mut fields, "module")?.parse().map_err(StateError::damaged)?;
    let base =
        Address { module, resource: ResourceId { mode, type_name, name }, key: InstanceKey::None };
    let context = |error| within(&base.to_string(), error);

    let provider = take_provider(&mut fields).map_err(context)?;
    let instances = nested::<Vec<&RawValue>>(&mut fields, "instances").map_err(context)?;
    // The keys of the instances say the same.
    fields.remove("each");
    let foreign = (!fields.is_empty())
        .then(|| to_raw_value(&fields))
        .transpose()
        .map_err(StateError::damaged)?;
    for instance in instances {
        let mut fields = split(instance.get()).map_err(context)?;
        let dependencies = lists.read(fields.remove(DEPENDENCIES_FIELD)).map_err(context)?;
        let mut fields: RawFields<'_> = fields;
        fields.extend(foreign.as_deref().map(|raw| (RESOURCE_FIELD.to_owned(), raw)));
        let key = object_key(&base, &mut fields).map_err(context)?;
        // OpenTofu names the provider in each instance if that has `for_each`.
        let own = take_provider(&mut fields).map_err(context)?.or_else(|| provider.clone());
        let own = own.ok_or_else(|| context(StateError::damaged("it names no provider")))?;
        let object = object(own, dependencies, fields).map_err(context)?;
        if state.objects.insert(key.clone(), Arc::new(object)).is_some() {
            return Err(StateError::Damaged(format!("{key} is listed twice")));
        }
    }
    Ok(())
}

fn object_key(base: &Address, fields: &mut RawFields<'_>) -> Read<ObjectKey> {
    let key = match take(fields, "index_key")? {
        serde_json::Value::Null => InstanceKey::None,
        serde_json::Value::String(key) => InstanceKey::Key(key.into()),
        other => InstanceKey::Index(other.as_u64().ok_or_else(|| bad_field("index_key"))?),
    };
    let deposed = Some(take::<Text>(fields, "deposed")?).filter(|key| !key.is_empty());
    Ok(ObjectKey { address: base.with_key(key), deposed })
}

fn take_provider(fields: &mut RawFields<'_>) -> Read<Option<Arc<ProviderAddress>>> {
    let text = Some(take::<String>(fields, "provider")?).filter(|it| !it.is_empty());
    text.map(|text| text.parse().map(Arc::new).map_err(StateError::damaged)).transpose()
}

fn object(
    provider: Arc<ProviderAddress>,
    dependencies: Dependencies,
    mut fields: RawFields<'_>,
) -> Read<Object> {
    let is_incomplete: bool = take(&mut fields, "esker_incomplete")?;
    let status = match take::<String>(&mut fields, "status")?.as_str() {
        "" if is_incomplete => Status::Incomplete,
        "" => Status::Ready,
        "tainted" => Status::Tainted,
        _ => return Err(bad_field("status")),
    };
    let object = Object {
        provider,
        status,
        dependencies,
        create_before_destroy: take(&mut fields, "create_before_destroy")?,
        prevent_destroy: take(&mut fields, "esker_prevent_destroy")?,
        ty: None,
        payload: Payload(joined(&fields)?.into()),
    };
    object.payload.contents()?;
    Ok(object)
}

/// The file repeats whole lists and each block in them many times, so each is parsed only once.
#[derive(Default)]
struct DependencyLists<'a> {
    lists: HashMap<&'a str, Dependencies>,
    /// `None` for an ephemeral resource.
    blocks: HashMap<&'a str, Option<BlockAddress>>,
}

impl<'a> DependencyLists<'a> {
    fn read(&mut self, list: Option<&'a RawValue>) -> Read<Dependencies> {
        let json = list.map_or("null", RawValue::get);
        if let Some(known) = self.lists.get(json) {
            return Ok(known.clone());
        }
        let names: Option<Vec<&RawValue>> =
            serde_json::from_str(json).map_err(|_| bad_field(DEPENDENCIES_FIELD))?;
        let blocks =
            names.into_iter().flatten().filter_map(|name| self.block(name.get()).transpose());
        let set = blocks.collect::<Read<Dependencies>>()?;
        Ok(self.lists.entry(json).or_insert(set).clone())
    }

    fn block(&mut self, json: &'a str) -> Read<Option<BlockAddress>> {
        if let Some(known) = self.blocks.get(json) {
            return Ok(known.clone());
        }
        let name: String = serde_json::from_str(json).map_err(|_| bad_field(DEPENDENCIES_FIELD))?;
        let block = (!is_ephemeral(&name))
            .then(|| name.parse())
            .transpose()
            .map_err(StateError::damaged)?;
        Ok(self.blocks.entry(json).or_insert(block).clone())
    }
}

/// Whether a dependency is on an ephemeral resource, which no destroy has to wait for.
fn is_ephemeral(mut address: &str) -> bool {
    while let Some((_, rest)) = address.strip_prefix("module.").and_then(|it| it.split_once('.')) {
        address = rest;
    }
    address.strip_prefix("ephemeral.").is_some_and(|rest| rest.contains('.'))
}

/// Removes a field that holds further raw JSON.
fn nested<'a, T: Deserialize<'a> + Default>(fields: &mut RawFields<'a>, name: &str) -> Read<T> {
    let parsed = fields.remove(name).map(|raw| serde_json::from_str::<Option<T>>(raw.get()));
    Ok(parsed.transpose().map_err(|_| bad_field(name))?.flatten().unwrap_or_default())
}

fn within(place: &str, error: StateError) -> StateError {
    match error {
        StateError::Damaged(cause) => StateError::Damaged(format!("{place}: {cause}")),
        other => other,
    }
}

fn joined(fields: &RawFields<'_>) -> Read<String> {
    Ok(compact(&serde_json::to_string(fields).map_err(StateError::damaged)?))
}

/// Drops the white space between tokens. Parsing and printing would round the numbers.
fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let keep = |c: &char| {
        in_string ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
        in_string || !c.is_ascii_whitespace()
    };
    json.chars().filter(keep).collect()
}
