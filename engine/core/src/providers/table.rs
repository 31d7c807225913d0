//! Which provider serves each block and each stored object, and with what schema.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::{Config, ModuleId, Resource};
use esker_plan::Plan;
use esker_state::{Object, ObjectKey, State};
use esker_value::{
    Address, Diagnostic, Diagnostics, Mode, ProviderAddress, ProviderSource, ResourceId, Schema,
    Text,
};
use foldhash::{HashMap, HashSet};

use super::resolved::{ResolvedProvider, request_schemas};
use super::resource_type::ResourceType;
use crate::engine::Engine;
use crate::graph::ProviderId;
use crate::problems::Result;

/// The provider configurations of one run, and the types that it uses.
pub(crate) struct Providers {
    resolved: Vec<ResolvedProvider>,
    /// `None` for a type that could not be loaded.
    types: HashMap<TypeKey, Option<Arc<ResourceType>>>,
    /// The configurations that have any of those types.
    used: HashSet<ProviderId>,
    /// The configurations that serve objects whose blocks are gone, by their address in the state.
    stored: HashMap<Arc<ProviderAddress>, Option<ProviderId>>,
}

#[derive(PartialEq, Eq, Hash)]
struct TypeKey {
    provider_id: ProviderId,
    /// The block's module, if that has a `provider_meta` block for the provider.
    meta_of: Option<ModuleId>,
    mode: Mode,
    name: Text,
}

impl TypeKey {
    fn new(provider_id: ProviderId, id: &ResourceId) -> Self {
        Self { provider_id, meta_of: None, mode: id.mode, name: id.type_name.clone() }
    }

    fn of_block(config: &Config, module: ModuleId, resource: &Resource) -> Option<Self> {
        let node = &config.modules[module];
        let meta_of = node.module.provider_meta(resource).map(|_| module);
        Some(Self { meta_of, ..Self::new(*node.providers.get(&resource.provider)?, &resource.id) })
    }
}

impl Providers {
    /// Finds the providers and schemas of every block, and of every stored object with no block.
    pub async fn new(
        engine: &Engine,
        config: &Config,
        state: &State,
        problems: &mut Diagnostics,
    ) -> Self {
        let mut stored_sources: Vec<&ProviderSource> =
            state.objects.values().map(|it| &it.provider.source).collect();
        stored_sources.dedup();
        let locked = Vec::from_iter(engine.locked_providers());
        // OpenTofu reads Terraform's addresses too, but not the other way round.
        let readable_by_both = state.is_shared.then(ProviderSource::any_of_terraforms);
        let known = [&stored_sources[..], &locked, &Vec::from_iter(&readable_by_both)];
        request_schemas(engine, config);
        let mut resolved = Vec::new();
        for declared in &config.providers {
            resolved.push(ResolvedProvider::new(engine, config, declared, &known, problems).await);
        }
        let (types, used, stored) = Default::default();
        let mut providers = Self { resolved, types, used, stored };

        for (id, module) in config.modules.iter().enumerate() {
            for resource in module.module.resources.values() {
                if let Some(key) = TypeKey::of_block(config, id, resource) {
                    let meta = module.module.provider_meta(resource);
                    let loaded = providers.load_type(engine, key, &resource.id, meta).await;
                    problems.keep(
                        loaded.map_err(|errors| errors.map(|error| error.or_at(resource.span))),
                    );
                }
            }
        }
        let mut last_block = None;
        for (ObjectKey { address, .. }, object) in &state.objects {
            let block = Some((&address.module, &address.resource, &object.provider));
            let is_new_block = std::mem::replace(&mut last_block, block) != block;
            if is_new_block
                && address.resource.mode == Mode::Managed
                && config.declaration(address).is_none()
            {
                let loaded = providers.load_stored(engine, &address.resource, object).await;
                problems.keep(loaded.map_err(|errors| errors.map(|error| error.about(address))));
            }
        }
        providers
    }

    /// `None` if the provider or the type is missing, which has been reported.
    pub fn of_block(
        &self,
        config: &Config,
        module: ModuleId,
        resource: &Resource,
    ) -> Option<&Arc<ResourceType>> {
        self.find(&TypeKey::of_block(config, module, resource)?)
    }

    /// The type for one object, if a test gives it values.
    pub fn faked(
        config: &Config,
        ty: &ResourceType,
        address: &Address,
    ) -> Option<Arc<ResourceType>> {
        Some(Arc::new(ty.faked(config.faked(ty.provider_id, address)?, address)))
    }

    /// The type of a stored object, whether or not its block is still there. Where the provider has
    /// `for_each`, it is that of the instance which the state names.
    pub fn of_object(
        &self,
        config: &Config,
        key: &ObjectKey,
        object: &Object,
    ) -> Option<Arc<ResourceType>> {
        let ty = match config.declaration(&key.address) {
            Some((module, resource)) => self.of_block(config, module, resource),
            None => self
                .find(&TypeKey::new((*self.stored.get(&object.provider)?)?, &key.address.resource)),
        }?;
        let provider_key =
            object.provider.key.as_ref().filter(|_| object.provider.is_same_block(&ty.address));
        let instance =
            || provider_key.map_or_else(|| ty.clone(), |it| Arc::new(ty.with_provider_key(it)));
        Some(Self::faked(config, ty, &key.address).unwrap_or_else(instance))
    }

    /// Whether any block or stored object has this provider configuration.
    pub fn is_used(&self, provider_id: ProviderId) -> bool {
        self.used.contains(&provider_id)
    }

    /// Ends the provider processes that were configured for an earlier plan or apply.
    pub async fn start_afresh(&self) {
        for provider in self.resolved.iter().filter_map(|it| it.provider.as_ref()) {
            provider.start_afresh().await;
        }
    }

    pub fn schemas(&self) -> BTreeMap<String, Arc<Schema>> {
        let entry =
            |ty: &Arc<ResourceType>| (Plan::schema_key(ty.mode, &ty.name), ty.schema.clone());
        self.types.values().flatten().map(entry).collect()
    }

    /// Indexed by [`ProviderId`].
    pub fn resolved(&self) -> &[ResolvedProvider] {
        &self.resolved
    }

    fn find(&self, key: &TypeKey) -> Option<&Arc<ResourceType>> {
        self.types.get(key)?.as_ref()
    }

    /// A missing type is an error only the first time that it is asked for.
    async fn load_type(
        &mut self,
        engine: &Engine,
        key: TypeKey,
        id: &ResourceId,
        meta: Option<&esker_lang::Block>,
    ) -> Result {
        if self.types.contains_key(&key) {
            return Ok(());
        }
        let provider_id = key.provider_id;
        self.used.insert(provider_id);
        let entry = self.types.entry(key).or_default();
        let loaded = ResourceType::load(engine, &self.resolved[provider_id], provider_id, id, meta);
        *entry = loaded.await?.map(Arc::new);
        Ok(())
    }

    async fn load_stored(&mut self, engine: &Engine, id: &ResourceId, object: &Object) -> Result {
        if !self.stored.contains_key(&object.provider) {
            let provider_id = self.resolve_stored(engine, &object.provider);
            self.stored.insert(object.provider.clone(), provider_id.as_ref().ok().copied());
            provider_id?;
        }
        match self.stored[&object.provider] {
            Some(provider_id) => {
                self.load_type(engine, TypeKey::new(provider_id, id), id, None).await
            }
            None => Ok(()),
        }
    }

    /// Only a default configuration in the root module can be implied, with no settings.
    fn resolve_stored(
        &mut self,
        engine: &Engine,
        stored: &Arc<ProviderAddress>,
    ) -> Result<ProviderId, Diagnostic> {
        let is_same = |it: &ResolvedProvider| it.address.is_same_block(stored);
        if let Some(provider_id) = self.resolved.iter().position(is_same) {
            return Ok(provider_id);
        }
        if stored.alias.is_some() || !stored.module.is_empty() {
            return Err(Diagnostic::error(format!(
                "The provider configuration {stored} was removed, but its resources are still in the state"
            ))
            .help(
                "put the `provider` block back, apply to destroy the resources, and then remove the block",
            ));
        }
        let provider = engine.provider(&stored.source)?;
        self.resolved.push(ResolvedProvider::implied(stored.clone(), provider));
        Ok(self.resolved.len() - 1)
    }
}
