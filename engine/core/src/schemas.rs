//! Providers' schemas outside a plan: for documentation, for comparison, and to show state.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::Config;
use esker_provider::protocol::{Provider, SchemaRequest};
use esker_state::{Object, ObjectKey, State};
use esker_value::schema::Package;
use esker_value::{Diagnostics, Mode, ProviderSource, Schema, Text};

use crate::engine::Engine;
use crate::problems::Result;
use crate::providers::ResolvedProvider;

const MODES: [Mode; 3] = [Mode::Managed, Mode::Data, Mode::Ephemeral];

impl Engine {
    /// Each built-in provider, with its types.
    pub async fn offerings(&self) -> Result<Vec<(ProviderSource, Vec<(Mode, Text)>)>> {
        let mut all = Vec::new();
        for provider in self.compiled_in_providers() {
            all.push((provider.source(), type_keys(provider.as_ref()).await?));
        }
        Ok(all)
    }

    pub async fn types_of(&self, source: &ProviderSource) -> Result<Vec<(Mode, Text)>> {
        type_keys(self.provider(source)?.as_ref()).await
    }

    /// All the schemas of a built-in provider, whatever version is pinned, or else of a binary.
    pub async fn package(&self, source: &ProviderSource) -> Result<Package> {
        let provider =
            self.compiled_in(source).cloned().map_or_else(|| self.provider(source), Ok)?;
        package_of(provider.as_ref(), source).await
    }

    /// The schemas of the providers that a configuration names or the state has objects of.
    pub async fn packages_in_use(&self, config: &Config, state: &State) -> Result<Vec<Package>> {
        packages_in_use(self, config, state).await
    }

    /// The schema by which a stored object can be shown, if its provider is there and it has the
    /// current schema version.
    pub async fn schema_of(&self, key: &ObjectKey, object: &Object) -> Option<Arc<Schema>> {
        let id = &key.address.resource;
        let request = SchemaRequest::new(id.mode, &id.type_name);
        let source = &object.provider.source;
        // Until a pinned binary is installed, the built-in provider knows what is secret.
        let provider = self.provider(source).ok().or_else(|| self.compiled_in(source).cloned())?;
        let schema = provider.schema(request).await.ok()??;
        (object.payload.contents().ok()?.schema_version == schema.version).then_some(schema)
    }
}

async fn packages_in_use(engine: &Engine, config: &Config, state: &State) -> Result<Vec<Package>> {
    let mut problems = Diagnostics::new();
    let mut stored: Vec<&ProviderSource> =
        state.objects.values().map(|it| &it.provider.source).collect();
    stored.dedup();
    let locked = Vec::from_iter(engine.locked_providers());
    let mut providers = Vec::new();
    for declared in &config.providers {
        let resolved =
            ResolvedProvider::new(engine, config, declared, &[&stored, &locked], &mut problems)
                .await;
        providers
            .extend(resolved.provider.map(|provider| (resolved.address.source.clone(), provider)));
    }
    problems.or_ok(())?;
    for need in engine.needs(&[config], state) {
        providers.push((need.source.clone(), engine.provider(&need.source)?));
    }

    let (mut done, mut packages) = (Vec::<ProviderSource>::new(), Vec::new());
    for (source, provider) in providers {
        if !done.iter().any(|it| it.is_same_provider(&source)) {
            packages.push(package_of(provider.as_ref(), &source).await?);
            done.push(source);
        }
    }
    Ok(packages)
}

async fn package_of(provider: &dyn Provider, source: &ProviderSource) -> Result<Package> {
    let mut types = BTreeMap::new();
    for (mode, name) in type_keys(provider).await? {
        let schema = provider.schema(SchemaRequest::new(mode, &name)).await?;
        types.extend(schema.map(|schema| ((mode, name), schema)));
    }
    let settings = Some(provider.settings_schema().await?);
    Ok(Package { address: source.to_string(), settings, types, lacks_rules: false })
}

async fn type_keys(provider: &dyn Provider) -> Result<Vec<(Mode, Text)>> {
    let mut keys = Vec::new();
    for mode in MODES {
        keys.extend(provider.type_names(mode).await?.into_iter().map(|name| (mode, name)));
    }
    Ok(keys)
}
