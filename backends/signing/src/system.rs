//! The files and programs that hold credentials.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Output};

use esker_store::Result;
use esker_value::{Diagnostic, Environment};

/// A `~` at the start stands for the home folder.
pub fn user_path(environment: &Environment, path: &str) -> PathBuf {
    match (path.strip_prefix("~/").or(path.strip_prefix("~\\")), environment.home()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => environment.resolve_setting(path),
    }
}

/// The file's text, trimmed. An error names `setting` and not the path, which may be a credential
/// that was given in the wrong place.
pub fn read_file(environment: &Environment, path: &str, setting: &str) -> Result<String> {
    let text = std::fs::read_to_string(user_path(environment, path)).map_err(|error| {
        Diagnostic::error(format!("Cannot read the file given in {setting}: {error}"))
    })?;
    Ok(text.trim().into())
}

/// Waits for the command without holding up other requests.
pub async fn run(mut command: Command) -> io::Result<Output> {
    tokio::task::spawn_blocking(move || command.output()).await?
}
