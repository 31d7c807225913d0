//! Making a review, and keeping it as a comment on a pull or merge request.

use esker_forge::{Comment, Host, Posted, Repository};
use esker_report::review::{Context, Input, Links, Review};
use esker_value::{Diagnostic, Diagnostics, Value};

use super::explained::ExplainedPlan;
use super::source::{Found, Source};
use crate::project::Project;
use crate::result::Result;
use crate::run::expectation;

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

    /// A failure gives a review too, also one in `source`, so that no earlier comment stays in force.
    pub fn review(&self, source: Result<Source>) -> Reviewed {
        let (mut context, mut values) = (self.context.clone(), Vec::new());
        let (mut review, plan) =
            match source.and_then(|it| self.make(&it, &mut context, &mut values)) {
                Ok((review, plan)) => (review, Ok(plan)),
                Err(problems) => (Review::failed(context, &problems, &values), Err(problems)),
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

    /// The most bytes that the comment may have, if one is to be posted.
    pub fn size_limit(&self) -> Option<usize> {
        self.poster().map(Host::size_limit)
    }

    /// Gives the request that it was posted on. It does nothing unless posting was asked for.
    pub fn post(&self, context: &Context, markdown: &str) -> Result<Option<String>> {
        let Some(host) = self.poster() else { return Ok(None) };
        let Context { folder, workspace, digest, digest_parts, .. } = context;
        let (digest, digest_parts) = (digest.as_deref(), digest_parts.as_deref());
        let comment =
            Comment { folder, workspace, commit: host.commit(), digest, digest_parts, markdown };
        let Posted { on, warnings } = self.project.block_on(host.post(comment))??;
        self.project.prompter().report(Diagnostics::from_iter(warnings));
        Ok(on)
    }

    fn poster(&self) -> Option<&Host> {
        self.host.as_ref().filter(|_| self.posting.is_some())
    }

    /// Fills in the context and the variables' values as it goes, for the review of a failure.
    fn make(
        &self,
        source: &Source,
        context: &mut Context,
        values: &mut Vec<Value>,
    ) -> Result<(Review, Option<Box<ExplainedPlan>>)> {
        let found = match source.find(self.project, self.repository.as_ref(), values)? {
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
            let digest = expectation::digest(self.project, config.clone(), found.plan())?;
            (context.digest, context.digest_parts) = (Some(digest.whole), Some(digest.parts));
        }
        let review = found
            .with_evidence(|evidence| Review::new(context.clone(), evidence, found.problems()));
        Ok((review, Some(found)))
    }
}
