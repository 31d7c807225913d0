//! Loading the configuration, whose module sources may need the values of variables.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use esker_install::{Call, Installer, Modules};
use esker_lang::{Config, Input, Loaded, Module, ModuleCall, Runtime, Surroundings, Variable};
use esker_value::{Diagnostic, Diagnostics, Environment, ModulePath, Text};

use crate::args::VariableFlags;
use crate::diagnostics::tame;
use crate::project::Project;
use crate::terminal::Terminal;
use crate::{Outcome, selection};

type Inputs = (BTreeMap<Text, Input>, Diagnostics);

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// What is installed has to fit the configuration.
    Using,
    /// With no installer, the modules have to be there already.
    Installing { installer: Option<&'a Installer<'a>>, upgrades: bool },
    /// In a copy of the folder at another revision, which borrows what it can from the original.
    Base(&'a Installer<'a>),
}

pub(crate) struct Loading<'a> {
    project: &'a Project<'a>,
    environment: &'a Environment,
    flags: &'a VariableFlags,
    may_ask: bool,
    /// In place of the one that the current folder has selected.
    workspace: Option<Text>,
    purpose: Purpose<'a>,
    /// What the paths of installed modules begin with, if the root is a test's helper.
    prefix: ModulePath,
    modules: RefCell<Option<Modules>>,
    /// Read only once, as a variable file may be a pipe, and the plan must see the same values.
    inputs: RefCell<Option<Inputs>>,
}

impl<'a> Loading<'a> {
    pub fn new(project: &'a Project<'a>, flags: &'a VariableFlags, may_ask: bool) -> Self {
        let (workspace, modules, inputs) = Default::default();
        Self {
            project,
            environment: project.engine.environment(),
            flags,
            may_ask,
            workspace,
            purpose: Purpose::Using,
            prefix: ModulePath::root(),
            modules,
            inputs,
        }
    }

    pub fn in_workspace(self, name: &str) -> Self {
        Self { workspace: Some(name.into()), ..self }
    }

    pub fn in_environment(self, environment: &'a Environment) -> Self {
        Self { environment, ..self }
    }

    pub fn for_purpose(self, purpose: Purpose<'a>) -> Self {
        Self { purpose, ..self }
    }

    /// The configuration, if it can be read at all, and what is wrong with it so far.
    pub fn config(&self) -> Outcome<(Arc<Config>, Diagnostics)> {
        self.checked(esker_lang::load(self.environment, self))
    }

    /// The same for the module that a test's run names.
    pub fn helper(
        self,
        prefix: ModulePath,
        call: &ModuleCall,
    ) -> Outcome<(Arc<Config>, Diagnostics)> {
        let this = Self { prefix, ..self };
        this.checked(esker_lang::load_helper(this.environment, call, &this))
    }

    fn checked(&self, loaded: Loaded) -> Outcome<(Arc<Config>, Diagnostics)> {
        let Loaded { config, mut diagnostics } = loaded;
        let Some(config) = config else { return Err(diagnostics) };
        log::debug!("loaded {} modules", config.modules.len());
        if let Purpose::Using = self.purpose {
            diagnostics.extend(self.project.plugins.check_versions(&self.project.engine, &config));
        }
        Ok((Arc::new(config), diagnostics))
    }

    /// The same, with what is wrong with the variables that flags give.
    pub fn config_and_inputs(&self) -> Outcome<(Arc<Config>, Diagnostics)> {
        let (config, mut problems) = self.config()?;
        if !self.flags.0.is_empty() {
            problems.extend(self.inputs(&config.modules[0].module).1.clone());
        }
        Ok((config, problems))
    }

    /// The values of root variables, with any that were asked for while loading.
    pub fn into_inputs(self, root: &Module) -> Inputs {
        std::mem::take(&mut self.inputs(root))
    }

    fn inputs(&self, root: &Module) -> RefMut<'_, Inputs> {
        let read = || esker_lang::gather_inputs(root, self.environment, &self.flags.0);
        RefMut::map(self.inputs.borrow_mut(), |inputs| inputs.get_or_insert_with(read))
    }
}

impl Surroundings for Loading<'_> {
    fn runtime(&self) -> Runtime {
        self.project.engine.in_environment(self.environment.clone()).static_runtime()
    }

    fn workspace(&self) -> Outcome<Text> {
        self.workspace
            .clone()
            .map_or_else(|| Ok(selection::current(self.project.terminal)?.into()), Ok)
    }

    fn package(
        &self,
        path: &ModulePath,
        source: &str,
        version: Option<&str>,
    ) -> Result<String, Diagnostic> {
        let path: ModulePath = self.prefix.iter().chain(path.iter()).cloned().collect();
        let (call, mut modules) = (Call::new(&path, source, version)?, self.modules.borrow_mut());
        let data_folder = match self.purpose {
            Purpose::Base(_) => selection::terraforms_folder_in_copy(),
            _ => selection::terraforms_folder(),
        };
        let modules = modules.get_or_insert_with(|| Modules::read(self.environment, &data_folder));
        let folder = match self.purpose {
            Purpose::Base(installer) => {
                let original = Modules::read(
                    self.project.engine.environment(),
                    &selection::terraforms_folder(),
                );
                modules
                    .borrow(&call, &original)
                    .and_then(|()| modules.install(&call, installer, false))
            }
            Purpose::Installing { installer: Some(installer), upgrades } => {
                modules.install(&call, installer, upgrades)
            }
            _ => modules.find(&call),
        };
        modules.note_use(&call);
        Ok(folder?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    }

    fn stands_for_copy(&self, link: &Path) -> bool {
        self.modules.borrow().as_ref().is_some_and(|modules| modules.stands_for_copy(link))
    }

    fn input(&self, root: &Module, variable: &Variable) -> Outcome<Option<Input>> {
        let (inputs, problems) = &mut *self.inputs(root);
        problems.clone().or_ok(())?;
        if self.may_ask && variable.default.is_none() && !inputs.contains_key(&variable.name) {
            let answer = ask(self.project.terminal, variable)?;
            inputs.extend(answer.map(|answer| (variable.name.clone(), answer)));
        }
        Ok(inputs.get(&variable.name).cloned())
    }
}

/// `None` at the end of the input.
pub(crate) fn ask(terminal: &Terminal, variable: &Variable) -> Outcome<Option<Input>> {
    let name = &variable.name;
    let description = variable.description.iter().map(|text| format!("  {}\n", tame(text.trim())));
    let prompt = format!("var.{name}\n{}  Enter a value: ", description.collect::<String>());
    let answer = terminal.ask(&prompt, variable.is_secret())?;
    terminal.print("\n")?;
    let origin = format!("the answer for var.{name}");
    answer.map(|answer| esker_lang::parse_input(variable, &origin, &answer)).transpose()
}
