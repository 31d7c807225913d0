//! The record of a run that changed the state.

use serde::{Deserialize, Serialize};

/// Who ran what.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// It is stored in the clear, so it must hold no value. It is empty for a run outside Esker.
    pub command: String,
    pub user: Option<String>,
    pub git_commit: Option<String>,
    pub ci_job: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub serial: u64,
    /// Empty if the run deleted the workspace.
    pub lineage: String,
    pub provenance: Provenance,
    /// Both in Unix seconds. It starts with its first change.
    pub started: i64,
    pub ended: Option<i64>,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Succeeded,
    Failed,
    /// It has no recorded end, and its writer is gone.
    Interrupted,
    Running,
}

impl Run {
    /// When its state became current, as far as that is known.
    pub fn time(&self) -> i64 {
        self.ended.unwrap_or(self.started)
    }
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Running => "running",
        }
    }
}
