//! `state rekey`.

use esker_state::{DEFAULT_WORKSPACE, StateError};
use esker_value::Diagnostic;

use super::clear_copies;
use crate::inspect::no_state;
use crate::keys::Keys;
use crate::project::Project;
use crate::result::Result;
use crate::state::LockOptions;
use crate::state::root_backend::RootBackend;

pub struct Rekeyed {
    pub key: KeyInUse,
    /// Names the copies of the state that are still not encrypted.
    pub warning: Option<Diagnostic>,
}

/// The key that the state has now.
pub enum KeyInUse {
    None,
    /// That of `ESKER_STATE_KEY`.
    Current,
    /// That of `ESKER_NEW_STATE_KEY`.
    New,
}

pub fn rekey(project: &Project, decrypts: bool, locking: LockOptions) -> Result<Rekeyed> {
    const NEW: &str = Keys::NEW;
    let (state, keys) = (project.state(), project.keys().own());
    let (current, new) = (keys.current()?, keys.in_variable(NEW)?);
    if decrypts && new.is_some() {
        return Err(
            Diagnostic::error(format!("`-decrypt` cannot be used while {NEW} is set")).into()
        );
    }
    state.refuse_changed_backend()?;
    let RootBackend::Own(backend, _) = state.backend()? else {
        return Err(Diagnostic::error(format!("`state rekey` cannot encrypt {}, which is shared with Terraform", state.backend()?.place()))
            .help("give OpenTofu's `encryption` block a new method, keep the old one as its `fallback`, and apply")
            .into());
    };
    let lock = state.lock_history(backend, None, "state rekey", locking)?;
    let old = match backend.store(DEFAULT_WORKSPACE).version() {
        Err(StateError::NotEncrypted) => None,
        version => version.map(|_| current.clone())?,
    };
    let store = backend.with_key(old.clone()).store(DEFAULT_WORKSPACE);
    store.snapshot()?.ok_or_else(no_state)?;
    // A file of unsaved work could no longer be read afterwards.
    state.unsaved_work(&store).refuse_in_any_workspace()?;
    let (key, in_use) = match (new, current) {
        _ if decrypts => (None, KeyInUse::None),
        (Some(key), _) => (Some(key), KeyInUse::New),
        (None, Some(key)) if old.is_none() => (Some(key), KeyInUse::Current),
        (None, _) => {
            let help = format!("set {NEW} or {NEW}_FILE, or add `-decrypt`");
            return Err(Diagnostic::error("No new encryption key is set").help(help).into());
        }
    };
    lock.rekey(old.as_ref(), key.as_ref())?;
    drop(lock);
    let store = backend.with_key(key).store(DEFAULT_WORKSPACE);
    let warning = (!decrypts).then(|| clear_copies::warning(project, &store));
    Ok(Rekeyed { key: in_use, warning: warning.flatten() })
}
