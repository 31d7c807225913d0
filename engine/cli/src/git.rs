//! Keeping the state out of git. It holds secrets, and the usual `.gitignore` does not name it.

use esker_forge::git;
use esker_state::Store;
use esker_value::Diagnostic;

const LINES: &str = "Add these lines to .gitignore:\n\n  esker.db\n  esker.db-*";

pub(crate) fn warn_if_tracked() -> Option<Diagnostic> {
    git::tracks(Store::FILE_NAME).then(|| {
        Diagnostic::warning("git tracks esker.db, which holds your state and its secrets")
            .detail(LINES)
            .help("then run `git rm --cached esker.db`, which keeps the file")
    })
}

pub(crate) fn warn_unless_ignored() -> Option<Diagnostic> {
    git::would_add(Store::FILE_NAME).then(|| {
        Diagnostic::warning("git would pick up esker.db, which holds your state and its secrets")
            .detail(LINES)
    })
}
