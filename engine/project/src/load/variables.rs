//! Where the values of root variables come from, besides files and the environment.

use std::collections::BTreeMap;

use esker_lang::{Input, InputFlag, Module, Variable};
use esker_value::Text;

use crate::prompter::Prompter;
use crate::result::Result;

#[derive(Clone, Default)]
pub struct Variables {
    /// `-var` and `-var-file`, in the order given.
    pub flags: Vec<InputFlag>,
    /// Whether to ask for a required variable that has no value.
    pub may_ask: bool,
}

/// `None` if there is nobody to answer.
pub(super) fn ask(prompter: &dyn Prompter, variable: &Variable) -> Result<Option<Input>> {
    let origin = format!("the answer for var.{}", variable.name);
    let answer = prompter.ask_for_variable(variable)?;
    answer.map(|answer| esker_lang::parse_input(variable, &origin, &answer)).transpose()
}

pub(crate) fn ask_for_missing(
    prompter: &dyn Prompter,
    root: &Module,
    inputs: &mut BTreeMap<Text, Input>,
) -> Result {
    for (name, variable) in &root.variables {
        if variable.default.is_some() || inputs.contains_key(name) {
            continue;
        }
        let Some(answer) = ask(prompter, variable)? else { break };
        inputs.insert(name.clone(), answer);
    }
    Ok(())
}
