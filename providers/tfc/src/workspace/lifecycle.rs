//! Create, read, update, delete and import.

use esker_http::Method;
use esker_provider::{
    Diagnostic, Found, Object, Op, Plan, Resource, Result, SchemaBuilder, async_trait,
};
use serde_json::{Value as Json, json};

use super::{Workspace, listing, plan, text};
use crate::api::{Api, NotCreated};
use crate::collections;

pub struct WorkspaceResource;

#[async_trait]
impl Resource for WorkspaceResource {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        crate::schema::workspace()
    }

    async fn create(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let wanted: Json = op.inputs().parse()?;
        let mut workspace = Workspace::open(api, wanted.clone(), &[]).await?;
        collections::clear(&mut workspace.state);
        workspace.state["ssh_key"] = Json::Null;
        workspace.state["observed_generation"] = json!(1);
        workspace.memory.is_unfinished = true;
        let created = workspace.create(&wanted).await?;
        workspace.note_status();
        workspace.save(op).await?;
        created?;
        let outcome = op.cancellable(workspace.apply_items(&wanted)).await.flatten();
        workspace.conclude(op, &wanted, outcome).await
    }

    async fn read(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        let mut workspace = Workspace::open(api, prior.parse()?, op.private()).await?;
        let exists = op.cancellable(workspace.refresh()).await??;
        exists.then(|| workspace.object(op)).transpose()
    }

    async fn update(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<Object> {
        let (wanted, mut state): (Json, Json) = (op.inputs().parse()?, prior.parse()?);
        for local in ["token", "deletion_policy"] {
            state[local] = wanted[local].clone();
        }
        let mut workspace = Workspace::open(api, state, op.private()).await?;
        if !op.cancellable(workspace.fetch()).await?? {
            return Err(Diagnostic::error("The workspace no longer exists")
                .help("plan again with refresh enabled to recreate the workspace"));
        }
        workspace.note_status();
        workspace.versions = plan::known_versions(&op.planned());
        let mut outcome = op.cancellable(workspace.update(&wanted)).await.flatten();
        if outcome.is_ok() {
            outcome = op.cancellable(workspace.apply_items(&wanted)).await.flatten();
        }
        if outcome.is_ok() {
            let generation = prior["observed_generation"].as_i64().unwrap_or_default();
            workspace.state["observed_generation"] = json!(generation + 1);
        }
        workspace.conclude(op, &wanted, outcome).await
    }

    async fn delete(api: &Api, op: &mut Op<'_>, prior: &Object) -> Result<()> {
        let state: Json = prior.parse()?;
        if state["deletion_policy"] == "retain" {
            let name = format!("{}/{}", text(&state["organization"]), text(&state["name"]));
            op.warn(
                Diagnostic::warning(format!("The workspace `{name}` still exists"))
                    .detail("its `deletion_policy` is `retain`, so the workspace was only removed from the state"),
            );
            return Ok(());
        }
        Workspace::open(api, state, op.private()).await?.delete(op).await
    }

    async fn import(api: &Api, op: &mut Op<'_>, id: &str) -> Result<Object> {
        let mut state: Json = op.planned().parse()?;
        match id.split('/').collect::<Vec<_>>()[..] {
            [id] if id.starts_with("ws-") => state["id"] = json!(id),
            [organization, name] if !organization.is_empty() && !name.is_empty() => {
                (state["organization"], state["name"]) = (json!(organization), json!(name));
            }
            _ => {
                return Err(Diagnostic::error(format!(
                    "{id:?} is not a valid import id for a workspace"
                ))
                .help("use the workspace's id, `ws-…`, or `ORGANIZATION/NAME`"));
            }
        }
        let mut workspace = Workspace::open(api, state, &[]).await?;
        workspace.remote = workspace.session.record(&workspace.lookup()).await?;
        workspace.state["organization"] = json!(workspace.remote.related_id("organization"));
        workspace.state["observed_generation"] = json!(1);
        workspace.memory.is_importing = true;
        workspace.note_status();
        workspace.object(op)
    }

    async fn list(api: &Api, op: &mut Op<'_>) -> Result<Vec<Found>> {
        op.cancellable(listing::workspaces(api)).await?
    }

    async fn plan(api: Option<&Api>, plan: &mut Plan<'_>) -> Result<()> {
        plan::warn_of_lost_secrets(plan);
        plan::variables(api, plan).await
    }
}

impl Workspace<'_> {
    /// After the outer error there is no workspace. After the inner one there may be.
    async fn create(&mut self, wanted: &Json) -> Result<Result<()>> {
        let mut data = self.changed_settings(&Json::Null, wanted).await?;
        // The number tells this workspace from any other of its name, should the answer be lost.
        let mark = format!("Esker ({:08x})", rand::random::<u32>());
        data["attributes"]["source-name"] = json!(mark);
        self.memory.creation_mark = Some(mark);
        let (organization, lookup) = (self.organization(), self.lookup());
        let name = format!("{organization}/{}", text(&wanted["name"]));
        if self.session.find(&lookup).await?.is_some() {
            return Err(Diagnostic::error(format!("The workspace `{name}` already exists"))
                .help(format!("to manage it, run `esker import ADDRESS {name}`"))
                .on("name"));
        }
        let path = ["organizations", organization, "workspaces"];
        let request = self.session.write(Method::POST, &path, data);
        match self.session.create(&request, || self.find()).await {
            Ok(remote) => (self.remote, self.memory.creation_mark) = (remote, None),
            Err(NotCreated { error, is_in_doubt: false }) => return Err(error.into()),
            Err(NotCreated { error, .. }) => {
                let help = format!(
                    "the workspace `{name}` may have been created; the next plan looks for it"
                );
                return Ok(Err(Diagnostic::from(error).help(help)));
            }
        }
        if wanted["project"].is_null() {
            self.memory.default_project = self.remote.related_id("project").map(String::from);
        }
        Ok(Ok(()))
    }

    async fn refresh(&mut self) -> Result<bool> {
        if !self.fetch().await? {
            return Ok(false);
        }
        self.note_status();
        self.read_settings().await?;
        for collection in collections::ALL {
            collections::refresh(collection, self).await?;
        }
        // In an import, the consumers may only now have brought `remote_state_sharing` into being.
        self.note_sharing(self.remote.flag("global-remote-state"));
        self.memory.is_importing = false;
        Ok(true)
    }

    async fn update(&mut self, wanted: &Json) -> Result<()> {
        // Once state is shared with all, the list of consumers cannot be changed.
        if wanted["remote_state_sharing"]["all_workspaces"] == true {
            collections::apply(collections::CONSUMERS, self, wanted).await?;
        }
        self.update_settings(wanted).await
    }

    async fn apply_items(&mut self, wanted: &Json) -> Result<()> {
        self.update_ssh_key(wanted).await?;
        for collection in collections::ALL {
            collections::apply(collection, self, wanted).await?;
        }
        self.state["remote_state_sharing"] = wanted["remote_state_sharing"].clone();
        self.remote = self.session.record(&self.lookup()).await?;
        self.note_status();
        Ok(())
    }

    /// Keeps what has been done so far, for the next apply to go on from.
    async fn save(&self, op: &mut Op<'_>) -> Result<()> {
        op.mark_incomplete();
        let object = self.object(op)?;
        op.save(object).await
    }

    async fn conclude(
        mut self,
        op: &mut Op<'_>,
        wanted: &Json,
        outcome: Result<()>,
    ) -> Result<Object> {
        self.memory.is_unfinished = outcome.is_err();
        if wanted["terraform_version"].is_null() && op.planned()["terraform_version"].is_unknown() {
            self.state["terraform_version"] = json!(self.remote.text("terraform-version"));
        }
        if let Err(error) = outcome {
            self.save(op).await?;
            return Err(error);
        }
        self.object(op)
    }
}
