//! State that could not be written to `esker.db`: putting it aside, and insisting that it comes back.

use std::path::{Path, PathBuf};

use esker_state::{DEFAULT_WORKSPACE, State, tfstate};
use esker_value::Diagnostic;

use crate::terminal::Terminal;
use crate::{peer, private_file};

/// A state file does not say which workspace it is of, so its name does.
fn file_name(workspace: &str) -> String {
    match workspace {
        DEFAULT_WORKSPACE => "errored.tfstate".into(),
        _ => format!("errored-{workspace}.tfstate"),
    }
}

/// The command that loads a file into a workspace, whichever is selected by then.
pub(super) fn push_command(workspace: &str, path: &Path) -> String {
    let word = |text: &str| shlex::try_quote(text).unwrap_or(text.into()).into_owned();
    format!("TF_WORKSPACE={} esker state push {}", word(workspace), word(&path.to_string_lossy()))
}

/// An error if an earlier run put aside work that `state` still lacks.
pub(super) fn unsaved_work(state: &State) -> Option<Diagnostic> {
    let workspace = &state.version.workspace;
    let path = PathBuf::from(file_name(workspace));
    let text = peer::has_content(&path).then(|| esker_lang::read_regular(&path))?;
    let origin = text.ok().and_then(|text| tfstate::origin(&text).ok());
    origin.is_none_or(|origin| origin.serial > state.version.serial).then(|| {
        Diagnostic::error(format!(
            "{} holds work that an earlier run could not save",
            path.display()
        ))
        .help(format!(
            "take it over with `{}`, or delete it if it is of no use",
            push_command(workspace, &path)
        ))
    })
}

/// Puts state that could not be stored wherever it can go, and says how to load it.
pub(super) fn save_elsewhere(terminal: &Terminal, state: &State) -> Diagnostic {
    let error = Diagnostic::error("The latest changes are not in esker.db");
    let text = match tfstate::write(state) {
        Ok(text) => text,
        Err(cause) => return error.detail(cause.to_string()),
    };
    let workspace = &state.version.workspace;
    let name = file_name(workspace);
    let spare = std::env::temp_dir().join(format!("esker-{}-{name}", std::process::id()));
    let save = |path: &PathBuf| {
        let saved = private_file::write(path, text.as_bytes()).and_then(|file| file.sync_all());
        saved.inspect_err(|_| drop(std::fs::remove_file(path))).is_ok()
    };
    match [PathBuf::from(name), spare].into_iter().find(save) {
        Some(path) => error
            .detail(format!("The whole state is in {} instead.", path.display()))
            .help(format!(
                "mend the cause, and before anything else run `{}`",
                push_command(workspace, &path)
            )),
        // Losing track of objects is worse than showing their secrets.
        None => {
            let _ = terminal.print(&text);
            error
                .detail("No file could be written either, so the whole state is printed above.")
                .help(format!(
                    "save that JSON to a file, and run `{}`",
                    push_command(workspace, Path::new("FILE"))
                ))
        }
    }
}
