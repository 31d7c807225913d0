//! Objects that are recorded somewhere other than `esker.db`, and must not be created again.

use std::path::{Path, PathBuf};

use esker_state::{State, Store, tfstate};
use esker_value::{Diagnostic, decode_text};

use crate::private_file;
use crate::terminal::Terminal;

const TERRAFORM_STATE: &str = "terraform.tfstate";
const TERRAFORM_WORKSPACES: &str = "terraform.tfstate.d";
const UNSAVED_STATE: &str = "errored.tfstate";

/// Errors for state files in this folder that know of objects which `state` does not.
pub(super) fn other_states(store: &Store, state: &State) -> Vec<Diagnostic> {
    let push = |path: &Path| format!("take it over with `esker state push {}`", path.display());
    let mut found = Vec::new();
    let is_newer = |other: &State| other.version.serial > state.version.serial;
    if read(Path::new(UNSAVED_STATE))
        .is_some_and(|other| other.is_none_or(|other| is_newer(&other)))
    {
        let error = Diagnostic::error(format!(
            "{UNSAVED_STATE} holds work that an earlier run could not save"
        ));
        found.push(
            error.help(format!(
                "{}, or delete it if it is of no use",
                push(Path::new(UNSAVED_STATE))
            )),
        );
    }
    if !store.exists() {
        let workspaces = std::fs::read_dir(TERRAFORM_WORKSPACES).into_iter().flatten().flatten();
        let paths = std::iter::once(PathBuf::from(TERRAFORM_STATE))
            .chain(workspaces.map(|it| it.path().join(TERRAFORM_STATE)));
        let in_use = paths.filter(|path| {
            read(path).is_some_and(|other| other.is_none_or(|it| !it.objects.is_empty()))
        });
        found.extend(in_use.map(|path| {
            Diagnostic::error(format!(
                "Terraform's state is in {}, and Esker has none yet",
                path.display()
            ))
            .detail("A plan would offer to create its objects a second time.")
            .help(push(&path))
        }));
    }
    found
}

/// `None` if there is no such file or it is empty, and `Some(None)` if it cannot be understood.
fn read(path: &Path) -> Option<Option<State>> {
    path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() > 0)?;
    let text = std::fs::read(path).and_then(|bytes| decode_text(&bytes));
    Some(text.ok().and_then(|text| tfstate::read(&text).ok()))
}

/// Puts state that could not be stored wherever it can go, and says how to load it.
pub(super) fn save_elsewhere(terminal: &Terminal, state: &State) -> Diagnostic {
    let error = Diagnostic::error("The latest changes are not in esker.db");
    let text = match tfstate::write(state) {
        Ok(text) => text,
        Err(cause) => return error.detail(cause.to_string()),
    };
    let spare = std::env::temp_dir().join(format!("esker-{}-{UNSAVED_STATE}", std::process::id()));
    let save = |path: &PathBuf| {
        let saved = private_file::write(path, text.as_bytes()).and_then(|file| file.sync_all());
        saved.inspect_err(|_| drop(std::fs::remove_file(path))).is_ok()
    };
    match [PathBuf::from(UNSAVED_STATE), spare].into_iter().find(save) {
        Some(path) => error
            .detail(format!("The whole state is in {} instead.", path.display()))
            .help(format!(
                "mend the cause, and before anything else run `esker state push {}`",
                path.display()
            )),
        // Losing track of objects is worse than showing their secrets.
        None => {
            let _ = terminal.print(&text);
            error
                .detail("No file could be written either, so the whole state is printed above.")
                .help("save that JSON to a file, and run `esker state push FILE`")
        }
    }
}
