//! State that could not be written to its database: putting it aside, and insisting that it comes back.

use std::path::{Path, PathBuf};

use esker_state::{DEFAULT_WORKSPACE, State, Version, tfstate};
use esker_value::Diagnostic;

use crate::terminal::Terminal;
use crate::{key, peer, private_file};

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

/// An error if an earlier run put aside work that a state still lacks.
pub(super) fn unsaved_work(version: &Version) -> Option<Diagnostic> {
    let workspace = &version.workspace;
    let path = PathBuf::from(file_name(workspace));
    let text = peer::has_content(&path).then(|| esker_lang::read_regular(&path))?;
    let bytes = text.ok().and_then(|text| key::open(&path, text.into()).ok());
    let origin = bytes.and_then(|bytes| tfstate::origin(str::from_utf8(&bytes).ok()?).ok());
    origin.is_none_or(|origin| origin.serial > version.serial).then(|| {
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
    save(terminal, state, false)
}

/// The same for a test's state, which must never pass for the folder's own.
pub(super) fn save_for_test(terminal: &Terminal, state: &State) -> Diagnostic {
    save(terminal, state, true)
        .help("remove the objects in it yourself, if the clean-up misses them")
}

fn save(terminal: &Terminal, state: &State, is_a_tests: bool) -> Diagnostic {
    let error = Diagnostic::error("The latest changes are not in the stored state");
    let text = tfstate::write(state).map_err(Diagnostic::from);
    let bytes = match text.and_then(|text| key::seal(text.into())) {
        Ok(bytes) => bytes,
        Err(cause) => return error.detail(&cause.summary),
    };
    let workspace = &state.version.workspace;
    let name = file_name(workspace);
    let spare = std::env::temp_dir().join(format!("esker-{}-{name}", std::process::id()));
    let save = |path: &PathBuf| {
        let saved = private_file::write(path, &bytes).and_then(|file| file.sync_all());
        saved.inspect_err(|_| drop(std::fs::remove_file(path))).is_ok()
    };
    match [PathBuf::from(name), spare].into_iter().skip(usize::from(is_a_tests)).find(save) {
        Some(path) => error
            .detail(format!("The whole state is in {} instead.", path.display()))
            .help(format!(
                "mend the cause, and before anything else run `{}`",
                push_command(workspace, &path)
            )),
        // Losing track of objects is worse than showing their secrets.
        None => {
            let _ = terminal.write_exact(|out| out.write_all(&bytes));
            error
                .detail("No file could be written either, so the whole state is printed above.")
                .help(format!(
                    "save that text to a file, and run `{}`",
                    push_command(workspace, Path::new("FILE"))
                ))
        }
    }
}
