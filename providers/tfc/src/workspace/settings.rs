//! The workspace's own attributes, to the wire and back.

use esker_http::Method;
use esker_provider::Result;
use serde_json::{Map, Value as Json, json};

use super::{Workspace, about, items, text};
use crate::api::names::Kind;
use crate::api::{Record, related};

/// The attributes that one PATCH of the workspace settles.
const PATCHED: [&str; 10] = [
    "name",
    "description",
    "working_directory",
    "allow_destroy_plan",
    "apply_method",
    "apply_run_trigger",
    "execution_mode",
    "agent_pool",
    "project",
    "version_control",
];

/// The ways to reach a repository's host, as attributes of `version_control` and on the wire.
const CONNECTIONS: [(&str, &str); 2] = [
    ("o_auth_token_id", "oauth-token-id"),
    ("github_app_installation_id", "github-app-installation-id"),
];

/// The attributes that need no look-up.
fn to_wire(object: &Json) -> Json {
    let mut wire = json!({
        "name": object["name"],
        "description": text(&object["description"]),
        "working-directory": text(&object["working_directory"]),
        "allow-destroy-plan": object["allow_destroy_plan"],
        "auto-apply": object["apply_method"] == "auto",
        "auto-apply-run-trigger": object["apply_run_trigger"] == "auto",
        "execution-mode": object["execution_mode"],
        "global-remote-state": object["remote_state_sharing"]["all_workspaces"] == true,
        "vcs-repo": null,
    });
    if !object["terraform_version"].is_null() {
        wire["terraform-version"] = object["terraform_version"].clone();
    }
    let control = &object["version_control"];
    if !control.is_null() {
        wire["vcs-repo"] = json!({
            "identifier": control["repository"],
            "branch": text(&control["branch"]),
        });
        for (attribute, field) in CONNECTIONS {
            if !control[attribute].is_null() {
                wire["vcs-repo"][field] = control[attribute].clone();
            }
        }
        wire["speculative-enabled"] = control["speculative_plans"].clone();
        wire["file-triggers-enabled"] = control["enable_file_triggers"].clone();
        wire["trigger-patterns"] = items(&control["trigger_patterns"]).into();
        wire["trigger-prefixes"] = items(&control["trigger_prefixes"]).into();
    }
    wire
}

fn from_wire(remote: &Record) -> [(&'static str, Json); 9] {
    let method = |name| json!(if remote.flag(name) { "auto" } else { "manual" });
    let paths = |name| Some(remote.texts(name)).filter(|paths| !paths.is_empty());
    let repository = &remote.attributes["vcs-repo"];
    let given = |field: &str| repository[field].as_str().filter(|text| !text.is_empty());
    let control = (!repository.is_null()).then(|| {
        let mut control = json!({
            "repository": repository["identifier"],
            "branch": given("branch"),
            "speculative_plans": remote.flag("speculative-enabled"),
            "enable_file_triggers": remote.flag("file-triggers-enabled"),
            "trigger_patterns": paths("trigger-patterns"),
            "trigger_prefixes": paths("trigger-prefixes"),
        });
        for (attribute, field) in CONNECTIONS {
            control[attribute] = json!(given(field));
        }
        control
    });
    [
        ("name", json!(remote.text("name"))),
        ("description", json!(remote.text("description"))),
        ("working_directory", json!(remote.text("working-directory"))),
        ("allow_destroy_plan", json!(remote.flag("allow-destroy-plan"))),
        ("apply_method", method("auto-apply")),
        ("apply_run_trigger", method("auto-apply-run-trigger")),
        ("execution_mode", json!(remote.text("execution-mode"))),
        ("terraform_version", json!(remote.text("terraform-version"))),
        ("version_control", json!(control)),
    ]
}

impl Workspace<'_> {
    /// The `data` of a request that makes `wanted` of `prior`, which is null for a create. It is
    /// null if nothing differs.
    pub(super) async fn changed_settings(&mut self, prior: &Json, wanted: &Json) -> Result<Json> {
        let (old, new) =
            (if prior.is_null() { Json::Null } else { to_wire(prior) }, to_wire(wanted));
        let all = new.as_object().into_iter().flatten();
        let changed = all.filter(|(name, value)| old[name] != **value);
        let mut attributes: Map<_, _> =
            changed.map(|(name, it)| (name.clone(), it.clone())).collect();
        if let Some(repository) = attributes.get_mut("vcs-repo").filter(|it| it.is_object()) {
            // The object is sent whole, so it must carry the settings that Esker does not manage.
            // Runs start for tags or for changed files, never for both.
            let remote = &self.remote.attributes["vcs-repo"];
            if remote["ingress-submodules"] == true {
                repository["ingress-submodules"] = json!(true);
            }
            if !text(&remote["tags-regex"]).is_empty() && new["file-triggers-enabled"] != true {
                repository["tags-regex"] = remote["tags-regex"].clone();
            }
            // The service would otherwise turn file triggers on with a new repository.
            attributes.insert("file-triggers-enabled".into(), new["file-triggers-enabled"].clone());
        }
        let has_moved = prior["agent_pool"] != wanted["agent_pool"];
        if !wanted["agent_pool"].is_null()
            && (has_moved || attributes.contains_key("execution-mode"))
        {
            let pool = self.resolve_attribute(Kind::AGENT_POOL, wanted, "agent_pool").await?;
            attributes.insert("agent-pool-id".into(), json!(pool));
            attributes.insert("execution-mode".into(), json!("agent"));
        }
        let project = match &wanted["project"] {
            project if *project == prior["project"] => None,
            Json::Null => self.default_project().await?,
            _ => self.resolve_attribute(Kind::PROJECT, wanted, "project").await?,
        };
        if attributes.is_empty() && project.is_none() {
            return Ok(Json::Null);
        }
        let mut data = json!({ "type": "workspaces", "attributes": attributes });
        if let Some(project) = project {
            data["relationships"] = json!({ "project": related("projects", &project) });
        }
        Ok(data)
    }

    pub(super) async fn update_settings(&mut self, wanted: &Json) -> Result<()> {
        let data = self.changed_settings(&self.state.clone(), wanted).await?;
        if !data.is_null() {
            let request = self.session.write(Method::PATCH, &self.path(&[]), data);
            self.remote = self.session.record(&request).await?;
            self.session.forget(self.id());
        }
        let version = Some("terraform_version").filter(|name| !wanted[name].is_null());
        for name in PATCHED.into_iter().chain(version) {
            self.state[name] = wanted[name].clone();
        }
        self.note_sharing(wanted["remote_state_sharing"]["all_workspaces"] == true);
        Ok(())
    }

    pub(super) async fn update_ssh_key(&mut self, wanted: &Json) -> Result<()> {
        if self.state["ssh_key"] == wanted["ssh_key"] {
            return Ok(());
        }
        let id = self.resolve_attribute(Kind::SSH_KEY, wanted, "ssh_key").await?;
        let data = json!({ "type": "workspaces", "attributes": { "id": id } });
        let request =
            self.session.write(Method::PATCH, &self.path(&["relationships", "ssh-key"]), data);
        self.session.send(&request).await.map_err(|error| about("ssh_key".into(), error))?;
        self.state["ssh_key"] = wanted["ssh_key"].clone();
        Ok(())
    }

    pub(super) async fn read_settings(&mut self) -> Result<()> {
        for (name, value) in from_wire(&self.remote) {
            self.state[name] = value;
        }
        // A mere difference of case must never replace a workspace.
        let organization = self.remote.related_id("organization");
        if let Some(other) = organization.filter(|it| !it.eq_ignore_ascii_case(self.organization()))
        {
            self.state["organization"] = json!(other);
        }
        self.note_sharing(self.remote.flag("global-remote-state"));
        self.read_reference(Kind::SSH_KEY, "ssh_key", "ssh-key");
        self.read_reference(Kind::AGENT_POOL, "agent_pool", "agent-pool");
        if self.state["execution_mode"] != "agent" {
            self.state["agent_pool"] = Json::Null;
        }
        if let Some(other) = self.read_reference(Kind::PROJECT, "project", "project") {
            let other = Some(other);
            if other == self.memory.default_project || other == self.default_project().await? {
                self.state["project"] = Json::Null;
            }
        }
        Ok(())
    }

    pub(super) fn note_sharing(&mut self, is_global: bool) {
        if is_global || !self.state["remote_state_sharing"].is_null() {
            self.state["remote_state_sharing"]["all_workspaces"] = json!(is_global);
        }
    }

    /// Keeps the written form while it stands for the same id. Gives the id if it is another.
    fn read_reference(&mut self, kind: Kind, name: &str, relationship: &str) -> Option<String> {
        let id = self.remote.related_id(relationship);
        if id.is_some() && id == self.memory.id_of(kind, &self.state[name]) {
            return None;
        }
        self.state[name] = json!(id.map(|id| json!({ "id": id })));
        id.map(String::from)
    }

    async fn resolve_attribute(
        &mut self,
        kind: Kind,
        wanted: &Json,
        name: &str,
    ) -> Result<Option<String>> {
        if wanted[name].is_null() {
            return Ok(None);
        }
        self.resolve(kind, &wanted[name]).await.map(Some).map_err(|error| about(name.into(), error))
    }

    async fn default_project(&mut self) -> Result<Option<String>> {
        let organization = self.organization_record().await?;
        self.memory.default_project = organization.related_id("default-project").map(String::from);
        Ok(self.memory.default_project.clone())
    }
}
