//! The pull or merge request that a CI job runs for, and Esker's comments on it.

mod api;
mod github;
mod gitlab;
mod marker;
mod post;
mod summary;
#[cfg(test)]
mod tests;
mod variables;

use std::path::PathBuf;
use std::time::Duration;

use esker_http::{Error, Poll};
use esker_value::{Diagnostic, Environment};

use crate::Repository;
use api::Api;
use marker::Marker;
pub use post::{Comment, Posted};
use variables::Variables;

/// A host may take many seconds after a merge to tell which request made the commit.
const MOST_PAUSES: usize = 7;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

/// GitHub or GitLab, as one CI job sees it.
pub struct Host {
    api: Box<dyn Api>,
    subject: Subject,
    commit: String,
    /// The same for a re-run, and higher for a run that began later.
    run: u64,
    /// Whether the CI checks out `commit`, or a merge of it, unless it is told otherwise.
    checks_out_commit: bool,
    /// Whether the job runs after the request was approved, on its way to being merged.
    is_queued: bool,
    /// The other commits that came with `commit` in one push, the latest first.
    pushed: Vec<String>,
    /// Up to where a commit's id follows.
    files_url: String,
    summary: Option<PathBuf>,
}

/// What a review's comment records of its plan.
pub struct Reviewed {
    pub request: Option<u64>,
    pub digest: String,
    pub digest_parts: Option<String>,
    pub share: Option<String>,
}

/// How the job's request is found.
enum Subject {
    Number(u64),
    /// It is open, and its head is the job's commit on this branch.
    Branch {
        repository: String,
        name: String,
    },
    /// Merging it made the job's commit.
    Merged,
}

impl Host {
    /// Reads the CI's variables. It calls no service, and needs no token.
    pub fn detect(environment: &Environment) -> Result<Self, Diagnostic> {
        let variables = &Variables(environment);
        if variables.get("GITHUB_ACTIONS").as_deref() == Some("true") {
            github::host(variables)
        } else if variables.get("GITLAB_CI").as_deref() == Some("true") {
            gitlab::host(variables)
        } else {
            Err(Diagnostic::error("Cannot find a pull or merge request").detail(
                "Esker finds the request from the environment variables of GitHub Actions or \
                     GitLab CI, but neither GITHUB_ACTIONS nor GITLAB_CI is `true`.",
            ))
        }
    }

    /// The commit that a review should name: the request's head when the run began, and not the
    /// host's temporary merge of it. After a push to a branch, the commit that was pushed.
    pub fn commit(&self) -> &str {
        &self.commit
    }

    /// A path from the repository's root, percent-encoded, and `#L12` make this a link to a line.
    pub fn files_url(&self, commit: &str) -> String {
        format!("{}/{}/", self.files_url, marker::encode(commit))
    }

    /// The most bytes that a comment's Markdown may have.
    pub fn size_limit(&self) -> usize {
        self.api.longest_comment() - marker::ROOM
    }

    /// Refuses a work tree that is not the request's. Some events check out the base branch, and a
    /// plan of that would pass for a review of the request.
    pub fn check_work_tree(&self, repository: Option<&Repository>) -> Result<(), Diagnostic> {
        let is_about_request = !matches!(self.subject, Subject::Merged);
        if self.checks_out_commit
            || !is_about_request
            || repository.is_some_and(|repository| repository.is_at(&self.commit))
        {
            return Ok(());
        }
        Err(Diagnostic::error(format!("The request's commit {} is not checked out", short(&self.commit)))
            .detail("This event checks out the base branch, so the plan would not include the pull request's changes.")
            .help("plan on `pull_request`, and for a fork post the saved review from `workflow_run`"))
    }

    /// The request that the job runs for, if its variables say.
    pub fn request(&self) -> Option<u64> {
        if let Subject::Number(number) = self.subject { Some(number) } else { None }
    }

    /// The digests in Esker's own comments on the requests that the push has landed, the latest first.
    /// There is at least one.
    pub async fn reviewed(
        &self,
        folder: &str,
        workspace: &str,
    ) -> Result<Vec<Reviewed>, Diagnostic> {
        if !self.api.has_token() {
            let name = self.api.token_variable();
            return Err(Diagnostic::error(format!("Cannot read the review: {name} is not set")));
        }
        let mut numbers = vec![self.landed().await?];
        for commit in &self.pushed {
            let merged = self.api.merged_as(commit).await?;
            numbers.extend(Vec::from_iter(merged.into_iter().filter(|it| !numbers.contains(it))));
        }
        // A request with no review sanctions nothing, and need not have touched this folder.
        let (mut found, mut refusal) = (Vec::new(), None);
        for number in numbers {
            match self.review_on(number, folder, workspace).await? {
                Ok(reviewed) => found.push(reviewed),
                Err(reason) => _ = refusal.get_or_insert(reason),
            }
        }
        let help = "run `esker review` against the state, check the review, and pass its digest to `apply -expect`";
        refusal
            .filter(|_| found.is_empty())
            .map_or(Ok(found), |it| Err(Diagnostic::error(it).help(help)))
    }

    async fn landed(&self) -> Result<u64, Diagnostic> {
        let mut poll = Poll::doubling(
            self.api.http().environment(),
            FIRST_PAUSE,
            LONGEST_PAUSE,
            Duration::MAX,
        )?;
        let (noun, mut number) = (self.api.noun(), self.number().await?);
        for pause in std::iter::from_fn(|| poll.pause()).take(MOST_PAUSES) {
            if number.is_none() {
                tokio::time::sleep(pause).await;
                number = self.number().await?;
            }
        }
        number.ok_or_else(|| {
            Diagnostic::error(format!(
                "Commit {} is not the merge of exactly one {noun}",
                short(&self.commit)
            ))
            .detail("There is no review to compare the plan with.")
        })
    }

    /// The review of a merged request's last commit, or why there is none.
    async fn review_on(
        &self,
        number: u64,
        folder: &str,
        workspace: &str,
    ) -> Result<Result<Reviewed, String>, Error> {
        let (noun, request) = (self.api.noun(), self.api.request(number).await?);
        if !request.is_merged {
            return Ok(Err(format!("The {noun} {number} is not merged")));
        }
        let own = self.own_comments(number, folder, workspace).await?;
        let markers = own.into_iter().map(|(_, marker)| marker);
        let about =
            format!("`{}`, workspace `{}`", folder.escape_debug(), workspace.escape_debug());
        let refusal = match markers.max_by_key(|it| (it.commit == request.head, it.run)) {
            None => format!(
                "The {noun} {number} has no review of {about} posted by this token's account"
            ),
            Some(Marker { commit, .. }) if commit != request.head => format!(
                "The review of {about} is for commit {}, but the last commit of the {noun} {number} is {}",
                short(&commit),
                short(&request.head)
            ),
            Some(Marker { digest: Some(digest), digest_parts, share, .. }) => {
                return Ok(Ok(Reviewed { request: Some(number), digest, digest_parts, share }));
            }
            Some(_) => format!(
                "The review of {about} on the {noun} {number} has no digest: it failed, was denied by a policy, or was made offline or by a fork"
            ),
        };
        Ok(Err(refusal))
    }

    /// `None` unless exactly one request fits.
    async fn number(&self) -> Result<Option<u64>, Error> {
        let numbers = match &self.subject {
            Subject::Number(number) => vec![*number],
            Subject::Branch { repository, name } => {
                self.api.opened_from(repository, name, &self.commit).await?
            }
            Subject::Merged => self.api.merged_as(&self.commit).await?,
        };
        Ok(numbers.first().copied().filter(|_| numbers.len() == 1))
    }

    /// The ids and markers of this account's comments about a folder and workspace, oldest first.
    async fn own_comments(
        &self,
        number: u64,
        folder: &str,
        workspace: &str,
    ) -> Result<Vec<(u64, Marker)>, Error> {
        let comments = self.api.own_comments(number).await?.into_iter();
        let mut own: Vec<_> = comments
            .filter_map(|(id, body)| Some((id, Marker::read(&body)?)))
            .filter(|(_, marker)| marker.folder == folder && marker.workspace == workspace)
            .collect();
        // A comment that is added between two pages makes another appear on both.
        own.sort_by_key(|(id, _)| *id);
        own.dedup_by_key(|(id, _)| *id);
        Ok(own)
    }
}

fn short(commit: &str) -> String {
    commit.chars().take(7).flat_map(char::escape_debug).collect()
}
