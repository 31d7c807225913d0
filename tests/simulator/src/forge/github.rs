//! GitHub's API, at the paths of GitHub Enterprise Server, as a workflow's token sees it.

use serde_json::{Value as Json, json};

use super::{Answer, BOT, Change, Comment, Forge, READ_ONLY_TOKEN, REPOSITORY, TOKEN, body_of};
use crate::{Request, Response};

const PAGE: usize = 30;
const LONGEST_BODY: usize = 65_536;
const NOT_ALLOWED: &str = "Resource not accessible by integration";

pub(super) fn answer(forge: &mut Forge, request: &Request, path: &[&str]) -> Answer {
    let token = request.header("Authorization").and_then(|value| value.strip_prefix("Bearer "));
    if request.header("User-Agent").is_none() {
        return Err(Response::text(403, "Request forbidden by administrative rules."));
    } else if !matches!(token, Some(TOKEN | READ_ONLY_TOKEN)) {
        return Err(refusal(401, "Bad credentials"));
    }
    match (&*request.method, path) {
        ("POST", ["api", "graphql"]) if forge.is_limited(request) => {
            let errors = json!([{ "type": "RATE_LIMITED", "message": "API rate limit exceeded" }]);
            Ok(Response::json(200, &json!({ "errors": errors })).header("Retry-After", 1))
        }
        ("POST", ["api", "graphql"]) => Ok(graphql(request)),
        _ if request.header("X-GitHub-Api-Version") != Some("2022-11-28") => {
            Err(refusal(400, "The API version is not supported"))
        }
        _ if forge.is_limited(request) => {
            Err(refusal(403, "You have exceeded a secondary rate limit.").header("Retry-After", 1))
        }
        (_, ["api", "v3", "user"]) => Err(refusal(403, NOT_ALLOWED)),
        (method, _) if method != "GET" && token != Some(TOKEN) => Err(refusal(403, NOT_ALLOWED)),
        (_, ["api", "v3", "repos", owner, name, rest @ ..])
            if format!("{owner}/{name}") == REPOSITORY =>
        {
            in_repository(forge, request, rest)
        }
        _ => Err(not_found()),
    }
}

fn graphql(request: &Request) -> Response {
    let query = request.json().and_then(|body| Some(body["query"].as_str()?.replace(' ', "")));
    let answer = match query.as_deref().map(|query| query.trim_start_matches("query")) {
        Some("{viewer{login}}") => {
            json!({ "data": { "viewer": { "login": BOT } } })
        }
        _ => json!({ "errors": [{ "message": "This query is not simulated" }] }),
    };
    Response::json(200, &answer)
}

fn in_repository(forge: &mut Forge, request: &Request, path: &[&str]) -> Answer {
    let is_lagging = path.first() == Some(&"commits") && forge.is_lagging();
    let pulls = |fits: &dyn Fn(&Change) -> bool| {
        forge.page(request, PAGE, forge.changes.iter().filter(|it| fits(it)).map(pull).collect())
    };
    Ok(match (&*request.method, path) {
        ("GET", ["pulls"]) => pulls(&|it| {
            let label = request.parameter("head");
            it.merged_as.is_none() && label.is_none_or(|label| pull(it)["head"]["label"] == label)
        }),
        ("GET", ["commits", _, "pulls"]) if is_lagging => pulls(&|_| false),
        // A commit that only a fork has is not found.
        ("GET", ["commits", commit, "pulls"]) => pulls(&|it| {
            it.merged_as.as_deref() == Some(commit)
                || it.head == *commit && it.repository == REPOSITORY
        }),
        ("GET", ["pulls", number]) => {
            Response::json(200, &pull(forge.change(number).ok_or_else(not_found)?))
        }
        ("GET", ["issues", number, "comments"]) => forge.page(
            request,
            PAGE,
            forge.comments_on(number).ok_or_else(not_found)?.map(shown).collect(),
        ),
        ("POST", ["issues", number, "comments"]) => {
            let number = forge.change(number).ok_or_else(not_found)?.number;
            Response::json(201, &shown(forge.add_comment(number, BOT, &valid_body(request)?)))
        }
        ("PATCH", ["issues", "comments", id]) => {
            let index = forge.position(id).ok_or_else(not_found)?;
            forge.comments[index].body = valid_body(request)?;
            Response::json(200, &shown(&forge.comments[index]))
        }
        ("DELETE", ["issues", "comments", id]) => {
            forge.comments.remove(forge.position(id).ok_or_else(not_found)?);
            Response::empty(204)
        }
        _ => not_found(),
    })
}

fn valid_body(request: &Request) -> Answer<String> {
    let problem = match body_of(request) {
        Some(body) if body.chars().count() <= LONGEST_BODY => return Ok(body),
        Some(_) => "Body is too long (maximum is 65536 characters)",
        None => "Body cannot be blank",
    };
    let errors = json!([{ "resource": "IssueComment", "field": "body", "message": problem }]);
    Err(Response::json(422, &json!({ "message": "Validation Failed", "errors": errors })))
}

pub(super) fn pull(change: &Change) -> Json {
    let owner = change.repository.split('/').next().unwrap_or_default();
    json!({
        "number": change.number,
        "state": if change.merged_as.is_some() { "closed" } else { "open" },
        "merged_at": change.merged_as.as_ref().map(|_| "2026-01-02T03:04:05Z"),
        // Before the merge, it names the temporary one.
        "merge_commit_sha": change.merged_as.clone().unwrap_or_else(super::job::temporary_merge),
        "base": { "ref": "main", "repo": { "full_name": REPOSITORY } },
        "head": {
            "label": format!("{owner}:{}", change.branch),
            "ref": change.branch,
            "sha": change.head,
            "repo": { "full_name": change.repository },
        },
    })
}

fn shown(comment: &Comment) -> Json {
    // An account that was deleted has no name.
    let user = (!comment.author.is_empty()).then(|| json!({ "login": comment.author }));
    json!({ "id": comment.id, "body": comment.body, "user": user })
}

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({ "message": message, "status": status.to_string() }))
}

fn not_found() -> Response {
    refusal(404, "Not Found")
}
