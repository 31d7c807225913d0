//! The fields of the state file that an apply writes besides objects and outputs.

use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;

use crate::payload::{RawFields, split, take};
use crate::tfstate::VERSION_FIELD;
use crate::work::WORK_FIELD;
use crate::{Edit, State, StateError};

const CHECKS_FIELD: &str = "check_results";

/// What the conditions of one block gave in the last apply, in Terraform's words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CheckResult {
    pub object_kind: String,
    pub config_addr: String,
    pub status: String,
    pub objects: Option<Vec<CheckedObject>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CheckedObject {
    pub object_addr: String,
    pub status: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failure_messages: Vec<String>,
}

/// Terraform and OpenTofu write them in any order.
fn sorted(mut results: Vec<CheckResult>) -> Vec<CheckResult> {
    for result in &mut results {
        result.objects.take_if(|objects| objects.is_empty());
        result.objects.iter_mut().for_each(|objects| objects.sort());
    }
    results.sort();
    results
}

impl State {
    /// Whether the fields differ in no more than the record of the last apply.
    pub fn has_same_fields(&self, other: &Self) -> bool {
        let lasting = |state: &Self| {
            Vec::from_iter(
                state
                    .fields()
                    .iter()
                    .filter(|(name, _)| **name != WORK_FIELD)
                    .map(|(name, raw)| format!("{name}={raw}")),
            )
        };
        lasting(self) == lasting(other)
    }

    pub(crate) fn fields(&self) -> RawFields<'_> {
        split(&self.foreign_fields).unwrap_or_default()
    }

    /// Sorted, and empty if they cannot be read: nothing depends on them.
    pub fn check_results(&self) -> Vec<CheckResult> {
        sorted(take(&mut self.fields(), CHECKS_FIELD).unwrap_or_default())
    }

    /// The release of Terraform that the state file names.
    pub fn release(&self) -> Option<String> {
        take(&mut self.fields(), VERSION_FIELD).ok()?
    }

    pub fn edit_to_release(&self, release: &str) -> Result<Edit, StateError> {
        self.edit_to_field(VERSION_FIELD, &release)
    }

    /// `None` if it has these results already.
    pub fn edit_to_check_results(
        &self,
        results: Vec<CheckResult>,
    ) -> Result<Option<Edit>, StateError> {
        let results = sorted(results);
        let is_new = results != self.check_results();
        let stored = Some(results).filter(|it| !it.is_empty());
        is_new.then(|| self.edit_to_field(CHECKS_FIELD, &stored)).transpose()
    }

    pub(crate) fn edit_to_field(
        &self,
        name: &str,
        value: &impl Serialize,
    ) -> Result<Edit, StateError> {
        let raw = to_raw_value(value).map_err(StateError::damaged)?;
        let mut fields = self.fields();
        fields.insert(name.into(), &raw);
        fields.retain(|_, raw| raw.get() != "null");
        Ok(Edit::Fields(serde_json::to_string(&fields).map_err(StateError::damaged)?))
    }
}
