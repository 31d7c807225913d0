//! Workspaces, and the relationships that are part of them.

use serde_json::{Value as Json, json};

use super::protocol::{
    Answer, data, document, elements, entries, not_found, one, page, refusal, require, shown,
};
use super::{Hcp, Record};
use crate::{Request, Response};

/// A repository is reached through exactly one of these.
const CONNECTIONS: [&str; 2] = ["oauth-token-id", "github-app-installation-id"];

fn writable() -> Json {
    json!({
        "name": "",
        "description": null,
        "source-name": null,
        "working-directory": null,
        "allow-destroy-plan": true,
        "auto-apply": false,
        "auto-apply-run-trigger": false,
        // The organization's default.
        "execution-mode": "local",
        "terraform-version": "~> 1.9.0",
        "global-remote-state": false,
        "speculative-enabled": true,
        "file-triggers-enabled": true,
        "trigger-patterns": [],
        "trigger-prefixes": [],
    })
}

impl Hcp {
    pub(super) fn blank_workspace(&mut self, organization: &str) -> Record {
        let mut workspace = Record { attributes: writable(), ..self.blank("workspaces") };
        workspace.attributes["tag-names"] = json!([]);
        workspace.attributes["updated-at"] = json!("2026-01-01T00:00:00.000Z");
        workspace.relate("organization", [organization]);
        workspace.relate("project", [self.default_project()]);
        workspace
    }

    pub(super) fn workspace_named(&self, organization: &str, name: &str) -> Option<&Record> {
        self.all("workspaces").into_iter().find(|it| {
            it.refers("organization", organization) && it.text("name").eq_ignore_ascii_case(name)
        })
    }

    pub(super) fn show_workspace(&self, request: &Request, workspace: &Record) -> Answer {
        let mut body = json!({ "data": shown(workspace) });
        match request.parameter("include").as_deref() {
            None => {}
            Some("current_run") => {
                let runs = workspace.ids("current-run").iter().flat_map(|id| self.find("runs", id));
                body["included"] = runs.map(|run| shown(&run)).collect();
            }
            Some(_) => return Err(refusal(400, "Invalid include parameter")),
        }
        Ok(document(200, &body))
    }

    pub(super) fn route_workspace(
        &mut self,
        request: &Request,
        workspace: Record,
        path: &[&str],
    ) -> Answer {
        let id = workspace.id.clone();
        match (request.method.as_str(), path) {
            ("GET", []) => self.show_workspace(request, &workspace),
            ("PATCH", []) => self.write_workspace(request, workspace, 200),
            ("DELETE", []) => {
                self.remove(&id);
                Ok(Response::empty(204))
            }
            ("POST", ["actions", "safe-delete"]) => self.delete_safely(&workspace),
            ("PATCH", ["relationships", "ssh-key"]) => self.assign_key(request, workspace),
            ("POST" | "DELETE", ["relationships", "tags"]) => self.edit_tags(request, workspace),
            ("GET", ["relationships", "remote-state-consumers"]) => {
                self.consumers(request, &workspace)
            }
            ("POST" | "DELETE", ["relationships", name @ "remote-state-consumers"]) => {
                require(
                    workspace.attributes["global-remote-state"] == false,
                    "The state is shared globally",
                )?;
                self.edit_members(request, workspace, name)
            }
            ("GET", ["varsets"]) => {
                let mut sets = self.all("varsets");
                sets.retain(|set| {
                    set.attributes["global"] == true || set.refers("workspaces", &id)
                });
                page(request, sets)
            }
            ("GET", ["runs"]) => {
                page(request, self.within(&id, "runs").into_iter().rev().collect())
            }
            (_, [collection, rest @ ..]) => self.route_items(request, &id, collection, rest),
            _ => Err(not_found()),
        }
    }

    pub(super) fn create_workspace(&mut self, request: &Request, organization: &str) -> Answer {
        let workspace = self.blank_workspace(organization);
        self.write_workspace(request, workspace, 201)
    }

    fn write_workspace(&mut self, request: &Request, mut workspace: Record, status: u16) -> Answer {
        let mut data = data(request)?;
        let mut take = |name| data["attributes"].as_object_mut()?.remove(name);
        let (repository, pool) = (take("vcs-repo"), take("agent-pool-id"));
        if let Some(repository) = repository {
            check_repository(&repository)?;
            workspace.attributes["file-triggers-enabled"] = json!(true);
            workspace.attributes["vcs-repo"] = repository;
        }
        self.merge(&mut workspace, &data, &writable(), &["project"])?;
        if let Some(pool) = pool {
            require(
                data["attributes"]["execution-mode"] == "agent",
                "An agent pool needs the mode agent",
            )?;
            workspace.relate(
                "agent-pool",
                [self.find("agent-pools", pool.as_str().unwrap_or_default())?.id],
            );
        }
        match workspace.text("execution-mode") {
            "agent" => {
                require(!workspace.ids("agent-pool").is_empty(), "Agent pool must be given")?
            }
            "local" | "remote" => drop(workspace.related.remove("agent-pool")),
            _ => require(false, "Execution mode is not included in the list")?,
        }
        let name = workspace.text("name");
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        require(is_plain && !name.is_empty(), "Name can only contain letters, numbers, - and _")?;
        let is_free = self
            .workspace_named(&workspace.ids("organization").concat(), name)
            .is_none_or(|other| other.id == workspace.id);
        require(is_free, "Name has already been taken")?;
        let paths = ["trigger-patterns", "trigger-prefixes"];
        let has_one_kind = paths.iter().any(|name| workspace.attributes[name] == json!([]));
        require(has_one_kind, "Trigger patterns and prefixes cannot be combined")?;
        self.serial += 1;
        let (minute, second) = (self.serial / 60 % 60, self.serial % 60);
        workspace.attributes["updated-at"] =
            json!(format!("2026-01-01T00:{minute:02}:{second:02}.000Z"));
        Ok(one(status, self.store(workspace)))
    }

    fn assign_key(&mut self, request: &Request, mut workspace: Record) -> Answer {
        let data = data(request)?;
        require(
            data["type"] == "workspaces" && data["attributes"].get("id").is_some(),
            "Id is missing",
        )?;
        let key =
            data["attributes"]["id"].as_str().map(|id| self.find("ssh-keys", id)).transpose()?;
        workspace.relate("ssh-key", key.map(|key| key.id));
        Ok(one(200, self.store(workspace)))
    }

    fn edit_tags(&mut self, request: &Request, mut workspace: Record) -> Answer {
        let mut tags = workspace.attributes["tag-names"].as_array().cloned().unwrap_or_default();
        for tag in elements(request, "tags")? {
            let name = tag["attributes"]["name"].as_str().unwrap_or_default().to_lowercase();
            require(!name.is_empty(), "Name can't be blank")?;
            tags.retain(|other| *other != name);
            tags.extend((request.method == "POST").then(|| json!(name)));
        }
        workspace.attributes["tag-names"] = tags.into();
        self.store(workspace);
        Ok(Response::empty(204))
    }

    fn consumers(&self, request: &Request, workspace: &Record) -> Answer {
        let is_everyone = workspace.attributes["global-remote-state"] == true
            && request.parameter("show_only_configured").as_deref() != Some("true");
        let mut all = self.all("workspaces");
        all.retain(|other| is_everyone || workspace.refers("remote-state-consumers", &other.id));
        page(request, all)
    }

    /// Adds workspaces to a relationship, or removes them.
    pub(super) fn edit_members(
        &mut self,
        request: &Request,
        mut record: Record,
        name: &str,
    ) -> Answer {
        let ids = self.identified(&elements(request, "workspaces")?, "workspaces")?;
        let members = record.related.entry(name.into()).or_default();
        members.retain(|member| !ids.contains(member));
        members.extend(ids.into_iter().filter(|_| request.method == "POST"));
        self.store(record);
        Ok(Response::empty(204))
    }
}

fn check_repository(repository: &Json) -> Answer<()> {
    let fits = |(name, value): (&String, &Json)| match name.as_str() {
        "identifier" | "branch" | "tags-regex" => value.is_string(),
        "ingress-submodules" => value.is_boolean(),
        other => CONNECTIONS.contains(&other) && value.is_string(),
    };
    let connections = CONNECTIONS.iter().filter(|name| repository[**name].is_string()).count();
    let is_valid =
        repository["identifier"].is_string() && connections == 1 && entries(repository).all(fits);
    require(repository.is_null() || is_valid, "Invalid repository")
}
