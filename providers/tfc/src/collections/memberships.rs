//! The collections whose items are there or not, and have no settings.

use esker_http::{Error, Method, Request};
use esker_provider::{Result, async_trait};
use serde_json::json;

use super::{Collection, Item, Key, Links, Step, keyed};
use crate::api::names::Kind;
use crate::api::{Record, identifier, related};
use crate::workspace::Workspace;

fn join_unless_linked(item: Item<'_>, request: Request) -> Result<Step> {
    Ok(if item.link.is_some() { Step::Keep } else { Step::Join(request) })
}

pub struct Tags;

fn tag(workspace: &Workspace<'_>, method: Method, name: &str) -> Request {
    let data = json!([{ "type": "tags", "attributes": { "name": name } }]);
    workspace.session.write(method, &workspace.path(&["relationships", "tags"]), data)
}

#[async_trait]
impl Collection for Tags {
    fn attribute(&self) -> &[&'static str] {
        &["tags"]
    }

    fn key(&self) -> Key {
        Key::Text
    }

    async fn list(&self, workspace: &Workspace<'_>) -> Result<Links, Error> {
        let names = workspace.remote.texts("tag-names").into_iter();
        Ok(names.map(|name| (name.to_lowercase(), Record::default())).collect())
    }

    async fn step(&self, workspace: &mut Workspace<'_>, item: Item<'_>) -> Result<Step> {
        join_unless_linked(item, tag(workspace, Method::POST, item.key))
    }

    fn removal(&self, workspace: &Workspace<'_>, key: &str, _: &Record) -> Option<Request> {
        Some(tag(workspace, Method::DELETE, key))
    }
}

/// The workspaces that may read this one's state.
pub struct Consumers;

const CONSUMERS: [&str; 2] = ["relationships", "remote-state-consumers"];

fn consumer(workspace: &Workspace<'_>, method: Method, id: &str) -> Request {
    workspace.session.write(
        method,
        &workspace.path(&CONSUMERS),
        json!([identifier("workspaces", id)]),
    )
}

#[async_trait]
impl Collection for Consumers {
    fn attribute(&self) -> &[&'static str] {
        &["remote_state_sharing", "workspaces"]
    }

    fn key(&self) -> Key {
        Key::Target(Kind::WORKSPACE, "")
    }

    async fn list(&self, workspace: &Workspace<'_>) -> Result<Links, Error> {
        let request = workspace.session.get(&workspace.path(&CONSUMERS));
        let records = workspace.session.list(request.query("show_only_configured", "true")).await?;
        Ok(keyed(records, |record| Some(&record.id)))
    }

    async fn step(&self, workspace: &mut Workspace<'_>, item: Item<'_>) -> Result<Step> {
        join_unless_linked(item, consumer(workspace, Method::POST, item.key))
    }

    /// The list has no effect, and cannot be changed, while the state is shared with all.
    fn removal(&self, workspace: &Workspace<'_>, key: &str, _: &Record) -> Option<Request> {
        let is_global = workspace.remote.flag("global-remote-state");
        (!is_global).then(|| consumer(workspace, Method::DELETE, key))
    }
}

pub struct VariableSets;

fn variable_set(workspace: &Workspace<'_>, method: Method, id: &str) -> Request {
    let data = json!([identifier("workspaces", workspace.id())]);
    workspace.session.write(method, &["varsets", id, "relationships", "workspaces"], data)
}

#[async_trait]
impl Collection for VariableSets {
    fn attribute(&self) -> &[&'static str] {
        &["variable_sets"]
    }

    fn key(&self) -> Key {
        Key::Target(Kind::VARIABLE_SET, "")
    }

    /// Leaves out the sets that apply through the organization or a project.
    async fn list(&self, workspace: &Workspace<'_>) -> Result<Links, Error> {
        let mut sets = workspace.list("varsets").await?;
        sets.retain(|set| {
            !set.flag("global")
                && set.related_ids("workspaces").is_none_or(|it| it.contains(&workspace.id()))
        });
        Ok(keyed(sets, |set| Some(&set.id)))
    }

    async fn needs_no_link(&self, workspace: &Workspace<'_>, key: &str) -> Result<bool> {
        let set = workspace.session.find(&workspace.session.get(&["varsets", key])).await?;
        Ok(set.is_some_and(|set| set.flag("global")))
    }

    async fn step(&self, workspace: &mut Workspace<'_>, item: Item<'_>) -> Result<Step> {
        if item.link.is_some() || self.needs_no_link(workspace, item.key).await? {
            return Ok(Step::Keep);
        }
        Ok(Step::Join(variable_set(workspace, Method::POST, item.key)))
    }

    fn removal(&self, workspace: &Workspace<'_>, key: &str, _: &Record) -> Option<Request> {
        Some(variable_set(workspace, Method::DELETE, key))
    }
}

pub struct RunTriggers;

#[async_trait]
impl Collection for RunTriggers {
    fn attribute(&self) -> &[&'static str] {
        &["run_triggers"]
    }

    fn key(&self) -> Key {
        Key::Target(Kind::WORKSPACE, "")
    }

    async fn list(&self, workspace: &Workspace<'_>) -> Result<Links, Error> {
        let request = workspace.session.get(&workspace.path(&["run-triggers"]));
        let inbound = workspace.session.list(request.query("filter[run-trigger][type]", "inbound"));
        Ok(keyed(inbound.await?, |trigger| trigger.related_id("sourceable")))
    }

    async fn step(&self, workspace: &mut Workspace<'_>, item: Item<'_>) -> Result<Step> {
        if item.link.is_some() {
            return Ok(Step::Keep);
        }
        let source = related("workspaces", item.key);
        let data = json!({ "type": "run-triggers", "relationships": { "sourceable": source } });
        Ok(Step::Create(workspace.session.write(
            Method::POST,
            &workspace.path(&["run-triggers"]),
            data,
        )))
    }

    fn removal(&self, workspace: &Workspace<'_>, _: &str, link: &Record) -> Option<Request> {
        Some(workspace.session.request(Method::DELETE, &["run-triggers", &link.id]))
    }
}
