//! Opening a saved plan in order to apply it.

use std::path::PathBuf;
use std::sync::Arc;

use esker_core::{Missing, resolve_variables};
use esker_lang::{Config, InputFlag, Module, gather_inputs};
use esker_plan::{Goal, Plan};
use esker_value::Diagnostic;

use super::plan_file;
use crate::load::{Variables, ask_for_missing};
use crate::project::Project;
use crate::result::Result;

/// A saved plan, and the flags for planning that were given again with it.
pub struct SavedPlanRequest {
    pub file: PathBuf,
    pub goal: Goal,
    /// As in [`Plan::address_flags`].
    pub address_flags: Vec<String>,
    pub variables: Variables,
}

pub(super) fn open(project: &Project, request: &SavedPlanRequest) -> Result<(Arc<Config>, Plan)> {
    let SavedPlanRequest { file, goal, address_flags, variables } = request;
    let (config, mut plan) = plan_file::decode(file, &plan_file::read_bytes(project, file)?)?;
    let root = &config.modules[0].module;
    let refusal = match goal {
        _ if !address_flags.is_empty() && *address_flags != plan.address_flags => Some(
            "The saved plan was made with different `-target`, `-exclude` or `-replace` options",
        ),
        _ if *goal == plan.goal => None,
        Goal::Destroy => Some("`-destroy` is given, but the saved plan is not a destroy plan"),
        Goal::Refresh => {
            Some("`-refresh-only` is given, but the saved plan is not a refresh-only plan")
        }
        Goal::Converge => None,
    };
    if let Some(summary) = refusal {
        return Err(Diagnostic::error(summary)
            .help("pass the option to `esker plan` when you save the plan")
            .into());
    }
    project.binaries().check_versions(project.engine(), &config).or_ok(())?;
    refuse_other_values(project, root, &plan, &variables.flags)?;
    add_ephemeral_values(project, root, &mut plan, variables)?;
    Ok((config, plan))
}

/// Scripts pass the same variables to plan and to apply, which does no harm if they agree.
fn refuse_other_values(
    project: &Project,
    root: &Module,
    plan: &Plan,
    given: &[InputFlag],
) -> Result {
    if given.is_empty() {
        return Ok(());
    }
    let (inputs, mut problems) = gather_inputs(root, project.environment(), given);
    let (ambient, _) = gather_inputs(root, project.environment(), &[]);
    for (name, input) in &inputs {
        let variable = &root.variables[name];
        if variable.ephemeral || ambient.get(name).is_some_and(|other| other.value == input.value) {
            continue;
        }
        let value = problems.keep(variable.finish(Some(input.value.clone()), input.origin));
        if value.is_some_and(|value| plan.variables.get(name).is_none_or(|it| it.value != value)) {
            problems.push(
                Diagnostic::error(format!(
                    "`var.{name}` had a different value when the plan was saved"
                ))
                .at(input.origin)
                .help("a saved plan includes its variable values; plan again to change one"),
            );
        }
    }
    problems.or_ok(())
}

/// A plan file leaves these out, so they are given again, and may differ.
fn add_ephemeral_values(
    project: &Project,
    root: &Module,
    plan: &mut Plan,
    given: &Variables,
) -> Result {
    let ephemeral = root.variables.iter().filter(|(_, variable)| variable.ephemeral);
    let variables = ephemeral.map(|(name, variable)| (name.clone(), variable.clone())).collect();
    let wanted = Module { variables, ..Module::default() };
    if wanted.variables.is_empty() {
        return Ok(());
    }
    let (mut inputs, mut problems) = gather_inputs(root, project.environment(), &given.flags);
    if given.may_ask && !problems.has_errors() {
        ask_for_missing(project.prompter(), &wanted, &mut inputs)?;
    }
    let (values, more) = resolve_variables(&wanted, &inputs, Missing::Error);
    problems.extend(
        more.map(|it| {
            it.detail("The variable is ephemeral, so its value is not in the saved plan.")
        }),
    );
    plan.variables.extend(values);
    problems.or_ok(())
}
