//! What is remembered about a workspace beside its attributes, and never shown.

use std::collections::{BTreeMap, BTreeSet};

use esker_provider::{Diagnostic, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::api::names::Kind;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Memory {
    /// What each name stood for when it was last looked up, by `kind/name`.
    ids: BTreeMap<String, String>,
    pub default_project: Option<String>,
    /// The `source-name` that a create sent, while it is not known whether that create took effect.
    pub creation_mark: Option<String>,
    salt: String,
    /// By `category/name`.
    pub variables: BTreeMap<String, KnownValue>,
    /// Variables whose optional source was missing.
    pub left_out: BTreeSet<String>,
    /// The next read takes in every item of every collection.
    pub is_importing: bool,
    /// The last apply failed, so state may list items that do not exist.
    pub is_unfinished: bool,
}

/// A variable's value, as it was last sent or seen.
#[derive(Default, Deserialize, Serialize)]
pub struct KnownValue {
    pub id: String,
    /// `None` until the service has confirmed the value.
    pub version: Option<String>,
    pub digest: String,
}

impl Memory {
    pub fn load(private: &[u8]) -> Result<Self> {
        if private.is_empty() {
            return Ok(Self { salt: hex::encode(rand::random::<[u8; 16]>()), ..Self::default() });
        }
        serde_json::from_slice(private).map_err(|_| {
            Diagnostic::error("The private data of the workspace cannot be read")
                .help("remove the workspace from the state, and import it again")
        })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(self)?)
    }

    pub fn remember(&mut self, kind: Kind, name: &str, id: &str) {
        self.ids.insert(format!("{}/{name}", kind.path), id.into());
    }

    pub fn id_named(&self, kind: Kind, name: &str) -> Option<&str> {
        self.ids.get(&format!("{}/{name}", kind.path)).map(String::as_str)
    }

    /// The id that an object of `id` or `name` stands for.
    pub fn id_of<'a>(&'a self, kind: Kind, reference: &'a Json) -> Option<&'a str> {
        reference["id"].as_str().or_else(|| self.id_named(kind, reference["name"].as_str()?))
    }

    /// The key takes part, so that two variables with one value cannot be told to have it.
    pub fn digest(&self, key: &str, value: &str) -> String {
        hex::encode(Sha256::digest([&self.salt, key, value].join("\0")))
    }

    /// Whether this version of a variable is known to hold `value`.
    pub fn holds(&self, key: &str, version: &str, value: &str) -> bool {
        self.variables.get(key).is_some_and(|known| {
            known.version.as_deref() == Some(version) && known.digest == self.digest(key, value)
        })
    }
}
