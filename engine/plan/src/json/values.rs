//! The tree of modules and resources that both state and `planned_values` are.

use std::collections::BTreeMap;
use std::fmt::Display;

use esker_state::{Object, ObjectKey, Status};
use esker_value::json::Plain;
use esker_value::{Address, InstanceKey, Mode, ModuleInstance, ProviderSource, Text, Type, Value};
use serde::{Serialize, Serializer};

use super::masks::{Known, Mask};
use crate::Change;

#[derive(Serialize)]
pub(super) struct Values<'a> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<&'a Text, Output<'a>>,
    pub root_module: Module<'a>,
}

/// An output that is not wholly known has neither type nor value.
#[derive(Serialize)]
pub(super) struct Output<'a> {
    sensitive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Plain<'a>>,
}

impl<'a> Output<'a> {
    pub fn new(value: &'a Value) -> Self {
        let known = Some(value).filter(|value| !value.has_unknown());
        Self {
            sensitive: value.marks().is_sensitive(),
            r#type: known.map(Value::ty),
            value: known.map(Plain),
        }
    }
}

pub(super) fn outputs<'a>(
    values: impl Iterator<Item = (&'a Text, &'a Value)>,
) -> BTreeMap<&'a Text, Output<'a>> {
    values.map(|(name, value)| (name, Output::new(value))).collect()
}

#[derive(Default, Serialize)]
pub(super) struct Module<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<Resource<'a>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    address: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty", serialize_with = "as_list")]
    child_modules: BTreeMap<ModuleInstance, Module<'a>>,
}

impl<'a> Module<'a> {
    pub fn of(resources: impl Iterator<Item = Resource<'a>>) -> Self {
        let mut root = Self::default();
        for resource in resources {
            let steps = &resource.identity.address.module;
            let module = (1..=steps.len()).fold(&mut root, |module, depth| {
                let entry = module.child_modules.entry(steps[..depth].iter().cloned().collect());
                entry.or_insert_with_key(|address| Self {
                    address: address.to_string(),
                    ..Self::default()
                })
            });
            module.resources.push(resource);
        }
        root
    }
}

fn as_list<K, V: Serialize, S: Serializer>(
    map: &BTreeMap<K, V>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(map.values())
}

pub(super) fn as_text<S: Serializer>(
    value: &impl Display,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// The fields that name an instance.
#[derive(Serialize)]
pub(super) struct Identity<'a> {
    #[serde(serialize_with = "as_text")]
    address: &'a Address,
    mode: Mode,
    r#type: &'a Text,
    name: &'a Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<Index<'a>>,
    #[serde(serialize_with = "as_text")]
    provider_name: &'a ProviderSource,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Index<'a> {
    Count(u64),
    Key(&'a Text),
}

impl<'a> Identity<'a> {
    pub fn new(address: &'a Address, provider_name: &'a ProviderSource) -> Self {
        let index = match &address.key {
            InstanceKey::None => None,
            InstanceKey::Index(index) => Some(Index::Count(*index)),
            InstanceKey::Key(key) => Some(Index::Key(key)),
        };
        let resource = &address.resource;
        Self {
            address,
            mode: resource.mode,
            r#type: &resource.type_name,
            name: &resource.name,
            index,
            provider_name,
        }
    }
}

#[derive(Serialize)]
pub(super) struct Resource<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    schema_version: u64,
    values: Known<'a>,
    sensitive_values: Mask<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tainted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed_key: Option<&'a Text>,
}

impl<'a> Resource<'a> {
    fn new(identity: Identity<'a>, schema_version: u64, value: &'a Value) -> Self {
        let (values, sensitive_values) = (Known(value), Mask::Sensitive(value));
        Self {
            identity,
            schema_version,
            values,
            sensitive_values,
            depends_on: Vec::new(),
            tainted: false,
            deposed_key: None,
        }
    }

    pub fn planned(change: &'a Change, schema_version: u64) -> Self {
        Self::new(
            Identity::new(&change.key.address, &change.provider.source),
            schema_version,
            &change.after,
        )
    }

    pub fn stored(
        key: &'a ObjectKey,
        object: &'a Object,
        schema_version: u64,
        value: &'a Value,
    ) -> Self {
        let own = key.address.block();
        let others = object.dependencies.blocks().into_iter().filter(|block| **block != own);
        Self {
            depends_on: others.map(ToString::to_string).collect(),
            tainted: object.status == Status::Tainted,
            deposed_key: key.deposed.as_ref(),
            ..Self::new(Identity::new(&key.address, &object.provider.source), schema_version, value)
        }
    }
}
