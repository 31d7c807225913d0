//! The one interface through which the engine drives every provider, in the shape of Terraform's
//! plugin protocol. Internal: it may change in any release.
//!
//! Only `validate` sees marks, so that its messages can leave secrets out. Everywhere else the
//! engine lifts marks off, and puts them back on the answer.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use esker_value::function::Function;
use esker_value::{
    Diagnostic, Diagnostics, Environment, Identity, Mode, Path, ProviderAddress, ProviderSource,
    Schema, Text, Type, Value,
};
pub use tokio_util::sync::CancellationToken;

/// A provider that has not been configured. Nothing here needs credentials or a network.
#[async_trait]
pub trait Provider: Send + Sync {
    fn source(&self) -> ProviderSource;

    /// The version of the provider binary that it replaces, if it replaces one.
    fn stands_in_for(&self) -> Option<&'static str> {
        None
    }

    /// The schema of its `provider` block.
    async fn settings_schema(&self) -> Result<Arc<Schema>, Diagnostics>;

    /// The schema of its `provider_meta` block, if it takes one.
    async fn meta_schema(&self) -> Result<Option<Arc<Schema>>, Diagnostics> {
        Ok(None)
    }

    /// The settings on which its types depend, which must be known before anything is evaluated.
    fn static_settings(&self) -> &'static [&'static str] {
        &[]
    }

    /// The provider with the types that follow from an object of its static settings.
    fn specialized(
        &self,
        _settings: &Value,
        _environment: &Environment,
    ) -> Result<Option<Arc<dyn Provider>>, Diagnostics> {
        Ok(None)
    }

    async fn type_names(&self, mode: Mode) -> Result<Vec<Text>, Diagnostics>;

    /// `None` if it has no such type.
    async fn schema(&self, request: SchemaRequest<'_>) -> Result<Option<Arc<Schema>>, Diagnostics>;

    /// What an `import` block's `identity` is converted to, or `None` if the resource type has no identity.
    /// The attributes that the provider can do without are optional.
    async fn identity_constraint(&self, _type_name: &str) -> Result<Option<Type>, Diagnostics> {
        Ok(None)
    }

    fn function(&self, name: &str) -> Result<Box<dyn Function>, Diagnostics> {
        Err(no_such_function(name).into())
    }

    /// `settings` may hold unknowns and marks.
    async fn validate_settings(&self, settings: &Value) -> Diagnostics;

    /// Checks what the schema's plain data cannot say. It runs again as values become known.
    async fn validate(&self, request: ValidateRequest<'_>) -> Diagnostics;

    /// Turns stored attributes, of this or any earlier schema version, into a current object.
    async fn upgrade(&self, request: UpgradeRequest<'_>) -> Result<Value, Diagnostics>;

    /// Turns the stored attributes of another type into a current object, or gives `None` if it
    /// does not know that type.
    async fn move_object(&self, _request: MoveRequest<'_>) -> Result<Option<Answer>, Diagnostics> {
        Ok(None)
    }

    /// Whether reading a data source needs no network or credentials, and runs no program.
    fn is_local(&self, _data_source: &str) -> bool {
        false
    }

    async fn configure(
        &self,
        request: ConfigureRequest<'_>,
    ) -> Result<Arc<dyn Connection>, Diagnostics>;

    /// A connection that only plans, with no credentials and no network. A provider makes no client
    /// of unknown settings.
    async fn configure_offline(
        &self,
        ConfigureRequest { address, settings, environment }: ConfigureRequest<'_>,
    ) -> Result<Arc<dyn Connection>, Diagnostics> {
        let unknowns = settings.items().iter().map(|it| Value::unknown(it.ty()));
        self.configure(ConfigureRequest::new(
            address,
            &settings.with_items(unknowns.collect()),
            environment,
        ))
        .await
    }

    /// Called before each plan and each apply. A provider binary keeps what it has learnt of its
    /// service, so it ends the processes that were configured for the one before.
    async fn start_afresh(&self) {}

    /// Called once, when the command has no more use for it.
    async fn shut_down(&self) {}
}

pub(crate) fn no_such_function(name: &str) -> Diagnostic {
    Diagnostic::error(format!("The built-in provider has no function `{name}`"))
}

pub fn unlistable(type_name: &str) -> Diagnostic {
    Diagnostic::error(format!("The provider cannot list objects of the type `{type_name}`"))
        .help("look the object's id up in its service, and write an `import` block for it")
}

/// A configured provider.
#[async_trait]
pub trait Connection: Send + Sync {
    /// Those that configuring it gave.
    fn warnings(&self) -> Diagnostics {
        Diagnostics::new()
    }

    /// The connection for the blocks of a module that has a `provider_meta` block.
    fn with_meta(&self, _meta: &Value, _schema: &Schema) -> Option<Arc<dyn Connection>> {
        None
    }

    /// Takes the place of [`Provider::upgrade`], for a provider that may ask its service.
    async fn upgrade(&self, _request: UpgradeRequest<'_>) -> Option<Answer> {
        None
    }

    /// Takes the place of [`Provider::validate`], for a provider that may go by its settings.
    async fn validate(&self, _request: ValidateRequest<'_>) -> Option<Diagnostics> {
        None
    }

    /// Gives the object as it is now, or null if it is gone.
    async fn read(&self, request: ReadRequest<'_>) -> Answer;

    async fn read_data(&self, request: DataRequest<'_>) -> Answer;

    /// Opens an ephemeral resource. Left unopened, it is unknown.
    async fn open(&self, _request: DataRequest<'_>) -> (Answer, Option<Box<dyn Lease>>) {
        (Answer::new(Value::UNKNOWN.into(), Diagnostics::new()), None)
    }

    /// Gives enough of the object with an id or an identity for `read` to do the rest.
    async fn import(&self, request: ImportRequest<'_>) -> Answer;

    /// Finds the objects of a type that exist, whether or not any state has them.
    async fn list(&self, request: ListRequest<'_>) -> (Vec<Listed>, Diagnostics) {
        (Vec::new(), unlistable(request.type_name).into())
    }

    /// Plans a create or an update. If the answer asks for a replacement, the engine plans again
    /// with no prior object. It plans once more at apply, when the configuration is known.
    async fn plan(&self, request: PlanRequest<'_>) -> Answer;

    /// Plans a delete that is not part of a replacement. The object is null, with the private data
    /// that `apply` is to get.
    async fn plan_delete(&self, request: ReadRequest<'_>) -> Answer {
        Answer::new(request.prior.deleted(), Diagnostics::new())
    }

    /// Creates (null `prior`), deletes (null `planned`) or updates. The answer's object is whatever
    /// exists afterwards, even beside an error: null only if nothing does.
    async fn apply(&self, request: ApplyRequest<'_>) -> Answer;
}

/// Keeps an ephemeral resource valid until it is closed.
#[async_trait]
pub trait Lease: Send + Sync {
    async fn close(self: Box<Self>) -> Diagnostics;
}

/// An object, with the provider's private data about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub value: Value,
    pub private: Vec<u8>,
    pub identity: Option<Identity>,
}

impl Instance {
    /// The same object, with other attributes.
    #[must_use]
    pub fn with_value(&self, value: Value) -> Self {
        Self { value, private: self.private.clone(), identity: self.identity.clone() }
    }

    /// As a delete plans it.
    #[must_use]
    pub fn deleted(&self) -> Self {
        self.with_value(Value::null(self.value.ty()))
    }
}

impl From<Value> for Instance {
    fn from(value: Value) -> Self {
        Self { value, private: Vec::new(), identity: None }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// Beside an error, only that of `apply` means anything.
    pub object: Instance,
    pub diagnostics: Diagnostics,
    /// From `plan`: the rules that shaped it.
    pub effects: Vec<Effect>,
    /// From a failed `apply`: the object is sound but unfinished, so it is to be updated rather
    /// than replaced.
    pub incomplete: bool,
    /// From a failed `apply`: no answer came, so nobody knows what was done.
    pub is_lost: bool,
    /// From `plan` and `apply`: it comes from Terraform's older SDK, which cannot keep to the
    /// configuration or the plan exactly.
    pub is_approximate: bool,
}

impl Answer {
    pub fn new(object: Instance, diagnostics: Diagnostics) -> Self {
        Self {
            object,
            diagnostics,
            effects: Vec::new(),
            incomplete: false,
            is_lost: false,
            is_approximate: false,
        }
    }
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self::new(value.into(), Diagnostics::new())
    }
}

/// One object that [`Connection::list`] found.
#[derive(Clone, Debug)]
pub struct Listed {
    pub display_name: String,
    /// The attributes that tell it from all other objects of its type.
    pub identity: Value,
    pub identity_version: u64,
    /// The id to import it by, if the provider takes no identity.
    pub import_id: Option<Text>,
    /// `None` unless the request asked for it.
    pub object: Option<Value>,
}

/// Where a provider that is not built in runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Launch {
    /// Esker starts it. The name of the file for its schemas changes whenever the executable does.
    Executable { path: PathBuf, schema_cache: Option<PathBuf> },
    /// Someone else has started it, as `TF_REATTACH_PROVIDERS` says.
    Running { protocol: u8, network: String, address: String },
}

/// A rule of the provider that changed a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    /// A path into a set stops at the set.
    pub path: Path,
    /// The rule's description, such as "Changing it replaces the object."
    pub rule: String,
    pub replaces: bool,
}

/// Lets a create or an update put its object on disk before it waits for anything.
#[async_trait]
pub trait Checkpoint: Send + Sync {
    /// Returns once the object is durable. Unknown parts are stored as null.
    async fn save(&self, object: Instance) -> Result<(), Diagnostics>;
}

macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        pub struct $name<'a> {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        impl<'a> $name<'a> {
            pub fn new($($field: $ty),*) -> Self {
                Self { $($field),* }
            }
        }
    )*};
}

requests! {
    SchemaRequest {
        mode: Mode,
        type_name: &'a str,
    }
    ValidateRequest {
        mode: Mode,
        type_name: &'a str,
        /// Has the schema's type, with null for what is left out. It may hold unknowns and marks.
        config: &'a Value,
    }
    UpgradeRequest {
        type_name: &'a str,
        /// The schema version that stored the attributes. It is never above the current one.
        version: u64,
        /// JSON, as in Terraform's state file.
        attributes: &'a str,
    }
    MoveRequest {
        type_name: &'a str,
        source: &'a ProviderSource,
        /// The object as its old type stored it.
        stored: UpgradeRequest<'a>,
        private: &'a [u8], identity: Option<&'a Identity>,
    }
    ConfigureRequest {
        address: &'a ProviderAddress,
        /// At plan time a setting may be unknown. It then never falls back to a default.
        settings: &'a Value,
        environment: &'a Environment,
    }
    ReadRequest {
        type_name: &'a str,
        prior: &'a Instance,
        cancel: &'a CancellationToken,
    }
    ImportRequest {
        type_name: &'a str,
        /// Empty if there is an identity.
        id: &'a str,
        /// Wholly known, and of the type that [`Provider::identity_constraint`] gives.
        identity: Option<&'a Value>,
        cancel: &'a CancellationToken,
    }
    ListRequest {
        type_name: &'a str,
        /// Wholly known.
        config: &'a Value,
        /// Whether to give all the attributes of each object.
        includes_objects: bool,
        /// The most objects to give. At least 1.
        limit: usize,
        cancel: &'a CancellationToken,
    }
    DataRequest {
        type_name: &'a str,
        /// Wholly known.
        config: &'a Value,
        cancel: &'a CancellationToken,
    }
    PlanRequest {
        type_name: &'a str,
        /// Null for a create.
        prior: &'a Instance,
        config: &'a Value,
        /// `config` before `ignore_changes` put parts of `prior` into it.
        written: &'a Value,
        /// The last apply left the object unfinished, so there is an update even with no change.
        incomplete: bool,
        /// Whether this is a plan that reads the objects in state.
        refreshes: bool,
    }
    ApplyRequest {
        type_name: &'a str,
        prior: &'a Instance,
        planned: &'a Instance,
        /// Wholly known, and null for a delete.
        config: &'a Value,
        /// `config` before `ignore_changes` put parts of `prior` into it.
        written: &'a Value,
        checkpoint: &'a dyn Checkpoint,
        /// Set when the user asks to stop.
        cancel: &'a CancellationToken,
    }
}
