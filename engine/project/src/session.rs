//! What all root modules in one process share.

use std::sync::Arc;

use esker_core::Engine;
use esker_install::{Fetched, LockFile, ModuleSources};
use esker_lang::InputFlag;
use esker_provider::Provider;
use esker_store::{OpenKeyService, OpenObjects, OpenStore};
use esker_value::Environment;
use esker_value::function::Functions;

use crate::keys::{KeyCache, Keys};
use crate::project::Project;
use crate::prompter::Prompter;
use crate::providers::{Binaries, Bridge, Unmanaged, pins};
use crate::result::Result;
use crate::runtime::LazyRuntime;
use crate::state::{Catalog, FileKeys, RemoteStates, RootValues, StateAccess};

/// Provider binaries are not shared. Even one that is not configured reads files and variables,
/// in its functions and its checks, so each project starts its own.
pub struct Session {
    functions: Arc<Functions>,
    built_in: Vec<Provider>,
    bridge: Bridge,
    catalog: Arc<Catalog>,
    module_sources: ModuleSources,
    fetched: Fetched,
    keys: KeyCache,
    remote_states: RemoteStates,
    runtime: Arc<LazyRuntime>,
}

/// The command that a project is opened for.
#[derive(Clone, Default)]
pub struct Invocation {
    /// What history will record, so it must hold no secret.
    pub command_line: String,
    /// For a `backend` or an `encryption` block that uses variables.
    pub variables: Vec<InputFlag>,
}

impl Session {
    pub fn new(functions: Functions, bridge: Bridge) -> Self {
        let (built_in, catalog, module_sources, keys, remote_states, runtime) = Default::default();
        Self {
            functions: Arc::new(functions),
            built_in,
            bridge,
            catalog,
            module_sources,
            fetched: Fetched::default(),
            keys,
            remote_states,
            runtime,
        }
    }

    /// Adds a built-in provider. It takes the place of an earlier one with the same source.
    pub fn add_provider(&mut self, provider: Provider) {
        self.built_in.insert(0, provider);
    }

    /// Adds a kind of backend, besides `local` and `pg`. That of a `cloud` block is `cloud`.
    pub fn add_backend(&mut self, kind: &'static str, open: OpenStore) {
        Arc::make_mut(&mut self.catalog).add_store(kind, open);
    }

    /// Adds a kind of `key_provider`.
    pub fn add_key_service(&mut self, kind: &'static str, open: OpenKeyService) {
        Arc::make_mut(&mut self.catalog).add_key_service(kind, open);
    }

    /// Adds a kind of bucket that modules can come from.
    pub fn add_module_source(&mut self, kind: &'static str, open: OpenObjects) {
        self.module_sources.insert(kind, open);
    }

    /// What `terraform_remote_state` reads with.
    pub fn remote_states(&self) -> RemoteStates {
        self.remote_states.clone()
    }

    pub fn open(
        &self,
        environment: Environment,
        prompter: Arc<dyn Prompter>,
        Invocation { command_line, variables }: Invocation,
    ) -> Result<Project> {
        // A lock file that cannot be read is reported by the commands that depend on it.
        let lock = LockFile::read(&environment).unwrap_or_default();
        let (mut built_in, unmanaged) = (
            pins::switched_on(self.built_in.clone(), &environment)?,
            Unmanaged::read(&environment)?,
        );
        built_in.retain(|it| !unmanaged.contains(&it.source()));
        let engine = Engine::new(self.functions.clone(), built_in, environment.clone())
            .with_locked_providers(lock.versions().map(|(source, _)| source.clone()).collect());
        let engine = pins::obeyed(&engine, &[], &lock, false);
        let values = Arc::new(RootValues::new(engine.clone(), variables, prompter.clone()));
        let keys = Arc::new(FileKeys::new(
            Keys::new(&environment, &self.keys),
            values.clone(),
            self.catalog.clone(),
        ));
        self.remote_states.add_reader(environment.folder(), &keys, &self.catalog);
        let state =
            StateAccess::new(values, keys, self.catalog.clone(), prompter.clone(), command_line);
        let binaries = Binaries::new(environment, self.bridge, unmanaged, self.runtime.clone());
        Ok(Project::new(
            engine,
            binaries,
            self.module_sources.clone(),
            self.fetched.clone(),
            state,
            prompter,
            self.runtime.clone(),
        ))
    }
}
