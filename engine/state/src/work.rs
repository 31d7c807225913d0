//! What an apply did to objects, which its changes to their records do not tell.
//!
//! It is kept among the state's other fields, so each backend keeps it with the state that the run left.

use std::collections::BTreeMap;

use esker_value::Mode;
use serde::{Deserialize, Serialize};

use crate::change::{Action, Change, Subject};
use crate::payload::{split, take};
use crate::{Edit, State, StateError};

/// `state pull` leaves it out.
pub(crate) const WORK_FIELD: &str = "esker_work";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// The serial that the run built on. Later states carry the record along, until the next apply.
    pub base: u64,
    #[serde(flatten)]
    pub sanction: Sanction,
    /// By address. A new record that is not here was created, and one that is gone was destroyed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub effects: BTreeMap<String, Effect>,
    /// The outputs that its plan did not wholly know, as JSON. With these, the roots that read this
    /// one can be planned again as they were for a review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown_outputs: Option<String>,
}

/// The review that an apply goes back to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sanction {
    /// The numbers of pull or merge requests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Under a review of several roots: this one's reviewed changes, to which a rerun is held. They
    /// go once all are made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewed_changes: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Create,
    Update,
    Replace,
    Destroy,
    /// Only the record changed, to say what was read.
    Refresh,
    Import,
    Move,
    Forget,
}

impl Work {
    /// `None` for an output.
    pub fn effect(&self, change: &Change) -> Option<Effect> {
        let Subject::Object(key) = &change.subject else { return None };
        Some(match (self.effects.get(&key.to_string()), change.action) {
            _ if key.address.resource.mode == Mode::Data => Effect::Refresh,
            // The apply ended between the two halves.
            (Some(Effect::Replace), Action::Delete) => Effect::Destroy,
            (Some(Effect::Create), Action::Delete) | (None, Action::Update) => Effect::Refresh,
            (Some(effect), _) => *effect,
            (None, Action::Create) if key.deposed.is_some() => Effect::Refresh,
            (None, Action::Create) => Effect::Create,
            (None, Action::Delete) => Effect::Destroy,
        })
    }

    /// From the JSON of a state's other fields.
    pub(crate) fn among(fields: &str) -> Option<Self> {
        take(&mut split(fields).ok()?, WORK_FIELD).ok()?
    }

    /// The request numbers, as in `7` or `7, 9`.
    pub fn requests(&self) -> Option<String> {
        let numbers = Vec::from_iter(self.sanction.requests.iter().map(u64::to_string));
        (!numbers.is_empty()).then(|| numbers.join(", "))
    }
}

impl State {
    pub fn last_work(&self) -> Option<Work> {
        Work::among(&self.foreign_fields)
    }

    pub fn edit_to_work(&self, work: &Work) -> Result<Edit, StateError> {
        self.edit_to_field(WORK_FIELD, work)
    }
}
