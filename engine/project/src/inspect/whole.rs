//! A whole state or plan, for `show`, `output` and `state report -json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use esker_plan::{Plan, PlanFileError};
use esker_state::{Objects, Snapshot, State, decode_outputs, tfstate};
use esker_value::{Diagnostic, Schema, Text, Value, decode_text};

use super::history::state_at;
use super::log::Log;
use super::redaction::{Redacted, Redactor};
use crate::project::Project;
use crate::result::Result;
use crate::run::plan_file;

pub enum Document {
    Plan(Box<Plan>),
    State(Box<RedactedState>),
}

/// A state that has a mark on all that may be secret.
pub struct RedactedState {
    pub state: State,
    /// For each object, if its provider is installed.
    pub schemas: Vec<Option<Arc<Schema>>>,
}

/// The current state with its history. Each value has a mark on all that may be secret.
#[derive(Default)]
pub struct Overview {
    pub workspace: Text,
    pub objects: Objects,
    /// For each object.
    pub attributes: Vec<Value>,
    pub outputs: BTreeMap<Text, Value>,
    pub log: Log,
}

pub fn outputs(project: &Project) -> Result<BTreeMap<Text, Value>> {
    Ok(project.read_state()?.outputs()?)
}

/// What a saved plan or a state file holds, or with no file the current state.
pub fn show(project: &Project, file: Option<&Path>, shows_sensitive: bool) -> Result<Document> {
    let (snapshot, mut state) = match file {
        None => {
            let snapshot = project.read_state()?.snapshot()?;
            let state = snapshot.as_ref().map(|it| it.state()).transpose()?;
            (snapshot, state.unwrap_or_default())
        }
        Some(path) => {
            let bytes = plan_file::read_bytes(project, path)?;
            match Plan::from_bytes(&bytes) {
                Ok(plan) => return Ok(Document::Plan(Box::new(plan))),
                Err(PlanFileError::NotAPlan) => (None, state_file(path, &bytes)?),
                Err(error) => return Err(plan_file::unreadable(path, &error).into()),
            }
        }
    };
    let redactor = match snapshot {
        Some(snapshot) => Redactor::new(project, &*snapshot, &state.objects, shows_sensitive)?,
        None => Redactor::of_file(project, &state, shows_sensitive)?,
    };
    let Redacted { objects, schemas } = redactor.objects(state.objects)?;
    (state.objects, state.outputs) = (objects, redactor.outputs(state.outputs)?);
    Ok(Document::State(Box::new(RedactedState { state, schemas })))
}

pub fn overview(project: &Project, shows_sensitive: bool) -> Result<Overview> {
    overview_of(project, &*state_at(project, None)?, shows_sensitive)
}

pub(crate) fn overview_of(
    project: &Project,
    state: &dyn Snapshot,
    shows_sensitive: bool,
) -> Result<Overview> {
    let (workspace, objects) = (state.version()?.workspace, state.objects()?);
    let redactor = Redactor::new(project, state, &objects, shows_sensitive)?;
    let outputs = decode_outputs(&redactor.outputs(state.outputs()?)?)?;
    let (redacted, log) = (redactor.objects(objects)?, Log::of(state.history())?);
    Ok(Overview {
        workspace,
        attributes: redacted.values()?,
        objects: redacted.objects,
        outputs,
        log,
    })
}

fn state_file(path: &Path, bytes: &[u8]) -> Result<State, Diagnostic> {
    let state = decode_text(bytes).map_err(|error| error.to_string());
    state.and_then(|text| tfstate::read(&text).map_err(|error| error.to_string())).map_err(
        |cause| {
            Diagnostic::error(format!(
                "`{}` is neither a plan that Esker saved nor a state file",
                path.display()
            ))
            .detail(format!("As a state file: {cause}."))
        },
    )
}
