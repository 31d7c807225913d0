//! One root module: its folder, its providers and its state.

use std::sync::Arc;

use esker_core::Engine;
use esker_install::{Fetched, Installer, ModuleSources, Reporter};
use esker_state::Store;
use esker_value::Environment;

use crate::prompter::Prompter;
use crate::providers::{Binaries, Lifetime};
use crate::result::Result;
use crate::runtime::LazyRuntime;
use crate::state::{FileKeys, LockOptions, LockedState, StateAccess};

/// The provider processes that it starts end when it is dropped.
pub struct Project {
    engine: Engine,
    binaries: Binaries,
    lifetime: Arc<Lifetime>,
    module_sources: ModuleSources,
    fetched: Fetched,
    state: Arc<StateAccess>,
    prompter: Arc<dyn Prompter>,
    runtime: Arc<LazyRuntime>,
}

impl Project {
    pub(crate) fn new(
        engine: Engine,
        binaries: Binaries,
        module_sources: ModuleSources,
        fetched: Fetched,
        state: StateAccess,
        prompter: Arc<dyn Prompter>,
        runtime: Arc<LazyRuntime>,
    ) -> Self {
        let engine = engine.with_plugins(Arc::new(binaries.clone()));
        let lifetime = Arc::new(binaries.lifetime());
        Self {
            engine,
            binaries,
            lifetime,
            module_sources,
            fetched,
            state: Arc::new(state),
            prompter,
            runtime,
        }
    }

    pub fn environment(&self) -> &Environment {
        self.engine.environment()
    }

    /// The name of the selected workspace.
    pub fn workspace(&self) -> Result<String> {
        Ok(self.state.workspace()?)
    }

    /// Runs `work` on the session's runtime.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.runtime.block_on(work)
    }

    /// The selected workspace's state, checked for a command that only reads.
    pub(crate) fn read_state(&self) -> Result<Store> {
        self.state.read()
    }

    /// The selected workspace's state, locked and checked for a command that changes it.
    pub(crate) fn lock_state(
        &self,
        command: &str,
        options: LockOptions,
    ) -> Result<LockedState<'_>> {
        self.state.lock(&self.state.unchecked()?, command, options)
    }

    pub(crate) fn state(&self) -> &StateAccess {
        &self.state
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(crate) fn binaries(&self) -> &Binaries {
        &self.binaries
    }

    pub(crate) fn installer<'a>(&self, reporter: &'a dyn Reporter) -> Installer<'a> {
        Installer::new(reporter, self.environment())
            .with_module_sources(self.module_sources.clone())
            .sharing(self.fetched.clone())
    }

    pub(crate) fn keys(&self) -> &FileKeys {
        self.state.keys()
    }

    pub(crate) fn prompter(&self) -> &dyn Prompter {
        &*self.prompter
    }

    /// This project with its files from `files`, and with the providers that `base` installs as
    /// well as its own. It keeps the same state, selection and provider processes.
    pub(crate) fn for_review(&self, files: &Environment, base: &Environment) -> Self {
        let binaries = self.binaries.with_fallback(base.clone());
        Self {
            engine: self
                .engine
                .in_environment(files.clone())
                .with_plugins(Arc::new(binaries.clone())),
            binaries,
            lifetime: self.lifetime.clone(),
            module_sources: self.module_sources.clone(),
            fetched: self.fetched.clone(),
            state: self.state.clone(),
            prompter: self.prompter.clone(),
            runtime: self.runtime.clone(),
        }
    }
}
