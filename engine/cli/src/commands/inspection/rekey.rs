//! `esker state rekey`.

use esker_state::StateError;
use esker_value::Diagnostic;

use super::{clear_copies, reading};
use crate::Outcome;
use crate::args::LockFlags;
use crate::commands::{adoption, rescue};
use crate::key::{self, NEW_KEY};
use crate::project::Project;

pub(super) fn run(project: &Project<'_>, decrypt: bool, locking: &LockFlags) -> Outcome {
    let (current, new) = (key::current()?, key::from_environment(NEW_KEY)?);
    if decrypt && new.is_some() {
        return Err(Diagnostic::error(format!("`-decrypt` is given, but {NEW_KEY} is set")).into());
    }
    adoption::refuse_changed_backend()?;
    let store = project.store()?.as_a_whole();
    let (key, text) = project.writing(&store, "state rekey", locking, |lock| {
        let (store, is_encrypted) = match store.version() {
            Err(StateError::NotEncrypted) => (store.with_key(None), false),
            version => version.map(|_| (store.clone(), current.is_some()))?,
        };
        store.reader()?.ok_or_else(reading::no_state)?;
        // A rescue file could no longer be read afterwards.
        rescue::refuse_in_any_workspace(&store)?;
        let (key, text) = match (new, current) {
            _ if decrypt => (None, "The state is not encrypted now. Unset ESKER_STATE_KEY"),
            (Some(key), _) => {
                (Some(key), "The state is encrypted. Set ESKER_STATE_KEY to the new key")
            }
            (None, Some(key)) if !is_encrypted => {
                (Some(key), "The state is encrypted. Keep ESKER_STATE_KEY set")
            }
            (None, _) => {
                let help = format!("set {NEW_KEY} or {NEW_KEY}_FILE, or add `-decrypt`");
                return Err(Diagnostic::error("There is no new key").help(help).into());
            }
        };
        Ok(store.rekey(lock, key.as_ref()).map(|()| (key, text))?)
    })?;
    project.terminal.print(&format!("{text}.\nBackups and saved plans stay as they were.\n"))?;
    if !decrypt {
        project.terminal.report(clear_copies::warning(&store.with_key(key)).into_iter().collect());
    }
    Ok(())
}
