//! Making a review, and keeping it as a comment on a pull or merge request.

use esker_plan::Share;
use esker_policy::{Policies, PolicySources};
use std::path::Path;

use esker_forge::{Comment, Host, Posted, Repository};
use esker_report::review::{Context, Input, Links, Review};
use esker_value::{Diagnostic, Diagnostics, Value};

use super::explained::ExplainedPlan;
use super::source::{self, Found, Source, read_report};
use crate::inspect::no_state;
use crate::project::Project;
use crate::result::Result;
use crate::run::{PlanRequest, expectation};

/// `-post` and `-new-state`.
#[derive(Clone, Copy)]
pub struct Posting {
    /// Posts even though there is no state, as nothing has been applied yet.
    pub allows_no_state: bool,
}

pub struct Reviewer<'a> {
    project: &'a Project,
    repository: Option<Repository>,
    /// Set in a CI job of GitHub or GitLab.
    host: Option<Host>,
    posting: Option<Posting>,
    /// What is known before there is a plan.
    context: Context,
}

type Made = (Review, Option<Box<ExplainedPlan>>);

pub struct Reviewed {
    pub review: Review,
    /// The plan, unless the source was a saved review. If planning failed, the review says so too.
    pub plan: Result<Option<Box<ExplainedPlan>>>,
}

impl<'a> Reviewer<'a> {
    /// `input` is how the plan will be made, or `None` if it will come from a file.
    pub fn new(
        project: &'a Project,
        input: Option<Input>,
        posting: Option<Posting>,
    ) -> Result<Self> {
        let repository = Repository::discover(project.environment());
        let host = match Host::detect(project.environment()) {
            Err(error) if posting.is_some() => return Err(error.into()),
            host => host.ok(),
        };
        if let Some(host) = host.as_ref().filter(|_| posting.is_some() && input.is_some()) {
            host.check_work_tree(repository.as_ref())?;
        }
        let planned = repository.as_ref().filter(|_| input.is_some());
        let context = Context {
            folder: repository.as_ref().map_or(".", Repository::folder).into(),
            workspace: project.workspace()?,
            commit: planned.and_then(Repository::head),
            has_edits: planned.is_some_and(Repository::has_edits),
            input: input.unwrap_or(Input::Fresh),
            ..Context::default()
        };
        Ok(Self { project, repository, host, posting, context })
    }

    /// A failure gives a review too, also one in `sources`, so that no earlier comment stays in force.
    pub fn review(&self, sources: Result<Vec<Source>>, policies: &PolicySources) -> Reviewed {
        let loaded =
            sources.and_then(|it| Ok((it, Policies::load(self.project.environment(), policies)?)));
        let Reviewed { mut review, plan } = match &loaded {
            Ok((sources, policies)) => self.of_all(sources, policies.as_ref()),
            Err(problems) => self.or_failed(|_, _| Err(problems.clone())),
        };
        if let Some(host) = &self.host {
            // The checkout may be a temporary merge, and its lines are the ones that were read.
            let read = self.context.commit.as_deref().unwrap_or(host.commit());
            let base = review.context.base.as_ref().map(|base| host.files_url(base));
            review.context.links = Links { commit: Some(host.files_url(read)), base };
        }
        review.context.commit =
            self.poster().map(|host| host.commit().into()).or(review.context.commit);
        Reviewed { review, plan }
    }

    /// The report of `esker drift`. `since` is the file of an earlier one.
    pub fn drift(&self, request: Result<PlanRequest>, since: Option<&Path>) -> Reviewed {
        self.or_failed(|context, values| {
            let earlier = since.map(|path| read_report(self.project, path)).transpose()?;
            earlier.iter().try_for_each(|it| it.check_as_earlier(context))?;
            let found = source::plan(self.project, &request?, None, values)?;
            found.describe(context);
            context.input = Input::Drift;
            if !context.has_state {
                return Err(no_state().into());
            }
            found.refuse_empty()?;
            let review = found.with_evidence(|it| {
                Review::of_drift(context.clone(), it, found.problems(), earlier.as_ref())
            });
            Ok((review, Some(Box::new(found))))
        })
    }

    /// The most bytes that the comment may have, if one is to be posted.
    pub fn size_limit(&self) -> Option<usize> {
        self.poster().map(Host::size_limit)
    }

    /// Gives the request that it was posted on. It does nothing unless posting was asked for.
    pub fn post(&self, context: &Context, markdown: &str) -> Result<Option<String>> {
        let Some(host) = self.poster() else { return Ok(None) };
        let Context { folder, workspace, digest, digest_parts, share, .. } = context;
        let [digest, digest_parts, share] = [digest, digest_parts, share].map(Option::as_deref);
        let comment = Comment {
            folder,
            workspace,
            commit: host.commit(),
            digest,
            digest_parts,
            share,
            markdown,
        };
        let Posted { on, warnings } = self.project.block_on(host.post(comment))??;
        self.project.prompter().report(Diagnostics::from_iter(warnings));
        Ok(on)
    }

    fn poster(&self) -> Option<&Host> {
        self.host.as_ref().filter(|_| self.posting.is_some())
    }

    /// `make` fills in the context and the variables' values as it goes, for the review of a failure.
    fn or_failed(
        &self,
        make: impl FnOnce(&mut Context, &mut Vec<Value>) -> Result<Made>,
    ) -> Reviewed {
        let (mut context, mut values) = (self.context.clone(), Vec::new());
        match make(&mut context, &mut values) {
            Ok((review, plan)) => Reviewed { review, plan: Ok(plan) },
            Err(problems) => Reviewed {
                review: Review::failed(context, &problems, &values),
                plan: Err(problems),
            },
        }
    }

    fn of_all(&self, sources: &[Source], policies: Option<&Policies>) -> Reviewed {
        let of_one =
            |source| self.or_failed(|context, values| self.make(source, policies, context, values));
        if let [only] = sources {
            return of_one(only);
        }
        let mut errors = Diagnostics::new();
        let parts = sources.iter().map(|source| {
            let Reviewed { review, plan } = of_one(source);
            errors.keep(plan);
            (source.name(), review)
        });
        Reviewed {
            review: Review::joined(self.context.clone(), parts.collect()),
            plan: errors.or_ok(None),
        }
    }

    fn make(
        &self,
        source: &Source,
        policies: Option<&Policies>,
        context: &mut Context,
        values: &mut Vec<Value>,
    ) -> Result<Made> {
        let found = match source.find(self.project, self.repository.as_ref(), values)? {
            Found::Review(_) if policies.is_some() => {
                let error = Diagnostic::error("`-policy` needs a plan, and this is a saved review");
                return Err(error.help("give it to the command that makes the review").into());
            }
            Found::Review(review) => return Ok((*review, None)),
            Found::Plan(found) => found,
        };
        found.describe(context);
        let needs_state =
            context.input == Input::Fresh && self.posting.is_some_and(|it| !it.allows_no_state);
        if needs_state && !context.has_state {
            return Err(Diagnostic::error("There is no state here, so the review would offer to create everything")
            .detail("A runner starts with no esker.db, unless it is kept outside the checkout.")
            .help("give the job its state, use `-base REF -offline`, or if nothing has been applied yet, add `-new-state`")
            .into());
        }
        found.refuse_empty()?;
        if let Some(config) = found.config().filter(|_| context.input != Input::Offline) {
            context.workspace = found.plan().prior.version.workspace.to_string();
            let digest =
                expectation::digest(self.project, config.clone(), found.plan(), found.plan())?;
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
}
