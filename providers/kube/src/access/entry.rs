//! One cluster, user or context of a kubeconfig.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_provider::{Diagnostic, Environment, Result};
use esker_value::read_text;
use serde_json::{Map, Value as Json};

pub struct Entry {
    pub environment: Environment,
    pub fields: Json,
    /// Paths in it are relative to this file.
    pub file: PathBuf,
}

pub fn text(value: &Json) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl Entry {
    pub fn with(mut self, fields: Map<String, Json>) -> Self {
        if self.fields.is_null() || self.fields.is_object() {
            fields.into_iter().for_each(|(name, value)| self.fields[name] = value);
        }
        self
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        text(&self.fields[name])
    }

    pub fn fault(&self, what: &str) -> Diagnostic {
        Diagnostic::error(format!("The kubeconfig `{}` {what}", self.file.display()))
    }

    pub fn read(&self, path: &str) -> Result<String> {
        read_text(&self.environment.resolve_setting(self.folder().join(path))).map_err(|error| {
            self.fault(&format!("refers to `{path}`, which cannot be read: {error}"))
        })
    }

    /// What `{name}-data` holds, or else the file that `name` names.
    pub fn pem(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match (self.text(&format!("{name}-data")), self.text(name)) {
            (Some(data), _) => (BASE64_STANDARD.decode(data.replace(['\r', '\n'], "")).map(Some))
                .map_err(|_| self.fault(&format!("has a `{name}-data` that is not valid base64"))),
            (None, Some(path)) => Ok(Some(self.read(path)?.into_bytes())),
            (None, None) => Ok(None),
        }
    }
}
