//! One version of the shared file, decrypted and parsed.

use esker_store::Cipher;
use esker_value::decode_text;
use serde::{Deserialize, Serialize};

use crate::error::{Result, StateError, cause_of};
use crate::model::{State, Version};
use crate::run::{Outcome, Provenance, Run};
use crate::tfstate;

#[derive(Clone)]
pub(super) struct Document {
    /// Its intents may include creates that were announced, and never began.
    pub state: State,
    /// `None` unless Esker wrote this very version.
    pub run: Option<RunRecord>,
    /// Whether it is encrypted otherwise than a new one would be.
    pub is_outdated: bool,
}

/// The file's `esker_run`.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RunRecord {
    pub id: String,
    /// That of the file. It tells a record that another program has only carried along.
    pub serial: u64,
    /// Whether there was no state before the run.
    pub is_first: bool,
    pub lock: String,
    #[serde(flatten)]
    pub provenance: Provenance,
    pub started: i64,
    pub ended: Option<i64>,
    pub outcome: Option<Outcome>,
}

impl Document {
    pub fn unwritten(workspace: &str) -> Self {
        let state = State { version: Version::unwritten(workspace), ..State::default() };
        Self { state, run: None, is_outdated: false }
    }

    /// An empty file holds no state. `location` is for errors.
    pub fn read(
        bytes: &[u8],
        cipher: Option<&dyn Cipher>,
        workspace: &str,
        location: &str,
    ) -> Result<Self> {
        if bytes.trim_ascii().is_empty() {
            return Ok(Self::unwritten(workspace));
        }
        let refusal =
            |cause: &dyn std::fmt::Display| StateError::damaged(format!("{location}: {cause}"));
        let opened = cipher.map(|it| it.open(bytes.to_vec())).transpose();
        let opened = opened
            .map_err(|error| StateError::Storage(format!("{location} {}", cause_of(&error))))?;
        let text = decode_text(opened.as_ref().map_or(bytes, |it| &it.contents))
            .map_err(|it| refusal(&it))?;
        let (mut state, run) = tfstate::read_shared(&text).map_err(|it| refusal(&it))?;
        state.version.workspace = workspace.into();
        // An empty lineage stands for no state, which a file that somebody wrote by hand is not.
        if state.version.lineage.is_empty() {
            state.version.lineage = uuid::Uuid::nil().to_string();
        }
        let run = run.and_then(|json| serde_json::from_str::<RunRecord>(&json).ok());
        let run = run.filter(|run| run.serial == state.version.serial);
        Ok(Self { state, run, is_outdated: opened.is_some_and(|it| it.is_outdated) })
    }

    pub fn write(&self, cipher: Option<&dyn Cipher>) -> Result<Vec<u8>> {
        let run =
            self.run.as_ref().map(serde_json::to_value).transpose().map_err(StateError::damaged)?;
        let (text, version) = (tfstate::write_shared(&self.state, run)?, &self.state.version);
        match cipher {
            Some(cipher) => Ok(cipher.seal(text.into(), Some((version.serial, &version.lineage)))?),
            None => Ok(text.into()),
        }
    }

    pub fn exists(&self) -> bool {
        !self.state.version.lineage.is_empty()
    }

    pub fn run_id(&self) -> Option<&str> {
        self.run.as_ref().map(|run| run.id.as_str())
    }

    /// The run that wrote it. The time and the user are the store's, for a run outside Esker.
    pub fn as_run(&self, time: i64, user: Option<String>) -> Run {
        let (serial, lineage) = (self.state.version.serial, self.state.version.lineage.clone());
        let (provenance, started, ended, outcome) = match self.run.clone() {
            Some(run) => (
                run.provenance,
                run.started,
                run.ended,
                run.outcome.unwrap_or(Outcome::Interrupted),
            ),
            None => {
                (Provenance { user, ..Provenance::default() }, time, Some(time), Outcome::Succeeded)
            }
        };
        Run { serial, lineage, provenance, started, ended, outcome }
    }
}
