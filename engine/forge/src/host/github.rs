//! GitHub Actions and GitHub's API.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use esker_http::{Endpoint, Error, Http, Method, Request, Response, Retry, Service};
use esker_value::{Diagnostic, Environment};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::api::{self, Api, Standing};
use super::variables::{Variables, checked_commit};
use super::{Host, Subject};

/// What GitHub asks for when a refusal names no time.
const USUAL_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const MOST_PAUSES: usize = 4;
/// Each costs a call.
const MOST_PUSHED: usize = 100;

#[derive(Deserialize)]
struct Event {
    pull_request: Option<Pull>,
    workflow_run: Option<WorkflowRun>,
    /// Of a push, the oldest first.
    #[serde(default)]
    commits: Vec<PushedCommit>,
}

#[derive(Deserialize)]
struct PushedCommit {
    id: String,
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    event: String,
    head_sha: String,
    head_branch: Option<String>,
    head_repository: Option<Named>,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    head: Head,
    merged_at: Option<String>,
    merge_commit_sha: Option<String>,
}

#[derive(Deserialize)]
struct Head {
    sha: String,
    /// A deleted fork has none.
    repo: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    full_name: String,
}

#[derive(Deserialize)]
struct IssueComment {
    id: u64,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

pub(super) fn host(variables: &Variables) -> Result<Host, Diagnostic> {
    let repository = variables.text("GITHUB_REPOSITORY")?;
    let event = read_event(variables.0, &variables.text("GITHUB_EVENT_PATH")?)?;
    let mut run = variables.number("GITHUB_RUN_ID")?;
    let (subject, commit) = match (event.pull_request, event.workflow_run) {
        (Some(pull), _) => (Subject::Number(pull.number), pull.head.sha),
        (None, Some(cause)) => {
            run = cause.id;
            // The event lists no requests from forks.
            let branch = Subject::Branch {
                repository: cause.head_repository.map(|it| it.full_name).unwrap_or_default(),
                name: cause.head_branch.unwrap_or_default(),
            };
            let is_for_request = cause.event.starts_with("pull_request");
            (if is_for_request { branch } else { Subject::Merged }, cause.head_sha)
        }
        (None, None) => (Subject::Merged, variables.commit("GITHUB_SHA")?),
    };
    let event_name = variables.text("GITHUB_EVENT_NAME")?;
    let pushed = event
        .commits
        .into_iter()
        .rev()
        .map(|it| it.id)
        .filter(|id| *id != commit)
        .take(MOST_PUSHED);
    Ok(Host {
        subject,
        pushed: pushed.map(|id| checked_commit(id, "GitHub's event")).collect::<Result<_, _>>()?,
        commit: checked_commit(commit, "GitHub's event")?,
        run,
        is_queued: event_name == "merge_group",
        checks_out_commit: !matches!(&*event_name, "pull_request_target" | "workflow_run"),
        files_url: format!("{}/{repository}/blob", variables.endpoint("GITHUB_SERVER_URL")?),
        summary: variables.get("GITHUB_STEP_SUMMARY").map(|it| variables.0.resolve_setting(it)),
        api: Box::new(GitHub {
            http: Http::new(variables.0),
            rest: variables.endpoint("GITHUB_API_URL")?,
            graphql: variables.endpoint("GITHUB_GRAPHQL_URL")?,
            token: variables.get("GITHUB_TOKEN"),
            repository,
        }),
    })
}

fn read_event(environment: &Environment, path: &str) -> Result<Event, Diagnostic> {
    let unreadable =
        |cause: String| Diagnostic::error(format!("Cannot read GitHub's event, {path}: {cause}"));
    let bytes = std::fs::read(environment.resolve_setting(path))
        .map_err(|error| unreadable(error.to_string()))?;
    serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))
}

struct GitHub {
    http: Http,
    rest: Endpoint,
    graphql: Endpoint,
    /// `owner/name`.
    repository: String,
    token: Option<String>,
}

impl GitHub {
    fn call(&self, method: Method, path: &[&str]) -> Request {
        let repository: Vec<_> = self.repository.split('/').collect();
        self.rest.request(method, &[&["repos"], &repository[..], path].concat())
    }

    /// A workflow's token may not call `/user`. An app's login ends in `[bot]` here, as it does in a
    /// comment, and the user who has the same name without that ending is someone else.
    async fn login(&self) -> Result<String, Error> {
        let query = json!({ "query": "{ viewer { login } }" });
        let request = self.graphql.request(Method::POST, &[]).json("application/json", &query);
        let (request, mut pauses) = (request.repeatable(true), 0..MOST_PAUSES);
        let answer: Json = loop {
            let response = self.http.send(self, &request).await?;
            match self
                .rate_limit(&response)
                .filter(|wait| *wait <= LONGEST_PAUSE && pauses.next().is_some())
            {
                Some(wait) => tokio::time::sleep(wait).await,
                None => break response.json()?,
            }
        };
        let login = answer["data"]["viewer"]["login"].as_str().ok_or_else(|| {
            Diagnostic::error("GitHub did not report which account owns this token").detail(
                answer["errors"][0]["message"].as_str().unwrap_or("The response has no `login`."),
            )
        })?;
        Ok(login.to_owned())
    }
}

#[async_trait]
impl Api for GitHub {
    fn noun(&self) -> &'static str {
        "pull request"
    }

    fn longest_comment(&self) -> usize {
        65_536
    }

    fn token_variable(&self) -> &'static str {
        "GITHUB_TOKEN"
    }

    fn has_token(&self) -> bool {
        self.token.is_some()
    }

    fn token_advice(&self) -> &'static str {
        "give the job `pull-requests: write`, and pass its token as GITHUB_TOKEN. A fork or Dependabot only gets a read-only token: save the review, and post it from a `workflow_run` workflow"
    }

    fn http(&self) -> &Http {
        &self.http
    }

    fn rate_limit(&self, response: &Response) -> Option<Duration> {
        // GraphQL refuses with the status 200.
        let says_so = |error: &Json| {
            error["type"].as_str().is_some_and(|it| it.starts_with("RATE_LIMIT"))
                || error["message"].as_str().is_some_and(|it| it.contains("rate limit"))
        };
        let is_refused_query = || {
            response
                .json::<Json>()
                .is_ok_and(|it| it["errors"].as_array().into_iter().flatten().any(says_so))
        };
        if !matches!(response.status(), 403 | 429) && !is_refused_query() {
            return None;
        }
        let until_reset = || {
            response.header("x-ratelimit-remaining").filter(|left| *left == "0")?;
            let reset = Duration::from_secs(response.header("x-ratelimit-reset")?.parse().ok()?);
            Some(reset.saturating_sub(SystemTime::now().duration_since(UNIX_EPOCH).ok()?))
        };
        let is_limited =
            matches!(response.status(), 200 | 429) || response.text().contains("rate limit");
        response.retry_after().or_else(until_reset).or(is_limited.then_some(USUAL_PAUSE))
    }

    async fn request(&self, number: u64) -> Result<Standing, Error> {
        let pull: Pull =
            api::get(self, self.call(Method::GET, &["pulls", &number.to_string()])).await?;
        Ok(Standing { head: pull.head.sha, is_merged: pull.merged_at.is_some() })
    }

    async fn merged_as(&self, commit: &str) -> Result<Vec<u64>, Error> {
        let pulls: Vec<Pull> =
            api::list(self, self.call(Method::GET, &["commits", commit, "pulls"])).await?;
        let fits =
            |it: &&Pull| it.merged_at.is_some() && it.merge_commit_sha.as_deref() == Some(commit);
        Ok(pulls.iter().filter(fits).map(|pull| pull.number).collect())
    }

    async fn opened_from(
        &self,
        repository: &str,
        branch: &str,
        commit: &str,
    ) -> Result<Vec<u64>, Error> {
        // The requests of a commit cannot be listed while only a fork has it.
        let owner = repository.split('/').next().unwrap_or_default();
        let request =
            self.call(Method::GET, &["pulls"]).query("head", &format!("{owner}:{branch}"));
        let pulls: Vec<Pull> = api::list(self, request.query("state", "open")).await?;
        let fits = |Pull { head, .. }: &&Pull| {
            head.sha == commit && head.repo.as_ref().is_some_and(|it| it.full_name == repository)
        };
        Ok(pulls.iter().filter(fits).map(|pull| pull.number).collect())
    }

    async fn own_comments(&self, number: u64) -> Result<Vec<(u64, String)>, Error> {
        let login = self.login().await?;
        let request = self.call(Method::GET, &["issues", &number.to_string(), "comments"]);
        let comments: Vec<IssueComment> = api::list(self, request).await?;
        let is_own = |it: &IssueComment| it.user.as_ref().is_some_and(|user| user.login == login);
        Ok(comments.into_iter().filter(is_own).filter_map(|it| Some((it.id, it.body?))).collect())
    }

    fn writing(&self, number: u64, comment: Option<u64>) -> Request {
        match comment {
            Some(id) => self.call(Method::PATCH, &["issues", "comments", &id.to_string()]),
            None => self.call(Method::POST, &["issues", &number.to_string(), "comments"]),
        }
    }

    fn deleting(&self, _: u64, comment: u64) -> Request {
        self.call(Method::DELETE, &["issues", "comments", &comment.to_string()])
    }
}

#[async_trait]
impl Service for GitHub {
    fn name(&self) -> &'static str {
        "GitHub"
    }

    async fn authorize(&self, request: Request) -> Result<Request, Diagnostic> {
        Ok(request
            .bearer(self.token.as_deref().unwrap_or_default())
            .header("Accept", "application/vnd.github+json")
            .header("X-GitHub-Api-Version", "2022-11-28"))
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        api::retry(self, request, response)
    }

    fn message(&self, response: &Response) -> String {
        let Ok(answer) = response.json::<Json>() else { return response.text() };
        let parts = [&answer].into_iter().chain(answer["errors"].as_array().into_iter().flatten());
        parts.filter_map(|part| part["message"].as_str()).collect::<Vec<_>>().join(": ")
    }
}
