//! All of a provider's schemas, each decoded on first use, and the file that keeps them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use esker_provider::Result;
use esker_value::{Diagnostic, Mode, Schema, Text};
use prost::Message;

use crate::schema;
use crate::wire::Protocol;
use crate::wire::schema::{Function, Schemas, ServerCapabilities};

/// Follows the protocol's number at the start of the file. Raise it when `Schemas` gains a field.
const FORMAT: u8 = 1;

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

    /// `None` if the file is missing or damaged.
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        let (rest, sum) = bytes.split_last_chunk()?;
        let (protocol, encoded) = match rest {
            _ if crc32fast::hash(rest).to_le_bytes() != *sum => return None,
            [5, FORMAT, encoded @ ..] => (Protocol::Five, encoded),
            [6, FORMAT, encoded @ ..] => (Protocol::Six, encoded),
            _ => return None,
        };
        Some(Self::new(protocol, Schemas::decode(encoded).ok()?))
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        let mut bytes = vec![self.protocol as u8, FORMAT];
        self.encoded.encode(&mut bytes)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&bytes)?;
        Ok(draft.persist(path).map(drop)?)
    }

    fn types(&self, mode: Mode) -> &BTreeMap<String, Vec<u8>> {
        match mode {
            Mode::Managed => &self.encoded.resources,
            Mode::Data => &self.encoded.data_sources,
            Mode::Ephemeral => &self.encoded.ephemeral_resources,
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
