//! `esker force-unlock`.

use esker_value::Diagnostic;

use super::{adoption, prepare};
use crate::args::ForceUnlock;
use crate::project::Project;
use crate::table::printable;
use crate::{Outcome, backend};

pub(super) fn run(project: &Project<'_>, flags: &ForceUnlock) -> Outcome {
    let (store, server) = (project.store()?, backend::server()?);
    if server.is_none() {
        adoption::refuse_changed_backend()?;
    }
    let Some(holder) = store.lock_holder()? else {
        return project.terminal.print("The state is not locked. A lock ends with its process.\n");
    };
    let Some(server) = server else {
        return Err(Diagnostic::error(format!(
            "The state is locked by {holder}, which is still running"
        ))
        .detail("The lock on esker.db ends with its process, and cannot be taken from it.")
        .help("wait for that process, or interrupt it")
        .into());
    };
    let name = printable(&holder.to_string());
    let question = format!("Do you want to end the lock of {name}? It may still be at work.");
    if !flags.force && prepare::approval(project.terminal, &question, true)? != Some(true) {
        return Err(Diagnostic::error("The lock was left as it is")
            .help("answer `yes`, or add `-force`")
            .into());
    }
    server.force_unlock(store.workspace(), &holder)?;
    project
        .terminal
        .print(&format!("The state has been unlocked. {name} can write nothing more.\n"))
}
