//! Terraform and environment variables.
//!
//! The service never gives a sensitive value back, and a value from `value_from` is not in state.
//! So a digest of each value is remembered, with the version of the variable that holds it.

use esker_http::{Error, Method, Request};
use esker_provider::{Diagnostic, Result, async_trait};
use serde_json::{Value as Json, json};

use super::{Collection, Item, Key, Links, Step, keyed};
use crate::api::{Api, Record};
use crate::sources::{Failure, Store};
use crate::workspace::memory::KnownValue;
use crate::workspace::{Workspace, text};

pub struct Variables {
    pub attribute: &'static str,
    category: &'static str,
}

impl Variables {
    pub const TERRAFORM: Self = Self { attribute: "terraform_variables", category: "terraform" };
    pub const ENVIRONMENT: Self = Self { attribute: "environment_variables", category: "env" };

    /// What a variable is called among those of both categories.
    pub fn full_name(&self, name: &str) -> String {
        format!("{}/{name}", self.category)
    }

    fn request(
        &self,
        workspace: &Workspace<'_>,
        wanted: &Json,
        value: &str,
        link: Option<&Record>,
    ) -> Request {
        let attributes = json!({
            "key": wanted["name"],
            "value": value,
            "description": text(&wanted["description"]),
            "category": self.category,
            "hcl": wanted["hcl"],
            "sensitive": wanted["sensitive"],
        });
        let data = json!({ "type": "vars", "attributes": attributes });
        let request = match link {
            Some(link) => {
                workspace.session.write(Method::PATCH, &workspace.path(&["vars", &link.id]), data)
            }
            None => workspace.session.write(Method::POST, &workspace.path(&["vars"]), data),
        };
        request.conceal(value)
    }
}

/// The value to send. `None` if its source is optional and missing.
pub async fn value(api: &Api, variable: &Json) -> Result<Option<String>, Failure> {
    let selectors = Store::ALL.map(|store| (store, &variable["value_from"][store.selector()]));
    match selectors.into_iter().find(|(_, selector)| !selector.is_null()) {
        Some((store, selector)) => api.sources.value(store, selector).await,
        None => Ok(Some(text(&variable["value"]).to_owned())),
    }
}

/// Whether it is as an import gives a sensitive variable. Only `ignore_changes` lets a plan have that.
pub fn is_unread(variable: &Json) -> bool {
    variable["sensitive"] == true && variable["value"].is_null() && variable["value_from"].is_null()
}

fn version(link: &Record) -> &str {
    link.text("version-id").unwrap_or_default()
}

#[async_trait]
impl Collection for Variables {
    fn attribute(&self) -> &[&'static str] {
        std::slice::from_ref(&self.attribute)
    }

    fn key(&self) -> Key {
        Key::Name
    }

    async fn list(&self, workspace: &Workspace<'_>) -> Result<Links, Error> {
        let mut all = workspace.list("vars").await?;
        all.retain(|variable| variable.text("category") == Some(self.category));
        Ok(keyed(all, |variable| variable.text("key")))
    }

    async fn read(
        &self,
        workspace: &mut Workspace<'_>,
        written: &Json,
        link: &Record,
    ) -> Result<Json> {
        let (name, mut item) = (self.full_name(text(&written["name"])), written.clone());
        // Esker did not make this one.
        if workspace.memory.left_out.contains(&name) {
            return Ok(item);
        }
        item["description"] = json!(link.text("description"));
        item["hcl"] = json!(link.flag("hcl"));
        item["sensitive"] = json!(link.flag("sensitive"));
        let memory = &mut workspace.memory;
        if !link.flag("sensitive") {
            let digest = memory.digest(&name, link.text("value").unwrap_or_default());
            let known =
                KnownValue { id: link.id.clone(), version: Some(version(link).into()), digest };
            memory.variables.insert(name.clone(), known);
            if written["value_from"].is_null() {
                item["value"] = json!(link.text("value"));
            }
        } else if memory.variables.get(&name).is_some_and(|known| known.id != link.id) {
            memory.variables.remove(&name);
        }
        workspace.versions.insert(name, version(link).into());
        Ok(item)
    }

    async fn needs_no_link(&self, workspace: &Workspace<'_>, key: &str) -> Result<bool> {
        Ok(workspace.memory.left_out.contains(&self.full_name(key)))
    }

    fn has_hidden_changes(&self, workspace: &Workspace<'_>, wanted: &[Json]) -> bool {
        wanted.iter().any(|it| !workspace.versions.contains_key(&self.full_name(text(&it["name"]))))
    }

    async fn step(&self, workspace: &mut Workspace<'_>, item: Item<'_>) -> Result<Step> {
        let (name, Item { wanted, link, .. }) = (self.full_name(item.key), item);
        if workspace.versions.contains_key(&name) {
            return Ok(Step::Keep);
        }
        // Writing it would put an empty text in the place of the secret.
        if is_unread(wanted) {
            return Err(Diagnostic::error(
                "The variable cannot be written, because its value is not known",
            )
            .help("set `value` or `value_from`, and remove the variable from `ignore_changes`"));
        }
        let Some(value) = value(workspace.session.api, wanted).await? else {
            return Ok(Step::LeaveOut);
        };
        workspace.memory.left_out.remove(&name);
        if let Some(link) = link
            && self.read(workspace, wanted, link).await? == *wanted
            && workspace.memory.holds(&name, version(link), &value)
        {
            return Ok(Step::Keep);
        }
        let digest = workspace.memory.digest(&name, &value);
        workspace.memory.variables.insert(name, KnownValue { digest, ..KnownValue::default() });
        // The service refuses to reveal a sensitive variable, so that takes a new one.
        let link = link.filter(|link| wanted["sensitive"] == true || !link.flag("sensitive"));
        let request = self.request(workspace, wanted, &value, link);
        Ok(if link.is_some() { Step::Change(request) } else { Step::Create(request) })
    }

    fn removal(&self, workspace: &Workspace<'_>, key: &str, link: &Record) -> Option<Request> {
        let is_ours = !workspace.memory.left_out.contains(&self.full_name(key));
        is_ours.then(|| {
            workspace.session.request(Method::DELETE, &workspace.path(&["vars", &link.id]))
        })
    }

    fn written(&self, workspace: &mut Workspace<'_>, key: &str, link: &Record) {
        let name = self.full_name(key);
        if let Some(known) = workspace.memory.variables.get_mut(&name) {
            (known.id, known.version) = (link.id.clone(), Some(version(link).into()));
        }
        workspace.versions.insert(name, version(link).into());
    }

    fn left_out(&self, workspace: &mut Workspace<'_>, key: &str) {
        self.dropped(workspace, key);
        workspace.memory.left_out.insert(self.full_name(key));
    }

    fn dropped(&self, workspace: &mut Workspace<'_>, key: &str) {
        let name = self.full_name(key);
        workspace.memory.variables.remove(&name);
        workspace.memory.left_out.remove(&name);
    }
}
