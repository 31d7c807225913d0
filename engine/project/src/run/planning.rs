//! Making a plan from the configuration in the folder.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_core::{Evaluated, Observer, PlanOptions};
use esker_lang::Config;
use esker_plan::{Goal, Plan, Variable};
use esker_state::State;
use esker_value::{Diagnostic, Diagnostics, Text};

use crate::load::{Prepared, Variables};
use crate::project::Project;
use crate::result::Result;

#[derive(Clone)]
pub struct PlanRequest {
    pub options: PlanOptions,
    pub variables: Variables,
}

pub struct Planned {
    pub config: Arc<Config>,
    pub plan: Plan,
    /// A plan with an error here may be shown and saved, but not applied.
    pub problems: Diagnostics,
}

/// Takes no lock, and changes nothing.
pub fn plan(project: &Project, request: &PlanRequest) -> Result<Planned> {
    let (mut planning, state) = Planning::without_lock(project, request)?;
    planning.plan(state, request.options.observer.clone())
}

/// The state for a plan that takes no lock.
pub(crate) fn read_without_lock(project: &Project) -> Result<State> {
    let store = project.state().unchecked()?;
    let mut state = store.read()?;
    // The intents of a run that is still going, or that has ended since, are not interrupted.
    if !state.intents.is_empty()
        && (store.backend().has_writer(store.workspace())? || store.version()? != state.version)
    {
        state.intents.clear();
        project.prompter().warn(Diagnostic::warning(
            "Another run is changing the state, so this result is already stale",
        ));
    }
    Ok(state)
}

/// A configuration that is ready to be planned, in one round or in several.
pub(crate) struct Planning<'a> {
    project: &'a Project,
    config: Arc<Config>,
    variables: BTreeMap<Text, Variable>,
    options: PlanOptions,
    /// To show with the first plan.
    warnings: Diagnostics,
}

impl<'a> Planning<'a> {
    /// Gives the state to plan from too.
    pub fn without_lock(project: &'a Project, request: &PlanRequest) -> Result<(Self, State)> {
        let state = read_without_lock(project)?;
        Ok((Self::new(project, &state, request, false)?, state))
    }

    /// `applies` says that the plan is about to be applied.
    pub fn new(
        project: &'a Project,
        state: &State,
        request: &PlanRequest,
        applies: bool,
    ) -> Result<Self> {
        Self::of(
            project,
            Prepared::new(project, state, &request.variables, applies)?,
            request.options.clone(),
        )
    }

    pub fn of(
        project: &'a Project,
        Prepared { config, variables, warnings }: Prepared,
        options: PlanOptions,
    ) -> Result<Self> {
        if config.modules[0].module.files.is_empty() && options.goal == Goal::Converge {
            return Err(Diagnostic::error("There are no configuration files here")
                .detail("A plan with no configuration would destroy everything.")
                .help("add a .hcl or .tf file, or to destroy everything, run `esker destroy`")
                .into());
        }
        Ok(Self { project, config, variables, options, warnings })
    }

    pub fn variables(&self) -> &BTreeMap<Text, Variable> {
        &self.variables
    }

    pub fn plan(&mut self, state: State, observer: Option<Arc<dyn Observer>>) -> Result<Planned> {
        (self.options.observer, self.options.keeps_errored) = (observer, true);
        let (evaluated, problems) = self.evaluate(state)?;
        Ok(Planned { config: self.config.clone(), plan: evaluated.into_plan(), problems })
    }

    /// Keeps the values that explain the plan.
    pub fn evaluate(&mut self, state: State) -> Result<(Evaluated, Diagnostics)> {
        log::info!(
            "planning from serial {}, with {} objects",
            state.version.serial,
            state.objects.len()
        );
        let (config, variables) = (self.config.clone(), self.variables.clone());
        let (plan, more) = self.project.block_on(self.project.engine().plan(
            config,
            variables,
            state,
            self.options.clone(),
        ))?;
        let mut problems = std::mem::take(&mut self.warnings);
        problems.extend(more);
        let Some(plan) = plan else { return Err(problems) };
        Ok((plan, problems))
    }

    /// The next plan takes up what this one deferred.
    pub fn go_on_from(&mut self, applied: Arc<Plan>) {
        self.options.earlier.push(applied);
    }
}
