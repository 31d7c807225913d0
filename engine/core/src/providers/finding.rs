//! Finding the provider behind a configuration, before anything is evaluated.

use std::sync::Arc;

use esker_lang::{Config, ProviderConfig, Scope, Target};
use esker_provider::protocol::{Provider, SchemaRequest};
use esker_state::{Object, ObjectKey, State};
use esker_value::{Diagnostic, Diagnostics, ProviderSource, Schema, Span, Value};

use super::{Providers, Slot};
use crate::Engine;
use crate::resource::locate;

impl Engine {
    /// A provider takes its registry from the state or the lock file, so that the state can go back.
    pub(crate) async fn slot(
        &self,
        config: &Config,
        declared: &ProviderConfig,
        stored: &[&ProviderSource],
        problems: &mut Diagnostics,
    ) -> Slot {
        let mut address = declared.address.clone();
        address.source = self.source_meant(address.source, declared.has_source);
        // A provider that cannot start is reported once, and not for each of its types.
        let ready = async {
            if self.plugins.is_none() && !self.is_built_in(&address.source) {
                return Ok(None);
            }
            let provider = self.provider(&address.source)?;
            provider.settings_schema().await?;
            self.specialized(provider, config, declared).map(Some)
        };
        let ready = ready.await.map_err(|errors| errors.map(|error| error.or_at(declared.span)));
        let locked: Vec<_> = self.locked_providers.iter().collect();
        address.source = address.source.as_among(&[stored, &locked]);
        let provider = problems.keep(ready).flatten();
        let is_mocked = declared.block.as_ref().is_some_and(|block| block.mock.is_some());
        Slot { address: Arc::new(address), provider, is_mocked, connection: Arc::default() }
    }

    fn specialized(
        &self,
        provider: Arc<dyn Provider>,
        config: &Config,
        declared: &ProviderConfig,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        let names = provider.static_settings();
        let Some(block) = declared.block.as_ref().filter(|_| !names.is_empty()) else {
            return Ok(provider);
        };
        let scope = StaticScope { dir: &config.modules[declared.module].dir, engine: self };
        let mut settings = Vec::new();
        for written in names.iter().filter_map(|name| block.body.attribute(name)) {
            let value = esker_lang::evaluate(&written.value, &self.static_runtime(), &scope)?;
            settings.push((written.name.clone(), value));
        }
        let settings = Value::object(settings);
        let located = |errors| locate(errors, Some((&block.body, block.span)), &[&settings]);
        Ok(provider.specialized(&settings, &self.environment).map_err(located)?.unwrap_or(provider))
    }

    /// Checks that the built-in providers have the types that a configuration uses.
    pub async fn check_providers(&self, config: &Config) -> Diagnostics {
        let (engine, mut problems) = (Self { plugins: None, ..self.clone() }, Diagnostics::new());
        Providers::new(&engine, config, &State::default(), &mut problems).await;
        problems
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

/// For what is evaluated before there is a graph.
pub(super) struct StaticScope<'a> {
    pub dir: &'a str,
    pub engine: &'a Engine,
}

impl Scope for StaticScope<'_> {
    fn resolve(&self, target: &Target, span: Span) -> Result<Value, Diagnostic> {
        match target {
            Target::PathModule => Ok(self.dir.into()),
            Target::PathRoot => Ok(".".into()),
            Target::PathCwd => Ok(self.engine.environment.path_cwd().into()),
            _ => Err(Diagnostic::error(format!("`{target}` is not known when schemas are loaded"))
                .help("this setting decides the provider's types, so use only `path` and functions")
                .at(span)),
        }
    }
}
