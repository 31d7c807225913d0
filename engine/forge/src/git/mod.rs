//! Asking the git program. Nothing here changes a work tree, an index or `.git`.

mod base;
mod copied;
mod merge_base;
mod program;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use esker_value::{Diagnostic, Environment};

pub use base::{Base, Fidelity};
use program::Git;
pub(crate) use program::is_commit_id;

/// A work tree, and a folder within it.
pub struct Repository {
    git: Git,
    folder: String,
}

impl Repository {
    /// `None` outside a work tree, or if git is not installed.
    pub fn discover(environment: &Environment) -> Option<Self> {
        let folder = environment.folder().canonicalize().ok()?;
        let root = Git::near(environment, &folder)?.line(&["rev-parse", "--show-toplevel"])?;
        let root = PathBuf::from(root).canonicalize().ok()?;
        let names: Vec<_> =
            folder.strip_prefix(&root).ok()?.iter().map(|name| name.to_string_lossy()).collect();
        let folder = if names.is_empty() { ".".to_owned() } else { names.join("/") };
        Some(Self { git: Git::at(environment, root), folder })
    }

    /// The top of the work tree, as a canonical path.
    pub fn root(&self) -> &Path {
        self.git.folder()
    }

    /// The folder's path from the root, with `/` between names. The root itself is `.`.
    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// The full id of the commit that is checked out. A new repository has none.
    pub fn head(&self) -> Option<String> {
        self.git.commit("HEAD")
    }

    /// Whether `HEAD` is this commit, or a merge of it. A shallow checkout can tell too.
    pub(crate) fn is_at(&self, commit: &str) -> bool {
        let object = self.git.output(&["cat-file", "commit", "HEAD"]).unwrap_or_default();
        let object = String::from_utf8_lossy(&object);
        let headers = object.lines().take_while(|line| !line.is_empty());
        let merged = headers.filter_map(|line| line.strip_prefix("parent ")).skip(1);
        merged.chain(self.head().as_deref()).any(|other| other == commit)
    }

    /// Whether tracked files differ from `HEAD`.
    pub fn has_edits(&self) -> bool {
        let status = self.git.output(&["status", "--porcelain", "--untracked-files=no"]);
        !status.is_ok_and(|edits| edits.is_empty())
    }

    /// The absolute paths that differ between the work tree and the merge base of `reference` and
    /// `HEAD`: first those that git tracks, and then the new files that it does not ignore.
    pub fn changes_since(&self, reference: &str) -> Result<[Vec<PathBuf>; 2], Diagnostic> {
        let base = merge_base::find(&self.git, reference)?;
        let diff = [
            "diff",
            "-z",
            "--name-only",
            "--no-renames",
            "--no-relative",
            "--ignore-submodules=none",
            &base,
            "--",
        ];
        let paths = [self.git.paths(&diff)?, self.git.paths(&base::UNTRACKED)?];
        Ok(paths.map(|all| all.iter().map(|path| self.root().join(path)).collect()))
    }

    /// The absolute paths of the files and the outermost folders that git ignores.
    pub fn ignored(&self) -> Result<Vec<PathBuf>, Diagnostic> {
        let paths =
            self.git.paths(&[&base::UNTRACKED[..], &["--ignored", "--directory"]].concat())?;
        Ok(paths.iter().map(|path| self.root().join(path).components().collect()).collect())
    }

    /// A copy of the repository at the merge base of `reference` and `HEAD`. A branch that exists
    /// only on the remote is found there, so `main` may stand for `origin/main`.
    pub fn base(&self, reference: &str) -> Result<Base, Diagnostic> {
        Base::write(self, merge_base::find(&self.git, reference)?)
    }
}

/// Whether git tracks this file of the root module's folder.
pub fn tracks(environment: &Environment, file: &str) -> bool {
    ask_about(environment, file, &["ls-files", "--error-unmatch"]) == Some(0)
}

/// Whether the root module's folder is in a repository that does not ignore this file.
pub fn would_add(environment: &Environment, file: &str) -> bool {
    ask_about(environment, file, &["check-ignore", "--quiet"]) == Some(1)
}

fn ask_about(environment: &Environment, file: &str, command: &[&str]) -> Option<i32> {
    Git::near(environment, environment.folder())?.status(&[command, &["--", file]].concat())
}

/// With or without `.json` after it.
fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(".json").unwrap_or(&name);
    name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}
