//! `force-unlock`.

use esker_value::{Diagnostic, printable};

use crate::project::Project;
use crate::prompter::Approval;
use crate::result::Result;
use crate::state::root_backend::RootBackend;

/// Gives the name of whoever had the lock, or `None` if the state is not locked. `id` is the one
/// that the refusal to lock has named, if the user gives it.
pub fn run(project: &Project, id: Option<&str>, approval: Approval) -> Result<Option<String>> {
    let store = project.state().unchecked()?;
    let backend = store.backend();
    if !backend.can_force_unlock() {
        project.state().refuse_changed_backend()?;
    }
    // A lock that ends with its process has no id to quote. And not every store tells who holds its lock.
    let shared = if let RootBackend::Shared(it) = project.state().backend()? {
        Some(it.store())
    } else {
        None
    };
    let has_ids = shared.is_some_and(|it| it.lock_outlives_process());
    let (id, name) = match (id.filter(|_| has_ids), store.lock_holder()?) {
        (id, Some(holder)) => (id.unwrap_or(&holder.id).to_owned(), printable(&holder.to_string())),
        (Some(id), None) => (id.to_owned(), "another run".to_owned()),
        (None, None) if shared.is_some_and(|it| !it.tells_lock_holder()) => {
            let error = Diagnostic::error("This backend does not report who holds the state lock");
            return Err(error
                .help("pass the lock ID, which `apply` prints when it cannot acquire the lock")
                .into());
        }
        (None, None) => return Ok(None),
    };
    if !backend.can_force_unlock() {
        return Err(Diagnostic::error(format!(
            "The state is locked by {name}, which is still running"
        ))
        .detail("The lock on esker.db is released when that process exits, and cannot be force-unlocked.")
        .help("wait for that process, or interrupt it")
        .into());
    }
    let question = format!(
        "Do you want to release the lock held by {name}? That run may still be changing the state."
    );
    if project.prompter().approves(approval, &question)? != Some(true) {
        return Err(Diagnostic::error("The lock was not released")
            .help("answer `yes`, or add `-force`")
            .into());
    }
    backend
        .force_unlock(store.workspace(), &id)
        .map_err(|error| Diagnostic::error("Cannot release the lock").detail(error.cause()))?;
    Ok(Some(name))
}
