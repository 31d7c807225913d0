//! How an author declares a schema.

pub(crate) mod attr;
pub(crate) mod compile;
pub(crate) mod modifier;
pub mod rule;
pub mod validator;

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_value::Value;

use crate::Result;
use attr::Attr;
use rule::Rule;

/// An object as an earlier schema version stored it. No schema is applied: arrays are tuples, maps
/// are objects, and an attribute of type `any` is an object of its `value` and its `type`.
pub type StoredAttributes = BTreeMap<String, Value>;

pub(crate) type Upgrader = Arc<dyn Fn(&mut StoredAttributes) -> Result<()> + Send + Sync>;

/// How an object of another type becomes one of this.
pub(crate) struct Mover {
    pub source: String,
    pub type_name: String,
    pub version: u64,
    pub convert: Upgrader,
}

/// The schema of a resource, a data source, a provider's settings or a nested object.
///
/// A mistake in it, such as a default of the wrong type, is reported when its type is first used.
#[must_use]
#[derive(Default)]
pub struct SchemaBuilder {
    description: String,
    deprecated: Option<String>,
    version: u64,
    upgraders: BTreeMap<u64, Upgrader>,
    movers: Vec<Mover>,
    attrs: Vec<(String, Attr)>,
    rules: Vec<Rule>,
}

impl SchemaBuilder {
    /// A schema with no attributes, at version 0.
    pub fn new(description: impl Into<String>) -> Self {
        Self { description: description.into(), ..Self::default() }
    }

    /// Adds an attribute.
    pub fn attr(mut self, name: impl Into<String>, attr: Attr) -> Self {
        self.attrs.push((name.into(), attr));
        self
    }

    /// Adds a check across several of this object's attributes.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Warns wherever the type is used. `advice` says what to use instead.
    pub fn deprecated(mut self, advice: impl Into<String>) -> Self {
        self.deprecated = Some(advice.into());
        self
    }

    /// Sets the version that is stored with each object. Adding or dropping an attribute needs no
    /// new version: a missing one reads as null, and an extra one is dropped.
    pub fn version(mut self, version: u64) -> Self {
        self.version = version;
        self
    }

    /// Says how an object of version `from` becomes one of version `from + 1`. An older object
    /// passes through each upgrader in turn, and a missing one is an error. It may block.
    pub fn upgrader(
        mut self,
        from: u64,
        upgrade: impl Fn(&mut StoredAttributes) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.upgraders.insert(from, Arc::new(upgrade));
        self
    }

    /// Lets a `moved` block turn an object of another type into one of this. `source` is that
    /// type's provider, such as `hashicorp/null`, and `version` the version of its schema.
    /// `convert` works as an upgrader does, and leads to the current version.
    pub fn moved_from(
        mut self,
        source: &str,
        type_name: &str,
        version: u64,
        convert: impl Fn(&mut StoredAttributes) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (source, type_name) = (source.into(), type_name.into());
        self.movers.push(Mover { source, type_name, version, convert: Arc::new(convert) });
        self
    }
}
