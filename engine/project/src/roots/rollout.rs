//! Holding the applies of several root modules to one review, or to one approval.
//!
//! First every root is planned from the outputs that the others have planned, and is checked. Then
//! each is planned again from the real outputs, and goes ahead if that keeps to its first plan.

use std::sync::{Arc, OnceLock};

use esker_plan::{JointDigest, Plan};
use esker_state::Sanction;
use esker_value::Diagnostic;

use super::board::Stage;
use super::forecast::{self, Forecast, Outputs};
use super::foresight::View;
use super::survey::Roots;
use super::turn::Turn;
use crate::project::Project;
use crate::result::Result;
use crate::run::expectation::{self, ALL_ROOTS};
use crate::run::{
    self, Agreement, ApplyListener, ApplyRequest, Expectation, PlanRequest, PlanSource, Planned,
    Promise,
};

pub struct Rollout {
    /// Each with the request that it is on. Empty without `-expect`.
    reviews: Vec<(JointDigest, Option<u64>)>,
    /// For each root that has been checked, unless it has nothing to do and follows no change.
    agreements: Vec<OnceLock<Arc<Agreement>>>,
}

impl Rollout {
    /// `top` is the folder in which the command was run.
    pub fn new(
        roots: &Roots<'_>,
        top: &Project,
        expectation: Option<&Expectation>,
    ) -> Result<Self> {
        let reviews =
            expectation.map(|it| it.reviews(top, ALL_ROOTS)).transpose()?.unwrap_or_default();
        let reviews = reviews.into_iter().map(|it| {
            let digest = JointDigest::parse(&it.digest).ok_or_else(|| {
                Diagnostic::error("This digest is not from a review of all root modules")
                    .help("pass the digest that `esker review -all` shows")
            });
            Ok((digest?, it.request))
        });
        Ok(Self {
            reviews: reviews.collect::<Result<_>>()?,
            agreements: vec![OnceLock::new(); roots.all().len()],
        })
    }

    pub fn covers(&self, root: &str) -> bool {
        self.reviews.is_empty() || self.reviews.iter().any(|(it, _)| it.covers(root))
    }

    /// Whether a root that has been checked is to be planned again and applied.
    pub fn has_work(&self, root: usize) -> bool {
        self.agreements[root].get().is_some()
    }

    /// Checks a plan that [`Turn::plan`] has made with no error. It changes nothing.
    pub fn check(
        &self,
        turn: &Turn<'_>,
        project: &Project,
        request: &PlanRequest,
        planned: &Planned,
    ) -> Result {
        let plan = &planned.plan;
        let agreement = match self.reviews.is_empty() {
            true => Agreement { promise: Promise::of(plan), sanction: None },
            false => self.hold_to_review(turn, project, request, planned)?,
        };
        let follows_work =
            turn.reader.board.upstream(turn.position()).into_iter().any(|it| self.has_work(it));
        if plan.has_changes() || forecast::is_unpublished(plan) || follows_work {
            self.agreements[turn.position()].get_or_init(|| Arc::new(agreement));
        }
        Ok(())
    }

    /// A root that has not been checked is held to nothing but `request`.
    pub fn apply(
        &self,
        turn: &Turn<'_>,
        project: &Project,
        mut request: ApplyRequest,
        listener: &mut dyn ApplyListener,
    ) -> Result {
        if let PlanSource::Fresh(fresh) = &mut request.source {
            *fresh = turn.request(fresh, View::Planned, false);
        }
        (request.expectation, request.agreement) =
            (None, self.agreements[turn.position()].get().cloned());
        let plan = run::apply(project, &request, listener)?;
        let is_read = (0..self.agreements.len())
            .any(|it| turn.reader.board.upstream(it).contains(&turn.position()));
        match forecast::deferred(&plan).next().filter(|_| is_read) {
            None => Ok(()),
            Some(name) => Err(Diagnostic::error(format!("The output `{name}` is still deferred, so the root modules that depend on this one cannot continue"))
                .help("run `esker review -all` again, check the review, and pass its digest to `-expect`")
                .into()),
        }
    }

    fn hold_to_review(
        &self,
        turn: &Turn<'_>,
        project: &Project,
        request: &PlanRequest,
        planned: &Planned,
    ) -> Result<Agreement> {
        let plan = &planned.plan;
        expectation::refuse_lost_triggers(plan)?;
        let digest = plan.has_changes().then(|| digest_of(turn, project, planned)).transpose()?;
        if let Some(agreement) = digest.as_ref().and_then(|it| self.agreement(it, plan)) {
            return Ok(agreement);
        }
        // The rest is for a rerun, in which some outputs that the review did not know are known.
        let as_reviewed = |outputs| {
            turn.published.borrow_mut().as_reviewed = Forecast::of(plan).overlaid(outputs)
        };
        let last = plan.prior.last_work().unwrap_or_default();
        // What another release has stored may not be readable, and then a rerun needs a new review.
        let once_unknown: Outputs =
            last.unknown_outputs.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
        let unfinished: Option<Promise> =
            last.sanction.reviewed_changes.as_ref().and_then(|it| serde_json::from_str(it).ok());
        let is_begun =
            last.sanction.digest.as_ref().is_some_and(|it| self.review_with(it).is_some());
        if is_begun && (unfinished.is_some() || !plan.has_changes()) {
            as_reviewed(once_unknown);
            let promise = unfinished.unwrap_or_else(|| Promise::of(plan));
            promise.check(plan)?;
            return Ok(Agreement { promise, sanction: Some(last.sanction) });
        }
        if let Some(reviewed) = plan_as_reviewed(turn, project, request)
            && let Some(agreement) =
                self.agreement(&digest_of(turn, project, &reviewed)?, &reviewed.plan)
        {
            as_reviewed(Forecast::of(&reviewed.plan).unknown_outputs());
            return Ok(agreement.promise.check(plan).map(|()| agreement)?);
        }
        let Some(digest) = digest else {
            // Someone may have applied this root by itself.
            if self.reviews.iter().any(|(it, _)| it.changes(&turn.root().name)) {
                as_reviewed(once_unknown);
            }
            return Ok(Agreement {
                promise: Promise::of(plan),
                sanction: Some(Sanction::default()),
            });
        };
        Err(Diagnostic::error("This is not the plan that was reviewed")
            .detail(format!(
                "The digest of `{}` is {digest}, which is not in the review. Besides the \
                 changes, a digest covers provisioners, provider configurations, and the \
                 expressions for values that are known only after apply.",
                turn.root().name
            ))
            .help(
                "run `esker review -all` again, check the review, and pass its digest to `-expect`",
            )
            .into())
    }

    /// `None` unless a review has this digest.
    fn agreement(&self, digest: &str, plan: &Plan) -> Option<Agreement> {
        let ((_, request), promise) = (self.review_with(digest)?, Promise::of(plan));
        let sanction = Sanction {
            requests: Vec::from_iter(*request),
            digest: Some(digest.into()),
            reviewed_changes: serde_json::to_string(&promise).ok(),
        };
        Some(Agreement { promise, sanction: Some(sanction) })
    }

    fn review_with(&self, digest: &str) -> Option<&(JointDigest, Option<u64>)> {
        self.reviews.iter().find(|(it, _)| it.has(digest))
    }
}

fn digest_of(
    turn: &Turn<'_>,
    project: &Project,
    Planned { config, plan, .. }: &Planned,
) -> Result<String> {
    let digest = expectation::digest(project, config.clone(), plan, plan)?;
    Ok(JointDigest::of_root(&turn.root().name, &digest.whole))
}

/// `None` if it would read the same outputs as before, or fails.
fn plan_as_reviewed(turn: &Turn<'_>, project: &Project, request: &PlanRequest) -> Option<Planned> {
    let board = &turn.reader.board;
    let has_gone_on =
        |root: &usize| matches!(board.stage(*root), Stage::Done(it) if it.as_reviewed.is_some());
    board.upstream(turn.position()).into_iter().find(has_gone_on)?;
    let planned = run::plan(project, &turn.request(request, View::AsReviewed, false)).ok()?;
    (!planned.problems.has_errors()).then_some(planned)
}
