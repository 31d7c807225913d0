//! Puts an author's types together as a provider that the engine can drive.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use esker_value::function::Function;
use esker_value::json::{self, Plain};
use esker_value::{
    Diagnostic, Diagnostics, Environment, Mode, ProviderSource, Schema, Text, Type, Value,
};

use crate::catalog::{Catalog, Erased, LazySpec, Types};
use crate::connection::Connection;
use crate::declare::Upgrader;
use crate::function::UnaryFunction;
use crate::guard::{as_error, guarded, providers_fault};
use crate::protocol::{
    self, ConfigureRequest, MoveRequest, SchemaRequest, UpgradeRequest, ValidateRequest,
};
use crate::validate::validate;
use crate::{DataSource, Object, Resource, Result, SchemaBuilder, StoredAttributes};

/// A provider, ready to hand to Esker's command line. Make one with [`ProviderBuilder`].
pub type Provider = Arc<dyn protocol::Provider>;

type Connect<C> = Box<dyn Fn(&Object, &Environment) -> Result<C> + Send + Sync>;

/// Assembles a provider whose types are lent a client of type `C`.
#[must_use]
pub struct ProviderBuilder<C> {
    source: ProviderSource,
    connect: Connect<C>,
    catalog: Catalog<C>,
    replaced_version: Option<&'static str>,
    fault: Option<Diagnostic>,
}

const SETTINGS: &str = "the provider's settings";

impl<C: Send + Sync + 'static> ProviderBuilder<C> {
    /// `source` is `namespace/name` or `host/namespace/name`, as in `required_providers`.
    ///
    /// `connect` makes the client from the settings, with their defaults filled in. It is called
    /// only when all of them are known. It must not block, so leave logging in to the first request.
    pub fn new(
        source: &str,
        connect: impl Fn(&Object) -> Result<C> + Send + Sync + 'static,
    ) -> Self {
        Self::with_environment(source, move |settings, _| connect(settings))
    }

    /// Like [`new`](Self::new), for a client that reads environment variables or files. `connect`
    /// also gets the root module's [`Environment`], which it may clone and keep.
    pub fn with_environment(
        source: &str,
        connect: impl Fn(&Object, &Environment) -> Result<C> + Send + Sync + 'static,
    ) -> Self {
        let parsed = parse_source(source);
        let fault = parsed.is_none().then(|| {
            providers_fault(format!("The provider's source `{source}` is not `namespace/name`"))
        });
        let last = source.rsplit('/').next().unwrap_or(source);
        let catalog = Catalog {
            local_names: Vec::new(),
            settings: LazySpec::new(SETTINGS.into(), false, SchemaBuilder::default),
            list_settings: LazySpec::new("a list".into(), false, SchemaBuilder::default),
            resources: Types::new(),
            data_sources: Types::new(),
            ephemerals: Types::new(),
            functions: Default::default(),
        };
        let source = parsed.unwrap_or_else(|| ProviderSource::implied_by(last));
        Self { source, connect: Box::new(connect), catalog, replaced_version: None, fault }
    }

    /// Gives the schema of the `provider` block, which is otherwise empty.
    pub fn settings(mut self, schema: fn() -> SchemaBuilder) -> Self {
        self.catalog.settings = LazySpec::new(SETTINGS.into(), false, schema);
        self
    }

    /// Adds a resource type under its full name, such as `cloud_server`.
    pub fn resource<R: Resource<Client = C>>(mut self, name: &str) -> Self {
        let spec = LazySpec::new(format!("`{name}`"), true, R::schema);
        let methods = Box::new(Erased::<R>(PhantomData));
        let is_taken = self.catalog.resources.insert(name.into(), (spec, methods)).is_some();
        self.unless_taken(is_taken, name)
    }

    /// Adds a data source under its full name.
    pub fn data_source<D: DataSource<Client = C>>(mut self, name: &str) -> Self {
        let spec = LazySpec::new(format!("the data source `{name}`"), false, D::schema);
        let methods = Box::new(Erased::<D>(PhantomData));
        let is_taken = self.catalog.data_sources.insert(name.into(), (spec, methods)).is_some();
        self.unless_taken(is_taken, name)
    }

    /// Adds a data source that needs no network or credentials and runs no program. An offline
    /// review reads only these, and only if the provider has no settings.
    pub fn local_data_source<D: DataSource<Client = C>>(mut self, name: &str) -> Self {
        self.catalog.local_names.push(name.into());
        self.data_source::<D>(name)
    }

    /// Adds an ephemeral resource that needs no renewing or closing. Internal.
    #[doc(hidden)]
    pub fn ephemeral<D: DataSource<Client = C>>(mut self, name: &str) -> Self {
        let spec = LazySpec::new(format!("the ephemeral resource `{name}`"), false, D::schema);
        let methods = Box::new(Erased::<D>(PhantomData));
        let is_taken = self.catalog.ephemerals.insert(name.into(), (spec, methods)).is_some();
        self.unless_taken(is_taken, name)
    }

    /// Adds a function of one argument. Internal.
    #[doc(hidden)]
    pub fn function(
        mut self,
        name: &'static str,
        parameter: Type,
        body: fn(&Value, &Environment) -> Result<Value>,
    ) -> Self {
        let is_taken =
            self.catalog.functions.insert(name, UnaryFunction { parameter, body }).is_some();
        self.unless_taken(is_taken, name)
    }

    /// Names the version of the provider binary that it takes the place of. Internal.
    #[doc(hidden)]
    pub fn replacing_binary(self, version: &'static str) -> Self {
        Self { replaced_version: Some(version), ..self }
    }

    fn unless_taken(mut self, is_taken: bool, name: &str) -> Self {
        if is_taken {
            self.fault = Some(providers_fault(format!("The provider adds `{name}` twice")));
        }
        self
    }

    /// Finishes the provider. No schema is built yet, and a mistake is reported on first use.
    pub fn build(self) -> Provider {
        let Self { source, connect, catalog, replaced_version, fault } = self;
        let catalog = fault.map_or(Ok(Arc::new(catalog)), Err);
        Arc::new(Adapter { source, connect, catalog, replaced_version })
    }
}

fn parse_source(source: &str) -> Option<ProviderSource> {
    let source = source.to_lowercase();
    let parts: Vec<&str> = source.split('/').collect();
    let (host, namespace, name) = match parts[..] {
        _ if parts.contains(&"") => return None,
        [namespace, name] => (ProviderSource::DEFAULT_HOST, namespace, name),
        [host, namespace, name] => (host, namespace, name),
        _ => return None,
    };
    Some(ProviderSource { host: host.into(), namespace: namespace.into(), name: name.into() })
}

struct Adapter<C> {
    source: ProviderSource,
    connect: Connect<C>,
    catalog: Result<Arc<Catalog<C>>>,
    replaced_version: Option<&'static str>,
}

impl<C> Adapter<C> {
    fn catalog(&self) -> Result<&Arc<Catalog<C>>> {
        self.catalog.as_ref().map_err(Clone::clone)
    }
}

#[async_trait]
impl<C: Send + Sync + 'static> protocol::Provider for Adapter<C> {
    fn source(&self) -> ProviderSource {
        self.source.clone()
    }

    fn stands_in_for(&self) -> Option<&'static str> {
        self.replaced_version
    }

    async fn settings_schema(&self) -> Result<Arc<Schema>, Diagnostics> {
        Ok(self.catalog()?.settings.get()?.schema.clone())
    }

    async fn type_names(&self, mode: Mode) -> Result<Vec<Text>, Diagnostics> {
        let catalog = self.catalog()?;
        Ok(match mode {
            Mode::Managed | Mode::List => {
                catalog.resources.keys().map(|name| name.as_str().into()).collect()
            }
            Mode::Data => catalog.data_sources.keys().map(|name| name.as_str().into()).collect(),
            Mode::Ephemeral => catalog.ephemerals.keys().map(|name| name.as_str().into()).collect(),
        })
    }

    async fn schema(&self, request: SchemaRequest<'_>) -> Result<Option<Arc<Schema>>, Diagnostics> {
        let spec = self.catalog()?.find(request.mode, request.type_name).map(LazySpec::get);
        Ok(spec.transpose()?.map(|spec| spec.schema.clone()))
    }

    fn function(&self, name: &str) -> Result<Box<dyn Function>, Diagnostics> {
        let functions = &self.catalog()?.functions;
        let missing = || protocol::no_such_function(name).suggest(name, functions.keys());
        Ok(Box::new(*functions.get(name).ok_or_else(missing)?))
    }

    async fn validate_settings(&self, settings: &Value) -> Diagnostics {
        let spec = self.catalog().and_then(|catalog| catalog.settings.get());
        spec.and_then(|spec| validate(spec, &self.source.name, settings)).unwrap_or_else(Into::into)
    }

    async fn validate(&self, request: ValidateRequest<'_>) -> Diagnostics {
        let ValidateRequest { mode, type_name, config } = request;
        let spec = self.catalog().and_then(|catalog| catalog.spec(mode, type_name));
        spec.and_then(|spec| validate(spec, type_name, config)).unwrap_or_else(Into::into)
    }

    async fn upgrade(&self, request: UpgradeRequest<'_>) -> Result<Value, Diagnostics> {
        let UpgradeRequest { type_name, version, attributes } = request;
        let spec = self.catalog()?.spec(Mode::Managed, type_name)?;
        let current = spec.schema.version;
        if version == current {
            return Ok(decode(attributes, type_name, spec.schema.ty())?);
        }
        let steps = (version..current).map(|from| spec.upgraders.get(&from).cloned());
        let Some(steps) = steps.collect::<Option<Vec<_>>>().filter(|_| version < current) else {
            let summary = format!(
                "The provider cannot upgrade `{type_name}` from schema version {version} to {current}"
            );
            let help = "apply once with a release of the provider that reads that version";
            return Err(Diagnostic::error(summary).help(help).into());
        };
        Ok(decode(&rewritten(attributes, steps).await?, type_name, spec.schema.ty())?)
    }

    async fn move_object(
        &self,
        request: MoveRequest<'_>,
    ) -> Result<Option<protocol::Answer>, Diagnostics> {
        let MoveRequest { type_name, source, stored, .. } = request;
        let spec = self.catalog()?.spec(Mode::Managed, type_name)?;
        let Some(mover) = spec.movers.iter().find(|it| {
            (it.type_name.as_str(), it.version) == (stored.type_name, stored.version)
                && it.source.parse().is_ok_and(|own| source.is_same_provider(&own))
        }) else {
            return Ok(None);
        };
        let attributes = rewritten(stored.attributes, vec![mover.convert.clone()]).await?;
        Ok(Some(decode(&attributes, type_name, spec.schema.ty())?.into()))
    }

    fn is_local(&self, data_source: &str) -> bool {
        self.catalog().is_ok_and(|catalog| catalog.local_names.iter().any(|it| it == data_source))
    }

    async fn configure(
        &self,
        request: ConfigureRequest<'_>,
    ) -> Result<Arc<dyn protocol::Connection>, Diagnostics> {
        let catalog = self.catalog()?.clone();
        let spec = catalog.settings.get()?;
        let settings = Object::new(&spec.layout.with_defaults(request.settings), spec.schema.ty());
        let client = match settings.value.has_unknown() {
            true => Err(unknown_settings(&self.source, &settings.value)),
            false => Ok(guarded(|| (self.connect)(&settings, request.environment))
                .flatten()
                .map_err(as_error)?),
        };
        Ok(Arc::new(Connection { catalog, environment: request.environment.clone(), client }))
    }
}

fn decode(attributes: &str, type_name: &str, ty: Type) -> Result<Value> {
    json::decode(attributes, ty).map_err(|error| {
        Diagnostic::error(format!("The `{type_name}` in the state does not match its schema"))
            .detail(error.to_string())
    })
}

/// Runs an author's steps where they may block.
async fn rewritten(attributes: &str, steps: Vec<Upgrader>) -> Result<String> {
    let attributes = attributes.to_owned();
    let work = move || guarded(|| upgraded(&attributes, &steps)).flatten().map_err(as_error);
    tokio::task::spawn_blocking(work).await?
}

fn upgraded(attributes: &str, steps: &[Upgrader]) -> Result<String> {
    let stored = json::decode_untyped(attributes)?;
    let fields =
        stored.as_fields().ok_or_else(|| Diagnostic::error("The stored object is empty"))?;
    let mut stored: StoredAttributes =
        fields.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
    steps.iter().try_for_each(|upgrade| upgrade(&mut stored))?;
    Ok(Plain(&Value::object(stored)).to_json()?)
}

fn unknown_settings(source: &ProviderSource, settings: &Value) -> Diagnostic {
    let unknown = settings.as_fields().unwrap_or_default().iter().filter(|it| it.1.has_unknown());
    let names: Vec<String> = unknown.map(|(name, _)| format!("`{name}`")).collect();
    Diagnostic::error(format!("The configuration of the provider `{}` has values that are not known yet", source.name))
        .detail(format!("the provider cannot reach its service without {}", names.join(", ")))
        .help(
            "first apply the resources that those values depend on, without the blocks that use this provider",
        )
}
