//! The run that destroys a workspace's resources before the workspace is deleted.

use std::time::Duration;

use esker_http::{Error, Method, Poll};
use esker_provider::{Diagnostic, Op};
use serde_json::json;

use super::{Workspace, is_success};
use crate::api::{Document, Record, related};

const PAUSE: Duration = Duration::from_secs(5);
const LIMIT: Duration = Duration::from_secs(60 * 60);
const MESSAGE: &str = "Destroy before deletion by Esker";
/// A run that applies by itself can seem to wait for a moment, so it takes this many looks in a row.
const LOOKS_TO_BE_SURE: u32 = 3;

pub(super) struct DestroyRun<'a> {
    workspace: &'a Workspace<'a>,
    run: Record,
}

impl<'a> DestroyRun<'a> {
    /// Takes up the run that an earlier apply left unfinished, or else starts one.
    pub async fn begin(workspace: &'a Workspace<'a>) -> Result<Self, Error> {
        let is_unfinished_own = |run: &Record| {
            run.flag("is-destroy")
                && run.text("message").is_some_and(|it| it.starts_with(MESSAGE))
                && !is_success(status(run))
                && !has_failed(run)
        };
        if let Some(run) = newest_runs(workspace).await?.into_iter().find(is_unfinished_own) {
            return Ok(Self { workspace, run });
        }
        // A run that was queued now would destroy everything later, with nobody watching.
        if let Some(obstacle) = obstacle(&workspace.remote) {
            let error = Diagnostic::error(format!("A destroy run would wait for {obstacle}"));
            return Err(error.help("resolve this in HCP Terraform, and apply again").into());
        }
        Ok(Self { workspace, run: start(workspace).await? })
    }

    pub async fn finish(mut self, op: &Op<'_>) -> Result<(), Error> {
        let (session, mut poll) =
            (&self.workspace.session, Poll::every(op.environment(), PAUSE, LIMIT)?);
        let mut looks_while_held = 0;
        loop {
            let (id, status) = (&self.run.id, status(&self.run));
            if is_success(status) {
                return Ok(());
            }
            if has_failed(&self.run) {
                let error = Diagnostic::error(format!(
                    "The destroy run {id} ended with the status `{status}`"
                ));
                return Err(error
                    .help("the workspace was not deleted; apply again to start a new destroy run")
                    .into());
            }
            let awaited = self.awaited().await?;
            looks_while_held = if awaited.is_some() { looks_while_held + 1 } else { 0 };
            let problem = match (awaited, poll.pause()) {
                (Some(awaited), _) if looks_while_held >= LOOKS_TO_BE_SURE => {
                    format!("is waiting for {awaited}")
                }
                (_, None) => format!("has taken 60 minutes, and is still `{status}`"),
                (_, Some(pause)) => {
                    op.sleep(pause).await?;
                    self.run = session.record(&session.get(&["runs", id])).await?;
                    continue;
                }
            };
            let help = "the workspace and the run still exist; let the run continue and apply \
                        again, or discard the run in HCP Terraform to keep the resources";
            let error = Diagnostic::error(format!("The destroy run {id} {problem}"));
            return Err(error.help(help).into());
        }
    }

    /// What a person must do before the run can go on.
    async fn awaited(&self) -> Result<Option<String>, Error> {
        if status(&self.run) != "pending" {
            return Ok(decision(&self.run).map(|decision| format!("someone to {decision}")));
        }
        Ok(obstacle(&self.workspace.session.record(&self.workspace.lookup()).await?))
    }
}

fn status(run: &Record) -> &str {
    run.text("status").unwrap_or_default()
}

fn has_failed(run: &Record) -> bool {
    matches!(
        status(run),
        "errored" | "canceled" | "force_canceled" | "discarded" | "policy_soft_failed"
    )
}

/// The decision for which a run has paused.
fn decision(run: &Record) -> Option<&'static str> {
    match status(run) {
        "policy_override" => Some("override a failed policy check"),
        "pre_plan_awaiting_decision" | "post_plan_awaiting_decision" => {
            Some("override a failed policy or run task")
        }
        _ if run.attributes["actions"]["is-confirmable"] == true => Some("confirm the plan"),
        _ => None,
    }
}

/// What a person must do before a workspace starts another run.
fn obstacle(workspace: &Record) -> Option<String> {
    let current = workspace.related_id("current-run");
    let current = workspace.included.iter().find(|run| Some(run.id.as_str()) == current);
    if let Some((run, decision)) = current.and_then(|run| Some((run, decision(run)?))) {
        return Some(format!(
            "someone to {decision} of the run {}, or to discard that run",
            run.id
        ));
    }
    let is_held_by_run = workspace.related_id("locked-by").is_some_and(|id| id.starts_with("run-"));
    (workspace.flag("locked") && !is_held_by_run).then(|| "someone to unlock the workspace".into())
}

async fn newest_runs(workspace: &Workspace<'_>) -> Result<Vec<Record>, Error> {
    let session = &workspace.session;
    let page = session.send(&session.get(&workspace.path(&["runs"]))).await?;
    Ok(page.json::<Document<Vec<Record>>>()?.data)
}

async fn start(workspace: &Workspace<'_>) -> Result<Record, Error> {
    // The number tells this run from any other, should the answer be lost.
    let message = format!("{MESSAGE} ({:08x})", rand::random::<u32>());
    let data = json!({
        "type": "runs",
        "attributes": { "is-destroy": true, "auto-apply": true, "message": message },
        "relationships": { "workspace": related("workspaces", workspace.id()) },
    });
    let request = workspace.session.write(Method::POST, &["runs"], data);
    let look = || async {
        let newest = newest_runs(workspace).await?;
        Ok(newest.into_iter().find(|run| run.text("message") == Some(&message)))
    };
    workspace.session.create(&request, look).await.map_err(|failure| {
        let help = match failure.error.status() {
            _ if failure.is_in_doubt => {
                "a destroy run may have started; check the workspace's runs"
            }
            Some(404) => {
                "an organization token cannot start runs; use a team token or a user token"
            }
            _ => return failure.error,
        };
        failure.error.help(help)
    })
}
