//! GitLab's API, as a project's access token sees it.

use serde_json::{Value as Json, json};

use super::{Answer, BOT, Change, Comment, Forge, READ_ONLY_TOKEN, TOKEN, body_of};
use crate::{Request, Response};

pub(super) const PROJECT: &str = "42";
const PAGE: usize = 20;
const LONGEST_BODY: usize = 1_000_000;

pub(super) fn answer(forge: &mut Forge, request: &Request, path: &[&str]) -> Answer {
    let token = request.header("PRIVATE-TOKEN");
    match (&*request.method, path) {
        _ if !matches!(token, Some(TOKEN | READ_ONLY_TOKEN)) => Err(refusal(401, "Unauthorized")),
        _ if forge.is_limited(request) => {
            Err(Response::text(429, "Retry later").header("Retry-After", 1))
        }
        (method, _) if method != "GET" && token != Some(TOKEN) => {
            Err(Response::json(403, &json!({ "error": "insufficient_scope", "scope": "api" })))
        }
        ("GET", ["api", "v4", "user"]) => Ok(Response::json(200, &user(BOT))),
        (
            "GET",
            ["api", "v4", "projects", PROJECT, "repository", "commits", commit, "merge_requests"],
        ) => {
            let is_lagging = forge.is_lagging();
            let fits = |it: &&Change| {
                !is_lagging && (it.head == *commit || it.merged_as.as_deref() == Some(commit))
            };
            Ok(forge.page(
                request,
                PAGE,
                forge.changes.iter().filter(fits).map(|it| merge_request(forge, it)).collect(),
            ))
        }
        (_, ["api", "v4", "projects", PROJECT, "merge_requests", number, rest @ ..]) => {
            let change = forge.change(number).ok_or_else(not_found)?.clone();
            on_request(forge, request, &change, rest)
        }
        _ => Err(not_found()),
    }
}

fn on_request(forge: &mut Forge, request: &Request, change: &Change, path: &[&str]) -> Answer {
    let position = |id| {
        let index =
            forge.position(id).filter(|index| forge.comments[*index].number == change.number);
        index.ok_or_else(not_found)
    };
    Ok(match (&*request.method, path) {
        ("GET", []) => Response::json(200, &merge_request(forge, change)),
        ("GET", ["notes"]) => {
            let number = change.number.to_string();
            forge.page(
                request,
                PAGE,
                forge.comments_on(&number).ok_or_else(not_found)?.rev().map(note).collect(),
            )
        }
        ("POST", ["notes"]) => {
            let body = take_body(forge, request)?;
            Response::json(201, &note(forge.add_comment(change.number, BOT, &body)))
        }
        ("PUT", ["notes", id]) => {
            let index = position(id)?;
            if forge.comments[index].is_system {
                return Err(refusal(403, "Forbidden"));
            }
            forge.comments[index].body = take_body(forge, request)?;
            Response::json(200, &note(&forge.comments[index]))
        }
        ("DELETE", ["notes", id]) => {
            forge.comments.remove(position(id)?);
            Response::empty(204)
        }
        _ => not_found(),
    })
}

/// Any line that starts with `/` counts as a command, as it may even in a fence on old versions.
fn take_body(forge: &mut Forge, request: &Request) -> Answer<String> {
    let body = body_of(request).filter(|body| body.chars().count() <= LONGEST_BODY);
    let body = body.ok_or_else(|| refusal(400, "Bad request - Note is blank or too long"))?;
    forge.quick_actions.extend(body.lines().filter(|line| line.starts_with('/')).map(Into::into));
    Ok(body)
}

fn merge_request(forge: &Forge, change: &Change) -> Json {
    json!({
        "id": change.number + 9_000,
        "iid": change.number,
        "state": if change.merged_as.is_some() { "merged" } else { "opened" },
        "source_branch": change.branch,
        "sha": change.head,
        // A fast-forward has none.
        "merge_commit_sha": change.merged_as.as_ref().filter(|commit| **commit != change.head && !forge.rebases),
        "squash_commit_sha": null,
    })
}

fn note(comment: &Comment) -> Json {
    json!({ "id": comment.id, "body": comment.body, "author": user(&comment.author), "system": comment.is_system })
}

fn user(name: &str) -> Json {
    json!({ "id": name.bytes().map(u64::from).sum::<u64>(), "username": name })
}

fn refusal(status: u16, reason: &str) -> Response {
    Response::json(status, &json!({ "message": format!("{status} {reason}") }))
}

fn not_found() -> Response {
    refusal(404, "Not found")
}
