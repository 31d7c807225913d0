//! A resource or data source type, under one provider configuration.

use std::fmt::Display;
use std::sync::Arc;

use esker_lang::{Resource, Values, decode_body};
use esker_provider::protocol::{self, Connection, Provider, SchemaRequest, ValidateRequest};
use esker_state::{Object, Payload, Status};
use esker_value::{
    Address, Diagnostic, Diagnostics, Mode, ProviderAddress, ResourceId, Schema, Text, Value,
    convert_strictly,
};

use super::connection::SharedConnection;
use super::messages::locate;
use super::mock::Mock;
use super::resolved::ResolvedProvider;
use super::static_scope::StaticScope;
use crate::engine::Engine;
use crate::graph::ProviderId;
use crate::problems::Result;

#[derive(Clone)]
pub(crate) struct ResourceType {
    pub name: Text,
    pub mode: Mode,
    pub schema: Arc<Schema>,
    pub provider_id: ProviderId,
    pub address: Arc<ProviderAddress>,
    pub provider: Arc<dyn Provider>,
    /// The version of the built-in provider, if a pin makes `provider` run in its place.
    pub pinned_out_version: Option<&'static str>,
    /// Whether its provider has `for_each`, and no instance has been chosen yet.
    pub has_keys: bool,
    /// The `provider_meta` of its blocks' module, and the schema of that.
    meta: Option<(Value, Arc<Schema>)>,
    connection: SharedConnection,
}

impl ResourceType {
    /// `None` if the provider is missing, which has been reported.
    pub(super) async fn load(
        engine: &Engine,
        resolved: &ResolvedProvider,
        provider_id: ProviderId,
        id: &ResourceId,
        meta: Option<&esker_lang::Block>,
    ) -> Result<Option<Self>> {
        let Some(provider) = &resolved.provider else { return Ok(None) };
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

        Ok(Some(Self {
            connection: resolved.connection.clone(),
            has_keys: resolved.has_keys,
            meta,
            name: id.type_name.clone(),
            mode: id.mode,
            schema,
            provider_id,
            address: resolved.address.clone(),
            provider: provider.clone(),
            pinned_out_version: engine.pinned_out_version(&resolved.address.source),
        }))
    }

    /// An `import` block's `identity`, as the provider takes it.
    pub async fn identity(&self, given: &Value) -> Result<Value> {
        let Some(constraint) = self.provider.identity_constraint(&self.name).await? else {
            let error =
                Diagnostic::error(format!("The resource type `{}` has no identity", self.name));
            return Err(error.help("import the object by its `id`").into());
        };
        let invalid = |cause: String| {
            let names = constraint
                .as_object()
                .into_iter()
                .flat_map(|it| it.iter())
                .map(|(name, _)| format!("`{name}`"));
            Diagnostic::error(format!("Invalid `identity` for `{}`: {cause}", self.name))
                .help(format!("the identity's attributes are {}", Vec::from_iter(names).join(", ")))
        };
        Ok(convert_strictly(given, constraint)
            .map_err(|error| invalid(error.to_string()))?
            .unmarked_deep())
    }

    /// The same type, for an object to which a test gives values.
    pub(super) fn faked(&self, values: Values, address: &Address) -> Self {
        let mock = Mock::new(self.schema.clone(), values, address);
        Self { connection: SharedConnection::to(mock), has_keys: false, ..self.clone() }
    }

    /// The same type, under one instance of its provider.
    pub fn with_provider_key(&self, key: &Text) -> Self {
        let address =
            Arc::new(ProviderAddress { key: Some(key.clone()), ..(*self.address).clone() });
        Self { address, connection: self.connection.instance(key), has_keys: false, ..self.clone() }
    }

    /// The instances of its provider that have been configured.
    pub fn provider_keys(&self) -> Vec<Text> {
        self.connection.keys()
    }

    /// Fails if a stored object's instance of a provider with `for_each` is gone, or not known.
    pub fn require_provider_instance(&self) -> Result<(), Diagnostic> {
        let address = &self.address;
        match address.key {
            _ if self.has_keys => Err(Diagnostic::error(format!("{address} has `for_each`, and the state does not record which provider instance manages this object"))
                .help("restore the provider configuration that created the object, and apply to destroy the object")),
            Some(_) if self.connection.get().is_none() => Err(Diagnostic::error(format!("The provider configuration {address} was removed, but its resources are still in the state"))
                .help("put the key back in the provider's `for_each`, apply to destroy the \
                     resources, and then remove the key")),
            _ => Ok(()),
        }
    }

    pub async fn validate(&self, config: &Value) -> Diagnostics {
        let request = ValidateRequest::new(self.mode, &self.name, config);
        match self.connection.get() {
            Some(connection) if let Some(verdict) = connection.validate(request).await => verdict,
            _ => self.provider.validate(request).await,
        }
    }

    pub fn connection(&self) -> Result<Arc<dyn Connection>, Diagnostic> {
        let missing = || Diagnostic::error(format!("{} is not configured", self.address));
        let connection = self.connection.get().ok_or_else(missing)?;
        let meta = self.meta.as_ref();
        Ok(meta.and_then(|(meta, schema)| connection.with_meta(meta, schema)).unwrap_or(connection))
    }

    /// Fails if the module has a `provider_meta` block that the provider does not take.
    pub fn refuse_meta(&self, block: Option<&esker_lang::Block>) -> Result<(), Diagnostic> {
        let Some(block) = block.filter(|_| self.meta.is_none()) else { return Ok(()) };
        let name = &self.address.source.name;
        Err(Diagnostic::error(format!("The provider `{name}` does not support `provider_meta`"))
            .help("remove the block")
            .at(block.span))
    }

    /// The provider's settings with their marks, or null while it is not configured.
    pub fn settings(&self) -> Value {
        self.connection.settings()
    }

    /// Points a provider's problems at an object and its block, and takes out the secrets of
    /// `values` and of the provider's settings.
    pub fn locate(
        &self,
        problems: Diagnostics,
        block: Option<&Resource>,
        object: &dyn Display,
        values: &[&Value],
    ) -> Diagnostics {
        if problems.is_empty() {
            return problems;
        }
        let (source, settings) = (block.map(|block| (&block.body, block.span)), self.settings());
        locate(problems, source, &[values, &[&settings]].concat())
            .map(|problem| problem.about(object))
    }

    /// The null object, which providers take for one that does not exist.
    pub fn absent(&self) -> protocol::Instance {
        Value::null(self.schema.ty()).into()
    }

    pub fn check_object(&self, value: &Value) -> Result<(), Diagnostic> {
        if value.as_fields().is_some() && value.ty().conforms_to(self.schema.ty()) {
            return Ok(());
        }
        Err(self.fault("did not return an object that matches its schema"))
    }

    /// An error that says what the provider did wrong.
    pub fn fault(&self, mistake: &str) -> Diagnostic {
        Diagnostic::error(format!("The provider `{}` {mistake}", self.address.source.name))
            .help("this is a bug in the provider; please report it")
    }

    /// An object as state holds it. Its dependencies and unknown fields are those of `earlier`.
    pub fn store(
        &self,
        instance: &protocol::Instance,
        status: Status,
        earlier: Option<&Object>,
    ) -> Result<Object, Diagnostic> {
        let payload = earlier.map(|earlier| &earlier.payload);
        Ok(Object {
            provider: self.address.clone(),
            status,
            dependencies: earlier.map(|earlier| earlier.dependencies.clone()).unwrap_or_default(),
            create_before_destroy: earlier.is_some_and(|earlier| earlier.create_before_destroy),
            prevent_destroy: earlier.is_some_and(|earlier| earlier.prevent_destroy),
            ty: Some(self.schema.ty()),
            payload: Payload::new(
                &instance.value,
                &self.schema,
                &instance.private,
                instance.identity.as_ref(),
                payload,
            )?,
        })
    }
}

async fn no_such_type(provider: &dyn Provider, id: &ResourceId) -> Result<Diagnostic> {
    let (name, noun) = (&id.type_name, id.mode.noun());
    if id.mode == Mode::List && provider.type_names(Mode::Managed).await?.contains(name) {
        return Ok(protocol::unlistable(name));
    }
    let noun = if id.mode == Mode::List { "resource" } else { noun };
    let error = Diagnostic::error(format!(
        "The provider `{}` has no {noun} type `{name}`",
        provider.source().name
    ));
    let (other_mode, keyword) = match id.mode {
        Mode::Data => (Mode::Managed, "resource"),
        Mode::Managed | Mode::Ephemeral => (Mode::Data, "data"),
        Mode::List => return Ok(error.suggest(name, provider.type_names(Mode::List).await?)),
    };
    if provider.type_names(other_mode).await?.contains(name) {
        return Ok(
            error.help(format!("it is a {}, so write a `{keyword}` block", other_mode.noun()))
        );
    }
    Ok(error.suggest(name, provider.type_names(id.mode).await?))
}
