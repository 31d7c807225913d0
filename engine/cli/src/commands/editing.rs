//! `esker taint`, `esker untaint` and `esker state rm`, and what all edits of state share.

use std::sync::Arc;

use esker_state::{Edit, ObjectKey, State, Status};
use esker_value::{Address, Diagnostic, Mode, Region};

use super::{adoption, state};
use crate::Outcome;
use crate::args::{LockFlags, Remove, Taint};
use crate::project::Project;

/// Stores what `change` makes of the state, and only then prints the text that it gave.
pub(super) fn edit(
    project: &Project<'_>,
    command: &str,
    locking: &LockFlags,
    change: impl FnOnce(&mut State) -> Outcome<String>,
) -> Outcome {
    let store = project.store()?;
    let text = project.writing(&store, command, locking, |lock| {
        let current = store.read()?;
        adoption::refuse_other_states(&store, &current)?;
        let mut edited = current.clone();
        let text = change(&mut edited)?;
        if edited != current {
            store.rewrite(lock, &current, &edited)?;
        }
        Ok(text)
    })?;
    project.terminal.print(&text)
}

/// The addresses that have an object, be it only a deposed one.
pub(super) fn addresses(state: &State) -> Vec<Address> {
    let mut addresses: Vec<_> = state.objects.keys().map(|key| key.address.clone()).collect();
    addresses.dedup();
    addresses
}

pub(super) fn taint(project: &Project<'_>, flags: &Taint) -> Outcome {
    edit_status(project, "taint", flags, |state, key| {
        set_status(state, key, Status::Tainted);
        Ok(format!("Resource instance {key} has been marked as tainted.\n"))
    })
}

pub(super) fn untaint(project: &Project<'_>, flags: &Taint) -> Outcome {
    edit_status(project, "untaint", flags, |state, key| {
        if state.objects[key].status != Status::Tainted {
            let error = Diagnostic::error("Resource instance is not tainted");
            return Err(error.detail(format!("{key} has no mark to take off.")).into());
        }
        set_status(state, key, Status::Ready);
        // If an interrupted create tainted it, the user now vouches for the result.
        state.apply(Edit::End(key.clone()));
        Ok(format!("Resource instance {key} has been successfully untainted.\n"))
    })
}

fn set_status(state: &mut State, key: &ObjectKey, status: Status) {
    state.objects.entry(key.clone()).and_modify(|object| Arc::make_mut(object).status = status);
}

/// `change` is called only if there is an object at the key.
fn edit_status(
    project: &Project<'_>,
    command: &str,
    flags: &Taint,
    change: impl FnOnce(&mut State, &ObjectKey) -> Outcome<String>,
) -> Outcome {
    const MISSING: &str = "No such resource instance";
    let key = ObjectKey::from(flags.address.parse::<Address>()?);
    if key.address.resource.mode != Mode::Managed {
        let error = Diagnostic::error(format!("Resource instance {key} cannot be tainted"));
        return Err(error.detail("A data source is read, and never replaced.").into());
    }
    edit(project, command, &flags.locking, |state| {
        if state.objects.contains_key(&key) {
            return change(state, &key);
        }
        let all = addresses(state);
        if all.contains(&key.address) {
            return Err(Diagnostic::error(MISSING)
                .detail(format!(
                    "{key} has only a deposed object, as its replacement is half done."
                ))
                .help("run `esker apply` to finish that")
                .into());
        }
        let problem = if flags.allow_missing { Diagnostic::warning } else { Diagnostic::error };
        let problem = problem(MISSING).detail(format!("The state has nothing at {key}."));
        project.terminal.check(state::hint(problem, &flags.address, &all).into())?;
        Ok(String::new())
    })
}

pub(super) fn remove(project: &Project<'_>, flags: &Remove) -> Outcome {
    // A glob forgets too much too easily.
    flags.addresses.iter().try_for_each(|text| text.parse::<Region>().map(drop))?;
    edit(project, "state rm", &flags.locking, |state| {
        let all = addresses(state);
        let (found, unmatched) = state::within(&flags.addresses, &all)?;
        let is_error = found.is_empty() && !flags.dry_run;
        let problems = unmatched.into_iter().map(|text| {
            let problem = if is_error { Diagnostic::error } else { Diagnostic::warning };
            let detail = format!("No matching objects found at {text}.");
            state::hint(problem("Invalid target address").detail(detail), text, &all)
        });
        project.terminal.check(problems.collect())?;
        let verb = if flags.dry_run { "Would remove" } else { "Removed" };
        let mut text: String = found.iter().map(|address| format!("{verb} {address}\n")).collect();
        if !flags.dry_run {
            text += &format!("Successfully removed {} resource instance(s).\n", found.len());
            state.forget(&found.into_iter().collect());
        } else if found.is_empty() {
            text += "Would have removed nothing.\n";
        }
        Ok(text)
    })
}
