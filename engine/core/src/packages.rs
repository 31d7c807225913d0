//! Whole providers' schemas, for documentation and comparison.

use std::collections::BTreeMap;

use esker_lang::Config;
use esker_provider::protocol::{Provider, SchemaRequest};
use esker_state::State;
use esker_value::schema::Package;
use esker_value::{Diagnostics, Mode, ProviderSource, Text};

use crate::Engine;

const MODES: [Mode; 2] = [Mode::Managed, Mode::Data];

impl Engine {
    /// Each built-in provider, with its types.
    pub async fn offerings(&self) -> Result<Vec<(ProviderSource, Vec<(Mode, Text)>)>, Diagnostics> {
        let mut all = Vec::new();
        for provider in self.providers.iter() {
            all.push((provider.source(), type_keys(provider.as_ref()).await?));
        }
        Ok(all)
    }

    /// All the schemas of a built-in provider.
    pub async fn package(&self, source: &ProviderSource) -> Result<Package, Diagnostics> {
        let provider = self.provider(source).ok_or_else(|| self.no_such_provider(source))?;
        let mut types = BTreeMap::new();
        for (mode, name) in type_keys(provider.as_ref()).await? {
            let schema = provider.schema(SchemaRequest::new(mode, &name)).await?;
            types.extend(schema.map(|schema| ((mode, name), schema)));
        }
        let settings = Some(provider.settings_schema().await?);
        Ok(Package { address: source.to_string(), settings, types, lacks_rules: false })
    }

    /// The schemas of the providers that a configuration names or the state has objects of.
    pub async fn packages_in_use(
        &self,
        config: &Config,
        state: &State,
    ) -> Result<Vec<Package>, Diagnostics> {
        let mut problems = Diagnostics::new();
        let mut stored: Vec<&ProviderSource> =
            state.objects.values().map(|it| &it.provider.source).collect();
        stored.dedup();
        let slots = config.providers.iter().map(|it| self.slot(it, &stored, &mut problems));
        let mut sources: Vec<ProviderSource> = slots.map(|it| it.address.source.clone()).collect();
        sources.extend(stored.into_iter().cloned());
        let required = config.modules.iter().flat_map(|it| it.module.required_providers.values());
        sources.extend(required.filter_map(|it| it.source.clone()));
        problems.or_ok(())?;

        let (mut done, mut packages) = (Vec::<ProviderSource>::new(), Vec::new());
        for source in sources {
            if !done.iter().any(|it| it.is_same_provider(&source)) {
                packages.push(self.package(&source).await?);
                done.push(source);
            }
        }
        Ok(packages)
    }
}

async fn type_keys(provider: &dyn Provider) -> Result<Vec<(Mode, Text)>, Diagnostics> {
    let mut keys = Vec::new();
    for mode in MODES {
        keys.extend(provider.type_names(mode).await?.into_iter().map(|name| (mode, name)));
    }
    Ok(keys)
}
