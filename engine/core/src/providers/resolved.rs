//! Finding the provider behind a provider configuration, before anything is evaluated.

use std::sync::Arc;

use esker_lang::{Config, ProviderConfig};
use esker_provider::protocol::{Connection, Provider};
use esker_value::{Diagnostics, ProviderAddress, ProviderSource, Text, Value};

use super::connection::SharedConnection;
use super::messages::locate;
use super::static_scope::StaticScope;
use crate::engine::Engine;
use crate::problems::Result;

/// A provider configuration, with the provider that serves it.
pub(crate) struct ResolvedProvider {
    pub address: Arc<ProviderAddress>,
    /// `None` if Esker lacks it, which has been reported.
    pub provider: Option<Arc<dyn Provider>>,
    /// Whether its block has `for_each`.
    pub(super) has_keys: bool,
    pub(super) connection: SharedConnection,
}

impl ResolvedProvider {
    /// The address keeps the registry that the state or the lock file names, so that Terraform or
    /// OpenTofu can still use the state. `known` are the sources of those, in order of precedence.
    pub async fn new(
        engine: &Engine,
        config: &Config,
        declared: &ProviderConfig,
        known: &[&[&ProviderSource]],
        problems: &mut Diagnostics,
    ) -> Self {
        let mut address = declared.address.clone();
        address.source = engine.source_meant(address.source, declared.has_source);
        // A provider that cannot start is reported once, and not for each of its types.
        let ready = async {
            if !engine.has_plugins() && !engine.is_built_in(&address.source) {
                return Ok(None);
            }
            let provider = engine.provider(&address.source)?;
            provider.settings_schema().await?;
            specialized(engine, provider, config, declared).map(Some)
        };
        let ready = ready.await.map_err(|errors| errors.map(|error| error.or_at(declared.span)));
        address.source = address.source.as_among(known);
        Self {
            address: Arc::new(address),
            provider: problems.keep(ready).flatten(),
            has_keys: declared.block.as_ref().is_some_and(|block| block.repetition.has_keys()),
            connection: SharedConnection::default(),
        }
    }

    /// An empty configuration, for a provider that only the state still uses.
    pub(super) fn implied(address: Arc<ProviderAddress>, provider: Arc<dyn Provider>) -> Self {
        Self {
            address: Arc::new(ProviderAddress { key: None, ..(*address).clone() }),
            provider: Some(provider),
            has_keys: false,
            connection: SharedConnection::default(),
        }
    }

    /// With their marks, or null while the provider is not configured.
    pub fn settings(&self) -> Value {
        self.connection.settings()
    }

    pub fn connect(&self, key: Option<&Text>, connection: Arc<dyn Connection>, settings: Value) {
        match key {
            Some(key) => self.connection.instance(key).set(connection, settings),
            None => self.connection.set(connection, settings),
        }
    }
}

/// Has all binaries load their schemas at once, which takes seconds for a large one whose schemas are
/// not cached. [`ResolvedProvider::new`] then waits for each, and reports any failure.
pub(super) fn request_schemas(engine: &Engine, config: &Config) {
    for declared in &config.providers {
        let source = engine.source_meant(declared.address.source.clone(), declared.has_source);
        if !engine.is_built_in(&source)
            && let Ok(provider) = engine.provider(&source)
        {
            tokio::spawn(async move { provider.settings_schema().await.is_ok() });
        }
    }
}

/// Some providers have settings that decide which types they offer.
fn specialized(
    engine: &Engine,
    provider: Arc<dyn Provider>,
    config: &Config,
    declared: &ProviderConfig,
) -> Result<Arc<dyn Provider>> {
    let names = provider.static_settings();
    let Some(block) = declared.block.as_ref().filter(|_| !names.is_empty()) else {
        return Ok(provider);
    };
    let scope = StaticScope { dir: &config.modules[declared.module].dir, engine };
    let mut settings = Vec::new();
    for written in names.iter().filter_map(|name| block.body.attribute(name)) {
        let value = esker_lang::evaluate(&written.value, &engine.static_runtime(), &scope)?;
        settings.push((written.name.clone(), value));
    }
    let settings = Value::object(settings);
    let located = |errors| locate(errors, Some((&block.body, block.span)), &[&settings]);
    Ok(provider.specialized(&settings, engine.environment()).map_err(located)?.unwrap_or(provider))
}
