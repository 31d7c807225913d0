//! All the schemas of one provider.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Mode, Schema, Text};

/// What a provider offers, or what a schema file describes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Package {
    /// Its source address, or else its name.
    pub address: String,
    /// The schema of its `provider` block. A CRD has none, and nor has a single type.
    pub settings: Option<Arc<Schema>>,
    pub types: BTreeMap<(Mode, Text), Arc<Schema>>,
    /// It came in a format that has no place for defaults and rules.
    pub lacks_rules: bool,
}

impl Package {
    pub fn name(&self) -> &str {
        self.address.rsplit('/').next().unwrap_or_default()
    }

    /// Its types of one mode, by name.
    pub fn types_of(&self, mode: Mode) -> impl Iterator<Item = (&Text, &Schema)> {
        let types = self.types.iter().filter(move |((its_mode, _), _)| *its_mode == mode);
        types.map(|((_, name), schema)| (name, &**schema))
    }

    /// How users name a type: `local_file` or `data.local_file`.
    pub fn label((mode, name): &(Mode, Text)) -> String {
        format!("{}{name}", mode.prefix())
    }
}
