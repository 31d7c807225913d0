//! From one root module's plan to its review.

use esker_plan::Share;
use esker_policy::Policies;
use esker_report::review::{Context, Input, Review};
use esker_value::{Diagnostic, Value};

use super::explained::ExplainedPlan;
use super::source;
use crate::inspect::no_state;
use crate::project::Project;
use crate::result::Result;
use crate::run::{PlanRequest, expectation};

pub struct Reviewed {
    pub review: Review,
    /// The plan, unless the source was a saved review. If planning failed, the review says so too.
    pub plan: Result<Option<Box<ExplainedPlan>>>,
}

/// It is filled in as the work goes on, for the review of a failure too.
pub(crate) struct Draft {
    pub context: Context,
    /// Those of the variables, whose secrets must stay out of the errors.
    pub values: Vec<Value>,
}

pub(crate) type Made = (Review, Option<Box<ExplainedPlan>>);

impl Draft {
    pub fn or_failed(context: Context, make: impl FnOnce(&mut Self) -> Result<Made>) -> Reviewed {
        let mut draft = Self { context, values: Vec::new() };
        match make(&mut draft) {
            Ok((review, plan)) => Reviewed { review, plan: Ok(plan) },
            Err(problems) => Reviewed {
                review: Review::failed(draft.context, &problems, &draft.values),
                plan: Err(problems),
            },
        }
    }

    pub fn review(
        &mut self,
        project: &Project,
        found: Box<ExplainedPlan>,
        policies: Option<&Policies>,
        needs_state: bool,
    ) -> Result<Made> {
        let context = &mut self.context;
        found.describe(context);
        if needs_state && context.input == Input::Fresh && !context.has_state {
            return Err(Diagnostic::error("There is no state here, so the review would offer to create everything")
                .detail("A CI runner starts with no esker.db, unless the file is kept outside the checkout.")
                .help("make the state available to the job, use `-base REF -offline`, or if \
                     nothing has been applied yet, add `-new-state`")
                .into());
        }
        found.refuse_empty()?;
        if let Some(config) = found.config().filter(|_| context.input != Input::Offline) {
            context.workspace = found.plan().prior.version.workspace.to_string();
            let digest = expectation::digest(project, config.clone(), found.plan(), found.plan())?;
            context.share = Share::of(found.plan()).text();
            (context.digest, context.digest_parts) = (Some(digest.whole), Some(digest.parts));
        }
        let mut problems = found.problems().clone();
        problems.extend(policies.iter().flat_map(|it| it.warnings.clone()));
        let rulings = policies.and_then(|it| problems.keep(found.judged_by(it)));
        let review = found
            .with_evidence(|evidence| Review::new(context.clone(), evidence, &problems, rulings));
        Ok((review, Some(found)))
    }

    /// `earlier` comes with the name of this root in it, if it is a report of several.
    pub fn drift(
        &mut self,
        project: &Project,
        request: &PlanRequest,
        earlier: Option<(&Review, Option<&str>)>,
    ) -> Result<Made> {
        let found = source::plan(project, request, None, &mut self.values)?;
        found.describe(&mut self.context);
        self.context.input = Input::Drift;
        if !self.context.has_state {
            return Err(no_state().into());
        }
        found.refuse_empty()?;
        let review = found.with_evidence(|it| {
            Review::of_drift(self.context.clone(), it, found.problems(), earlier)
        });
        Ok((review, Some(Box::new(found))))
    }
}
