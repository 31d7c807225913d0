//! Secrets and ConfigMaps: from the provider's settings, or else from a cluster.

mod cluster;

use std::collections::BTreeMap;

use esker_provider::{Diagnostic, Environment, Object, Result};
use serde::Deserialize;
use serde_json::Value as Json;

use cluster::Cluster;

/// The keys of one Secret or ConfigMap. A null counts as missing.
type Entries = BTreeMap<String, Option<String>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Store {
    Secrets,
    ConfigMaps,
}

impl Store {
    pub const ALL: [Self; 2] = [Self::Secrets, Self::ConfigMaps];

    pub fn noun(self) -> &'static str {
        self.either("Secret", "ConfigMap")
    }

    /// The provider's setting that holds them.
    pub fn setting(self) -> &'static str {
        self.either("secrets", "config_maps")
    }

    /// The attribute that selects a key of one.
    pub fn selector(self) -> &'static str {
        self.either("secret_key_ref", "config_map_key_ref")
    }

    fn either<T>(self, for_secrets: T, for_config_maps: T) -> T {
        if self == Self::Secrets { for_secrets } else { for_config_maps }
    }
}

pub enum Failure {
    /// The object or its key is not there.
    Missing(Diagnostic),
    /// The cluster did not say.
    Unreadable(Diagnostic),
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        let (Failure::Missing(error) | Failure::Unreadable(error)) = failure;
        error
    }
}

pub struct Sources {
    settings: Settings,
    environment: Environment,
}

#[derive(Deserialize)]
struct Settings {
    secrets: Option<BTreeMap<String, Option<Entries>>>,
    config_maps: Option<BTreeMap<String, Option<Entries>>>,
    kubernetes: Option<Cluster>,
}

impl Sources {
    pub fn new(settings: &Object, environment: &Environment) -> Result<Self> {
        Ok(Self { settings: settings.parse()?, environment: environment.clone() })
    }

    /// The value that a selector of `name`, `key` and `optional` stands for. `None` if it is
    /// missing and optional.
    pub async fn value(&self, store: Store, selector: &Json) -> Result<Option<String>, Failure> {
        let [name, key] = ["name", "key"].map(|it| selector[it].as_str().unwrap_or_default());
        let own = store.either(&self.settings.secrets, &self.settings.config_maps).as_ref();
        let entries = match (own.and_then(|all| all.get(name)?.clone()), &self.settings.kubernetes)
        {
            (None, Some(cluster)) => cluster
                .read(&self.environment, store, name, key)
                .await
                .map_err(Failure::Unreadable)?,
            (entries, _) => entries,
        };
        match entries.as_ref().and_then(|entries| entries.get(key)?.as_deref()) {
            Some(value) => Ok(Some(store.either(value.trim(), value).to_owned())),
            None if selector["optional"] == true => Ok(None),
            None => Err(Failure::Missing(self.missing(store, name, key, entries.is_some()))),
        }
    }

    fn missing(&self, store: Store, name: &str, key: &str, has_object: bool) -> Diagnostic {
        let (noun, setting) = (store.noun(), store.setting());
        if has_object {
            return Diagnostic::error(format!("The {noun} {name:?} has no key {key:?}"));
        }
        let other_way = match self.settings.kubernetes {
            Some(_) => "create it in the cluster",
            None => "set `kubernetes` to read it from a cluster",
        };
        Diagnostic::error(format!("There is no {noun} {name:?} to read the key {key:?} from"))
            .help(format!("add it to the provider's `{setting}`, or {other_way}"))
    }
}
