//! Keeping the state out of git. It holds secrets, and the usual `.gitignore` does not name it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use esker_forge::git;
use esker_state::RowBackend;
use esker_value::{Diagnostic, Environment};

const LINES: &str = "Add these lines to .gitignore:\n\n  esker.db\n  esker.db-*";

pub(crate) fn warn_if_tracked(environment: &Environment) -> Option<Diagnostic> {
    git::tracks(environment, RowBackend::FILE_NAME).then(|| {
        Diagnostic::warning("git tracks esker.db, which holds your state and its secrets")
            .detail(LINES)
            .help("then run `git rm --cached esker.db`, which keeps the file")
    })
}

pub(crate) fn warn_unless_ignored(environment: &Environment) -> Option<Diagnostic> {
    git::would_add(environment, RowBackend::FILE_NAME).then(|| {
        Diagnostic::warning("git does not ignore esker.db, which holds your state and its secrets")
            .detail(LINES)
    })
}

/// Makes sure that `folder` has a `.gitignore` with `pattern`, and says whether it had to add that.
/// It creates the folder too.
pub(crate) fn ignore(folder: &Path, pattern: &str) -> io::Result<bool> {
    let path = folder.join(".gitignore");
    let addition = match esker_lang::read_regular(&path) {
        Ok(text) if text.lines().any(|line| line.trim_end() == pattern) => return Ok(false),
        Ok(_) => format!("\n{pattern}\n"),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            format!("/.gitignore\n{pattern}\n")
        }
        Err(error) => return Err(error),
    };
    std::fs::create_dir_all(folder)?;
    File::options().create(true).append(true).open(path)?.write_all(addition.as_bytes())?;
    Ok(true)
}

pub(crate) fn warn_if_settings_are_tracked(
    environment: &Environment,
    file: &str,
) -> Option<Diagnostic> {
    git::tracks(environment, file).then(|| {
        Diagnostic::warning(format!("git tracks {file}, which may hold your database's password"))
            .help(format!(
                "run `git rm --cached {file}`, and change the password if the file contains it"
            ))
    })
}
