//! The values that a `backend` or an `encryption` block may use, for a command that loads no module tree.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use esker_core::Engine;
use esker_lang::{Input, InputFlag, Module, Runtime, Surroundings, Variable};
use esker_value::{Diagnostics, Environment, Text};

use super::workspace;
use crate::prompter::Prompter;
use crate::result::Result;

/// Each part is read once, when it is first needed.
pub(crate) struct RootValues {
    engine: Engine,
    flags: Vec<InputFlag>,
    prompter: Arc<dyn Prompter>,
    settings: OnceLock<Module>,
    root: OnceLock<Arc<Module>>,
    inputs: OnceLock<(BTreeMap<Text, Input>, Diagnostics)>,
}

impl RootValues {
    pub fn new(engine: Engine, flags: Vec<InputFlag>, prompter: Arc<dyn Prompter>) -> Self {
        let (settings, root, inputs) = Default::default();
        Self { engine, flags, prompter, settings, root, inputs }
    }

    pub fn environment(&self) -> &Environment {
        self.engine.environment()
    }

    pub fn flags(&self) -> &[InputFlag] {
        &self.flags
    }

    /// Enough of the root module to tell which of those blocks it has. It works where the rest is broken.
    pub fn settings(&self) -> &Module {
        self.settings.get_or_init(|| esker_lang::load_state_settings(self.environment()))
    }

    pub fn root(&self) -> &Arc<Module> {
        self.root.get_or_init(|| Arc::new(esker_lang::load_root(self.environment())))
    }
}

impl Surroundings for RootValues {
    fn runtime(&self) -> Runtime {
        self.engine.static_runtime()
    }

    fn workspace(&self) -> Result<Text> {
        Ok(workspace::selected(self.environment(), &*self.prompter)?.into())
    }

    fn input(&self, root: &Module, variable: &Variable) -> Result<Option<Input>> {
        let gather = || esker_lang::gather_inputs(root, self.environment(), &self.flags);
        let (inputs, problems) = self.inputs.get_or_init(gather);
        problems.clone().or_ok(inputs.get(&variable.name).cloned())
    }
}
