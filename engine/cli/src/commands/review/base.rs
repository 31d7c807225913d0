//! Planning the merge base, and planning the branch against it with no state.

use esker_core::{Engine, Evaluated, Missing, Offline, PlanOptions, resolve_variables};
use esker_forge::{Base, Repository};
use esker_lang::{InputFlag, Module};
use esker_plan::Goal;
use esker_state::State;
use esker_value::{Diagnostic, Diagnostics, Environment, Value};

use crate::args::{Inquiry, VariableFlags};
use crate::commands::installing::{self, Steps};
use crate::loading::{Loading, Purpose};
use crate::project::Project;
use crate::{Outcome, selection};

pub(super) struct Revisions<'a> {
    project: &'a Project<'a>,
    flags: &'a Inquiry,
    base: Base,
    environment: Environment,
    workspace: String,
}

impl<'a> Revisions<'a> {
    pub fn new(
        project: &'a Project<'a>,
        flags: &'a Inquiry,
        repository: Option<&Repository>,
        reference: &str,
    ) -> Outcome<Self> {
        let repository = repository.ok_or_else(|| {
            Diagnostic::error("`-base` needs git, and a folder within a repository")
        })?;
        for flag in &flags.planning.variables.0 {
            if let InputFlag::File(path) = flag
                && path.exists()
                && !path.is_file()
            {
                return Err(Diagnostic::error(format!(
                    "`{}` is not a regular file, and `-base` must read it twice",
                    path.display()
                ))
                .into());
            }
        }
        let base = repository.base(reference)?;
        // The base installs for itself, and this may be a link to the work tree's.
        let installed = base.folder().join(selection::terraforms_folder_in_copy());
        if installed.symlink_metadata().is_ok() {
            std::fs::remove_dir_all(installed)?;
        }
        let environment = project
            .engine
            .environment()
            .at_revision(repository.root().to_owned(), base.root().to_owned());
        Ok(Self {
            project,
            flags,
            base,
            environment,
            workspace: selection::current(project.terminal)?,
        })
    }

    pub fn commit(&self) -> &str {
        &self.base.commit
    }

    pub fn other_files_differ(&self) -> bool {
        self.base.other_files_differ
    }

    /// Against the state that the branch has refreshed, or else offline. It refreshes nothing.
    pub fn plan_base(&self, state: Option<State>, values: &mut Vec<Value>) -> Outcome<Evaluated> {
        let offline = state.is_none().then_some(Offline::Base);
        let mut state = state.unwrap_or_default();
        state.version.workspace = self.workspace.as_str().into();
        let engine = self.project.engine.in_environment(self.environment.clone());
        // Modules and providers find their files from the current folder.
        std::env::set_current_dir(self.base.folder())?;
        let variables = self.base_flags(&esker_lang::load_root(&self.environment));
        let planned = self.plan(
            &engine,
            &variables,
            state,
            PlanOptions { replace: Vec::new(), ..self.options()? },
            offline,
            values,
        );
        std::env::set_current_dir(self.environment.folder())?;
        Ok(planned?.0)
    }

    pub fn plan_branch_offline(
        &self,
        offline: Offline,
        state: State,
        values: &mut Vec<Value>,
    ) -> Outcome<(Evaluated, Diagnostics)> {
        self.plan(
            &self.project.engine,
            &self.flags.planning.variables,
            state,
            self.options()?,
            Some(offline),
            values,
        )
    }

    /// Without the files and variables that only the branch has.
    fn base_flags(&self, root: &Module) -> VariableFlags {
        let flags = self.flags.planning.variables.0.iter().filter_map(|flag| match flag {
            InputFlag::File(path) => self.environment.resolve(path).exists().then(|| flag.clone()),
            InputFlag::Var(text) => {
                root.variables.contains_key(text.split('=').next()?.trim()).then(|| flag.clone())
            }
        });
        VariableFlags(flags.collect())
    }

    fn options(&self) -> Outcome<PlanOptions> {
        let Inquiry { planning, mode, .. } = self.flags;
        Ok(PlanOptions { goal: Goal::Converge, refresh: false, ..planning.options(mode)? })
    }

    fn plan(
        &self,
        engine: &Engine,
        flags: &VariableFlags,
        state: State,
        options: PlanOptions,
        offline: Option<Offline>,
        values: &mut Vec<Value>,
    ) -> Outcome<(Evaluated, Diagnostics)> {
        let steps = Steps::new(self.project.terminal, true);
        let installer = esker_install::Installer::new(&steps, engine.environment());
        let is_base = !matches!(offline, Some(Offline::Branch { .. }));
        let purpose = if is_base { Purpose::Base(&installer) } else { Purpose::Using };
        let loading = Loading::new(self.project, flags, false)
            .in_workspace(&self.workspace)
            .in_environment(engine.environment())
            .for_purpose(purpose);
        let (config, mut problems) = loading.config()?;
        let install = || installing::providers_of_base(self.project, &installer, (engine, &config));
        let for_base = is_base.then(install).and_then(|installed| problems.keep(installed));
        let engine = for_base.as_ref().unwrap_or(engine);
        let root = &config.modules[0].module;
        // No state is read here, so it does not matter where that is kept.
        let backend = root.backend.as_ref().map(|it| it.span);
        problems.retain(|it| it.span.is_none() || it.span != backend);
        let (inputs, more) = loading.into_inputs(root);
        problems.extend(more);
        let missing = if offline.is_some() { Missing::Unknown } else { Missing::Error };
        let (variables, more) = resolve_variables(root, &inputs, missing);
        problems.extend(more);
        values.extend(variables.values().map(|it| it.value.clone()));
        if problems.has_errors() {
            return Err(problems);
        }
        let (evaluated, more) = self.project.block_on(async {
            match offline {
                Some(offline) => {
                    engine.plan_offline(config.clone(), variables, state, options, offline).await
                }
                None => engine.plan(config.clone(), variables, state, options).await,
            }
        })?;
        problems.extend(more);
        evaluated.map(|it| (it, problems.clone())).ok_or(problems)
    }
}
