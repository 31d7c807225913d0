//! `esker apply`, `esker destroy` and `esker refresh`.

use std::path::Path;
use std::sync::Arc;

use esker_core::{Applied, ApplyOptions};
use esker_forge::Reviewed;
use esker_lang::Config;
use esker_plan::{Counts, Goal, Plan, Reason};
use esker_state::{Lock, Store};
use esker_value::Diagnostic;

use super::expectation::NamedDestroys;
use super::plan::Request;
use super::{adoption, expectation, output, prepare, rescue, saved};
use crate::args::{self, Apply};
use crate::interrupts::Interrupts;
use crate::progress::{Detail, Progress};
use crate::project::Project;
use crate::{Outcome, stream};

/// One command's applies. There are several if a plan defers something.
struct Run<'a> {
    project: &'a Project<'a>,
    state: (&'a Store, &'a Lock),
    flags: &'a Apply,
    /// From the first apply on.
    interrupts: Option<Interrupts>,
    counts: Counts,
}

pub(super) fn run(project: &Project<'_>, flags: &Apply) -> Outcome {
    if flags.run.stream.json && flags.plan.is_none() && !flags.run.auto_approve {
        let error = Diagnostic::error("`-json` cannot ask for approval");
        return Err(error.help("add `-auto-approve`, or apply a saved plan").into());
    }
    let (store, planning) = (project.store()?, &flags.run.planning);
    let saved = flags.plan.as_deref().map(|path| saved::open(project, path, flags)).transpose()?;
    let expected = flags
        .run
        .expect
        .as_deref()
        .map(|it| expectation::resolve(project, it, store.workspace()))
        .transpose()?;
    let had_file = Path::new(Store::FILE_NAME).exists();
    let outcome = project.writing(&store, command(flags.mode.goal()), &planning.locking, |lock| {
        let state = (&store, lock);
        let mut run = Run { project, state, flags, interrupts: None, counts: Counts::default() };
        let plan = match saved {
            Some((config, plan)) => {
                let is_as_stored =
                    plan.state_edits.is_empty() && store.version()? == plan.prior.version;
                let stored = if is_as_stored { &plan.prior } else { &store.read()? };
                project.terminal.check(adoption::other_states(
                    project,
                    &config.modules[0].module,
                    stored,
                ))?;
                expectation::check(project, (&config, &plan), expected.as_ref())?;
                expectation::refuse_lost_triggers(&plan)?;
                if project.terminal.is_stream() {
                    project.terminal.emit(&stream::planned_changes(&plan).collect::<String>())?;
                }
                run.execute(config, plan, true)?
            }
            None => run.plan_and_execute(expected.as_ref())?,
        };
        let summarized = run.summarize(&plan).and_then(|()| report_kept_objects(&plan, flags));
        // The process is about to end, which frees a large plan much sooner.
        std::mem::forget(plan);
        summarized
    });
    if !had_file && Path::new(Store::FILE_NAME).exists() && is_in_ci() {
        let warning = Diagnostic::warning("The new esker.db may vanish with this runner")
            .detail("It is the only record of what was created, and a plan without it offers to create all again.");
        project
            .terminal
            .warn(warning.help("keep the file, or the state, somewhere that outlives the job"));
    }
    outcome
}

/// Scripts take a successful destroy to mean that nothing is left, so OpenTofu fails here too.
fn report_kept_objects(plan: &Plan, flags: &Apply) -> Outcome {
    let reasons = plan.changes.iter().filter_map(|change| change.reason);
    let kept =
        reasons.filter(|it| matches!(it, Reason::KeptByConfig | Reason::KeptByState)).count();
    if plan.goal != Goal::Destroy || kept == 0 || flags.run.suppress_forget_errors {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "The destroy is complete, but {kept} forgotten object(s) still exist"
    ))
    .detail("They have `destroy = false`, so they were only removed from the state.")
    .help("add `-suppress-forget-errors` if you expect this")
    .into())
}

fn is_in_ci() -> bool {
    std::env::var("CI").is_ok_and(|value| !value.is_empty() && args::switch(&value) != Ok(false))
}

fn command(goal: Goal) -> &'static str {
    match goal {
        Goal::Converge => "apply",
        Goal::Destroy => "destroy",
        Goal::Refresh => "refresh",
    }
}

impl Run<'_> {
    /// Gives the last plan. What the expected plan defers has not been reviewed, and so is left.
    fn plan_and_execute(&mut self, expected: Option<&Reviewed>) -> Outcome<Arc<Plan>> {
        let (project, flags, store) = (self.project, self.flags, self.state.0);
        let mut state = store.read()?;
        let mut request = Request::new(project, &state, &flags.mode, &flags.run.planning)?;
        // Set for the rounds after the first, if nobody is asked to approve them.
        let mut named: Option<NamedDestroys> = None;
        loop {
            let plan = request.plan(project, state)?;
            expectation::check(project, (&request.config, &plan), expected)?;
            expected.iter().try_for_each(|_| expectation::refuse_lost_triggers(&plan))?;
            named.iter().try_for_each(|named| named.check(&plan))?;
            if plan.has_changes() && !flags.run.auto_approve {
                self.confirm(plan.goal)?;
            }
            project.terminal.print(if plan.changes.is_empty() { "" } else { "\n" })?;
            let plan = self.execute(request.config.clone(), plan, !flags.run.auto_approve)?;
            if plan.deferred.is_empty() || expected.is_some() {
                return Ok(plan);
            }
            if self.interrupts.as_ref().is_some_and(|it| it.stop.is_cancelled()) {
                return Err(self.cancelled("Apply").into());
            }
            project.terminal.print("\nThat is done. Now planning what was deferred.\n\n")?;
            if flags.run.auto_approve {
                named.get_or_insert_with(|| NamedDestroys::of(&plan));
            }
            request.go_on_from(plan);
            state = store.read()?;
        }
    }

    fn cancelled(&self, name: &str) -> Diagnostic {
        match self.interrupts {
            None => Diagnostic::error(format!("{name} cancelled. Nothing was changed")),
            Some(_) => {
                Diagnostic::error(format!("{name} cancelled. What was deferred is not done"))
                    .help("all before it is recorded, so apply again to do the rest")
            }
        }
    }

    fn confirm(&self, goal: Goal) -> Outcome {
        let (question, name) = match goal {
            Goal::Converge => ("Do you want to perform these actions?", "Apply"),
            Goal::Destroy if self.flags.run.planning.narrowing.is_given() => {
                ("Do you really want to destroy these resources? There is no undo.", "Destroy")
            }
            Goal::Destroy => {
                ("Do you really want to destroy all resources? There is no undo.", "Destroy")
            }
            Goal::Refresh => ("Do you want to record this in the state?", "Apply"),
        };
        match prepare::approval(self.project.terminal, question, self.flags.run.planning.input)? {
            Some(true) => adoption::refuse_diverged(self.state.0),
            Some(false) => Err(self.cancelled(name).into()),
            None => Err(self
                .cancelled(name)
                .detail("There is no input on which to ask for approval.")
                .help("add `-auto-approve`, or apply a saved plan")
                .into()),
        }
    }

    fn execute(&mut self, config: Arc<Config>, plan: Plan, is_delayed: bool) -> Outcome<Arc<Plan>> {
        let (project, planning, plan) = (self.project, &self.flags.run.planning, Arc::new(plan));
        let interrupts = match &mut self.interrupts {
            Some(interrupts) => interrupts,
            unset => unset.insert(project.block_on(async { Interrupts::listen() })??),
        };
        let detail = match (planning.concise, project.terminal.is_lively()) {
            _ if project.terminal.is_stream() => Detail::Json,
            (true, _) => Detail::Concise,
            (false, true) => Detail::Live,
            (false, false) => Detail::Lines,
        };
        let steps = plan.changes.iter().map(|it| u64::from(it.writes()) + u64::from(it.destroys()));
        log::info!("applying {} changes", plan.changes.len());
        let progress = Progress::start(steps.sum(), detail, interrupts.can_abort.clone());
        let options = ApplyOptions {
            parallelism: planning.parallelism as usize,
            is_delayed,
            stop: interrupts.stop.clone(),
            abort: interrupts.abort.clone(),
            observer: progress.observer(),
        };
        let applying = project.engine.apply(config, plan.clone(), self.state, options);
        let applied = project.block_on(interrupts.during(applying));
        progress.finish();
        let Applied { counts, mut problems, unsaved } = applied?;
        problems.extend(
            unsaved.map(|state| rescue::save_elsewhere(project.terminal, self.state.0, &state)),
        );
        self.counts += counts;
        project.terminal.check(problems).map(|()| plan)
    }

    fn summarize(&self, plan: &Plan) -> Outcome {
        let (terminal, Counts { add, change, destroy, import, forget }) =
            (self.project.terminal, self.counts);
        let imported = if import > 0 { format!("{import} imported, ") } else { String::new() };
        let forgotten = if forget > 0 { format!(", {forget} forgotten") } else { String::new() };
        let text = match self.flags.mode.destroy {
            true => format!("Destroy complete! Resources: {destroy} destroyed{forgotten}."),
            false => format!(
                "Apply complete! Resources: {imported}{add} added, {change} changed, {destroy} destroyed{forgotten}."
            ),
        };
        terminal.emit(&match terminal.is_stream() {
            true => stream::applied(self.flags.mode.goal(), &text, self.counts),
            false => format!("\n{text}\n"),
        })?;
        if self.flags.mode.destroy {
            return Ok(());
        }
        if !plan.deferred.is_empty() {
            let labels: Vec<&str> =
                plan.deferred.iter().take(10).map(|it| it.label.as_str()).collect();
            let more = if plan.deferred.len() > labels.len() { ", and more" } else { "" };
            terminal.print("\n")?;
            terminal.warn(
                Diagnostic::warning("Another plan is needed, as this one was not complete")
                    .detail(format!("It deferred {}{more}.", labels.join(", ")))
                    .help("run `esker plan` again"),
            );
        }
        let outputs = output::stored(self.state.0)?;
        match terminal.is_stream() {
            true => terminal.emit(&stream::outputs(&outputs)),
            false => {
                output::print_after_text(terminal, &outputs, self.flags.run.planning.show_sensitive)
            }
        }
    }
}
