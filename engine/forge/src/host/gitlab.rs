//! GitLab CI and GitLab's API.

use std::time::Duration;

use async_trait::async_trait;
use esker_http::{Endpoint, Error, Http, Method, Request, Response, Retry, Service};
use esker_value::Diagnostic;
use serde::Deserialize;

use super::api::{self, Api, Standing};
use super::variables::Variables;
use super::{Host, Subject};

/// GitLab counts requests by the minute.
const USUAL_PAUSE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    state: String,
    sha: Option<String>,
    merge_commit_sha: Option<String>,
    squash_commit_sha: Option<String>,
}

impl MergeRequest {
    /// A fast-forward makes no commit of its own.
    fn merged_as(&self) -> Option<&str> {
        let commits = [&self.merge_commit_sha, &self.squash_commit_sha, &self.sha];
        commits.into_iter().find_map(Option::as_deref).filter(|_| self.state == "merged")
    }
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: User,
    system: bool,
}

#[derive(Deserialize, PartialEq)]
struct User {
    id: u64,
}

pub(super) fn host(variables: &Variables) -> Result<Host, Diagnostic> {
    // A fork's pipeline may run in the fork, while its request is in the parent.
    let (subject, project) = match variables.get("CI_MERGE_REQUEST_IID") {
        Some(_) => {
            (Subject::Number(variables.number("CI_MERGE_REQUEST_IID")?), "CI_MERGE_REQUEST_PROJECT")
        }
        None => (Subject::Merged, "CI_PROJECT"),
    };
    // The first is set only where the second is a temporary merge.
    let heads = ["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA"];
    Ok(Host {
        subject,
        commit: variables.commit(heads[usize::from(variables.get(heads[0]).is_none())])?,
        run: variables.number("CI_PIPELINE_ID")?,
        checks_out_commit: true,
        pushed: Vec::new(),
        is_queued: variables.get("CI_MERGE_REQUEST_EVENT_TYPE").as_deref() == Some("merge_train"),
        files_url: format!("{}/-/blob", variables.endpoint(&format!("{project}_URL"))?),
        summary: None,
        api: Box::new(GitLab {
            http: Http::new(variables.0),
            rest: variables.endpoint("CI_API_V4_URL")?,
            project: variables.text(&format!("{project}_ID"))?,
            token: variables.get("GITLAB_TOKEN"),
        }),
    })
}

struct GitLab {
    http: Http,
    rest: Endpoint,
    project: String,
    token: Option<String>,
}

impl GitLab {
    fn call(&self, method: Method, path: &[&str]) -> Request {
        self.rest.request(method, &[&["projects", &self.project], path].concat())
    }

    fn call_on(&self, method: Method, number: u64, path: &[&str]) -> Request {
        self.call(method, &[&["merge_requests", &number.to_string()], path].concat())
    }
}

#[async_trait]
impl Api for GitLab {
    fn noun(&self) -> &'static str {
        "merge request"
    }

    fn longest_comment(&self) -> usize {
        1_000_000
    }

    fn token_variable(&self) -> &'static str {
        "GITLAB_TOKEN"
    }

    fn has_token(&self) -> bool {
        self.token.is_some()
    }

    fn token_advice(&self) -> &'static str {
        "set GITLAB_TOKEN to an access token with the scope `api`; CI_JOB_TOKEN cannot comment. \
         CI/CD variables are protected by default, and merge request pipelines do not get \
         protected variables. A pipeline that runs in a fork gets no variables at all"
    }

    fn http(&self) -> &Http {
        &self.http
    }

    fn rate_limit(&self, response: &Response) -> Option<Duration> {
        (response.status() == 429).then(|| response.retry_after().unwrap_or(USUAL_PAUSE))
    }

    async fn request(&self, number: u64) -> Result<Standing, Error> {
        let request: MergeRequest = api::get(self, self.call_on(Method::GET, number, &[])).await?;
        Ok(Standing {
            is_merged: request.merged_as().is_some(),
            head: request.sha.unwrap_or_default(),
        })
    }

    async fn merged_as(&self, commit: &str) -> Result<Vec<u64>, Error> {
        let request = self.call(Method::GET, &["repository", "commits", commit, "merge_requests"]);
        let requests: Vec<MergeRequest> = api::list(self, request).await?;
        let numbers = |fits: &dyn Fn(&&MergeRequest) -> bool| {
            Vec::from_iter(requests.iter().filter(fits).map(|it| it.iid))
        };
        Ok(match numbers(&|it| it.merged_as() == Some(commit)) {
            // After a rebase at merge, GitLab finds the request by a commit that it does not show.
            none if none.is_empty() => numbers(&|it| {
                it.merged_as().is_some_and(|merged| Some(merged) == it.sha.as_deref())
            }),
            named => named,
        })
    }

    async fn own_comments(&self, number: u64) -> Result<Vec<(u64, String)>, Error> {
        let user: User = api::get(self, self.rest.request(Method::GET, &["user"])).await?;
        let notes: Vec<Note> =
            api::list(self, self.call_on(Method::GET, number, &["notes"])).await?;
        let own = notes.into_iter().filter(|note| note.author == user && !note.system);
        Ok(own.map(|note| (note.id, note.body)).collect())
    }

    fn writing(&self, number: u64, comment: Option<u64>) -> Request {
        match comment {
            Some(id) => self.call_on(Method::PUT, number, &["notes", &id.to_string()]),
            None => self.call_on(Method::POST, number, &["notes"]),
        }
    }

    fn deleting(&self, number: u64, comment: u64) -> Request {
        self.call_on(Method::DELETE, number, &["notes", &comment.to_string()])
    }
}

#[async_trait]
impl Service for GitLab {
    fn name(&self) -> &'static str {
        "GitLab"
    }

    async fn authorize(&self, request: Request) -> Result<Request, Diagnostic> {
        let token = self.token.as_deref().unwrap_or_default();
        Ok(request.header("PRIVATE-TOKEN", token).conceal(token))
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        api::retry(self, request, response)
    }
}
