//! Running git.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use esker_value::{Diagnostic, Environment};

/// With these, a scratch index holds a whole tree, is one file, and sets off no hook.
const SCRATCH_SETTINGS: [&str; 6] = [
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "diff.autoRefreshIndex=true",
];

#[derive(Clone)]
pub(super) struct Git {
    environment: Environment,
    folder: PathBuf,
    scratch_index: Option<PathBuf>,
    is_submodule: bool,
}

impl Git {
    pub fn at(environment: &Environment, folder: PathBuf) -> Self {
        Self { environment: environment.clone(), folder, scratch_index: None, is_submodule: false }
    }

    /// `None` where there can be no repository. Starting git takes longer than most commands do.
    pub fn near(environment: &Environment, folder: &Path) -> Option<Self> {
        let may_be_within = folder.ancestors().any(|folder| folder.join(".git").exists())
            || environment.variable("GIT_DIR").is_some();
        may_be_within.then(|| Self::at(environment, folder.to_owned()))
    }

    /// `None` unless it is checked out.
    pub fn submodule(&self, path: &Path) -> Option<Self> {
        let folder = self.folder.join(path);
        folder
            .join(".git")
            .exists()
            .then(|| Self { is_submodule: true, ..Self::at(&self.environment, folder) })
    }

    pub fn with_index(&self, index: PathBuf) -> Self {
        Self { scratch_index: Some(index), ..self.clone() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn status(&self, arguments: &[&str]) -> Option<i32> {
        self.command(arguments).output().ok()?.status.code()
    }

    pub fn output(&self, arguments: &[&str]) -> Result<Vec<u8>, Diagnostic> {
        let failed = |cause: &str| {
            Diagnostic::error(format!("`git {}` failed", arguments[0])).detail(cause.trim())
        };
        let output =
            self.command(arguments).output().map_err(|error| failed(&error.to_string()))?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(failed(&String::from_utf8_lossy(&output.stderr)))
        }
    }

    /// What a command prints, if it succeeds.
    pub fn line(&self, arguments: &[&str]) -> Option<String> {
        let text = String::from_utf8(self.output(arguments).ok()?).ok()?;
        Some(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    /// What a command lists when it is given `-z`.
    pub fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>, Diagnostic> {
        Ok(entries(&self.output(arguments)?).map(path_from).collect())
    }

    /// The path and commit of each submodule in the index.
    pub fn submodules(&self) -> Result<Vec<(PathBuf, String)>, Diagnostic> {
        let listing = self.output(&["ls-files", "-z", "--stage"])?;
        let submodules = entries(&listing).filter_map(|entry| {
            let entry = entry.strip_prefix(b"160000 ")?;
            let commit = entry.split(|byte| *byte == b' ').next()?;
            let path = entry.splitn(2, |byte| *byte == b'\t').nth(1)?;
            Some((path_from(path), String::from_utf8_lossy(commit).into_owned()))
        });
        Ok(submodules.collect())
    }

    /// The full id of the commit that a revision names.
    pub fn commit(&self, revision: &str) -> Option<String> {
        let revision = format!("{revision}^{{commit}}");
        self.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &revision])
            .filter(|id| is_commit_id(id))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut git = self.environment.command("git");
        git.current_dir(&self.folder).stdin(Stdio::null()).env("GIT_OPTIONAL_LOCKS", "0");
        if self.is_submodule {
            // A hook sets these for the outer repository.
            git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        }
        if let Some(index) = &self.scratch_index {
            git.env("GIT_INDEX_FILE", index);
            git.args(SCRATCH_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        }
        git.args(arguments);
        git
    }
}

/// Whether this is a full SHA-1 or SHA-256 id.
pub(crate) fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn entries(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|entry| !entry.is_empty())
}

fn path_from(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
