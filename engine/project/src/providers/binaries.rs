//! The provider binaries that `init` has installed.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use esker_core::{Engine, Need, Plugins};
use esker_install::{Executable, Installed, LockFile};
use esker_lang::Config;
use esker_provider::Provider;
use esker_provider::protocol::Launch;
use esker_state::State;
use esker_value::{Diagnostic, Diagnostics, Environment, ProviderSource};
use tokio::task::JoinSet;

use super::pins;
use super::unmanaged::Unmanaged;
use crate::data_folder;
use crate::runtime::LazyRuntime;

/// Makes a provider of a binary, which is to run in an environment.
pub type Bridge = fn(ProviderSource, Launch, Environment, starts_now: bool) -> Provider;

/// Nothing is read until a provider is asked for.
#[derive(Clone)]
pub(crate) struct Binaries {
    environment: Environment,
    /// A base revision, which has installed the providers that the work tree lacks.
    fallback: Option<Environment>,
    bridge: Bridge,
    unmanaged: Arc<Unmanaged>,
    started: Arc<Started>,
}

/// Ends a project's providers when it is dropped. The last [`Binaries`] would be too late, since
/// a large plan is freed on another thread, while the next root module starts its own providers.
pub(crate) struct Lifetime(Arc<Started>);

/// The providers that have been asked for, and may be running.
struct Started {
    providers: Mutex<Vec<Provider>>,
    runtime: Arc<LazyRuntime>,
}

impl Binaries {
    pub fn new(
        environment: Environment,
        bridge: Bridge,
        unmanaged: Unmanaged,
        runtime: Arc<LazyRuntime>,
    ) -> Self {
        let started = Arc::new(Started { providers: Mutex::default(), runtime });
        Self { environment, fallback: None, bridge, unmanaged: Arc::new(unmanaged), started }
    }

    pub fn lifetime(&self) -> Lifetime {
        Lifetime(self.started.clone())
    }

    /// Whether `init` is to install a provider: it is not built in, and no developer supplies it.
    pub fn is_to_install(&self, need: &Need) -> bool {
        !need.is_built_in && !self.is_unmanaged(&need.source)
    }

    pub fn is_unmanaged(&self, source: &ProviderSource) -> bool {
        self.unmanaged.contains(source)
    }

    /// The same processes, and those of the providers that only `base` has installed.
    pub fn with_fallback(&self, base: Environment) -> Self {
        Self { fallback: Some(base), ..self.clone() }
    }

    pub fn executable(
        &self,
        source: &ProviderSource,
    ) -> Result<(ProviderSource, Executable), Diagnostic> {
        let look = |environment: &Environment, folder: PathBuf| {
            let installed = Installed::read(environment, &folder);
            let (locked, executable) = installed.find(&LockFile::read(environment)?, source)?;
            Ok((locked, executable.clone()))
        };
        look(&self.environment, data_folder::terraforms(&self.environment)).or_else(|error| {
            let in_base = self.fallback.as_ref().map(|base| look(base, data_folder::of_base(base)));
            in_base.and_then(Result::ok).ok_or(error)
        })
    }

    /// Errors for constraints that have changed since `init`, and no longer allow what it chose.
    pub fn check_versions(&self, engine: &Engine, config: &Config) -> Diagnostics {
        let needs = engine.needs(&[config], &State::default());
        let warnings = needs.iter().filter_map(|need| self.unmanaged.warning(&need.source));
        let errors = needs.iter().filter(|need| self.is_to_install(need)).filter_map(|need| {
            let (source, Executable { version, .. }) = self.executable(&need.source).ok()?;
            let summary = format!(
                "{source} {version} does not match the version constraint \"{}\"",
                need.constraints
            );
            let error = Diagnostic::error(summary).help("run `esker init -upgrade`");
            (!need.constraints.allows(&(&version).into()))
                .then(|| need.span.into_iter().fold(error, Diagnostic::at))
        });
        errors.chain(warnings).chain(pins::check(engine, config)).collect()
    }

    /// Starts the binaries of the state's objects without waiting for them, as a large one takes
    /// longer to start than a configuration takes to load. Their first use reports any failure.
    pub fn start_for(&self, engine: &Engine, state: &State) {
        for need in engine.needs(&[], state).iter().filter(|need| !need.is_built_in) {
            let _ = self.provider(&need.source, true);
        }
    }

    fn provider(&self, source: &ProviderSource, starts_now: bool) -> Result<Provider, Diagnostic> {
        let mut started = self.started.providers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = started.iter().find(|it| it.source().is_same_provider(source)) {
            return Ok(known.clone());
        }
        let (source, launch) = match self.unmanaged.launch(source)? {
            Some(launch) => (source.clone(), launch),
            None => {
                let (source, executable) = self.executable(source)?;
                (
                    source,
                    Launch::Executable {
                        schema_cache: executable.schema_cache(&self.environment),
                        path: executable.path,
                    },
                )
            }
        };
        let provider = (self.bridge)(source, launch, self.environment.clone(), starts_now);
        started.push(provider.clone());
        Ok(provider)
    }
}

impl Plugins for Binaries {
    fn find(&self, source: &ProviderSource) -> Result<Provider, Diagnostic> {
        self.provider(source, false)
    }
}

impl Drop for Lifetime {
    fn drop(&mut self) {
        let Started { providers, runtime } = &*self.0;
        let providers =
            std::mem::take(&mut *providers.lock().unwrap_or_else(PoisonError::into_inner));
        if providers.is_empty() {
            return;
        }
        // One that does not go by itself is killed.
        let endings = providers.into_iter().map(|it| async move { it.shut_down().await });
        let _ = runtime.block_on(async { JoinSet::from_iter(endings).join_all().await });
    }
}
