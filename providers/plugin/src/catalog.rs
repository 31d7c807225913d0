//! All of a provider's schemas, each decoded on first use.

use std::collections::BTreeMap;

use std::sync::{Arc, Mutex, PoisonError};

use esker_provider::Result;
use esker_value::{Diagnostic, Mode, Schema, Text, Type};
use prost::Message;

use crate::schema;
use crate::wire::Protocol;
use crate::wire::schema::{Function, Schemas, ServerCapabilities};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Settings,
    Meta,
    Type(Mode, Text),
}

pub struct Catalog {
    protocol: Protocol,
    pub capabilities: ServerCapabilities,
    encoded: Schemas,
    decoded: Mutex<BTreeMap<Subject, Arc<Schema>>>,
}

impl Catalog {
    pub fn new(protocol: Protocol, encoded: Schemas) -> Self {
        let capabilities = encoded.capabilities.clone().unwrap_or_default();
        Self { protocol, capabilities, encoded, decoded: Mutex::default() }
    }

    pub fn has_same_schemas(&self, other: &Self) -> bool {
        self.protocol == other.protocol && self.encoded == other.encoded
    }

    /// The version of a resource type's identity, and the type that a given one is converted to.
    pub fn identity(&self, type_name: &str) -> Result<Option<(u64, Type)>> {
        let Some(schema) = self.encoded.identities.get(type_name) else { return Ok(None) };
        let attributes = schema.attributes.iter().map(|it| {
            Ok((Text::from(it.name.as_str()), Type::from_json(&it.ty)?, !it.is_required))
        });
        Ok(Some((
            schema.version.try_into()?,
            Type::object_constraint(attributes.collect::<Result<Vec<_>>>()?),
        )))
    }

    fn types(&self, mode: Mode) -> &BTreeMap<String, Vec<u8>> {
        match mode {
            Mode::Managed => &self.encoded.resources,
            Mode::Data => &self.encoded.data_sources,
            Mode::Ephemeral => &self.encoded.ephemeral_resources,
            Mode::List => &self.encoded.lists,
        }
    }

    pub fn type_names(&self, mode: Mode) -> Vec<Text> {
        self.types(mode).keys().map(|name| name.as_str().into()).collect()
    }

    pub fn find(&self, mode: Mode, name: &str) -> Result<Option<Arc<Schema>>> {
        let encoded = self.types(mode).get(name);
        encoded.map(|encoded| self.decode(Subject::Type(mode, name.into()), encoded)).transpose()
    }

    pub fn schema(&self, mode: Mode, name: &str) -> Result<Arc<Schema>> {
        let missing = || Diagnostic::error(format!("The provider has no type `{name}`"));
        self.find(mode, name)?.ok_or_else(missing)
    }

    pub fn settings(&self) -> Result<Arc<Schema>> {
        self.decode(Subject::Settings, &self.encoded.settings)
    }

    pub fn meta(&self) -> Result<Option<Arc<Schema>>> {
        let encoded = self.encoded.provider_meta.as_ref();
        encoded.map(|encoded| self.decode(Subject::Meta, encoded)).transpose()
    }

    pub fn function(&self, name: &str) -> Result<Function> {
        let functions = &self.encoded.functions;
        let encoded = functions.get(name).ok_or_else(|| {
            Diagnostic::error(format!("The provider has no function `{name}`"))
                .suggest(name, functions.keys())
        })?;
        Ok(Function::decode(&encoded[..])?)
    }

    fn decode(&self, subject: Subject, encoded: &[u8]) -> Result<Arc<Schema>> {
        let mut decoded = self.decoded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = decoded.get(&subject) {
            return Ok(known.clone());
        }
        let schema = schema::decode(encoded, self.protocol).map_err(|cause| {
            Diagnostic::error("Cannot read the provider's schema").detail(cause.to_string())
        })?;
        Ok(decoded.entry(subject).or_insert(Arc::new(schema)).clone())
    }
}
