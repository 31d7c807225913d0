//! What every command that works with providers begins with: a configuration and its variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_core::{Missing, resolve_variables};
use esker_lang::{Config, Input, Module};
use esker_plan::Variable;
use esker_state::State;
use esker_value::{Diagnostics, Text};

use super::adoption;
use crate::args::{self, VariableFlags};
use crate::loading::{self, Loading};
use crate::project::Project;
use crate::terminal::Terminal;
use crate::{Outcome, backend};

pub(super) struct Prepared {
    pub config: Arc<Config>,
    pub variables: BTreeMap<Text, Variable>,
    /// Only warnings.
    pub problems: Diagnostics,
}

/// If anything is wrong, this goes on to find all else that is.
pub(super) fn prepare(
    project: &Project<'_>,
    state: &State,
    flags: &VariableFlags,
    input: bool,
) -> Outcome<Prepared> {
    let loading = Loading::new(project, flags, may_ask(input));
    let (config, mut problems) = loading.config()?;
    let root = &config.modules[0].module;
    let settings = problems.keep(esker_lang::backend_settings(root, &loading));
    match backend::refuse_change(root.backend.as_ref(), settings.as_ref()) {
        Ok(()) => problems.extend(adoption::other_states(project, root, state)),
        Err(change) => problems.push(change),
    }
    let (mut inputs, input_problems) = loading.into_inputs(root);
    // A value may be missing only because its file could not be read.
    let missing = if input_problems.has_errors() { Missing::Unknown } else { Missing::Error };
    problems.extend(input_problems);
    if may_ask(input) && !problems.has_errors() {
        ask_for_missing(project.terminal, root, &mut inputs)?;
    }
    let (variables, variable_problems) = resolve_variables(root, &inputs, missing);
    problems.extend(variable_problems);
    if problems.has_errors() {
        problems.extend(project.block_on(project.engine.validate(config))?);
        return Err(problems);
    }
    Ok(Prepared { config, variables, problems })
}

pub(super) fn may_ask(input: bool) -> bool {
    input && std::env::var("TF_INPUT").map_or(true, |value| args::switch(&value) != Ok(false))
}

/// Whether the user says yes, or `None` if there is no input on which to ask.
pub(super) fn approval(terminal: &Terminal, question: &str, input: bool) -> Outcome<Option<bool>> {
    let prompt =
        format!("\n{question}\n  Only 'yes' will be accepted to approve.\n\n  Enter a value: ");
    let answer = if may_ask(input) { terminal.ask(&prompt, false)? } else { None };
    Ok(answer.map(|answer| answer.trim() == "yes"))
}

pub(super) fn ask_for_missing(
    terminal: &Terminal,
    root: &Module,
    inputs: &mut BTreeMap<Text, Input>,
) -> Outcome {
    for (name, variable) in &root.variables {
        if variable.default.is_some() || inputs.contains_key(name) {
            continue;
        }
        let Some(answer) = loading::ask(terminal, variable)? else { break };
        inputs.insert(name.clone(), answer);
    }
    Ok(())
}
