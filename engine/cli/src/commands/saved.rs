//! Opening a saved plan in order to apply it.

use std::path::Path;
use std::sync::Arc;

use esker_core::{Missing, resolve_variables};
use esker_lang::{Config, Loaded, Module};
use esker_plan::{Goal, Plan};
use esker_value::{Diagnostic, Diagnostics};

use super::{plan, prepare};
use crate::Outcome;
use crate::args::{Apply, Planning, VariableFlags};
use crate::project::Project;

pub(super) fn open(
    project: &Project<'_>,
    path: &Path,
    flags: &Apply,
) -> Outcome<(Arc<Config>, Plan)> {
    let (config, mut plan) = read(path)?;
    let (root, planning) = (&config.modules[0].module, &flags.run.planning);
    let goal = flags.mode.goal();
    let refusal = match goal {
        _ if planning.narrowing.is_given() || !flags.mode.replace.is_empty() => {
            Some("A saved plan takes no `-target`, `-exclude` or `-replace`")
        }
        _ if goal == plan.goal => None,
        Goal::Destroy => Some("`-destroy` is given, but the saved plan is not one to destroy"),
        Goal::Refresh => Some("`-refresh-only` is given, but the saved plan does more"),
        Goal::Converge => None,
    };
    if let Some(summary) = refusal {
        return Err(Diagnostic::error(summary).help("give that to `esker plan`").into());
    }
    project.plugins.check_versions(&project.engine, &config).or_ok(())?;
    refuse_other_values(project, root, &plan, &planning.variables)?;
    add_ephemeral_values(project, root, &mut plan, planning)?;
    Ok((config, plan))
}

/// A plan, and the configuration that it holds.
pub(super) fn read(path: &Path) -> Outcome<(Arc<Config>, Plan)> {
    let plan = Plan::from_bytes(&plan::read_file(path)?)
        .map_err(|error| plan::unreadable(path, &error))?;
    let Loaded { config, diagnostics } = esker_lang::load_saved(&plan.sources);
    let config = config.filter(|_| !diagnostics.has_errors()).ok_or(diagnostics)?;
    Ok((Arc::new(config), plan))
}

/// Scripts pass the same variables to plan and to apply, which does no harm if they agree.
fn refuse_other_values(
    project: &Project<'_>,
    root: &Module,
    plan: &Plan,
    given: &VariableFlags,
) -> Outcome {
    if given.0.is_empty() {
        return Ok(());
    }
    let (inputs, mut problems) = project.inputs(root, given);
    let (ambient, _) = project.inputs(root, &VariableFlags(Vec::new()));
    for (name, input) in &inputs {
        let variable = &root.variables[name];
        if variable.ephemeral || ambient.get(name).is_some_and(|other| other.value == input.value) {
            continue;
        }
        let value = problems.keep(variable.finish(Some(input.value.clone()), input.origin));
        if value.is_some_and(|value| plan.variables.get(name).is_none_or(|it| it.value != value)) {
            problems.push(
                Diagnostic::error(format!(
                    "`var.{name}` had another value when the plan was saved"
                ))
                .at(input.origin)
                .help("a saved plan carries its variables; plan again to change one"),
            );
        }
    }
    problems.or_ok(())
}

/// A plan file leaves these out, so they are given again, and may differ.
fn add_ephemeral_values(
    project: &Project<'_>,
    root: &Module,
    plan: &mut Plan,
    flags: &Planning,
) -> Outcome {
    let ephemeral = root.variables.iter().filter(|(_, variable)| variable.ephemeral);
    let variables = ephemeral.map(|(name, variable)| (name.clone(), variable.clone())).collect();
    let wanted = Module { variables, ..Module::default() };
    if wanted.variables.is_empty() {
        return Ok(());
    }
    let (mut inputs, mut problems): (_, Diagnostics) = project.inputs(root, &flags.variables);
    if prepare::may_ask(flags.input) && !problems.has_errors() {
        prepare::ask_for_missing(project.terminal, &wanted, &mut inputs)?;
    }
    let (values, more) = resolve_variables(&wanted, &inputs, Missing::Error);
    problems
        .extend(more.map(|it| it.detail("It is ephemeral, so the saved plan does not hold it.")));
    plan.variables.extend(values);
    problems.or_ok(())
}
