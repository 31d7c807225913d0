//! `workspace list`, `new`, `select` and `delete`.

use esker_state::{DEFAULT_WORKSPACE, State, Store};
use esker_value::{Diagnostic, Mode, Text};

use super::transfer::StateFile;
use crate::project::Project;
use crate::result::Result;
use crate::state::{LockOptions, workspace};

/// How many of a workspace's objects a refusal to delete it names.
const OBJECTS_NAMED: usize = 20;

pub struct Workspaces {
    /// The default one comes first.
    pub names: Vec<Text>,
    pub selected: String,
}

/// A workspace that may be selected, and need not exist yet.
pub struct Candidate<'a> {
    project: &'a Project,
    store: Store,
}

pub fn list(project: &Project) -> Result<Workspaces> {
    // The selected workspace may be one that the backend cannot have.
    let selected = match project.state().backend()?.store(&project.workspace()?) {
        Ok(_) => project.read_state()?.workspace().into(),
        Err(_) => String::new(),
    };
    let mut names = Vec::from_iter(
        project.state().backend()?.stores()?.iter().map(|it| Text::from(it.workspace())),
    );
    names.sort_by_key(|name| name != DEFAULT_WORKSPACE);
    if workspace::overriding(project.environment()).is_some() {
        project
            .prompter()
            .warn(Diagnostic::warning("TF_WORKSPACE overrides the selected workspace"));
    }
    Ok(Workspaces { names, selected })
}

impl<'a> Candidate<'a> {
    pub fn new(project: &'a Project, name: &str) -> Result<Self> {
        workspace::check_name(name)?;
        match workspace::overriding(project.environment()).filter(|other| other != name) {
            Some(other) => Err(Diagnostic::error(format!(
                "TF_WORKSPACE selects the workspace {other:?}, so {name:?} cannot be selected"
            ))
            .help("unset or change TF_WORKSPACE")
            .into()),
            None => Ok(Self { project, store: project.state().backend()?.store(name)? }),
        }
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.store.workspaces()?.contains(self.store.workspace()))
    }

    pub fn select(&self) -> Result {
        refuse_missing(
            self.project,
            &self.store,
            "create it with `esker workspace new`, or add `-or-create`",
        )?;
        Ok(workspace::select(self.project.environment(), self.store.workspace())?)
    }

    /// Creates it, empty or with the state of a file, and selects it.
    pub fn create(&self, file: Option<StateFile>, locking: LockOptions) -> Result {
        let (Self { project, store }, name) = (self, self.store.workspace());
        let exists = || {
            let error = Diagnostic::error(format!("Workspace {name:?} already exists"));
            Err(error.help("switch to it with `esker workspace select`").into())
        };
        // Some stores make an empty file in order to lock it, so this cannot wait for the lock.
        if self.exists()? {
            return exists();
        }
        let access = project.state();
        access.refuse_changed_backend()?;
        let (lock, current) =
            (access.lock_unchecked(store, "workspace new", locking)?, store.read()?);
        match file {
            _ if !current.version.lineage.is_empty() => return exists(),
            Some(file) => lock.replace(&current, &file.admit(project, store, &current, false)?)?,
            None => {
                access.unsaved_work(store).refuse(&current.version)?;
                access.hidden_state(store, &current).map_or(Ok(()), Err)?;
                lock.rewrite(&current, &current)?;
            }
        }
        Ok(workspace::select(project.environment(), name)?)
    }
}

fn refuse_missing(project: &Project, store: &Store, help: &str) -> Result {
    let (name, names) = (store.workspace(), store.workspaces()?);
    if names.contains(name) {
        return Ok(());
    }
    project.state().refuse_changed_backend()?;
    project.state().hidden_state(store, &store.read()?).map_or(Ok(()), Err)?;
    let error = Diagnostic::error(format!("Workspace {name:?} doesn't exist"));
    Err(error.help(help).suggest(name, &names).into())
}

/// With `force`, the objects that it still holds are forgotten.
pub fn delete(project: &Project, name: &str, force: bool, locking: LockOptions) -> Result {
    workspace::check_name(name)?;
    project.state().refuse_changed_backend()?;
    let store = project.state().backend()?.store(name)?;
    let unsaved = project.state().unsaved_work(&store);
    refuse_missing(project, &store, "run `esker workspace list` to see the existing workspaces")?;
    if name == DEFAULT_WORKSPACE {
        return Err(Diagnostic::error("The default workspace cannot be deleted").into());
    }
    if name == project.workspace()? {
        let error = Diagnostic::error(format!("Workspace {name:?} is your active workspace"));
        return Err(error.help("select another workspace first").into());
    }
    let lock = project.state().lock_unchecked(&store, "workspace delete", locking)?;
    let current = store.read()?;
    let held = held_objects(&current);
    if !force {
        unsaved.refuse(&current.version)?;
    }
    if let Some(held) = held.as_ref().filter(|_| !force) {
        return Err(Diagnostic::error(format!("Workspace {name:?} is not empty"))
            .detail(format!("Esker would lose track of:\n{held}"))
            .help("destroy these resources first, or add `-force` to delete the workspace without destroying them")
            .into());
    }
    lock.delete(&current)?;
    unsaved.remove_notes()?;
    if let Some(held) = held {
        let warning = Diagnostic::warning(format!("Workspace {name:?} was not empty"));
        project
            .prompter()
            .warn(warning.detail(format!("These resources may still exist:\n{held}")));
    }
    Ok(())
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
