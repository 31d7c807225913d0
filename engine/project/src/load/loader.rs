//! Loading the configuration, whose module sources may need the values of variables.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use esker_install::{Call, Installer, Modules};
use esker_lang::{
    Additions, Config, Input, InputFlag, Loaded, Module, ModuleCall, Runtime, Surroundings,
    Variable,
};
use esker_value::{Diagnostic, Diagnostics, Environment, ModulePath, Text};

use super::variables;
use crate::data_folder;
use crate::project::Project;
use crate::result::Result;

type Inputs = (BTreeMap<Text, Input>, Diagnostics);

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// What is installed has to fit the configuration.
    Using,
    /// With no installer, the modules have to be there already.
    Installing { installer: Option<&'a Installer<'a>>, upgrades: bool },
    /// A base revision, which copies what it can from the work tree, and installs the rest.
    Base { installer: &'a Installer<'a>, work_tree: &'a Environment },
}

pub(crate) struct Loader<'a> {
    project: &'a Project,
    flags: &'a [InputFlag],
    may_ask: bool,
    purpose: Purpose<'a>,
    /// What the paths of installed modules begin with, if the root is a test's helper.
    prefix: ModulePath,
    modules: RefCell<Option<Modules>>,
    /// Read only once, as a variable file may be a pipe, and the plan must see the same values.
    inputs: RefCell<Option<Inputs>>,
}

impl<'a> Loader<'a> {
    pub fn new(project: &'a Project, flags: &'a [InputFlag]) -> Self {
        let (modules, inputs) = Default::default();
        Self {
            project,
            flags,
            may_ask: false,
            purpose: Purpose::Using,
            prefix: ModulePath::root(),
            modules,
            inputs,
        }
    }

    pub fn asking(self, may_ask: bool) -> Self {
        Self { may_ask, ..self }
    }

    pub fn may_ask(&self) -> bool {
        self.may_ask
    }

    pub fn for_purpose(self, purpose: Purpose<'a>) -> Self {
        Self { purpose, ..self }
    }

    /// The configuration, if it can be read at all, and what is wrong with it so far.
    pub fn config(&self) -> Result<(Arc<Config>, Diagnostics)> {
        self.config_with(Additions::default())
    }

    pub fn config_with(&self, mut additions: Additions) -> Result<(Arc<Config>, Diagnostics)> {
        // `init` has to install the provider that is to generate an imported object's block.
        additions.declares_import_targets |= self.only_installs();
        self.checked(esker_lang::load(self.project.environment(), self, additions))
    }

    /// The same for the module that a test's run names.
    pub fn helper(
        self,
        prefix: ModulePath,
        call: &ModuleCall,
    ) -> Result<(Arc<Config>, Diagnostics)> {
        let this = Self { prefix, ..self };
        this.checked(esker_lang::load_helper(this.project.environment(), call, &this))
    }

    fn checked(&self, loaded: Loaded) -> Result<(Arc<Config>, Diagnostics)> {
        let Loaded { config, mut diagnostics } = loaded;
        let Some(config) = config else { return Err(diagnostics) };
        log::debug!("loaded {} modules", config.modules.len());
        esker_encryption::Encryption::check(
            &config.modules[0].module,
            self.project.environment(),
            &mut diagnostics,
        );
        if let Purpose::Using = self.purpose {
            diagnostics
                .extend(self.project.binaries().check_versions(self.project.engine(), &config));
        }
        Ok((Arc::new(config), diagnostics))
    }

    /// The same, with what is wrong with the variables that flags give.
    pub fn config_and_inputs(&self) -> Result<(Arc<Config>, Diagnostics)> {
        self.config_and_inputs_with(Additions::default())
    }

    pub fn config_and_inputs_with(
        &self,
        additions: Additions,
    ) -> Result<(Arc<Config>, Diagnostics)> {
        let (config, mut problems) = self.config_with(additions)?;
        if !self.flags.is_empty() {
            problems.extend(self.inputs(&config.modules[0].module).1.clone());
        }
        Ok((config, problems))
    }

    /// The values of root variables, with any that were asked for while loading.
    pub fn all_inputs(&self, root: &Module) -> Inputs {
        self.inputs(root).clone()
    }

    fn inputs(&self, root: &Module) -> RefMut<'_, Inputs> {
        let read = || esker_lang::gather_inputs(root, self.project.environment(), self.flags);
        RefMut::map(self.inputs.borrow_mut(), |inputs| inputs.get_or_insert_with(read))
    }
}

impl Surroundings for Loader<'_> {
    fn runtime(&self) -> Runtime {
        self.project.engine().static_runtime()
    }

    fn workspace(&self) -> Result<Text> {
        Ok(self.project.workspace()?.into())
    }

    fn package(
        &self,
        path: &ModulePath,
        source: &str,
        version: Option<&str>,
    ) -> Result<String, Diagnostic> {
        let path: ModulePath = self.prefix.iter().chain(path.iter()).cloned().collect();
        let (call, mut modules) = (Call::new(&path, source, version)?, self.modules.borrow_mut());
        let environment = self.project.environment();
        let data_folder = match self.purpose {
            Purpose::Base { .. } => data_folder::of_base(environment),
            _ => data_folder::terraforms(environment),
        };
        let modules = modules.get_or_insert_with(|| Modules::read(environment, &data_folder));
        let folder = match self.purpose {
            Purpose::Base { installer, work_tree } => {
                let original = Modules::read(work_tree, &data_folder::terraforms(work_tree));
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

    fn only_installs(&self) -> bool {
        matches!(self.purpose, Purpose::Installing { .. })
    }

    fn stands_for_copy(&self, link: &Path) -> bool {
        self.modules.borrow().as_ref().is_some_and(|modules| modules.stands_for_copy(link))
    }

    fn input(&self, root: &Module, variable: &Variable) -> Result<Option<Input>> {
        let (inputs, problems) = &mut *self.inputs(root);
        problems.clone().or_ok(())?;
        if self.may_ask && variable.default.is_none() && !inputs.contains_key(&variable.name) {
            let answer = variables::ask(self.project.prompter(), variable)?;
            inputs.extend(answer.map(|answer| (variable.name.clone(), answer)));
        }
        Ok(inputs.get(&variable.name).cloned())
    }
}
