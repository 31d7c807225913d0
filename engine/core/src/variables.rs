//! The final values of the root module's variables.

use std::collections::BTreeMap;

use esker_lang::{Input, Module};
use esker_plan::Variable;
use esker_value::{Diagnostic, Diagnostics, Text};

/// What becomes of a required variable that has no value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Error,
    Unknown,
}

/// Converts the given values and fills in defaults.
pub fn resolve_variables(
    root: &Module,
    inputs: &BTreeMap<Text, Input>,
    missing: Missing,
) -> (BTreeMap<Text, Variable>, Diagnostics) {
    let mut problems = Diagnostics::new();
    let resolved = root.variables.iter().filter_map(|(name, variable)| {
        let input = inputs.get(name);
        let value = match input {
            Some(input) => variable.finish(Some(input.value.clone()), input.origin),
            None if variable.default.is_some() => variable.finish(None, variable.span),
            None if missing == Missing::Unknown => return None,
            None => Err(Diagnostic::error(format!("The variable `{name}` has no value"))
                .at(variable.span)
                .help(format!(
                    "set it with `-var {name}=…`, in a `.tfvars` file, or in TF_VAR_{name}"
                ))),
        };
        let span = input.map(|input| input.origin);
        Some((
            name.clone(),
            Variable { value: problems.keep(value)?, origin: span.map(Into::into), span },
        ))
    });
    (resolved.collect(), problems)
}
