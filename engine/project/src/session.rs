//! What all root modules in one process share.

use std::sync::Arc;

use esker_core::Engine;
use esker_install::LockFile;
use esker_provider::Provider;
use esker_value::Environment;
use esker_value::function::Functions;

use crate::keys::{KeyCache, Keys};
use crate::project::Project;
use crate::prompter::Prompter;
use crate::providers::{Binaries, Bridge, pins};
use crate::result::Result;
use crate::runtime::LazyRuntime;
use crate::state::RemoteStates;

/// Provider binaries are not shared. Even one that is not configured reads files and variables,
/// in its functions and its checks, so each project starts its own.
pub struct Session {
    functions: Arc<Functions>,
    built_in: Vec<Provider>,
    bridge: Bridge,
    keys: KeyCache,
    runtime: Arc<LazyRuntime>,
}

impl Session {
    pub fn new(functions: Functions, bridge: Bridge) -> Self {
        let (built_in, keys, runtime) = Default::default();
        Self { functions: Arc::new(functions), built_in, bridge, keys, runtime }
    }

    /// Adds a built-in provider. It takes the place of an earlier one with the same source.
    pub fn add_provider(&mut self, provider: Provider) {
        self.built_in.insert(0, provider);
    }

    /// What `terraform_remote_state` reads with.
    pub fn remote_states(&self) -> RemoteStates {
        RemoteStates::new(self.keys.clone())
    }

    /// `command_line` is what history will record, so it must hold no secret.
    pub fn open(
        &self,
        environment: Environment,
        prompter: Arc<dyn Prompter>,
        command_line: String,
    ) -> Result<Project> {
        // A lock file that cannot be read is reported by the commands that depend on it.
        let lock = LockFile::read(&environment).unwrap_or_default();
        let built_in = pins::switched_on(self.built_in.clone(), &environment)?;
        let engine = Engine::new(self.functions.clone(), built_in, environment.clone())
            .with_locked_providers(lock.versions().map(|(source, _)| source.clone()).collect());
        let engine = pins::obeyed(&engine, &[], &lock, false);
        let keys = Keys::new(&environment, &self.keys);
        let binaries = Binaries::new(environment, self.bridge, self.runtime.clone());
        Ok(Project::new(engine, binaries, keys, prompter, self.runtime.clone(), command_line))
    }
}
