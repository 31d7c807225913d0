//! `esker workspace`.

use std::path::Path;

use esker_project::manage::workspaces::{self, Candidate, Workspaces};
use esker_project::{Project, Result};

use super::editing;
use crate::args::{LockFlags, Workspace};
use crate::terminal::Terminal;

pub(super) fn run(project: &Project, terminal: &Terminal, command: Workspace) -> Result {
    let text = match command {
        Workspace::List => list(project)?,
        Workspace::Show => project.workspace()? + "\n",
        Workspace::New { name, state, locking } => {
            create(project, &name, state.as_deref(), &locking)?
        }
        Workspace::Select { name, or_create, locking } => {
            let workspace = Candidate::new(project, &name)?;
            match or_create && !workspace.exists()? {
                true => create(project, &name, None, &locking)?,
                false => {
                    workspace.select().map(|()| format!("Switched to workspace {name:?}.\n"))?
                }
            }
        }
        Workspace::Delete { name, force, locking } => {
            workspaces::delete(project, &name, force, locking.options())?;
            format!("Deleted workspace {name:?}!\n")
        }
    };
    terminal.print(&text)
}

fn list(project: &Project) -> Result<String> {
    let Workspaces { names, selected } = workspaces::list(project)?;
    let star = |name: &str| if name == selected { '*' } else { ' ' };
    Ok(names.iter().map(|name| format!("{} {name}\n", star(name))).collect::<String>() + "\n")
}

fn create(
    project: &Project,
    name: &str,
    file: Option<&Path>,
    locking: &LockFlags,
) -> Result<String> {
    let workspace = Candidate::new(project, name)?;
    let file = file.map(|path| editing::state_file(project, path)).transpose()?;
    let note = match file {
        Some(_) => "Its state was copied from the state file.",
        None => {
            "The workspace is empty: a plan here will not see the resources of any other workspace."
        }
    };
    workspace.create(file, locking.options())?;
    Ok(format!("Created and switched to workspace {name:?}!\n{note}\n"))
}
