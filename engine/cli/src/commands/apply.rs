//! `esker apply`, `esker destroy` and `esker refresh`.

use std::sync::Arc;

use esker_core::Observer;
use esker_plan::{Counts, Plan};
use esker_project::run::{
    self, ApplyListener, ApplyRequest, PlanSource, SavedPlanRequest, Summary, Supervision,
};
use esker_project::{Project, Result, policy};
use esker_value::{Diagnostic, Environment};

use super::{output, plan};
use crate::args::{self, Apply};
use crate::progress::{Detail, Progress};
use crate::stream;
use crate::terminal::Terminal;

/// Shows each stage of an apply.
pub(super) struct Display<'a> {
    terminal: &'a Terminal,
    flags: &'a Apply,
    progress: Option<Progress>,
    /// Set if the plan has been shown before, with those of other root modules.
    pub has_shown_plan: bool,
    /// What has been done, once all has succeeded.
    pub outcome: Option<String>,
}

pub(super) fn run(project: &Project, terminal: &Terminal, flags: &Apply) -> Result {
    let request = request(project.environment(), terminal, flags)?;
    // The process is about to end, which frees a large plan much sooner.
    run::apply(project, &request, &mut Display::new(terminal, flags)).map(std::mem::forget)
}

pub(super) fn request(
    environment: &Environment,
    terminal: &Terminal,
    flags: &Apply,
) -> Result<ApplyRequest> {
    if flags.run.stream.json && flags.plan.is_none() && !flags.run.auto_approve {
        let error = Diagnostic::error("`-json` cannot ask for approval");
        return Err(error.help("add `-auto-approve`, or apply a saved plan").into());
    }
    let Apply { mode, run: args::Destroy { planning, .. }, .. } = flags;
    let source = match flags.plan.clone() {
        None => PlanSource::Fresh(plan::request(environment, terminal, mode, planning)?),
        Some(file) => PlanSource::Saved(SavedPlanRequest {
            file,
            goal: mode.goal(),
            address_flags: planning.options(mode, environment)?.address_flags(),
            variables: plan::variables(terminal, planning),
        }),
    };
    Ok(ApplyRequest {
        source,
        approval: terminal.approval(flags.run.auto_approve, planning.input),
        expectation: flags.run.expect.clone(),
        agreement: None,
        policies: policy::load(environment, terminal, &flags.run.policies.sources())?,
        parallelism: planning.parallelism as usize,
        locking: planning.locking.options(),
        allows_kept_objects: flags.run.suppress_forget_errors,
        is_in_ci: environment.text("CI").is_some_and(|it| args::switch(it) != Ok(false)),
    })
}

impl<'a> Display<'a> {
    pub fn new(terminal: &'a Terminal, flags: &'a Apply) -> Self {
        Self { terminal, flags, progress: None, has_shown_plan: false, outcome: None }
    }
}

impl ApplyListener for Display<'_> {
    fn planning(&mut self) -> Option<Arc<dyn Observer>> {
        self.progress = plan::watch_reads(self.terminal);
        self.progress.as_ref().map(Progress::observer)
    }

    fn planned(&mut self, plan: Option<&Plan>) -> Result {
        self.progress.take().into_iter().for_each(Progress::finish);
        let show_sensitive = self.flags.run.planning.show_sensitive;
        plan.map_or(Ok(()), |plan| plan::show(self.terminal, plan, show_sensitive))
    }

    fn applying(&mut self, plan: &Plan) -> Result<Supervision> {
        let terminal = self.terminal;
        if self.has_shown_plan {
            terminal.discard_held_output();
        }
        terminal.release()?;
        match self.flags.plan {
            Some(_) if terminal.is_stream() => {
                terminal.emit(&stream::planned_changes(plan).collect::<String>())?
            }
            None if !plan.changes.is_empty() => terminal.print("\n")?,
            _ => {}
        }
        let interrupts = terminal.interrupts()?;
        let detail = match (self.flags.run.planning.concise, terminal.draws_over()) {
            _ if terminal.is_stream() => Detail::Json,
            (true, _) => Detail::Concise,
            (false, true) => Detail::Live,
            (false, false) => Detail::Lines,
        };
        let steps = plan.changes.iter().map(|it| u64::from(it.writes()) + u64::from(it.destroys()));
        let progress =
            Progress::start(steps.sum(), detail, terminal.label(), interrupts.can_abort.clone());
        interrupts.set_applying(true);
        let (stop, abort) = (interrupts.stop.clone(), interrupts.abort.clone());
        Ok(Supervision { observer: self.progress.insert(progress).observer(), stop, abort })
    }

    fn applied(&mut self) {
        self.terminal.interrupts().iter().for_each(|it| it.set_applying(false));
        self.progress.take().into_iter().for_each(Progress::finish);
    }

    fn going_on(&mut self) -> Result {
        self.terminal.print("\nThose changes are applied. Now planning the deferred changes.\n\n")
    }

    fn finished(&mut self, Summary { counts, warning, outputs }: Summary) -> Result {
        let (terminal, Counts { add, change, destroy, import, forget }) = (self.terminal, counts);
        let imported = if import > 0 { format!("{import} imported, ") } else { String::new() };
        let forgotten = if forget > 0 { format!(", {forget} forgotten") } else { String::new() };
        let (command, done) = match self.flags.is_destroy_command {
            true => ("Destroy", format!("{destroy} destroyed{forgotten}")),
            false => (
                "Apply",
                format!("{imported}{add} added, {change} changed, {destroy} destroyed{forgotten}"),
            ),
        };
        let text = format!("{command} complete! Resources: {}.", self.outcome.insert(done));
        terminal.emit(&match terminal.is_stream() {
            true => stream::applied(self.flags.is_destroy_command, &text, counts),
            false => format!("\n{text}\n"),
        })?;
        if self.flags.mode.destroy {
            return Ok(());
        }
        if let Some(warning) = warning {
            terminal.print("\n")?;
            terminal.warn(warning);
        }
        let outputs = outputs?;
        match terminal.is_stream() {
            true => terminal.emit(&stream::outputs(&outputs)),
            false => {
                output::print_after_text(terminal, &outputs, self.flags.run.planning.show_sensitive)
            }
        }
    }
}
