//! Making a review, and keeping it as a comment on a pull or merge request.

use std::path::Path;

use esker_forge::{Comment, Host, Posted, Repository};
use esker_plan::Digest;
use esker_policy::{Policies, PolicySources};
use esker_report::review::{Context, Input, Links, Review};
use esker_value::{Diagnostic, Diagnostics};

use super::draft::{Draft, Made, Reviewed};
use super::source::{Found, Source, read_report};
use crate::project::Project;
use crate::result::Result;
use crate::run::PlanRequest;
use crate::run::expectation::ALL_ROOTS;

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
        let Reviewed { review, plan } = match &loaded {
            Ok((sources, policies)) => self.of_all(sources, policies.as_ref()),
            Err(problems) => self.failed(problems.clone()),
        };
        Reviewed { review: self.linked(review), plan }
    }

    /// The report of `esker drift`. `since` is the file of an earlier one.
    pub fn drift(&self, request: Result<PlanRequest>, since: Option<&Path>) -> Reviewed {
        Draft::or_failed(self.context.clone(), |draft| {
            let earlier = self.earlier_drift(since)?;
            draft.drift(self.project, &request?, earlier.as_ref().map(|it| (it, None)))
        })
    }

    /// For a review of all root modules, whose comment is not that of the folder's own.
    #[must_use]
    pub fn of_all_roots(mut self) -> Self {
        self.context.workspace = ALL_ROOTS.into();
        self
    }

    pub(crate) fn earlier_drift(&self, since: Option<&Path>) -> Result<Option<Review>> {
        let earlier = since.map(|path| read_report(self.project, path)).transpose()?;
        earlier.iter().try_for_each(|it| it.check_as_earlier(&self.context))?;
        Ok(earlier)
    }

    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    /// Whether a root with no state is an error.
    pub(crate) fn needs_state(&self) -> bool {
        self.posting.is_some_and(|it| !it.allows_no_state)
    }

    pub fn failed(&self, problems: Diagnostics) -> Reviewed {
        Draft::or_failed(self.context.clone(), |_| Err(problems))
    }

    /// With the commit that the request is at, and links to its files.
    pub fn linked(&self, mut review: Review) -> Review {
        if let Some(host) = &self.host {
            // The checkout may be a temporary merge, and its lines are the ones that were read.
            let read = self.context.commit.as_deref().unwrap_or(host.commit());
            let base = review.context.base.as_ref().map(|base| host.files_url(base));
            review.context.links = Links { commit: Some(host.files_url(read)), base };
        }
        review.context.commit =
            self.poster().map(|host| host.commit().into()).or(review.context.commit);
        review
    }

    /// The most bytes that the comment may have, if one is to be posted.
    pub fn size_limit(&self, review: &Review) -> Option<usize> {
        // The comment's first line repeats the digest, and has room for that of one plan.
        let digest = review.context.digest.as_ref().map_or(0, |it| it.len() - Digest::LENGTH);
        self.poster().map(|host| host.size_limit().saturating_sub(digest))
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

    fn of_all(&self, sources: &[Source], policies: Option<&Policies>) -> Reviewed {
        let of_one = |source| {
            Draft::or_failed(self.context.clone(), |draft| self.make(source, policies, draft))
        };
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
        draft: &mut Draft,
    ) -> Result<Made> {
        match source.find(self.project, self.repository.as_ref(), &mut draft.values)? {
            Found::Review(_) if policies.is_some() => {
                let error = Diagnostic::error("`-policy` needs a plan, and this is a saved review");
                Err(error.help("pass `-policy` to the command that creates the review").into())
            }
            Found::Review(review) => Ok((*review, None)),
            Found::Plan(found) => draft.review(self.project, found, policies, self.needs_state()),
        }
    }
}
