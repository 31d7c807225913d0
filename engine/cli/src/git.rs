//! Keeping the state out of git. It holds secrets, and the usual `.gitignore` does not name it.

use std::process::{Command, Stdio};

use esker_state::Store;
use esker_value::Diagnostic;

const LINES: &str = "Add these lines to .gitignore:\n\n  esker.db\n  esker.db-*";

pub(crate) fn warn_if_tracked() -> Option<Diagnostic> {
    (ask(&["ls-files", "--error-unmatch"])? == 0).then(|| {
        Diagnostic::warning("git tracks esker.db, which holds your state and its secrets")
            .detail(LINES)
            .help("then run `git rm --cached esker.db`, which keeps the file")
    })
}

pub(crate) fn warn_unless_ignored() -> Option<Diagnostic> {
    (ask(&["check-ignore", "--quiet"])? == 1).then(|| {
        Diagnostic::warning("git would pick up esker.db, which holds your state and its secrets")
            .detail(LINES)
    })
}

/// The exit status of a git command about the state's file, if there is a repository to ask.
fn ask(command: &[&str]) -> Option<i32> {
    // Starting git takes longer than most commands do.
    let folder = std::env::current_dir().ok()?;
    if !folder.ancestors().any(|folder| folder.join(".git").exists())
        && std::env::var_os("GIT_DIR").is_none()
    {
        return None;
    }
    let mut git = Command::new("git");
    git.args(command).args(["--", Store::FILE_NAME]);
    git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().ok()?.code()
}
