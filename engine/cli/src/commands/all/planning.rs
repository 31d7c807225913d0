//! `plan -all`, `apply -all` and `destroy -all`.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use esker_plan::{Goal, Plan};
use esker_project::policy::{self, PolicySources};
use esker_project::roots::{Order, Rollout, Turn};
use esker_project::run::{PlanRequest, Planned};
use esker_project::{Approval, Project, Prompter, Result};
use esker_value::{Diagnostic, Environment};

use super::passes::Passes;
use crate::args::{self, Affected, Apply, Mode, Planning, conflict};
use crate::commands::apply::{self, Display};
use crate::commands::context::Context;
use crate::commands::plan;
use crate::progress::Progress;
use crate::terminal::Terminal;

const NOTHING_LEFT: &str = "Nothing to destroy";

/// Plans one root at a time, from what the roots before it have planned.
struct Planner<'a> {
    top: &'a Environment,
    request: PlanRequest,
    policies: PolicySources,
    shows_plans: bool,
    show_sensitive: bool,
    has_changes: AtomicBool,
}

/// The request that all roots share.
pub(super) fn request(context: &Context<'_>, mode: &Mode, flags: &Planning) -> Result<PlanRequest> {
    if flags.narrowing.is_given() || !mode.replace.is_empty() {
        let error = Diagnostic::error("`-all` cannot take `-target`, `-exclude` or `-replace`");
        return Err(error.help("an address belongs to one root module, so run the command on that root module alone").into());
    }
    plan::request(&context.environment, context.terminal, mode, flags)
}

impl<'a> Planner<'a> {
    fn new(
        context: &'a Context<'_>,
        mode: &Mode,
        flags: &Planning,
        policies: PolicySources,
    ) -> Result<Self> {
        let (top, request) = (&context.environment, request(context, mode, flags)?);
        // A fault in a policy is reported once, and costs no wait.
        policy::load(top, &**context.terminal, &policies)?;
        let (show_sensitive, has_changes) = (flags.show_sensitive, AtomicBool::new(false));
        Ok(Self { top, request, policies, shows_plans: true, show_sensitive, has_changes })
    }

    /// `None` if a destroy has nothing left to do.
    fn plan(
        &self,
        turn: &Turn<'_>,
        project: &Project,
        terminal: &Terminal,
    ) -> Result<Option<Planned>> {
        if turn.is_destroyed(project, &self.request)? {
            return Ok(None);
        }
        let (mut request, reads) =
            (self.request.clone(), plan::watch_reads(terminal).filter(|_| self.shows_plans));
        request.options.observer = reads.as_ref().map(Progress::observer);
        let planned = turn.plan(project, &request);
        reads.into_iter().for_each(Progress::finish);
        let mut planned = planned?;
        if self.shows_plans {
            plan::show(terminal, &planned.plan, self.show_sensitive)?;
        }
        let policies = policy::Policies::load(self.top, &self.policies)?;
        planned.problems.extend(policy::judge(policies.as_ref(), &planned.plan));
        terminal.check(std::mem::take(&mut planned.problems))?;
        self.has_changes.fetch_or(planned.plan.has_changes(), Ordering::Relaxed);
        Ok(Some(planned))
    }
}

fn summary(plan: &Plan) -> String {
    let counts = plan.counts().as_planned();
    let counts = counts.trim_start_matches("Plan: ").trim_end_matches('.');
    match plan.deferred.len() {
        _ if !plan.has_changes() => "No changes".into(),
        0 if plan.shown_changes().next().is_none() => "Only the state changes".into(),
        0 => counts.into(),
        deferred => format!("{counts}, {deferred} deferred"),
    }
}

fn passes<'a>(
    roots: &'a esker_project::roots::Roots<'a>,
    terminal: &'a Terminal,
    selection: &Affected,
    flags: &Planning,
) -> Result<Passes<'a>> {
    let mut passes = Passes::new(roots, terminal, selection.all, selection.base.as_deref())?;
    passes.is_concise |= flags.concise;
    passes.run.refuse_shared_state()?;
    Ok(passes)
}

pub(super) fn plan(context: &Context<'_>, flags: &args::Plan) -> Result<ExitCode> {
    if flags.out.is_some() {
        let error = conflict("-all", "-out")
            .detail("A root module must be planned again after the root modules that it depends on are applied.");
        return Err(error
            .help("run `esker review -all`, and pass its digest to `apply -all -expect`")
            .into());
    }
    if flags.generate_config_out.is_some() {
        return Err(conflict("-all", "-generate-config-out")
            .help("generate configuration for one root module at a time; select it with `-root`")
            .into());
    }
    let planner = Planner::new(context, &flags.mode, &flags.planning, flags.policies.sources())?;
    let roots = context.roots()?;
    let mut passes = passes(&roots, context.terminal, &flags.roots, &flags.planning)?;
    passes.each(Order::for_goal(flags.mode.goal()), "Planning", |turn, project, terminal| {
        Ok(planner
            .plan(turn, project, terminal)?
            .map_or(NOTHING_LEFT.into(), |it| summary(&it.plan)))
    });
    passes.print_table()?;
    Ok(passes.status(if flags.detailed_exitcode && planner.has_changes.into_inner() {
        2
    } else {
        0
    }))
}

pub(super) fn apply(context: &Context<'_>, flags: &Apply) -> Result<ExitCode> {
    let (Apply { mode, run, .. }, terminal) = (flags, &**context.terminal);
    if flags.plan.is_some() {
        return Err(Diagnostic::error("`-all` cannot apply a saved plan")
            .help("use `-expect` with the digest from `esker review -all`")
            .into());
    }
    let mut planner = Planner::new(context, mode, &run.planning, run.policies.sources())?;
    let approval = apply::request(&context.environment, terminal, flags)?.approval;
    let (roots, order) = (context.roots()?, Order::for_goal(mode.goal()));
    let mut passes = passes(&roots, terminal, &run.roots, &run.planning)?;
    let rollout = Rollout::new(&roots, &context.project()?, run.expect.as_ref())?;
    passes.run.retain(|at| rollout.covers(&roots.all()[at].name));
    let is_asked = approval != Approval::Given;
    if is_asked || run.expect.is_some() {
        planner.shows_plans = is_asked;
        passes.each(
            order,
            if is_asked { "Planning" } else { "Checking" },
            |turn, project, terminal| {
                let Some(planned) = planner.plan(turn, project, terminal)? else {
                    return Ok(NOTHING_LEFT.into());
                };
                rollout
                    .check(turn, project, &planner.request, &planned)
                    .map(|()| summary(&planned.plan))
            },
        );
        if run.expect.is_some() && passes.has_failed() {
            passes.print_table()?;
            terminal.report(
                Diagnostic::error("Not every root module passed its checks. Nothing was changed")
                    .into(),
            );
            return Ok(passes.status(1));
        } else if is_asked && planner.has_changes.load(Ordering::Relaxed) {
            passes.print_table()?;
            confirm(terminal, approval, mode.goal(), passes.has_failed())?;
        }
        let kept = Vec::from_iter(
            passes.run.chosen().filter(|at| rollout.has_work(*at) || passes.has_failed_in(*at)),
        );
        passes.run.retain(|at| kept.contains(&at));
    }
    let stop = terminal.interrupts()?.stop.clone();
    passes.each(
        order,
        if mode.destroy { "Destroying" } else { "Applying" },
        |turn, project, terminal| {
            if stop.is_cancelled() {
                return Err(
                    Diagnostic::error("Interrupted before this root module was started").into()
                );
            } else if turn.is_destroyed(project, &planner.request)? {
                return Ok(NOTHING_LEFT.into());
            }
            let mut display = Display::new(terminal, flags);
            display.has_shown_plan = is_asked;
            rollout.apply(
                turn,
                project,
                apply::request(&context.environment, terminal, flags)?,
                &mut display,
            )?;
            Ok(display.outcome.unwrap_or_default())
        },
    );
    passes.print_table().map(|()| passes.status(0))
}

fn confirm(prompter: &dyn Prompter, approval: Approval, goal: Goal, has_failures: bool) -> Result {
    let (question, name) = match goal {
        Goal::Destroy => (
            "Do you really want to destroy all resources in these root modules? There is no undo.",
            "Destroy",
        ),
        _ => ("Do you want to perform these actions in these root modules?", "Apply"),
    };
    let remark = if has_failures {
        "\n  Root modules that failed or were skipped will not be changed."
    } else {
        ""
    };
    let cancelled = Diagnostic::error(format!("{name} cancelled. Nothing was changed"));
    match prompter.approves(approval, &format!("{question}{remark}"))? {
        Some(true) => Ok(()),
        Some(false) => Err(cancelled.into()),
        None => Err(cancelled
            .detail("Cannot ask for approval, because interactive input is not available.")
            .help("add `-auto-approve`")
            .into()),
    }
}
