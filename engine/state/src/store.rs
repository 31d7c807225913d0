//! The state of one workspace, in any backend.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_value::{Text, Value};

use crate::backend::Backend;
use crate::error::{Result, again_if_disconnected};
use crate::lock::{Lock, LockInfo, LockRequest};
use crate::model::{DEFAULT_WORKSPACE, State, Version};
use crate::payload::decode_outputs;
use crate::snapshot::Snapshot;

#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    workspace: Text,
}

impl Store {
    /// The workspace need not exist, and does from its first write on.
    pub fn new(backend: Arc<dyn Backend>, workspace: &str) -> Self {
        Self { backend, workspace: workspace.into() }
    }

    /// Another workspace of the same backend.
    #[must_use]
    pub fn in_workspace(&self, name: &str) -> Self {
        Self::new(self.backend.clone(), name)
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub fn workspace(&self) -> &str {
        &self.workspace
    }

    /// Tells this workspace's state from all others on this machine.
    pub fn identity(&self) -> String {
        format!("{} ({})", self.backend.identity(), self.workspace)
    }

    /// All workspaces of the backend. The default one always exists.
    pub fn workspaces(&self) -> Result<BTreeSet<Text>> {
        let mut names = self.backend.workspaces()?;
        names.insert(DEFAULT_WORKSPACE.into());
        Ok(names)
    }

    pub fn snapshot(&self) -> Result<Option<Box<dyn Snapshot>>> {
        self.backend.snapshot(&self.workspace)
    }

    pub fn read(&self) -> Result<State> {
        let state = again_if_disconnected(|| {
            let Some(snapshot) = self.snapshot()? else { return Ok(self.unwritten()) };
            Ok(State { is_ahead_of_store: snapshot.is_ahead_of_store(), ..snapshot.state()? })
        })?;
        Ok(State { is_shared: self.backend.is_shared(), ..state })
    }

    /// The values of the outputs, with their marks. It reads no object.
    pub fn outputs(&self) -> Result<BTreeMap<Text, Value>> {
        decode_outputs(&self.snapshot()?.map(|it| it.outputs()).transpose()?.unwrap_or_default())
    }

    pub fn salvage(&self) -> Result<State> {
        Ok(self.backend.salvage(&self.workspace)?.unwrap_or_else(|| self.unwritten()))
    }

    pub fn version(&self) -> Result<Version> {
        let unwritten = || Ok(Version::unwritten(&self.workspace));
        again_if_disconnected(|| self.snapshot()?.map_or_else(unwritten, |it| it.version()))
    }

    pub fn lock(&self, request: &LockRequest) -> Result<Box<dyn Lock>> {
        request.wait(|| self.backend.try_lock(&self.workspace, request))
    }

    pub fn lock_holder(&self) -> Result<Option<LockInfo>> {
        self.backend.lock_holder(&self.workspace)
    }

    pub fn rescue_note(&self) -> Result<Option<String>> {
        self.backend.rescue_note(&self.workspace)
    }

    pub fn set_rescue_note(&self, note: Option<&str>) -> Result {
        self.backend.set_rescue_note(&self.workspace, note)
    }

    fn unwritten(&self) -> State {
        State { version: Version::unwritten(&self.workspace), ..State::default() }
    }
}
