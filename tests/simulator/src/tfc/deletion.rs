//! Safe deletion, and the runs that empty a workspace.

use serde_json::json;

use super::protocol::{Answer, data, document, one, require};
use super::{Hcp, Record};
use crate::{Request, Response};

impl Hcp {
    /// Gives a workspace a run that has been applied, and so some resources. Returns the run's id.
    pub fn apply_run(&mut self, workspace: &str) -> String {
        let mut run = self.blank("runs");
        run.attributes["status"] = json!("applied");
        run.relate("configuration-version", [self.next_id("cv")]);
        let workspace = self.named("workspaces", workspace);
        workspace.attributes["resource-count"] = json!(3);
        workspace.relate("current-run", [&run.id]);
        run.relate("workspace", [&workspace.id]);
        self.store(run).id.clone()
    }

    /// Gives a workspace a run whose plan waits to be confirmed. Returns the run's id.
    pub fn plan_run(&mut self, workspace: &str) -> String {
        let id = self.apply_run(workspace);
        let run = self.records.iter_mut().find(|run| run.id == id).expect("the new run");
        run.attributes = json!({ "status": "planned", "actions": { "is-confirmable": true } });
        id
    }

    pub(super) fn delete_safely(&mut self, workspace: &Record) -> Answer {
        let obstacle = if workspace.attributes["locked"] == true {
            "Workspace is currently locked"
        } else if self.processing > 0 {
            self.processing -= 1;
            "Latest workspace state is being processed"
        } else if workspace.attributes["resource-count"].as_u64().is_some_and(|count| count > 0) {
            "Workspace is still managing resources"
        } else {
            self.remove(&workspace.id);
            return Ok(Response::empty(204));
        };
        let error = json!({ "status": 409, "title": "conflict", "detail": obstacle });
        Err(document(409, &json!({ "errors": [error] })))
    }

    pub(super) fn create_run(&mut self, request: &Request) -> Answer {
        let mut run = self.blank("runs");
        let writable = json!({ "is-destroy": false, "auto-apply": false, "message": "" });
        self.merge(&mut run, &data(request)?, &writable, &["workspace"])?;
        let mut workspace = self.find("workspaces", &run.ids("workspace").concat())?;
        let is_allowed = run.attributes["is-destroy"] != true
            || workspace.attributes["allow-destroy-plan"] == true;
        require(is_allowed, "Destroy plans are not allowed")?;
        run.attributes["status"] = json!("pending");
        workspace.relate("current-run", [&run.id]);
        self.store(workspace);
        Ok(one(201, self.store(run)))
    }

    /// A run takes one step each time that it is looked at.
    pub(super) fn advance_run(&mut self, id: &str) -> Answer {
        let mut run = self.find("runs", id)?;
        let workspace = self.find("workspaces", &run.ids("workspace").concat())?;
        let status = match run.text("status") {
            "pending" if workspace.attributes["locked"] == true => "pending",
            "pending" => "planning",
            "planning" if run.attributes["auto-apply"] != true => "planned",
            "planning" | "policy_override" | "post_plan_awaiting_decision" | "policy_checked" => {
                self.run_pause.unwrap_or("applying")
            }
            "applying" => self.run_outcome,
            _ => return Ok(one(200, &run)),
        };
        run.attributes["status"] = json!(status);
        let is_confirmable = matches!(status, "planned" | "policy_checked");
        run.attributes["actions"] = json!({ "is-confirmable": is_confirmable });
        if status == "applied" && run.attributes["is-destroy"] == true {
            let mut workspace = workspace;
            workspace.attributes["resource-count"] = json!(0);
            self.store(workspace);
        }
        Ok(one(200, self.store(run)))
    }
}
