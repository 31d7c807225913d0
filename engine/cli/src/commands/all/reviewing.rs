//! `review -all` and `drift -all`.

use std::path::Path;
use std::process::ExitCode;

use esker_project::Result;
use esker_project::policy::PolicySources;
use esker_project::review::Reviewer;
use esker_project::roots::{Ending, JointReview, Order};
use esker_project::run::PlanRequest;
use esker_report::review::{Input, Review};
use esker_value::Diagnostic;

use super::passes::Passes;
use super::planning;
use crate::args::{self, All, Mode};
use crate::commands::context::Context;
use crate::commands::review;

struct Job<'a> {
    request: PlanRequest,
    policies: PolicySources,
    roots: All,
    order: Order,
    /// It chooses the roots.
    base: Option<&'a str>,
    since: Option<&'a Path>,
}

pub(super) fn review(context: &Context<'_>, flags: &args::Review) -> Result<ExitCode> {
    if !flags.plans.is_empty() {
        let error =
            Diagnostic::error("`-all` creates its own plans, so it cannot be used with a file");
        return Err(error
            .help("to post a saved review of all root modules, leave out `-all`")
            .into());
    }
    let (project, choice) = (context.project()?, &flags.choice);
    let reviewer = review::reviewer(&project, flags)?.of_all_roots();
    let job = planning::request(context, &choice.mode, &choice.planning).map(|request| Job {
        request,
        policies: flags.policies.sources(),
        roots: flags.roots,
        order: Order::for_goal(choice.mode.goal()),
        base: choice.base.as_deref(),
        since: None,
    });
    // A failure gives a review too, so that no earlier comment stays in force.
    let (review, errors) = match job.and_then(|it| it.run(context, &reviewer)) {
        Ok(review) => (review, None),
        Err(errors) => (reviewer.failed(errors.clone()).review, Some(errors)),
    };
    review::publish(context.terminal, &reviewer, &reviewer.linked(review), flags, errors)
}

pub(super) fn drift(context: &Context<'_>, flags: &args::Drift) -> Result<ExitCode> {
    flags.refuse_conflicts()?;
    let project = context.project()?;
    let job = Job {
        request: planning::request(context, &Mode::default(), &flags.planning)?,
        policies: PolicySources::default(),
        roots: flags.roots.all,
        order: Order::Any,
        base: flags.roots.base.as_deref(),
        since: flags.since.as_deref(),
    };
    let report =
        job.run(context, &Reviewer::new(&project, Some(Input::Drift), None)?.of_all_roots())?;
    review::print_drift(context.terminal, &report, flags)
}

impl Job<'_> {
    fn run(&self, context: &Context<'_>, reviewer: &Reviewer<'_>) -> Result<Review> {
        let roots = context.roots()?;
        let mut passes = Passes::new(&roots, context.terminal, self.roots, self.base)?;
        let joint = JointReview::new(&passes.run, reviewer, self.base, self.since)?;
        let mut endings = Vec::new();
        passes.each_with(
            self.order,
            "Planning",
            |turn, terminal| {
                joint.of_root(turn, turn.open(terminal.clone()), &self.request, &self.policies)
            },
            |at, mut ending, terminal| {
                if let Ending::Failed(root) = &mut ending {
                    terminal.report(std::mem::take(&mut root.errors));
                }
                endings.push((at, ending));
            },
        );
        Ok(joint.join(&passes.run, endings))
    }
}
