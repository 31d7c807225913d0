//! `esker apply` and `esker destroy`.

use std::path::Path;
use std::sync::Arc;

use esker_core::{Applied, ApplyOptions, CancellationToken};
use esker_lang::{Config, Loaded};
use esker_plan::{Counts, Goal, Plan};
use esker_state::{Lock, Store};
use esker_value::{Diagnostic, Diagnostics};

use super::{output, plan, prepare, rescue};
use crate::Outcome;
use crate::args::{Apply, Planning};
use crate::interrupts::Interrupts;
use crate::progress::{Detail, Progress};
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, flags: &Apply) -> Outcome {
    let (store, planning) = (project.store()?, &flags.run.planning);
    let saved = flags.plan.as_deref().map(|path| open_saved(project, path, flags)).transpose()?;
    let command = if flags.destroy { "destroy" } else { "apply" };
    project.writing(&store, command, &planning.locking, |lock| {
        let is_delayed = saved.is_some() || !flags.run.auto_approve;
        let (config, plan) = match saved {
            Some(saved) => saved,
            None => {
                let (config, plan) =
                    plan::make(project, (&store, store.read()?), flags.destroy, planning)?;
                if plan.has_changes() && !flags.run.auto_approve {
                    confirm(project, plan.goal, planning)?;
                }
                project.terminal.print(if plan.changes.is_empty() { "" } else { "\n" })?;
                (config, plan)
            }
        };
        execute(project, (config, Arc::new(plan)), (&store, lock), flags, is_delayed)
    })
}

fn open_saved(project: &Project<'_>, path: &Path, flags: &Apply) -> Outcome<(Arc<Config>, Plan)> {
    let plan = Plan::from_bytes(&plan::read_file(path)?)
        .map_err(|error| plan::unreadable(path, &error))?;
    let Loaded { config, diagnostics } = esker_lang::load_saved(&plan.sources);
    let config = config.filter(|_| !diagnostics.has_errors()).ok_or(diagnostics)?;
    if flags.destroy && plan.goal != Goal::Destroy {
        return Err(Diagnostic::error(
            "`-destroy` is given, but the saved plan is not one to destroy",
        )
        .into());
    }
    // Scripts pass the same variables to plan and to apply, which does no harm if they agree.
    let (root, given) = (&config.modules[0].module, &flags.run.planning.variables);
    if !given.0.is_empty() {
        let (inputs, mut problems) = project.inputs(root, given);
        let (ambient, _) = project.inputs(root, &crate::args::VariableFlags(Vec::new()));
        for (name, input) in inputs
            .iter()
            .filter(|(name, it)| ambient.get(*name).is_none_or(|other| other.value != it.value))
        {
            let value =
                problems.keep(root.variables[name].finish(Some(input.value.clone()), input.origin));
            if value.is_some_and(|value| {
                plan.variables.get(name).is_none_or(|planned| planned.value != value)
            }) {
                let error = Diagnostic::error(format!(
                    "`var.{name}` had another value when the plan was saved"
                ));
                problems.push(
                    error
                        .at(input.origin)
                        .help("a saved plan carries its variables; plan again to change one"),
                );
            }
        }
        problems.or_ok(())?;
    }
    Ok((Arc::new(config), plan))
}

fn confirm(project: &Project<'_>, goal: Goal, flags: &Planning) -> Outcome {
    let (question, name) = match goal {
        Goal::Converge => ("Do you want to perform these actions?", "Apply"),
        Goal::Destroy => {
            ("Do you really want to destroy all resources? There is no undo.", "Destroy")
        }
    };
    let refusal = Diagnostic::error(format!("{name} cancelled. Nothing was changed"));
    let prompt =
        format!("\n{question}\n  Only 'yes' will be accepted to approve.\n\n  Enter a value: ");
    let answer =
        if prepare::may_ask(flags.input) { project.terminal.ask(&prompt, false)? } else { None };
    match answer.as_deref().map(str::trim) {
        Some("yes") => Ok(()),
        Some(_) => Err(refusal.into()),
        None => Err(refusal
            .detail("There is no input on which to ask for approval.")
            .help("add `-auto-approve`, or apply a saved plan")
            .into()),
    }
}

fn execute(
    project: &Project<'_>,
    (config, plan): (Arc<Config>, Arc<Plan>),
    state: (&Store, &Lock),
    flags: &Apply,
    is_delayed: bool,
) -> Outcome {
    let (terminal, planning) = (project.terminal, &flags.run.planning);
    let detail = match (planning.concise, terminal.is_lively()) {
        (true, _) => Detail::Concise,
        (false, true) => Detail::Live,
        (false, false) => Detail::Lines,
    };
    let (progress, cancel) = (Progress::start(&plan, detail), CancellationToken::new());
    let options = ApplyOptions {
        parallelism: planning.parallelism as usize,
        command: if plan.goal == Goal::Destroy { "destroy" } else { "apply" }.into(),
        is_delayed,
        cancel: cancel.clone(),
        observer: progress.observer(),
    };
    let applied = project.block_on(async {
        let interrupts = Interrupts::listen()?;
        tokio::spawn(interrupts.stop_gently(cancel, progress.notices()));
        Ok::<_, Diagnostics>(project.engine.apply(config, plan.clone(), state, options).await)
    });
    progress.finish();
    let Applied { counts: Counts { add, change, destroy }, mut problems, unsaved } = applied??;
    problems.extend(unsaved.map(|state| rescue::save_elsewhere(terminal, &state)));
    std::mem::forget(plan);
    terminal.check(problems)?;
    if flags.destroy {
        return terminal.print(&format!("\nDestroy complete! Resources: {destroy} destroyed.\n"));
    }
    terminal.print(&format!(
        "\nApply complete! Resources: {add} added, {change} changed, {destroy} destroyed.\n"
    ))?;
    output::print_after_text(terminal, &output::stored(state.0)?, planning.show_sensitive)
}
