//! The deletion policies that call the service.

use std::time::Duration;

use esker_http::{Error, Method, Poll};
use esker_provider::{Diagnostic, Op, Result};
use serde_json::json;

use super::{Workspace, is_success, text};
use crate::api::{Document, Record, related};

const PAUSE: Duration = Duration::from_secs(5);
const PROCESSING_LIMIT: Duration = Duration::from_secs(5 * 60);
const RUN_LIMIT: Duration = Duration::from_secs(60 * 60);

impl Workspace<'_> {
    pub(super) async fn delete(&mut self, op: &Op<'_>) -> Result<()> {
        if !self.fetch().await? {
            return Ok(());
        }
        let outcome = match text(&self.state["deletion_policy"]) {
            "force" => self.delete_by_force().await,
            "destroy" => self.destroy_and_delete(op).await,
            _ => self.delete_safely(op).await,
        };
        self.session.forget(self.id());
        match outcome {
            // The service answers 404 also to a token that may see the workspace, but not do this.
            Err(error) if error.status() == Some(404) && !self.fetch().await? => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    async fn delete_by_force(&self) -> Result<(), Error> {
        self.session.send(&self.session.request(Method::DELETE, &self.path(&[]))).await.map(drop)
    }

    async fn delete_safely(&self, op: &Op<'_>) -> Result<(), Error> {
        let path = self.path(&["actions", "safe-delete"]);
        let request = self.session.request(Method::POST, &path).repeatable(true);
        let mut poll = Poll::doubling(Duration::from_secs(1), PAUSE, PROCESSING_LIMIT)?;
        loop {
            let conflict = match self.session.send(&request).await {
                Err(error) if error.status() == Some(409) => error,
                outcome => return outcome.map(drop),
            };
            let is_passing =
                conflict.response().is_some_and(|it| it.text().contains("being processed"));
            let Some(pause) = poll.pause().filter(|_| is_passing) else {
                let help = "to go ahead, first apply another `deletion_policy`: `destroy` destroys its \
                            resources, `force` abandons them, and `retain` keeps the workspace";
                return Err(Diagnostic::from(conflict).help(help).into());
            };
            op.sleep(pause).await?;
        }
    }

    async fn destroy_and_delete(&self, op: &Op<'_>) -> Result<(), Error> {
        if self.remote.related_id("current-run").is_some() {
            if !self.remote.flag("allow-destroy-plan") {
                let error = Diagnostic::error("The workspace does not allow destroy plans")
                    .help("first apply `allow_destroy_plan = true`, or another `deletion_policy`");
                return Err(error.into());
            }
            let run = self.start_destroy_run().await?;
            self.wait_for(op, run).await?;
        }
        self.delete_by_force().await
    }

    async fn start_destroy_run(&self) -> Result<Record, Error> {
        // The number tells this run from any other, should the answer be lost.
        let message = format!("Destroy before deletion by Esker ({:08x})", rand::random::<u32>());
        let data = json!({
            "type": "runs",
            "attributes": { "is-destroy": true, "auto-apply": true, "message": message },
            "relationships": { "workspace": related("workspaces", self.id()) },
        });
        let request = self.session.write(Method::POST, &["runs"], data);
        let look = || async {
            let newest = self.session.send(&self.session.get(&self.path(&["runs"]))).await?;
            let newest = newest.json::<Document<Vec<Record>>>()?.data;
            Ok(newest.into_iter().find(|run| run.text("message") == Some(&message)))
        };
        self.session.create(&request, look).await.map_err(|failure| {
            let help = match failure.error.status() {
                _ if failure.is_in_doubt => {
                    "a destroy run may have started; check the workspace's runs"
                }
                Some(404) => "an organization's token cannot start runs; use a team's or a user's",
                _ => return failure.error,
            };
            failure.error.help(help)
        })
    }

    async fn wait_for(&self, op: &Op<'_>, mut run: Record) -> Result<(), Error> {
        let mut poll = Poll::every(PAUSE, RUN_LIMIT)?;
        loop {
            let status = run.text("status").unwrap_or_default();
            let problem = match (status, poll.pause()) {
                _ if is_success(status) => return Ok(()),
                ("errored" | "canceled" | "force_canceled" | "discarded", _) => "ended as",
                (_, None) => "has taken 60 minutes, and is still",
                (_, Some(pause)) => {
                    op.sleep(pause).await?;
                    run = self.session.record(&self.session.get(&["runs", &run.id])).await?;
                    continue;
                }
            };
            let error =
                Diagnostic::error(format!("The destroy run {} {problem} `{status}`", run.id));
            return Err(error
                .help("the workspace stays, and another apply starts a new run")
                .into());
        }
    }
}
