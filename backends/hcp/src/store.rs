//! The workspaces of one organization that a configuration uses.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_http::Method;
use esker_store::{
    Attempt, FileLock, FileStore, FileVersion, LockInfo, Result, Settings, StoredFile, Upload,
    block_on,
};
use esker_value::{Diagnostic, Value};
use serde_json::{Value as Json, json};

use crate::api::Api;
use crate::mapping::Mapping;
use crate::workspace::Workspace;

const USUAL_HOST: &str = "app.terraform.io";

pub fn open_cloud(mut settings: Settings) -> Result<Arc<dyn FileStore>> {
    let host = settings.text("hostname", &["TF_CLOUD_HOSTNAME"])?;
    let organization = settings.required("organization", &["TF_CLOUD_ORGANIZATION"])?;
    let mut block = workspaces_block(&mut settings)?;
    let (mapping, project) =
        (Mapping::of_cloud(&mut block)?, block.text("project", &["TF_CLOUD_PROJECT"])?);
    block.finish()?;
    Ok(Arc::new(Store { api: api(settings, host)?, organization, mapping, project }))
}

pub fn open_remote(mut settings: Settings) -> Result<Arc<dyn FileStore>> {
    let (host, organization) =
        (settings.text("hostname", &[])?, settings.required("organization", &[])?);
    let mut block = workspaces_block(&mut settings)?;
    let mapping = Mapping::of_remote(&mut block)?;
    block.finish()?;
    Ok(Arc::new(Store { api: api(settings, host)?, organization, mapping, project: None }))
}

fn workspaces_block(settings: &mut Settings) -> Result<Settings> {
    Ok(settings
        .nested("workspaces")?
        .unwrap_or_else(|| Settings::new("`workspaces`", &Value::NULL, settings.environment())))
}

fn api(mut settings: Settings, host: Option<String>) -> Result<Arc<Api>> {
    let host = host.unwrap_or(USUAL_HOST.into());
    if host.contains(['/', '@', '?', '#']) {
        return Err(settings
            .invalid("hostname", "it must be a hostname with an optional port, and nothing else"));
    }
    let token = settings.text("token", &[])?;
    let api = Api::new(settings.environment(), host, token);
    settings.finish().map(|()| Arc::new(api))
}

struct Store {
    api: Arc<Api>,
    organization: String,
    mapping: Mapping,
    project: Option<String>,
}

impl Store {
    fn title(&self, workspace: &str) -> String {
        format!("{}/{}", self.organization, self.mapping.remote_name(workspace))
    }

    async fn find(&self, workspace: &str) -> Result<Option<Workspace>> {
        let data = self
            .api
            .get(&[
                "organizations",
                &self.organization,
                "workspaces",
                &self.mapping.remote_name(workspace),
            ])
            .await?;
        Ok(data.map(|data| Workspace::new(self.api.clone(), self.title(workspace), data)))
    }

    /// A workspace that cannot be found may only be hidden, so it is never taken for an empty one.
    async fn existing(&self, workspace: &str) -> Result<Workspace> {
        self.find(workspace).await?.ok_or_else(|| {
            Diagnostic::error(format!(
                "The workspace {} does not exist at {}, or the token has no access to it",
                self.title(workspace),
                self.api.host
            ))
            .help("run `esker init` to create the workspace")
        })
    }

    /// The service refuses a second workspace of the same name, so a hidden one is safe.
    async fn found_or_created(&self, workspace: &str) -> Result<Workspace> {
        if let Some(found) = self.find(workspace).await? {
            return Ok(found);
        }
        let mut relationships = self.mapping.relationships();
        if let Some(id) = self.project_id().await? {
            relationships["project"] = json!({"data": {"type": "projects", "id": id}});
        }
        let attributes =
            json!({"name": self.mapping.remote_name(workspace), "execution-mode": "local"});
        let document = json!({"data": {"type": "workspaces", "attributes": attributes, "relationships": relationships}});
        match self.api.post(&["organizations", &self.organization, "workspaces"], Some(document)).await {
            Ok(data) => Ok(Workspace::new(self.api.clone(), self.title(workspace), data)),
            Err(error) => self.find(workspace).await?.ok_or_else(|| {
                error.help(format!("Esker tried to create the workspace {}, because it does not exist or the token has no access to it", self.title(workspace))).into()
            }),
        }
    }

    async fn project_id(&self) -> Result<Option<String>> {
        let Some(name) = &self.project else { return Ok(None) };
        let found = self
            .api
            .list(
                &["organizations", &self.organization, "projects"],
                &[("filter[names]".into(), name.clone())],
            )
            .await?;
        let id = found
            .iter()
            .find(|it| it["attributes"]["name"] == **name)
            .and_then(|it| it["id"].as_str());
        let missing = || {
            Diagnostic::error(format!(
                "The organization {} has no project {name:?}",
                self.organization
            ))
            .help("create the project in HCP Terraform")
        };
        id.map(|id| Some(id.into())).ok_or_else(missing)
    }

    async fn names(&self) -> Result<BTreeSet<String>> {
        if let Mapping::One { name, .. } = &self.mapping {
            return Ok(self.mapping.local_name(name).into_iter().collect());
        }
        let mut query = self.mapping.search();
        query.extend(self.project_id().await?.map(|id| ("filter[project][id]".into(), id)));
        let found =
            self.api.list(&["organizations", &self.organization, "workspaces"], &query).await?;
        Ok(found
            .iter()
            .filter_map(|it| self.mapping.local_name(it["attributes"]["name"].as_str()?))
            .collect())
    }

    async fn lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt> {
        let workspace = self.found_or_created(workspace).await?;
        if info.is_for_apply() {
            workspace.refuse_remote_execution()?;
        }
        Ok(match workspace.lock(info).await? {
            Some(holder) => Attempt::HeldBy(holder),
            None => Attempt::Locked(Box::new(Lock {
                api: self.api.clone(),
                workspace,
                id: info.id.clone(),
                ending: Ending::Unlock,
            })),
        })
    }
}

impl FileStore for Store {
    fn location(&self, workspace: &str) -> String {
        format!("the workspace {} at {}", self.title(workspace), self.api.host)
    }

    fn prepare(&self, workspace: &str) -> Result {
        block_on(self.found_or_created(workspace)).map(drop)
    }

    fn workspaces(&self) -> Result<BTreeSet<String>> {
        block_on(self.names())
    }

    fn resolve_workspace(&self, selected: &str) -> Result<String> {
        self.mapping.resolve(selected)
    }

    fn get(&self, workspace: &str) -> Result<Option<StoredFile>> {
        block_on(async { self.existing(workspace).await?.state().await })
    }

    fn try_lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt> {
        block_on(self.lock(workspace, info))
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        Ok(block_on(self.find(workspace))?.and_then(|it| it.holder()))
    }

    fn force_unlock(&self, workspace: &str, id: &str) -> Result {
        block_on(async { self.existing(workspace).await?.force_unlock(id).await })
    }

    fn versions(&self, workspace: &str) -> Result<Option<Vec<FileVersion>>> {
        let query = [
            ("filter[organization][name]".into(), self.organization.clone()),
            ("filter[workspace][name]".into(), self.mapping.remote_name(workspace)),
        ];
        let version = |it: &Json| {
            let attributes = Some(&it["attributes"])
                .filter(|it| it["status"].as_str().is_none_or(|it| it == "finalized"))?;
            let time =
                attributes["created-at"].as_str()?.parse::<jiff::Timestamp>().ok()?.as_second();
            let user = it["relationships"]["created-by"]["data"]["id"].as_str().map(Into::into);
            Some(FileVersion { id: it["id"].as_str()?.into(), time, user })
        };
        Ok(Some(
            block_on(self.api.list(&["state-versions"], &query))?
                .iter()
                .rev()
                .filter_map(version)
                .collect(),
        ))
    }

    fn get_version(&self, _: &str, id: &str) -> Result<Option<Vec<u8>>> {
        block_on(async {
            let Some(version) = self.api.get(&["state-versions", id]).await? else {
                return Ok(None);
            };
            self.api.download(&version["attributes"]["hosted-state-download-url"]).await.map(Some)
        })
    }
}

struct Lock {
    api: Arc<Api>,
    workspace: Workspace,
    id: String,
    ending: Ending,
}

enum Ending {
    Unlock,
    /// As in Terraform, so that no queued run starts from a state that lacks the last results.
    KeepAfterFailure,
    Deleted,
}

impl FileLock for Lock {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn put(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        let outcome = block_on(self.workspace.put(upload));
        self.ending = if outcome.is_ok() { Ending::Unlock } else { Ending::KeepAfterFailure };
        outcome.map(|()| None)
    }

    fn delete(&mut self) -> Result {
        block_on(async {
            let request =
                self.api.request(Method::DELETE, &["workspaces", self.workspace.id()]).await?;
            Ok(self.api.send(&request).await?)
        })?;
        self.ending = Ending::Deleted;
        Ok(())
    }

    fn unlock(self: Box<Self>) -> Result {
        match self.ending {
            Ending::Unlock => block_on(self.workspace.unlock(&self.id)),
            Ending::KeepAfterFailure => Err(Diagnostic::error(
                "The workspace stays locked, because its state could not be saved",
            )),
            Ending::Deleted => Ok(()),
        }
    }
}
