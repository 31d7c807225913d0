//! `state pull` and `state push`: the way to Terraform and back.

use std::path::{Path, PathBuf};

use esker_state::{State, Store, tfstate};
use esker_value::{Diagnostic, decode_text};

use crate::inspect::{Moment, state_at};
use crate::project::Project;
use crate::result::Result;
use crate::state::{LockOptions, divergence};

/// Which state to pull.
pub enum Pull {
    Current,
    At(Moment),
    /// What is left of one that is incomplete or damaged.
    Salvage,
}

/// A state file that the user names.
pub struct StateFile {
    name: PathBuf,
    state: State,
}

/// Terraform's state file, or `None` if there is no state.
pub fn pull(project: &Project, which: Pull) -> Result<Option<String>> {
    let state = match which {
        Pull::Current => project.read_state()?.read()?,
        Pull::At(moment) => state_at(project, Some(moment))?.state()?,
        Pull::Salvage => project.state().unchecked()?.salvage()?,
    };
    Ok((!state.version.lineage.is_empty()).then(|| tfstate::write(&state)).transpose()?)
}

pub fn push(project: &Project, file: StateFile, force: bool, locking: LockOptions) -> Result {
    project.state().refuse_changed_backend()?;
    let store = project.state().unchecked()?;
    let lock = project.state().lock_unchecked(&store, "state push", locking)?;
    let current = store.read()?;
    if let Some(cause) = objection(&current, &file.state).filter(|_| !force) {
        let error = Diagnostic::error(format!(
            "`{}` is not a newer version of the state that it would overwrite",
            file.name.display()
        ));
        return Err(error.detail(cause).help("to overwrite the state anyway, add `-force`").into());
    }
    let state = file.admit(project, &store, &current, force)?;
    lock.replace(&current, &state)?;
    // Work that was put aside is ahead of the state, unless another run has written since.
    if force || state.version.serial > current.version.serial {
        project.state().unsaved_work(&store).remove_notes()?;
    }
    Ok(())
}

impl StateFile {
    /// `contents` may be encrypted with the state's key.
    pub fn new(project: &Project, name: &Path, contents: std::io::Result<Vec<u8>>) -> Result<Self> {
        let refusal = |cause: &dyn std::error::Error| {
            Diagnostic::error(format!("Cannot push `{}`: {cause}", name.display()))
        };
        let bytes = project.keys().open(name, contents.map_err(|error| refusal(&error))?)?;
        let text = decode_text(&bytes).map_err(|error| refusal(&error))?;
        Ok(Self {
            name: name.into(),
            state: tfstate::read(&text).map_err(|error| refusal(&error))?,
        })
    }

    /// Its state, ready to take the place of `own`.
    pub(super) fn admit(
        self,
        project: &Project,
        store: &Store,
        own: &State,
        force: bool,
    ) -> Result<State> {
        let access = project.state();
        let Some(theirs) = access.terraforms_states(access.declared()) else {
            return Ok(self.state);
        };
        let state = divergence::note_origin(theirs.ok(), own, self.state)?;
        // Without `force`, it must not hide a state of Terraform's that it does not follow from.
        let follows_terraforms = || {
            let theirs = access.terraforms_states(access.declared()).filter(Result::is_ok);
            theirs
                .and_then(|it| divergence::problem(it, store, &state, true))
                .is_none_or(|it| !it.is_error())
        };
        match access.hidden_state(store, own) {
            Some(error) if !force && !follows_terraforms() => Err(error.into()),
            _ => Ok(state),
        }
    }
}

fn objection(current: &State, pushed: &State) -> Option<String> {
    let (ours, theirs) = (&current.version, &pushed.version);
    let is_foreign = ours.lineage != theirs.lineage && !theirs.lineage.is_empty();
    if ours.lineage.is_empty() || (current.is_empty() && is_foreign) {
        None
    } else if is_foreign {
        Some(format!(
            "The file's lineage is {:?}, but the current state's is {:?}.",
            theirs.lineage, ours.lineage
        ))
    } else if theirs.serial < ours.serial {
        Some(format!(
            "The file's serial is {}, but the current state is already at {}.",
            theirs.serial, ours.serial
        ))
    } else if theirs.serial == ours.serial && !have_same_contents(current, pushed) {
        Some(format!(
            "Both have serial {}, but their contents differ. Increase the serial when you edit a state file.",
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
