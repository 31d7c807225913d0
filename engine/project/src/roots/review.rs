//! One review, or one report of drift, for several root modules.

use std::path::Path;
use std::sync::{Arc, PoisonError};

use esker_plan::JointDigest;
use esker_policy::{Policies, PolicySources};
use esker_report::review::{Context, Input, OutputCauses, Review, RootPart, Upstream};
use esker_value::Diagnostics;

use super::base::BaseRoots;
use super::board::Stage;
use super::forecast::{Forecast, Published};
use super::foresight::View;
use super::run::{Ending, Run};

use super::turn::Turn;
use super::twins::{LooseEnds, twins};
use crate::paths::way;
use crate::project::Project;
use crate::result::Result;
use crate::review::{Draft, ExplainedPlan, Reviewed, Reviewer, Revisions, SharedBase, fresh};
use crate::run::PlanRequest;

/// What the reviews of all roots share.
pub struct JointReview {
    context: Context,
    base: Option<BaseRoots>,
    needs_state: bool,
    earlier_drift: Option<Review>,
}

type RootEnding = Ending<Box<RootReview>, Box<RootReview>>;

/// All that is kept of one root once it has been reviewed.
pub struct RootReview {
    review: Review,
    digest: Option<String>,
    loose_ends: LooseEnds,
    /// In full, for the terminal.
    pub errors: Diagnostics,
}

impl JointReview {
    /// `since` is the file of an earlier report of drift.
    pub fn new(
        run: &Run<'_>,
        reviewer: &Reviewer<'_>,
        base: Option<&str>,
        since: Option<&Path>,
    ) -> Result<Self> {
        let input = reviewer.context().input;
        if input != Input::Offline {
            run.refuse_shared_state()?;
        }
        let base = base
            .filter(|_| input != Input::Drift)
            .map(|it| BaseRoots::new(run.roots, it))
            .transpose()?;
        let context = Context {
            base: base.as_ref().map(|it| it.checkout.commit.clone()),
            ..reviewer.context().clone()
        };
        Ok(Self {
            context,
            base,
            needs_state: reviewer.needs_state(),
            earlier_drift: reviewer.earlier_drift(since)?,
        })
    }

    /// A failure gives a review too.
    pub fn of_root(
        &self,
        turn: &Turn<'_>,
        project: Result<Project>,
        request: &PlanRequest,
        policies: &PolicySources,
    ) -> Result<Box<RootReview>, Box<RootReview>> {
        let mut opened = None;
        let Reviewed { review, plan } = Draft::or_failed(self.context.clone(), |draft| {
            let project = opened.insert(project?);
            if self.context.input == Input::Drift {
                let request =
                    PlanRequest { variables: turn.variables(), options: request.options.clone() };
                let earlier =
                    self.earlier_drift.as_ref().map(|it| (it, Some(turn.root().name.as_str())));
                return draft.drift(project, &request, earlier);
            }
            if turn.is_destroyed(project, request)? {
                let context = Context { has_state: true, ..draft.context.clone() };
                return Ok((Review::of_nothing(context), None));
            }
            let policies = Policies::load(&turn.roots.top, policies)?;
            let found = self.plan(turn, project, request, draft)?;
            let is_new = self.base.as_ref().is_some_and(|it| it.lacks(turn.root()));
            draft.review(project, found, policies.as_ref(), self.needs_state && !is_new)
        });
        let mut own = Box::new(RootReview {
            review,
            digest: None,
            loose_ends: LooseEnds::default(),
            errors: Diagnostics::new(),
        });
        let Some(found) = own.errors.keep(plan).filter(|_| !own.review.has_failed()) else {
            return Err(own);
        };
        if let Some(found) = found.filter(|_| self.context.input != Input::Drift) {
            turn.published.replace(self.published(turn, &found));
            let digest = own.review.context.digest.as_ref().filter(|_| found.plan().has_changes());
            own.digest = digest.map(|it| JointDigest::of_root(&turn.root().name, it));
            own.loose_ends = LooseEnds::of(found.plan());
        }
        Ok(own)
    }

    fn plan(
        &self,
        turn: &Turn<'_>,
        project: &Project,
        request: &PlanRequest,
        draft: &mut Draft,
    ) -> Result<Box<ExplainedPlan>> {
        let is_offline = self.context.input == Input::Offline;
        let request = turn.request(request, View::Planned, is_offline);
        let revisions = self.base.as_ref().map(|base| {
            let ((checkout, environment), foresight) =
                (base.of(turn.root())?, Some(turn.foresight(View::AtBase, is_offline)));
            Revisions::within(project, &request, SharedBase { checkout, environment, foresight })
        });
        let mut found =
            fresh(project, &request, revisions.transpose()?, is_offline, &mut draft.values)?;
        let foreseen = turn.reader.foreseen.lock().unwrap_or_else(PoisonError::into_inner);
        found.upstream.extend(foreseen.iter().filter_map(|(address, root)| {
            let Stage::Done(published) = turn.reader.board.stage(*root) else { return None };
            let way = way(turn.root().folder(), turn.roots.all()[*root].folder());
            Some(Upstream { data_source: address.clone(), causes: published.causes.clone()?, way })
        }));
        Ok(found)
    }

    fn published(&self, turn: &Turn<'_>, found: &ExplainedPlan) -> Published {
        let name = &turn.root().name;
        let forecast = |plan| match self.context.input {
            Input::Offline => Some(Forecast::offline(plan, name)),
            _ => Forecast::if_changed(plan),
        };
        let (planned, at_base) = (forecast(found.plan()), found.base_plan().and_then(forecast));
        let causes = planned
            .as_ref()
            .map(|_| Arc::new(found.with_evidence(|it| OutputCauses::new(name, it))));
        Published { planned, at_base, causes, as_reviewed: None }
    }

    /// `endings` has each root that took part, by its position.
    pub fn join(self, run: &Run<'_>, mut endings: Vec<(usize, RootEnding)>) -> Review {
        endings.sort_by_key(|(at, _)| *at);
        let (all, mut context) = (run.roots.all(), self.context);
        let done = Vec::from_iter(endings.iter().filter_map(|(at, ending)| match ending {
            Ending::Done(it) => Some((&all[*at], it)),
            _ => None,
        }));
        let twins = twins(&Vec::from_iter(done.iter().map(|(root, it)| (*root, &it.loose_ends))));
        let covered = (endings.len() < all.len())
            .then(|| done.iter().map(|(root, _)| root.name.as_str()).collect());
        let digest = JointDigest::new(
            done.iter().filter_map(|(_, it)| it.digest.clone()).collect(),
            covered,
        );
        context.digest = (context.input == Input::Fresh).then(|| digest.to_string());
        let parts = endings.into_iter().map(|(at, ending)| {
            let (review, digest) = match ending {
                Ending::Done(it) | Ending::Failed(it) => (Ok(it.review), it.digest),
                Ending::Skipped(failed) => (Err(all[failed].name.clone()), None),
            };
            RootPart {
                name: all[at].name.clone(),
                path: all[at].path.clone(),
                workspace: all[at].workspace.clone().unwrap_or_default(),
                depends_on: run.roots.depends_on(at).map(|it| all[it].name.clone()).collect(),
                review,
                digest,
            }
        });
        let mut warnings = run.roots.warnings.clone();
        warnings.extend(self.base.iter().flat_map(|it| it.removed(run.roots)));
        Review::of_roots(context, parts.collect(), &twins, &warnings)
    }
}
