//! Which of Terraform's states a state was adopted from.

use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;

use crate::payload::{RawFields, split, take};
use crate::work::WORK_FIELD;
use crate::{State, StateError};

/// Esker's own among the foreign fields, which `state pull` leaves out.
const ORIGIN_FIELD: &str = "esker_origin";

/// What tells one state file from every other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub lineage: String,
    pub serial: u64,
}

impl State {
    /// The file that was last adopted, as it was then. It outlasts the deletion of the workspace.
    pub fn origin(&self) -> Option<Origin> {
        take(&mut split(&self.foreign_fields).ok()?, ORIGIN_FIELD).ok()?
    }

    pub fn set_origin(&mut self, origin: &Origin) -> Result<(), StateError> {
        let origin = to_raw_value(origin).map_err(StateError::damaged)?;
        let mut fields = self.fields_of_others()?;
        fields.insert(ORIGIN_FIELD.into(), &origin);
        self.foreign_fields = serde_json::to_string(&fields).map_err(StateError::damaged)?;
        Ok(())
    }

    pub(crate) fn fields_of_others(&self) -> Result<RawFields<'_>, StateError> {
        let mut fields = match self.foreign_fields.as_str() {
            "" => RawFields::new(),
            json => split(json)?,
        };
        fields.remove(ORIGIN_FIELD);
        fields.remove(WORK_FIELD);
        Ok(fields)
    }
}
