//! The resource `tfc_workspace`.
//!
//! Its attributes are handled as JSON, in which anything that is absent reads as null.

mod deletion;
mod destroy_run;
mod lifecycle;
mod listing;
pub mod memory;
mod plan;
mod settings;

use std::collections::BTreeMap;

use esker_http::{Error, Request};
use esker_provider::{Diagnostic, Object, Op, Path, Result, Value};
use serde_json::{Value as Json, json};

use crate::api::names::Kind;
use crate::api::{Api, Record, Session};
pub use lifecycle::WorkspaceResource;
use memory::Memory;

/// One workspace, during one operation.
pub struct Workspace<'a> {
    pub session: Session<'a>,
    /// As the service last gave it. Its id is empty while that is not known.
    pub remote: Record,
    /// What state is to hold if the operation ends now.
    pub state: Json,
    pub memory: Memory,
    /// The attribute `variable_versions`. In an apply, it starts with the variables that the plan
    /// leaves alone.
    pub versions: BTreeMap<String, String>,
}

impl<'a> Workspace<'a> {
    async fn open(api: &'a Api, state: Json, private: &[u8]) -> Result<Self> {
        let session = api.session(&state["token"]).await?;
        let mut remote = Record::default();
        remote.id = text(&state["id"]).into();
        Ok(Self {
            session,
            remote,
            state,
            memory: Memory::load(private)?,
            versions: BTreeMap::new(),
        })
    }

    pub fn id(&self) -> &str {
        &self.remote.id
    }

    pub fn organization(&self) -> &str {
        text(&self.state["organization"])
    }

    /// A path below the workspace's own.
    pub fn path<'p>(&'p self, rest: &[&'p str]) -> Vec<&'p str> {
        [&["workspaces", self.id()], rest].concat()
    }

    /// Every record of one collection below the workspace.
    pub async fn list(&self, collection: &str) -> Result<Vec<Record>, Error> {
        self.session.list(self.session.get(&self.path(&[collection]))).await
    }

    /// Looks a name up, and remembers what it stood for.
    pub async fn id_named(&mut self, kind: Kind, name: &str) -> Result<String> {
        let id = self.session.id_of(self.organization(), kind, name).await?;
        self.memory.remember(kind, name, &id);
        Ok(id)
    }

    /// The id that an object of `id` or `name` stands for now.
    pub async fn resolve(&mut self, kind: Kind, reference: &Json) -> Result<String> {
        match reference["id"].as_str() {
            Some(id) => Ok(id.into()),
            None => self.id_named(kind, text(&reference["name"])).await,
        }
    }

    /// Goes by name only while there is no id: in an import, or after a create whose answer was lost.
    fn lookup(&self) -> Request {
        let request = match self.id() {
            "" => {
                let name = text(&self.state["name"]);
                self.session.get(&["organizations", self.organization(), "workspaces", name])
            }
            _ => self.session.get(&self.path(&[])),
        };
        request.query("include", "current_run")
    }

    async fn organization_record(&self) -> Result<Record, Error> {
        self.session.record(&self.session.get(&["organizations", self.organization()])).await
    }

    /// A workspace that someone else has made under the same name is not this one.
    async fn find(&self) -> Result<Option<Record>, Error> {
        let mark = self.memory.creation_mark.as_deref();
        let found = self.session.find(&self.lookup()).await?;
        Ok(found.filter(|it| mark.is_none() || it.text("source-name") == mark))
    }

    /// Reads the workspace itself, and says whether it exists.
    async fn fetch(&mut self) -> Result<bool> {
        if let Some(remote) = self.find().await? {
            (self.remote, self.memory.creation_mark) = (remote, None);
            return Ok(true);
        }
        // The service answers 404 also to a token that has lost its access.
        self.organization_record().await.map_err(|error| {
            Diagnostic::from(error).help(
                "the workspace was not found, but Esker treats it as deleted only if the token can read its organization",
            )
        })?;
        Ok(false)
    }

    /// Fills in the attributes that only the service sets.
    fn note_status(&mut self) {
        let (remote, state) = (&self.remote, &mut self.state);
        let id = Some(&remote.id).filter(|id| !id.is_empty());
        (state["id"], state["workspace_id"]) = (json!(id), json!(id));
        let changed = remote.text("updated-at").and_then(|at| at.parse::<jiff::Timestamp>().ok());
        state["update_at"] = json!(changed.map(|at| at.as_second()));
        state["run_status"] = json!(remote.related_id("current-run").map(|id| {
            let run = remote.included.iter().find(|record| record.id == id);
            let status = run.and_then(|run| run.text("status"));
            let earlier = state["run_status"]["output_run_id"].as_str();
            json!({
                "id": id,
                "status": status,
                "configuration_version": run.and_then(|run| run.related_id("configuration-version")),
                "output_run_id": if status.is_some_and(is_success) { Some(id) } else { earlier },
            })
        }));
    }

    /// The object for state, whose private data it also sets.
    fn object(&self, op: &mut Op<'_>) -> Result<Object> {
        op.set_private(self.memory.to_bytes()?);
        let mut state = self.state.clone();
        state["variable_versions"] = json!(Some(&self.versions).filter(|it| !it.is_empty()));
        // Filling would otherwise merge a list's items with those planned for the same positions.
        let mut names = state.as_object().into_iter().flat_map(|fields| fields.keys());
        names
            .try_fold(op.planned(), |object, name| object.with(name, Value::NULL))?
            .fill_from(&state)
    }
}

fn is_success(run_status: &str) -> bool {
    matches!(run_status, "applied" | "planned_and_finished")
}

/// A string, with null as the empty one.
pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list, with null as the empty one.
pub fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Says which attribute an error is about.
pub fn about(path: Path, error: impl Into<Diagnostic>) -> Diagnostic {
    let mut error = error.into();
    error.summary = format!("`{path}`: {}", error.summary);
    error.on(path)
}
