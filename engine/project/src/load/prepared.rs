//! What every command that plans begins with: a configuration and its variables, checked
//! against the state.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_core::{Missing, resolve_variables};
use esker_lang::{Additions, Config};
use esker_plan::Variable;
use esker_state::State;
use esker_value::{Diagnostics, Text};

use super::loader::Loader;
use super::variables::{Variables, ask_for_missing};
use crate::project::Project;
use crate::result::Result;
use crate::state::declared;

pub(crate) struct Prepared {
    pub config: Arc<Config>,
    pub variables: BTreeMap<Text, Variable>,
    pub warnings: Diagnostics,
}

impl Prepared {
    /// If anything is wrong, this goes on to find all else that is. `applies` says that the state
    /// is about to change.
    pub fn new(project: &Project, state: &State, given: &Variables, applies: bool) -> Result<Self> {
        let loader = Loader::new(project, &given.flags).asking(given.may_ask);
        Self::adding(project, state, &loader, Additions::default(), applies)
    }

    /// The same, with more in the root module than its folder has.
    pub fn adding(
        project: &Project,
        state: &State,
        loader: &Loader<'_>,
        additions: Additions,
        applies: bool,
    ) -> Result<Self> {
        project.binaries().start_for(project.engine(), state);
        let (config, mut problems) = loader.config_with(additions)?;
        let root = &config.modules[0].module;
        let settings = problems.keep(declared::evaluate(root, loader));
        problems.extend(project.state().problems_for(root, settings.as_ref(), state, applies));
        let (mut inputs, input_problems) = loader.all_inputs(root);
        // A value may be missing only because its file could not be read.
        let missing = if input_problems.has_errors() { Missing::Unknown } else { Missing::Error };
        problems.extend(input_problems);
        if loader.may_ask() && !problems.has_errors() {
            ask_for_missing(project.prompter(), root, &mut inputs)?;
        }
        let (variables, variable_problems) = resolve_variables(root, &inputs, missing);
        problems.extend(variable_problems);
        if problems.has_errors() {
            problems.extend(project.block_on(project.engine().validate(config))?);
            return Err(problems);
        }
        Ok(Self { config, variables, warnings: problems })
    }
}
