//! Which provider serves each block and each stored object, and with what schema.

mod finding;

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use esker_lang::{Config, ModuleId, Resource, Values, decode_body};
use esker_plan::Plan;
use esker_provider::protocol::{Connection, Provider, SchemaRequest};
use esker_state::{Object, ObjectKey, State};
use esker_value::{
    Diagnostic, Diagnostics, Mode, ModuleStep, ProviderAddress, ProviderSource, ResourceId, Schema,
    Text, Value,
};
use finding::StaticScope;
use foldhash::HashMap;

use crate::Engine;
use crate::testing::Fake;

/// The provider configurations of one run. The first slots are those of `Config::providers`.
pub(crate) struct Providers {
    pub slots: Vec<Slot>,
    /// By slot, and by module where that has a `provider_meta` block for the provider.
    types: HashMap<(Server, Mode, Text), Option<Arc<ResourceType>>>,
    /// The slots that serve objects whose blocks are gone, by the address that the state has.
    stored: HashMap<Arc<ProviderAddress>, Option<usize>>,
    /// Those of the blocks to which a test gives values.
    faked: HashMap<(ModuleId, ResourceId), Arc<ResourceType>>,
}

type Server = (usize, Option<ModuleId>);

pub(crate) struct Slot {
    pub address: Arc<ProviderAddress>,
    /// `None` if Esker lacks it, which has been reported.
    pub provider: Option<Arc<dyn Provider>>,
    is_mocked: bool,
    connection: SharedConnection,
}

/// Set each time that a walk visits the slot's node: the connection, and its marked settings.
type SharedConnection = Arc<RwLock<Option<(Arc<dyn Connection>, Value)>>>;

impl Slot {
    /// With their marks, or null while the provider is not configured.
    pub fn settings(&self) -> Value {
        configured(&self.connection).map_or(Value::NULL, |(_, settings)| settings)
    }

    pub fn connect(&self, connection: Arc<dyn Connection>, settings: Value) {
        *self.connection.write().unwrap_or_else(PoisonError::into_inner) =
            Some((connection, settings));
    }
}

/// A resource or data source type, under one provider configuration.
#[derive(Clone)]
pub(crate) struct ResourceType {
    pub name: Text,
    pub mode: Mode,
    pub schema: Arc<Schema>,
    pub slot: usize,
    pub address: Arc<ProviderAddress>,
    pub provider: Arc<dyn Provider>,
    /// The version of the built-in provider, if a pin makes `provider` run in its place.
    pub pinned_out_version: Option<&'static str>,
    /// The `provider_meta` of its blocks' module, and the schema of that.
    meta: Option<(Value, Arc<Schema>)>,
    connection: SharedConnection,
}

impl ResourceType {
    pub fn connection(&self) -> Result<Arc<dyn Connection>, Diagnostic> {
        let missing = || Diagnostic::error(format!("{} is not configured", self.address));
        let (connection, _) = configured(&self.connection).ok_or_else(missing)?;
        let meta = self.meta.as_ref();
        Ok(meta.and_then(|(meta, schema)| connection.with_meta(meta, schema)).unwrap_or(connection))
    }

    /// A `provider_meta` block that the provider does not take is an error once it would get it.
    pub fn refuse_meta(&self, block: Option<&esker_lang::Block>) -> Result<(), Diagnostic> {
        let Some(block) = block.filter(|_| self.meta.is_none()) else { return Ok(()) };
        let name = &self.address.source.name;
        Err(Diagnostic::error(format!("The provider `{name}` takes no `provider_meta`"))
            .help("remove the block")
            .at(block.span))
    }

    /// The provider's settings with their marks, or null while it is not configured.
    pub fn settings(&self) -> Value {
        configured(&self.connection).map_or(Value::NULL, |(_, settings)| settings)
    }
}

fn faked(schema: &Arc<Schema>, values: Option<&Values>) -> SharedConnection {
    let fake = Fake { schema: schema.clone(), values: values.cloned() };
    Arc::new(RwLock::new(Some((Arc::new(fake), Value::NULL))))
}

fn configured(shared: &SharedConnection) -> Option<(Arc<dyn Connection>, Value)> {
    shared.read().unwrap_or_else(PoisonError::into_inner).clone()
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
        let mut slots = Vec::new();
        for declared in &config.providers {
            slots.push(engine.slot(config, declared, &stored_sources, problems).await);
        }
        let (types, stored, faked) = Default::default();
        let mut providers = Self { slots, types, stored, faked };

        for (id, module) in config.modules.iter().enumerate() {
            for resource in module.module.resources.values() {
                if let Some(server) = server_of(config, id, resource) {
                    let meta = module.module.provider_meta(resource);
                    let loaded = providers.load_type(engine, server, &resource.id, meta).await;
                    problems.keep(
                        loaded.map_err(|errors| errors.map(|error| error.or_at(resource.span))),
                    );
                    providers.fake(config, id, resource);
                }
            }
        }
        let mut last_block = None;
        for (ObjectKey { address, .. }, object) in &state.objects {
            let block = Some((&address.module, &address.resource, &object.provider));
            let is_new_block = std::mem::replace(&mut last_block, block) != block;
            if is_new_block
                && address.resource.mode == Mode::Managed
                && declaration(config, address).is_none()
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
        let faked =
            (!self.faked.is_empty()).then(|| self.faked.get(&(module, resource.id.clone())));
        faked.flatten().or_else(|| self.find(server_of(config, module, resource)?, &resource.id))
    }

    fn fake(&mut self, config: &Config, module: ModuleId, resource: &Resource) {
        let Some(values) = config.faked(module, resource) else { return };
        let Some(real) = self.of_block(config, module, resource) else { return };
        let connection = faked(&real.schema, Some(values));
        let ty = ResourceType { connection, ..ResourceType::clone(real) };
        self.faked.insert((module, resource.id.clone()), Arc::new(ty));
    }

    /// The type of a stored object, whether or not its block is still there.
    pub fn of_object(
        &self,
        config: &Config,
        key: &ObjectKey,
        object: &Object,
    ) -> Option<&Arc<ResourceType>> {
        match declaration(config, &key.address) {
            Some((module, resource)) => self.of_block(config, module, resource),
            None => {
                self.find(((*self.stored.get(&object.provider)?)?, None), &key.address.resource)
            }
        }
    }

    pub fn schemas(&self) -> BTreeMap<String, Arc<Schema>> {
        let entry =
            |ty: &Arc<ResourceType>| (Plan::schema_key(ty.mode, &ty.name), ty.schema.clone());
        self.types.values().flatten().map(entry).collect()
    }

    fn find(&self, server: Server, id: &ResourceId) -> Option<&Arc<ResourceType>> {
        self.types.get(&(server, id.mode, id.type_name.clone()))?.as_ref()
    }

    /// A missing type is an error only the first time that it is asked for.
    async fn load_type(
        &mut self,
        engine: &Engine,
        server @ (slot, _): Server,
        id: &ResourceId,
        meta: Option<&esker_lang::Block>,
    ) -> Result<(), Diagnostics> {
        let (key, Slot { address, provider, is_mocked, connection }) =
            ((server, id.mode, id.type_name.clone()), &self.slots[slot]);
        let Some(provider) = provider.as_ref().filter(|_| !self.types.contains_key(&key)) else {
            return Ok(());
        };
        let entry = self.types.entry(key).or_default();
        let Some(schema) = provider.schema(SchemaRequest::new(id.mode, &id.type_name)).await?
        else {
            return Err(no_such_type(provider.as_ref(), id).await?.into());
        };
        let meta = match meta {
            Some(block) if let Some(schema) = provider.meta_schema().await? => {
                let (runtime, scope) = (engine.static_runtime(), StaticScope { dir: ".", engine });
                Some((decode_body(&block.body, &schema, block.span, &runtime, &scope)?, schema))
            }
            _ => None,
        };
        let connection = if *is_mocked { faked(&schema, None) } else { connection.clone() };
        *entry = Some(Arc::new(ResourceType {
            meta,
            name: id.type_name.clone(),
            mode: id.mode,
            schema,
            slot,
            address: address.clone(),
            provider: provider.clone(),
            pinned_out_version: engine.pinned_out_version(&address.source),
            connection,
        }));
        Ok(())
    }

    async fn load_stored(
        &mut self,
        engine: &Engine,
        id: &ResourceId,
        object: &Object,
    ) -> Result<(), Diagnostics> {
        if !self.stored.contains_key(&object.provider) {
            let slot = self.slot_for_stored(engine, &object.provider);
            self.stored.insert(object.provider.clone(), slot.as_ref().ok().copied());
            slot?;
        }
        match self.stored[&object.provider] {
            Some(slot) => self.load_type(engine, (slot, None), id, None).await,
            None => Ok(()),
        }
    }

    /// Only a default configuration in the root module can be implied, with no settings.
    fn slot_for_stored(
        &mut self,
        engine: &Engine,
        stored: &Arc<ProviderAddress>,
    ) -> Result<usize, Diagnostic> {
        let is_same = |slot: &Slot| {
            (&slot.address.module, &slot.address.alias) == (&stored.module, &stored.alias)
                && slot.address.source.is_same_provider(&stored.source)
        };
        if let Some(slot) = self.slots.iter().position(is_same) {
            return Ok(slot);
        }
        if stored.alias.is_some() || !stored.module.is_empty() {
            return Err(Diagnostic::error(format!(
                "The configuration {stored} is gone, but its objects are not"
            ))
            .help(
                "put the `provider` block back, apply to destroy the objects, and then remove it",
            ));
        }
        let provider = engine.provider(&stored.source)?;
        self.slots.push(Slot {
            address: stored.clone(),
            provider: Some(provider),
            is_mocked: false,
            connection: Arc::default(),
        });
        Ok(self.slots.len() - 1)
    }
}

fn server_of(config: &Config, module: ModuleId, resource: &Resource) -> Option<Server> {
    let node = &config.modules[module];
    let has_meta = node.module.provider_meta(resource).is_some();
    Some((*node.providers.get(&resource.provider)?, has_meta.then_some(module)))
}

/// The module that some steps lead to, whatever their keys, if the configuration still has it.
pub(crate) fn module_at(config: &Config, steps: &[ModuleStep]) -> Option<ModuleId> {
    steps
        .iter()
        .try_fold(0, |module, step| config.modules[module].children.get(&step.name).copied())
}

/// The block that an address belongs to, if the configuration still has it.
pub(crate) fn declaration<'a>(
    config: &'a Config,
    address: &esker_value::Address,
) -> Option<(ModuleId, &'a Arc<Resource>)> {
    let module = module_at(config, &address.module)?;
    Some((module, config.modules[module].module.resources.get(&address.resource)?))
}

async fn no_such_type(provider: &dyn Provider, id: &ResourceId) -> Result<Diagnostic, Diagnostics> {
    let (name, noun) = (&id.type_name, id.mode.noun());
    let error = Diagnostic::error(format!(
        "The provider `{}` has no {noun} type `{name}`",
        provider.source().name
    ));
    let (other_mode, keyword) = match id.mode {
        Mode::Data => (Mode::Managed, "resource"),
        Mode::Managed | Mode::Ephemeral => (Mode::Data, "data"),
    };
    if provider.type_names(other_mode).await?.contains(name) {
        return Ok(
            error.help(format!("it is a {}, so write a `{keyword}` block", other_mode.noun()))
        );
    }
    Ok(error.suggest(name, provider.type_names(id.mode).await?))
}
