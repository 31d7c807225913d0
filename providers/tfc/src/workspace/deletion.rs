//! The deletion policies that call the service.

use std::time::Duration;

use esker_http::{Error, Method, Poll};
use esker_provider::{Diagnostic, Op, Result};

use super::destroy_run::DestroyRun;
use super::{Workspace, text};

const PAUSE: Duration = Duration::from_secs(5);
const PROCESSING_LIMIT: Duration = Duration::from_secs(5 * 60);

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
        let mut poll =
            Poll::doubling(op.environment(), Duration::from_secs(1), PAUSE, PROCESSING_LIMIT)?;
        loop {
            let conflict = match self.session.send(&request).await {
                Err(error) if error.status() == Some(409) => error,
                outcome => return outcome.map(drop),
            };
            let is_passing =
                conflict.response().is_some_and(|it| it.text().contains("being processed"));
            let Some(pause) = poll.pause().filter(|_| is_passing) else {
                let help = "to continue, first apply a different `deletion_policy`: `destroy` \
                            destroys the workspace's resources, `force` leaves them unmanaged, \
                            and `retain` keeps the workspace";
                return Err(Diagnostic::from(conflict).help(help).into());
            };
            op.sleep(pause).await?;
        }
    }

    async fn destroy_and_delete(&self, op: &Op<'_>) -> Result<(), Error> {
        // State that was pushed from elsewhere has resources, though there has been no run.
        let has_resources = self.remote.attributes["resource-count"].as_u64() > Some(0);
        if has_resources || self.remote.related_id("current-run").is_some() {
            if !self.remote.flag("allow-destroy-plan") {
                let error = Diagnostic::error("The workspace does not allow destroy plans")
                    .help("first apply `allow_destroy_plan = true`, or another `deletion_policy`");
                return Err(error.into());
            }
            DestroyRun::begin(self).await?.finish(op).await?;
        }
        self.delete_by_force().await
    }
}
