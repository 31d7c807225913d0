//! Planning the merge base, and planning the branch against it with no state.

use std::sync::Arc;

use esker_core::{
    Engine, Evaluated, Foresight, Missing, Offline, PlanOptions, Refresh, resolve_variables,
};
use esker_forge::{Base, Fidelity, Repository};
use esker_install::Reporter;
use esker_lang::{Config, InputFlag};
use esker_plan::Goal;
use esker_state::State;
use esker_value::{Diagnostic, Diagnostics, Environment, Value};

use crate::load::{Loader, Purpose};
use crate::project::Project;
use crate::result::Result;
use crate::run::PlanRequest;
use crate::{data_folder, install};

pub(crate) struct Revisions<'a> {
    request: &'a PlanRequest,
    base: Project,
    /// Unlike the project itself, it can run a provider that only the base needs.
    branch: Project,
    checkout: Base,
    /// What the other root modules output at the base.
    foresight: Option<Arc<dyn Foresight>>,
}

/// One root module's part of a checkout that serves several.
pub(crate) struct SharedBase {
    pub checkout: Base,
    /// It leads to the checkout.
    pub environment: Environment,
    pub foresight: Option<Arc<dyn Foresight>>,
}

/// A review has no room for what is installed on the way.
struct Silence;

impl Reporter for Silence {
    fn note(&self, _: &str) {}

    fn warn(&self, _: Diagnostic) {}

    fn progress(&self, _: u64, _: Option<u64>) {}
}

/// One of the two revisions, loaded.
struct Revision<'a> {
    project: &'a Project,
    loader: Loader<'a>,
    engine: Engine,
    config: Arc<Config>,
    problems: Diagnostics,
    knows_inputs: bool,
}

impl<'a> Revisions<'a> {
    pub fn new(
        project: &Project,
        request: &'a PlanRequest,
        repository: Option<&Repository>,
        reference: &str,
    ) -> Result<Self> {
        let work_tree = project.environment();
        let repository = repository.ok_or_else(|| {
            Diagnostic::error("`-base` needs git, and a folder within a repository")
        })?;
        for flag in &request.variables.flags {
            if let InputFlag::File(path) = flag
                && work_tree.resolve(path).exists()
                && !work_tree.resolve(path).is_file()
            {
                return Err(Diagnostic::error(format!(
                    "`{}` is not a regular file, and `-base` must read it twice",
                    path.display()
                ))
                .into());
            }
        }
        let checkout = repository.base(reference)?;
        let environment = work_tree.at_revision(repository.root().into(), checkout.root().into());
        Self::within(project, request, SharedBase { checkout, environment, foresight: None })
    }

    pub fn within(project: &Project, request: &'a PlanRequest, base: SharedBase) -> Result<Self> {
        let (SharedBase { checkout, environment, foresight }, work_tree) =
            (base, project.environment());
        // The base installs for itself, and this may be a link to the work tree's folder.
        let installed = checkout.folder().join(data_folder::of_base(work_tree));
        if installed.symlink_metadata().is_ok() {
            std::fs::remove_dir_all(installed)?;
        }
        let [base, branch] =
            [&environment, work_tree].map(|files| project.for_review(files, &environment));
        Ok(Self { request, base, branch, checkout, foresight })
    }

    pub fn commit(&self) -> &str {
        &self.checkout.commit
    }

    pub fn fidelity(&self) -> Fidelity {
        self.checkout.fidelity
    }

    pub fn other_files_differ(&self) -> bool {
        self.checkout.other_files_differ
    }

    /// Against the state that the branch has refreshed, or else offline. It refreshes nothing.
    pub fn plan_base(&self, state: Option<State>, values: &mut Vec<Value>) -> Result<Evaluated> {
        let offline = state.is_none().then_some(Offline::Base);
        let mut state = state.unwrap_or_default();
        state.version.workspace = self.base.workspace()?.into();
        let (installer, flags) = (self.base.installer(&Silence), self.base_flags());
        let purpose = Purpose::Base { installer: &installer, work_tree: self.branch.environment() };
        let mut base = Revision::load(&self.base, &flags, purpose)?;
        let installed = install::providers_of_base(&self.base, &installer, &base.config);
        base.engine = base.problems.keep(installed).unwrap_or(base.engine);
        base.knows_inputs = self.fidelity() == Fidelity::Exact;
        let options = PlanOptions {
            replace: Vec::new(),
            foresight: self.foresight.clone(),
            ..self.options()
        };
        Ok(base.plan(state, options, offline, values)?.0)
    }

    pub fn plan_branch_offline(
        &self,
        offline: Offline,
        state: State,
        values: &mut Vec<Value>,
    ) -> Result<(Evaluated, Diagnostics)> {
        let branch = Revision::load(&self.branch, &self.request.variables.flags, Purpose::Using)?;
        branch.plan(state, self.options(), Some(offline), values)
    }

    /// Without the files and variables that only the branch has.
    fn base_flags(&self) -> Vec<InputFlag> {
        let environment = self.base.environment();
        let declared = esker_lang::load_root(environment).variables;
        let is_in_base = |flag: &&InputFlag| match flag {
            InputFlag::File(path) => environment.resolve(path).exists(),
            InputFlag::Var(text) => {
                text.split('=').next().is_some_and(|name| declared.contains_key(name.trim()))
            }
        };
        self.request.variables.flags.iter().filter(is_in_base).cloned().collect()
    }

    fn options(&self) -> PlanOptions {
        PlanOptions { goal: Goal::Converge, refresh: Refresh::Off, ..self.request.options.clone() }
    }
}

impl<'a> Revision<'a> {
    fn load(project: &'a Project, flags: &'a [InputFlag], purpose: Purpose<'a>) -> Result<Self> {
        let loader = Loader::new(project, flags).for_purpose(purpose);
        let (config, problems) = loader.config()?;
        Ok(Self {
            project,
            loader,
            engine: project.engine().clone(),
            config,
            problems,
            knows_inputs: true,
        })
    }

    fn plan(
        self,
        state: State,
        options: PlanOptions,
        offline: Option<Offline>,
        values: &mut Vec<Value>,
    ) -> Result<(Evaluated, Diagnostics)> {
        let Self { project, loader, engine, config, mut problems, knows_inputs } = self;
        let root = &config.modules[0].module;
        let (inputs, more) = loader.all_inputs(root);
        problems.extend(more);
        let missing = if offline.is_some() { Missing::Unknown } else { Missing::Error };
        let (mut variables, more) = resolve_variables(root, &inputs, missing);
        problems.extend(more);
        values.extend(variables.values().map(|it| it.value.clone()));
        if problems.has_errors() {
            return Err(problems);
        }
        // A variable with no value is a placeholder.
        variables.retain(|_, _| knows_inputs);
        let (evaluated, more) = match offline {
            Some(offline) => {
                project.block_on(engine.plan_offline(config, variables, state, options, offline))
            }
            None => project.block_on(engine.plan(config, variables, state, options)),
        }?;
        problems.extend(more);
        evaluated.map(|it| (it, problems.clone())).ok_or(problems)
    }
}
