//! `force-unlock`.

use esker_state::LockInfo;
use esker_value::{Diagnostic, printable};

use crate::project::Project;
use crate::prompter::Approval;
use crate::result::Result;

/// Gives the lock that it ended, or `None` if the state is not locked.
pub fn run(project: &Project, approval: Approval) -> Result<Option<LockInfo>> {
    let store = project.state().unchecked()?;
    let backend = store.backend();
    if !backend.can_force_unlock() {
        project.state().refuse_changed_backend()?;
    }
    let Some(holder) = store.lock_holder()? else { return Ok(None) };
    if !backend.can_force_unlock() {
        return Err(Diagnostic::error(format!(
            "The state is locked by {holder}, which is still running"
        ))
        .detail("The lock on esker.db ends with its process, and cannot be taken from it.")
        .help("wait for that process, or interrupt it")
        .into());
    }
    let name = printable(&holder.to_string());
    let question = format!("Do you want to end the lock of {name}? It may still be at work.");
    if project.prompter().approves(approval, &question)? != Some(true) {
        return Err(Diagnostic::error("The lock was left as it is")
            .help("answer `yes`, or add `-force`")
            .into());
    }
    backend.force_unlock(store.workspace(), &holder.id)?;
    Ok(Some(holder))
}
