//! The provider binaries that `init` has installed.

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use esker_core::Engine;
use esker_install::{Executable, Installed, LockFile};
use esker_lang::Config;
use esker_provider::Provider;
use esker_state::State;
use esker_value::{Diagnostic, Diagnostics, Environment, ProviderSource};

use crate::{pins, selection};

/// Makes a provider of an executable, the environment to run it in, and a file to keep its schemas in.
pub(crate) type Bridge = fn(ProviderSource, PathBuf, Environment, Option<PathBuf>) -> Provider;

/// Nothing is read until a provider is asked for.
pub(crate) struct Plugins {
    environment: Environment,
    /// A copy of it at another revision, which has the providers that only that one needs.
    pub base: OnceLock<Environment>,
    bridge: Bridge,
    found: Mutex<Vec<Provider>>,
}

/// The built-in providers that the environment leaves in use.
pub(crate) fn built_in(mut providers: Vec<Provider>) -> Result<Vec<Provider>, Diagnostic> {
    match std::env::var("ESKER_BUILTIN_PROVIDERS").unwrap_or_default().as_str() {
        "" | "on" => {}
        // This one has no binary, since the peers have it built in too.
        "off" => providers.retain(|it| it.source() == ProviderSource::implied_by("terraform")),
        _ => return Err(Diagnostic::error("ESKER_BUILTIN_PROVIDERS must be `on` or `off`")),
    }
    Ok(providers)
}

impl Plugins {
    pub fn new(environment: Environment, bridge: Bridge) -> Self {
        Self { environment, base: OnceLock::new(), bridge, found: Mutex::default() }
    }

    pub fn executable(
        &self,
        source: &ProviderSource,
    ) -> Result<(ProviderSource, Executable), Diagnostic> {
        let look = |environment: &Environment, data_folder: PathBuf| {
            let installed = Installed::read(environment, &data_folder);
            let (locked, executable) = installed.find(&LockFile::read(environment)?, source)?;
            Ok((locked, executable.clone()))
        };
        look(&self.environment, selection::terraforms_folder()).or_else(|error| {
            let in_base =
                self.base.get().map(|base| look(base, selection::terraforms_folder_in_copy()));
            in_base.and_then(Result::ok).ok_or(error)
        })
    }

    /// Errors for constraints that have changed since `init`, and no longer allow what it chose.
    pub fn check_versions(&self, engine: &Engine, config: &Config) -> Diagnostics {
        let needs = engine.needs(&[config], &State::default()).into_iter();
        let errors = needs.filter(|need| !need.is_built_in).filter_map(|need| {
            let (source, Executable { version, .. }) = self.executable(&need.source).ok()?;
            let summary = format!("{source} {version} does not meet \"{}\"", need.constraints);
            let error = Diagnostic::error(summary).help("run `esker init -upgrade`");
            (!need.constraints.allows(&(&version).into()))
                .then(|| need.span.into_iter().fold(error, Diagnostic::at))
        });
        errors.chain(pins::check(engine, config, &self.environment)).collect()
    }

    /// Those that have been asked for, and may be running.
    pub fn take_found(&self) -> Vec<Provider> {
        std::mem::take(&mut self.found.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl esker_core::Plugins for Plugins {
    fn find(&self, source: &ProviderSource) -> Result<Provider, Diagnostic> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = found.iter().find(|it| it.source().is_same_provider(source)) {
            return Ok(known.clone());
        }
        let (source, executable) = self.executable(source)?;
        let provider = (self.bridge)(
            source,
            executable.path.clone(),
            self.environment.clone(),
            executable.schema_cache(&self.environment),
        );
        found.push(provider.clone());
        Ok(provider)
    }
}
