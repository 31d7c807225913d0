//! Keeping one comment up to date.

use std::time::Duration;

use esker_http::Error;
use esker_value::Diagnostic;
use serde_json::json;

use super::api::Standing;
use super::marker::{self, Marker};
use super::{Host, Subject, short, summary};

const MOST_ATTEMPTS: u32 = 4;
/// Time for a write whose answer was lost to show up in the list.
const SETTLING: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub struct Comment<'a> {
    /// From the repository's root.
    pub folder: &'a str,
    pub workspace: &'a str,
    /// What was reviewed: [`Host::commit`].
    pub commit: &'a str,
    /// Only for a plan that an apply may be held to.
    pub digest: Option<&'a str>,
    pub digest_parts: Option<&'a str>,
    pub share: Option<&'a str>,
    /// At most [`Host::size_limit`] bytes.
    pub markdown: &'a str,
}

#[derive(Debug)]
pub struct Posted {
    /// Such as "pull request 7", if the comment there is now this one.
    pub on: Option<String>,
    /// Why there is no comment, or no summary.
    pub warnings: Vec<Diagnostic>,
}

/// The request's number, or why it was left alone.
type Written = Result<u64, Diagnostic>;

/// A call that failed.
enum Failure {
    /// It has been tried again already.
    Reading(Error),
    Writing(Error),
}

impl Host {
    /// Adds or edits the comment for a folder and workspace, and appends to the job's summary.
    pub async fn post(&self, comment: Comment<'_>) -> Result<Posted, Diagnostic> {
        let summarised = self.summary.as_ref().map(|path| summary::append(path, comment.markdown));
        let mut warnings = Vec::from_iter(summarised.and_then(Result::err));
        let written = self.write(comment).await?.map_err(|warning| warnings.push(warning));
        let on = written.ok().map(|number| format!("{} {number}", self.api.noun()));
        Ok(Posted { on, warnings })
    }

    async fn write(&self, comment: Comment<'_>) -> Result<Written, Diagnostic> {
        let (api, token) = (&self.api, self.api.token_variable());
        if self.is_queued {
            let warning = not_posted("this job runs for a merge train or a merge queue");
            return Ok(Err(warning.detail(
                "The existing comment is kept, because it shows the plan that was reviewed.",
            )));
        } else if matches!(self.subject, Subject::Merged) {
            let reason = format!("this job does not run for a {}", api.noun());
            return Ok(Err(
                not_posted(&reason).detail("After a merge, the comment that was reviewed is kept.")
            ));
        } else if !api.has_token() {
            return Ok(Err(not_posted(&format!("{token} is not set")).help(api.token_advice())));
        }
        let body = self.body(comment)?;
        let mut attempts = 0;
        loop {
            attempts += 1;
            let (error, may_repeat) = match self.attempt(comment, &body).await {
                Ok(written) => return Ok(written),
                Err(Failure::Reading(error)) => (error, false),
                Err(Failure::Writing(error)) => (error, attempts < MOST_ATTEMPTS),
            };
            let limit = error.response().and_then(|response| api.rate_limit(response));
            let asked = limit.or_else(|| error.response()?.retry_after());
            // With 404, the comment was deleted just now.
            let is_passing = error.may_have_acted() || error.status() == Some(404);
            match asked.or(is_passing.then_some(SETTLING)) {
                Some(wait) if may_repeat && wait <= LONGEST_WAIT => tokio::time::sleep(wait).await,
                None if error.status() == Some(403) => {
                    let warning = not_posted(&format!("{token} is not allowed to comment"));
                    let answer = Diagnostic::from(error).detail.take().unwrap_or_default();
                    let detail = format!("{} says: {answer}", api.name());
                    return Ok(Err(warning.detail(detail).help(api.token_advice())));
                }
                _ if error.status() == Some(401) => {
                    return Err(error.help(api.token_advice()).into());
                }
                _ => return Err(error.into()),
            }
        }
    }

    /// Every attempt looks first, since the last may have worked, or a newer run may have written.
    async fn attempt(&self, comment: Comment<'_>, body: &str) -> Result<Written, Failure> {
        let (api, noun, commit) = (&*self.api, self.api.noun(), short(comment.commit));
        let Some(number) = self.number().await.map_err(Failure::Reading)? else {
            return Ok(Err(not_posted(&format!("no single open {noun} is at commit {commit}"))));
        };
        let own = self.own_comments(number, comment.folder, comment.workspace).await;
        let own = own.map_err(Failure::Reading)?;
        // Asked after the comments, so one about any other commit than this head is out of date.
        let Standing { head, is_merged } = api.request(number).await.map_err(Failure::Reading)?;
        if is_merged {
            let warning = not_posted(&format!("the {noun} is already merged"));
            return Ok(Err(warning.detail(
                "The existing comment is kept, because it shows the plan that was reviewed.",
            )));
        } else if head != comment.commit {
            let reason = format!("the {noun} has moved on from {commit} to {}", short(&head));
            return Ok(Err(not_posted(&reason)));
        } else if own.iter().any(|(_, marker)| marker.commit == head && marker.run > self.run) {
            return Ok(Err(not_posted(&format!("a later run has reviewed {commit}"))));
        }

        let mut ids = own.iter().map(|(id, _)| *id);
        let writing =
            api.writing(number, ids.next()).json("application/json", &json!({ "body": body }));
        // There are more only if two runs added one at the same moment.
        for request in [writing].into_iter().chain(ids.map(|id| api.deleting(number, id))) {
            api.http().send(api, &request.repeatable(false)).await.map_err(Failure::Writing)?;
        }
        Ok(Ok(number))
    }

    fn body(&self, comment: Comment<'_>) -> Result<String, Diagnostic> {
        let mut marker = Marker {
            folder: comment.folder.to_owned(),
            workspace: comment.workspace.to_owned(),
            commit: comment.commit.to_owned(),
            run: self.run,
            digest: comment.digest.map(str::to_owned),
            digest_parts: comment.digest_parts.map(str::to_owned),
            share: comment.digest.and(comment.share).map(str::to_owned),
        };
        // That of many root modules is long, and the Markdown has left room for it.
        let room = marker::ROOM + comment.digest.map_or(0, str::len);
        if marker.to_string().len() >= marker::ROOM {
            marker.share = None;
        }
        let first_line = format!("{marker}\n");
        if first_line.len() > room {
            Err(Diagnostic::error(
                "The names of the folder and workspace are too long for a comment",
            ))
        } else if comment.markdown.len() + first_line.len().saturating_sub(marker::ROOM)
            > self.size_limit()
        {
            let (name, limit) = (self.api.name(), self.size_limit());
            Err(Diagnostic::error(format!(
                "The review is longer than the {limit} bytes that fit on {name}"
            )))
        } else {
            Ok(first_line + comment.markdown)
        }
    }
}

fn not_posted(reason: &str) -> Diagnostic {
    Diagnostic::warning(format!("The review was not posted: {reason}"))
}
