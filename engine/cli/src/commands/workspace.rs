//! `esker workspace`.

use std::path::Path;

use esker_state::{DEFAULT_WORKSPACE, State, Store};
use esker_value::{Diagnostic, Mode};

use super::{adoption, rescue, transfer};
use crate::args::{LockFlags, Workspace};
use crate::project::Project;
use crate::{Outcome, selection};

/// How many of a workspace's objects a refusal to delete it names.
const OBJECTS_NAMED: usize = 20;

pub(super) fn run(project: &Project<'_>, command: Workspace) -> Outcome {
    let text = match command {
        Workspace::List => list(project),
        Workspace::Show => Ok(selection::current(project.terminal)? + "\n"),
        Workspace::New { name, state, locking } => {
            create(project, &to_select(project, &name)?, state.as_deref(), &locking)
        }
        Workspace::Select { name, or_create, locking } => {
            let store = to_select(project, &name)?;
            match or_create && !store.workspaces()?.contains(name.as_str()) {
                true => create(project, &store, None, &locking),
                false => select(&store),
            }
        }
        Workspace::Delete { name, force, locking } => delete(project, &name, force, &locking),
    };
    project.terminal.print(&text?)
}

fn list(project: &Project<'_>) -> Outcome<String> {
    let store = adoption::store_to_read(project)?;
    let mut names = Vec::from_iter(store.workspaces()?);
    names.sort_by_key(|name| name != DEFAULT_WORKSPACE);
    let star = |name: &str| if name == store.workspace() { '*' } else { ' ' };
    if selection::overriding().is_some() {
        project.terminal.warn(Diagnostic::warning("TF_WORKSPACE overrides the selected workspace"));
    }
    Ok(names.iter().map(|name| format!("{} {name}\n", star(name))).collect::<String>() + "\n")
}

/// The store of a workspace that is about to be selected.
fn to_select(project: &Project<'_>, name: &str) -> Outcome<Store> {
    selection::check_name(name)?;
    match selection::overriding().filter(|other| other != name) {
        Some(other) => Err(Diagnostic::error(format!(
            "TF_WORKSPACE selects the workspace {other:?}, so {name:?} cannot be selected"
        ))
        .help("unset it, or change it")
        .into()),
        None => Ok(project.default_store()?.in_workspace(name)),
    }
}

fn refuse_missing(store: &Store, help: &str) -> Outcome {
    let (name, names) = (store.workspace(), store.workspaces()?);
    if names.contains(name) {
        return Ok(());
    }
    adoption::refuse_changed_backend()?;
    adoption::refuse_unadopted(store, &store.read()?)?;
    let error = Diagnostic::error(format!("Workspace {name:?} doesn't exist"));
    Err(error.help(help).suggest(name, &names).into())
}

fn select(store: &Store) -> Outcome<String> {
    refuse_missing(store, "create it with `esker workspace new`, or add `-or-create`")?;
    selection::select(store.workspace())?;
    Ok(format!("Switched to workspace {:?}.\n", store.workspace()))
}

fn create(
    project: &Project<'_>,
    store: &Store,
    file: Option<&Path>,
    locking: &LockFlags,
) -> Outcome<String> {
    let (name, file) = (store.workspace(), file.map(transfer::read_state).transpose()?);
    let note = match file {
        Some(_) => "It has the state of the file.",
        None => "It is empty: a plan here sees no object of any other workspace.",
    };
    project.writing(store, "workspace new", locking, |lock| {
        if store.workspaces()?.contains(name) {
            let error = Diagnostic::error(format!("Workspace {name:?} already exists"));
            return Err(error.help("`esker workspace select` switches to it").into());
        }
        let current = store.read()?;
        Ok(match file {
            Some(file) => {
                let state = adoption::admit(store, &current, file, false)?;
                store.replace(lock, &current, &state)
            }
            None => {
                adoption::refuse_other_states(store, &current)?;
                store.rewrite(lock, &current, &current)
            }
        }?)
    })?;
    selection::select(name)?;
    Ok(format!("Created and switched to workspace {name:?}!\n{note}\n"))
}

fn delete(project: &Project<'_>, name: &str, force: bool, locking: &LockFlags) -> Outcome<String> {
    selection::check_name(name)?;
    adoption::refuse_changed_backend()?;
    let selected = project.store()?;
    let store = selected.in_workspace(name);
    project.writing(&store, "workspace delete", locking, |lock| {
        refuse_missing(&store, "`esker workspace list` shows those that do")?;
        if name == DEFAULT_WORKSPACE {
            return Err(Diagnostic::error("The default workspace cannot be deleted").into());
        }
        if name == selected.workspace() {
            let error = Diagnostic::error(format!("Workspace {name:?} is your active workspace"));
            return Err(error.help("select another one first").into());
        }
        let current = store.read()?;
        let held = held_objects(&current);
        if !force {
            rescue::refuse_unsaved_work(&store, &current.version)?;
        }
        if let Some(held) = held.as_ref().filter(|_| !force) {
            return Err(Diagnostic::error(format!("Workspace {name:?} is not empty"))
                .detail(format!("Esker would lose track of:\n{held}"))
                .help("destroy them first, or add `-force` to forget them")
                .into());
        }
        store.delete(lock, &current)?;
        rescue::remove_notes(&store)?;
        if let Some(held) = held {
            let warning = Diagnostic::warning(format!("Workspace {name:?} was not empty"));
            project.terminal.warn(warning.detail(format!("These may still exist:\n{held}")));
        }
        Ok(format!("Deleted workspace {name:?}!\n"))
    })
}

/// A list of the objects that exist, or that an interrupted run may have created.
fn held_objects(state: &State) -> Option<String> {
    let interrupted = state.intents.iter().map(|intent| &intent.key);
    let keys =
        state.objects.keys().chain(interrupted.filter(|key| !state.objects.contains_key(key)));
    let mut keys = keys.filter(|key| key.address.resource.mode == Mode::Managed);
    let mut lines: Vec<_> =
        keys.by_ref().take(OBJECTS_NAMED).map(|key| format!("  - {key}")).collect();
    lines.extend(
        Some(keys.count()).filter(|more| *more > 0).map(|more| format!("  and {more} more")),
    );
    (!lines.is_empty()).then(|| lines.join("\n"))
}
