//! The functions and providers that a run can use, and where each provider comes from.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use esker_lang::{Module, ProviderConfig, Runtime};
use esker_provider::protocol::Provider;
use esker_value::function::{Functions, Phase};
use esker_value::{Diagnostic, Environment, ProviderSource};

/// The functions and providers that a program was built with. Its methods run on tokio, whose
/// threads need stacks of `STACK_BYTES`.
#[derive(Clone)]
pub struct Engine {
    functions: Arc<Functions>,
    providers: Arc<[Arc<dyn Provider>]>,
    /// The built-in providers whose binaries run instead, because another version is pinned.
    pinned_out: Vec<ProviderSource>,
    plugins: Option<Arc<dyn Plugins>>,
    environment: Environment,
    locked_providers: Arc<[ProviderSource]>,
}

/// Finds the providers that are not built in.
pub trait Plugins: Send + Sync {
    /// Gives the same provider each time.
    fn find(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostic>;
}

impl Engine {
    /// Of two providers with one source, the earlier is used.
    pub fn new(
        functions: Arc<Functions>,
        providers: Vec<Arc<dyn Provider>>,
        environment: Environment,
    ) -> Self {
        Self {
            functions,
            providers: providers.into(),
            pinned_out: Vec::new(),
            plugins: None,
            environment,
            locked_providers: Arc::default(),
        }
    }

    /// The providers of `.terraform.lock.hcl`, which show what registry the folder is used with.
    #[must_use]
    pub fn with_locked_providers(self, sources: Vec<ProviderSource>) -> Self {
        Self { locked_providers: sources.into(), ..self }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The same engine, for another folder, other variables or another revision.
    #[must_use]
    pub fn in_environment(&self, environment: Environment) -> Self {
        Self { environment, ..self.clone() }
    }

    #[must_use]
    pub fn with_plugins(self, plugins: Arc<dyn Plugins>) -> Self {
        Self { plugins: Some(plugins), ..self }
    }

    /// For what is evaluated while modules are loaded, when no time is known.
    pub fn static_runtime(&self) -> Runtime {
        self.runtime(Phase::Validate, UNIX_EPOCH)
    }

    /// For a test file's variables, in which the time and random ids are known at once.
    pub fn test_runtime(&self) -> Runtime {
        self.runtime(Phase::Apply, SystemTime::now())
    }

    pub(crate) fn runtime(&self, phase: Phase, plan_time: SystemTime) -> Runtime {
        Runtime::new(self.functions.clone(), self.environment.clone(), phase, plan_time)
    }

    pub(crate) fn without_plugins(&self) -> Self {
        Self { plugins: None, ..self.clone() }
    }

    pub(crate) fn has_plugins(&self) -> bool {
        self.plugins.is_some()
    }

    pub fn locked_providers(&self) -> &[ProviderSource] {
        &self.locked_providers
    }

    /// Every built-in provider, whatever version is pinned.
    pub(crate) fn compiled_in_providers(&self) -> &[Arc<dyn Provider>] {
        &self.providers
    }

    /// The built-in provider with this source, whatever version is pinned.
    pub(crate) fn compiled_in(&self, source: &ProviderSource) -> Option<&Arc<dyn Provider>> {
        self.providers.iter().find(|provider| provider.source().is_same_provider(source))
    }

    fn built_in(&self, source: &ProviderSource) -> Option<&Arc<dyn Provider>> {
        self.compiled_in(source).filter(|_| self.pinned_out_version(source).is_none())
    }

    /// Each built-in provider that stands in for a binary, with that binary's version.
    pub fn stand_ins(&self) -> impl Iterator<Item = (ProviderSource, &'static str)> {
        let sources = self.providers.iter().map(|it| it.source());
        sources.filter_map(|it| Some((it.clone(), self.compiled_in(&it)?.stands_in_for()?)))
    }

    /// The same engine, in which binaries run in place of exactly these built-in providers.
    #[must_use]
    pub fn with_pinned_out(&self, pinned_out: Vec<ProviderSource>) -> Self {
        Self { pinned_out, ..self.clone() }
    }

    /// The version of the built-in provider, if a pin makes the binary run in its place.
    pub fn pinned_out_version(&self, source: &ProviderSource) -> Option<&'static str> {
        self.pinned_out.iter().find(|it| it.is_same_provider(source))?;
        self.compiled_in(source)?.stands_in_for()
    }

    pub fn is_built_in(&self, source: &ProviderSource) -> bool {
        self.built_in(source).is_some()
    }

    pub fn has_built_in(&self, declared: &ProviderConfig) -> bool {
        self.is_built_in(&self.source_meant(declared.address.source.clone(), declared.has_source))
    }

    pub(crate) fn provider(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Provider>, Diagnostic> {
        match (self.built_in(source), &self.plugins) {
            (Some(provider), _) => Ok(provider.clone()),
            (None, Some(plugins)) => plugins.find(source).map_err(|error| {
                match self.pinned_out_version(source).filter(|_| error.detail.is_none()) {
                    Some(version) => error.detail(format!(
                        "The built-in provider is version {version}, but the configuration pins another version."
                    )),
                    None => error,
                }
            }),
            (None, None) => Err(Diagnostic::error(format!("Esker has no provider {source}"))),
        }
    }

    /// The provider that a module means by a local name.
    pub fn source_in(&self, module: &Module, name: &str) -> ProviderSource {
        let is_written = module.required_providers.get(name).is_some_and(|it| it.source.is_some());
        self.source_meant(module.source_named(name), is_written)
    }

    pub fn functions(&self) -> &Functions {
        &self.functions
    }

    /// A name with no written source means the built-in provider of that name, if there is one.
    pub(crate) fn source_meant(&self, source: ProviderSource, is_written: bool) -> ProviderSource {
        if is_written || self.is_built_in(&source) {
            return source;
        }
        let mut built_in = self.providers.iter().map(|provider| provider.source());
        built_in.find(|it| it.name == source.name).unwrap_or(source)
    }
}
