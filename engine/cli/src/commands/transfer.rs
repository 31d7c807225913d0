//! `esker state pull` and `esker state push`: the way to Terraform and back.

use std::io::Read;
use std::path::Path;

use esker_state::{State, tfstate};
use esker_value::{Diagnostic, decode_text};

use super::inspection::reading;
use super::{adoption, rescue};
use crate::args::{LockFlags, Moment};
use crate::project::Project;
use crate::{Outcome, key};

pub(super) fn pull(project: &Project<'_>, allow_incomplete: bool, at: Option<Moment>) -> Outcome {
    let state = match (allow_incomplete, at) {
        (true, Some(_)) => {
            let error = Diagnostic::error("`-allow-incomplete` and `-at` cannot be used together");
            return Err(error.into());
        }
        (true, None) => project.store()?.salvage()?,
        (false, Some(_)) => reading::state_at(project, at)?.1.state()?,
        (false, None) => adoption::store_to_read(project)?.read()?,
    };
    if state.version.lineage.is_empty() {
        return Ok(());
    }
    project.terminal.print_exact(&tfstate::write(&state)?)
}

pub(super) fn push(
    project: &Project<'_>,
    path: &Path,
    force: bool,
    locking: &LockFlags,
) -> Outcome {
    let (state, store) = (read_state(path)?, project.store()?);
    project.writing(&store, "state push", locking, |lock| {
        let current = store.read()?;
        if let Some(cause) = objection(&current, &state).filter(|_| !force) {
            let error = Diagnostic::error(format!(
                "`{}` would overwrite a state that it does not follow from",
                path.display()
            ));
            return Err(error.detail(cause).help("if that is what you want, add `-force`").into());
        }
        let state = adoption::admit(&store, &current, state, force)?;
        store.replace(lock, &current, &state)?;
        // Work that was put aside is ahead of the state, unless another run has written since.
        if force || state.version.serial > current.version.serial {
            rescue::remove_notes(&store)?;
        }
        Ok(())
    })
}

/// Reads a state file that the user names.
pub(super) fn read_state(path: &Path) -> Result<State, Diagnostic> {
    let refusal = |cause: &dyn std::error::Error| {
        Diagnostic::error(format!("Cannot push `{}`: {cause}", path.display()))
    };
    let bytes = key::open(path, read(path).map_err(|error| refusal(&error))?)?;
    let text = decode_text(&bytes).map_err(|error| refusal(&error))?;
    tfstate::read(&text).map_err(|error| refusal(&error))
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    if path != "-" {
        return std::fs::read(path);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

fn objection(current: &State, pushed: &State) -> Option<String> {
    let (ours, theirs) = (&current.version, &pushed.version);
    let is_foreign = ours.lineage != theirs.lineage && !theirs.lineage.is_empty();
    if ours.lineage.is_empty() || (current.is_empty() && is_foreign) {
        None
    } else if is_foreign {
        Some(format!(
            "Its lineage is {:?}, and that of the state is {:?}.",
            theirs.lineage, ours.lineage
        ))
    } else if theirs.serial < ours.serial {
        Some(format!(
            "Its serial is {}, and the state is at {} already.",
            theirs.serial, ours.serial
        ))
    } else if theirs.serial == ours.serial && !have_same_contents(current, pushed) {
        Some(format!(
            "Both have serial {}, but they differ. Raise the serial of a file that you edit.",
            ours.serial
        ))
    } else {
        None
    }
}

/// Compares both as files. Terraform drops Esker's own fields, so those do not count.
fn have_same_contents(current: &State, pushed: &State) -> bool {
    let contents = |state| {
        let mut file: serde_json::Value =
            serde_json::from_str(&tfstate::write(state).ok()?).ok()?;
        let [mut resources, mut outputs] = [file["resources"].take(), file["outputs"].take()];
        let instances = resources.as_array_mut()?.iter_mut();
        let instances = instances.filter_map(|it| it["instances"].as_array_mut()).flatten();
        for item in instances.chain(outputs.as_object_mut()?.values_mut()) {
            item.as_object_mut()?.retain(|name, _| !name.starts_with("esker_"));
        }
        Some([resources, outputs])
    };
    contents(current).is_some_and(|ours| Some(ours) == contents(pushed))
}
