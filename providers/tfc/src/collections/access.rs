//! Teams and run tasks: links to objects of the organization, with settings of their own.

use esker_http::{Error, Method, Request};
use esker_provider::{Result, async_trait};
use serde_json::{Value as Json, json};

use super::{Collection, Item, Key, Links, Step, keyed};
use crate::api::names::Kind;
use crate::api::{Record, related};
use crate::workspace::Workspace;

pub struct TeamAccess;

/// Each permission's name here and on the wire, and its default.
fn permissions() -> [(&'static str, &'static str, Json); 6] {
    [
        ("runs", "runs", json!("read")),
        ("run_tasks", "run-tasks", json!(false)),
        ("sentinel", "sentinel-mocks", json!("none")),
        ("state_versions", "state-versions", json!("none")),
        ("variables", "variables", json!("none")),
        ("workspace_locking", "workspace-locking", json!(false)),
    ]
}

#[async_trait]
impl Collection for TeamAccess {
    fn attribute(&self) -> &[&'static str] {
        &["team_access"]
    }

    fn key(&self) -> Key {
        Key::Target(Kind::TEAM, "/team")
    }

    async fn list(&self, workspace: &Workspace<'_>) -> Result<Links, Error> {
        let request = workspace.session.get(&["team-workspaces"]);
        let grants = workspace.session.list(request.query("filter[workspace][id]", workspace.id()));
        Ok(keyed(grants.await?, |grant| grant.related_id("team")))
    }

    async fn read(&self, _: &mut Workspace<'_>, written: &Json, link: &Record) -> Result<Json> {
        let mut item = written.clone();
        item["access"] = link.attributes["access"].clone();
        let has_defaults =
            permissions().iter().all(|(_, wire, default)| link.attributes[wire] == *default);
        if item["access"] == "custom" && !(has_defaults && written["custom"].is_null()) {
            for (name, wire, _) in permissions() {
                item["custom"][name] = link.attributes[wire].clone();
            }
        }
        Ok(item)
    }

    async fn step(&self, workspace: &mut Workspace<'_>, item: Item<'_>) -> Result<Step> {
        let mut attributes = json!({ "access": item.wanted["access"] });
        if item.wanted["access"] == "custom" {
            for (name, wire, default) in permissions() {
                attributes[wire] = item.wanted["custom"].get(name).cloned().unwrap_or(default);
            }
        }
        let mut data = json!({ "type": "team-workspaces", "attributes": attributes });
        Ok(match item.link {
            Some(link) if self.read(workspace, item.wanted, link).await? == *item.wanted => {
                Step::Keep
            }
            Some(link) => Step::Change(workspace.session.write(
                Method::PATCH,
                &["team-workspaces", &link.id],
                data,
            )),
            None => {
                data["relationships"] = json!({
                    "team": related("teams", item.key),
                    "workspace": related("workspaces", workspace.id()),
                });
                Step::Create(workspace.session.write(Method::POST, &["team-workspaces"], data))
            }
        })
    }

    fn removal(&self, workspace: &Workspace<'_>, _: &str, link: &Record) -> Option<Request> {
        Some(workspace.session.request(Method::DELETE, &["team-workspaces", &link.id]))
    }
}

pub struct RunTasks;

#[async_trait]
impl Collection for RunTasks {
    fn attribute(&self) -> &[&'static str] {
        &["run_tasks"]
    }

    fn key(&self) -> Key {
        Key::Target(Kind::RUN_TASK, "")
    }

    async fn list(&self, workspace: &Workspace<'_>) -> Result<Links, Error> {
        Ok(keyed(workspace.list("tasks").await?, |link| link.related_id("task")))
    }

    async fn read(&self, _: &mut Workspace<'_>, written: &Json, link: &Record) -> Result<Json> {
        let mut item = written.clone();
        item["enforcement_level"] = json!(link.text("enforcement-level"));
        item["stage"] = json!(link.text("stage").or(link.attributes["stages"][0].as_str()));
        Ok(item)
    }

    async fn step(&self, workspace: &mut Workspace<'_>, item: Item<'_>) -> Result<Step> {
        let (level, stage) = (&item.wanted["enforcement_level"], &item.wanted["stage"]);
        let attributes = json!({ "enforcement-level": level, "stage": stage });
        let mut data = json!({ "type": "workspace-tasks", "attributes": attributes });
        Ok(match item.link {
            Some(link) if self.read(workspace, item.wanted, link).await? == *item.wanted => {
                Step::Keep
            }
            Some(link) => Step::Change(workspace.session.write(
                Method::PATCH,
                &workspace.path(&["tasks", &link.id]),
                data,
            )),
            None => {
                data["relationships"] = json!({ "task": related("tasks", item.key) });
                Step::Create(workspace.session.write(
                    Method::POST,
                    &workspace.path(&["tasks"]),
                    data,
                ))
            }
        })
    }

    fn removal(&self, workspace: &Workspace<'_>, _: &str, link: &Record) -> Option<Request> {
        Some(workspace.session.request(Method::DELETE, &workspace.path(&["tasks", &link.id])))
    }
}
