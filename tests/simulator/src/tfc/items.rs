//! The objects that hang on a workspace.

use serde_json::{Value as Json, json};

use super::protocol::{
    Answer, data, document, entries, invalid, not_found, one, page, refusal, require, shown,
};
use super::{Hcp, Record};
use crate::{Request, Response};

const NOTIFICATIONS: &str = "notification-configurations";

/// The attributes that may be set, with their defaults.
fn writable(kind: &str) -> Json {
    match kind {
        "vars" => json!({
            "key": "", "value": "", "description": null, "category": "", "hcl": false, "sensitive": false,
        }),
        "team-workspaces" => json!({
            "access": "", "runs": "read", "variables": "none", "state-versions": "none",
            "sentinel-mocks": "none", "workspace-locking": false, "run-tasks": false,
        }),
        "workspace-tasks" => json!({ "enforcement-level": "", "stage": "post_plan" }),
        NOTIFICATIONS => json!({
            "name": "", "destination-type": "", "enabled": false, "url": null, "token": null,
            "triggers": [], "email-addresses": [],
        }),
        _ => json!({}),
    }
}

/// The relationships that a create must give, and that never change.
fn fixed_relationships(kind: &str) -> &'static [&'static str] {
    match kind {
        "run-triggers" => &["sourceable"],
        "team-workspaces" => &["team", "workspace"],
        "workspace-tasks" => &["task"],
        _ => &[],
    }
}

fn one_of(record: &Record, name: &str, choices: &[&str]) -> Answer<()> {
    require(choices.contains(&record.text(name)), &format!("{name} is not included in the list"))
}

impl Hcp {
    pub(super) fn route_items(
        &mut self,
        request: &Request,
        workspace: &str,
        collection: &str,
        rest: &[&str],
    ) -> Answer {
        let kind = match collection {
            "vars" => "vars",
            "tasks" => "workspace-tasks",
            "run-triggers" => "run-triggers",
            NOTIFICATIONS => NOTIFICATIONS,
            _ => return Err(not_found()),
        };
        let direction = request.parameter("filter[run-trigger][type]");
        match (request.method.as_str(), kind, rest) {
            ("GET", "run-triggers", []) if direction.as_deref() != Some("inbound") => {
                Err(refusal(400, "Filter parameters are invalid"))
            }
            // This one list has no pages.
            ("GET", "vars", []) => {
                let all: Json = self.within(workspace, kind).into_iter().map(shown).collect();
                Ok(document(200, &json!({ "data": all })))
            }
            ("GET", _, []) => page(request, self.within(workspace, kind)),
            ("POST", _, []) => self.create_item(request, kind, Some(workspace)),
            ("PATCH" | "DELETE", "vars" | "workspace-tasks", [id]) => {
                let item =
                    Some(self.find(kind, id)?).filter(|it| it.refers("workspace", workspace));
                self.edit_item(request, item.ok_or_else(not_found)?)
            }
            _ => Err(not_found()),
        }
    }

    pub(super) fn create_item(
        &mut self,
        request: &Request,
        kind: &'static str,
        workspace: Option<&str>,
    ) -> Answer {
        let (data, fixed) = (data(request)?, fixed_relationships(kind));
        let mut item = Record { attributes: writable(kind), ..self.blank(kind) };
        item.relate("workspace", workspace);
        self.merge(
            &mut item,
            &data,
            &writable(kind),
            if kind == NOTIFICATIONS { &["users"] } else { fixed },
        )?;
        require(fixed.iter().all(|name| !item.ids(name).is_empty()), "A relationship is missing")?;
        self.save_item(item, &data, 201)
    }

    pub(super) fn edit_item(&mut self, request: &Request, before: Record) -> Answer {
        if request.method == "DELETE" {
            self.remove(&before.id);
            return Ok(Response::empty(204));
        }
        let (data, mut item) = (data(request)?, before.clone());
        let relationships: &[&str] = if item.kind == NOTIFICATIONS { &["users"] } else { &[] };
        self.merge(&mut item, &data, &writable(before.kind), relationships)?;
        let is_revealed =
            before.attributes["sensitive"] == true && item.attributes["sensitive"] == false;
        require(!is_revealed, "Sensitive cannot be changed from true to false on saved records")?;
        require(
            data["attributes"]["destination-type"].is_null(),
            "Destination type cannot be changed",
        )?;
        self.save_item(item, &data, 200)
    }

    fn save_item(&mut self, mut item: Record, data: &Json, status: u16) -> Answer {
        let mut siblings = self.within(&item.ids("workspace").concat(), item.kind);
        siblings.retain(|other| other.id != item.id);
        let is_twin = |other: &&Record| match item.kind {
            "vars" => ["key", "category"].iter().all(|name| other.text(name) == item.text(name)),
            NOTIFICATIONS => false,
            kind => fixed_relationships(kind).iter().all(|name| other.ids(name) == item.ids(name)),
        };
        require(!siblings.iter().any(is_twin), "Key has already been taken")?;
        match item.kind {
            "vars" => {
                one_of(&item, "category", &["terraform", "env"])?;
                item.attributes["version-id"] = json!(self.next_id("version"));
            }
            "team-workspaces" => settle_permissions(&mut item, data)?,
            "workspace-tasks" => {
                one_of(&item, "enforcement-level", &["advisory", "mandatory"])?;
                one_of(&item, "stage", &["pre_plan", "post_plan", "pre_apply", "post_apply"])?;
                item.attributes["stages"] = json!([item.text("stage")]);
            }
            NOTIFICATIONS => {
                require(siblings.len() < 20, "A workspace can have at most 20 notifications")?;
                self.settle_notification(&mut item)?;
            }
            _ => require(siblings.len() < 20, "A workspace can have at most 20 sources")?,
        }
        Ok(one(status, self.store(item)))
    }

    /// No call is made to a URL. One that holds `unreachable` counts as having failed.
    fn settle_notification(&self, item: &mut Record) -> Answer<()> {
        one_of(item, "destination-type", &["email", "generic", "microsoft-teams", "slack"])?;
        let url = item.text("url");
        require((item.text("destination-type") == "email") == url.is_empty(), "Url is invalid")?;
        let has_addresses = item.attributes["email-addresses"] != json!([]);
        require(self.is_enterprise || !has_addresses, "Email addresses are not available")?;
        if item.attributes["enabled"] == true && url.contains("unreachable") {
            return Err(invalid(&format!("Verification failed for {url}")));
        }
        // The order of a list is not kept.
        if let Some(triggers) = item.attributes["triggers"].as_array_mut() {
            triggers.reverse();
        }
        Ok(())
    }
}

/// A fixed set of permissions shows as what it implies.
fn settle_permissions(grant: &mut Record, data: &Json) -> Answer<()> {
    one_of(grant, "access", &["admin", "custom", "plan", "read", "write"])?;
    if grant.text("access") != "custom" {
        let is_bare = entries(&data["attributes"]).all(|(name, _)| name == "access");
        require(is_bare, "Permissions can only be set when access is custom")?;
        grant.attributes["variables"] = json!("read");
        grant.attributes["state-versions"] = json!("read");
    }
    Ok(())
}
