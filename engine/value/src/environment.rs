//! The folder and the environment variables that one root module is run with.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use crate::Text;

/// Takes the place of the process's working directory and environment, which all root modules in
/// one process would share. It is cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct Environment {
    folder: Arc<Path>,
    start_folder: Arc<Path>,
    path_cwd: Text,
    home: Option<Arc<Path>>,
    variables: Arc<BTreeMap<OsString, OsString>>,
    revision: Option<Arc<Revision>>,
    profile: Option<Arc<Profile>>,
}

/// What `.esker.hcl` gives one root module, besides environment variables.
#[doc(hidden)]
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Profile {
    /// Set if its folder may be other roots too.
    pub name: Option<String>,
    pub variable_files: Vec<PathBuf>,
    /// Each as `-backend-config` takes it.
    pub backend_settings: Vec<String>,
}

/// The files of another git revision, which are read in place of those in the work tree.
#[derive(PartialEq, Eq)]
struct Revision {
    work_tree: PathBuf,
    checkout: PathBuf,
}

impl Environment {
    /// `folder` must be an absolute path.
    pub fn new(
        folder: impl Into<PathBuf>,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let folder: Arc<Path> = folder.into().into();
        let variables = Arc::new(variables.into_iter().collect());
        let path_cwd = folder.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").into();
        Self {
            start_folder: folder.clone(),
            folder,
            path_cwd,
            home: None,
            variables,
            revision: None,
            profile: None,
        }
    }

    /// Sets the home folder to use if `HOME` is not set.
    #[must_use]
    pub fn with_home(self, home: Option<PathBuf>) -> Self {
        Self { home: home.map(Into::into), ..self }
    }

    /// Adds or replaces one variable.
    #[must_use]
    pub fn with_variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.variables).insert(name.into(), value.into());
        self
    }

    #[doc(hidden)]
    #[must_use]
    pub fn without_variable(mut self, name: &str) -> Self {
        Arc::make_mut(&mut self.variables).remove(OsStr::new(name));
        self
    }

    /// What `-chdir` does. As in a shell, links in the path are followed. `path.cwd` stays.
    #[doc(hidden)]
    pub fn in_folder(&self, path: &Path) -> std::io::Result<Self> {
        // The last step makes a file fail as it would with `cd`.
        let folder = self.folder.join(path).join(".").canonicalize()?;
        Ok(Self { folder: folder.into(), ..self.clone() })
    }

    /// What `cd` does, so `path.cwd` changes too. `folder` must be a canonical path.
    #[doc(hidden)]
    #[must_use]
    pub fn started_in(&self, folder: &Path) -> Self {
        let Self { folder, start_folder, path_cwd, .. } = Self::new(folder, []);
        let moved = Self { folder: folder.clone(), start_folder, path_cwd, ..self.clone() };
        moved.with_variable("PWD", &*folder)
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_profile(self, profile: Profile) -> Self {
        Self { profile: Some(Arc::new(profile)), ..self }
    }

    #[doc(hidden)]
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_deref()
    }

    /// The same, but files below `work_tree` are read from `checkout`. Both paths are absolute.
    #[doc(hidden)]
    #[must_use]
    pub fn at_revision(&self, work_tree: PathBuf, checkout: PathBuf) -> Self {
        Self { revision: Some(Arc::new(Revision { work_tree, checkout })), ..self.clone() }
    }

    /// The root module's folder, as an absolute path. To open a file, use [`Self::resolve`].
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The working directory from before any `-chdir`, which is `path.cwd`.
    pub fn start_folder(&self) -> &Path {
        &self.start_folder
    }

    /// The same as text, with `/` between the names.
    #[doc(hidden)]
    pub fn path_cwd(&self) -> Text {
        self.path_cwd.clone()
    }

    /// The user's home folder.
    pub fn home(&self) -> Option<&Path> {
        self.variable("HOME").filter(|_| cfg!(unix)).map(Path::new).or(self.home.as_deref())
    }

    /// The path by which to open a file that a configuration names. A relative path starts at the
    /// root module's folder. Store and show the path as it was given, and not this one.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        // An empty path names no file, and must not come to name the folder.
        if path.as_os_str().is_empty() {
            return PathBuf::new();
        }
        let absolute = self.folder.join(path);
        let Some(revision) = &self.revision else { return absolute };
        let absolute = without_dots(&absolute);
        let inside = absolute.strip_prefix(&revision.work_tree);
        inside.map(|rest| revision.checkout.join(rest)).unwrap_or(absolute)
    }

    /// Like [`Self::resolve`], for a file of the user's, such as credentials or a cache. An
    /// absolute path stays as it is, even at another revision.
    #[doc(hidden)]
    pub fn resolve_setting(&self, path: impl AsRef<Path>) -> PathBuf {
        match path.as_ref() {
            path if path.as_os_str().is_empty() => PathBuf::new(),
            path => self.working_folder().join(path),
        }
    }

    /// Where the root module's files really are. At another revision, that is in its checkout.
    #[doc(hidden)]
    pub fn working_folder(&self) -> PathBuf {
        self.resolve(".").components().collect()
    }

    /// An environment variable. One that is set to nothing counts as not set.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        let value = match cfg!(windows) {
            true => self.variables().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1),
            false => self.variables.get(OsStr::new(name)).map(OsString::as_os_str),
        };
        value.filter(|value| !value.is_empty())
    }

    /// The same as text. One that is not valid UTF-8 counts as not set.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.variable(name)?.to_str()
    }

    /// All environment variables, in the order of their names, empty ones too.
    pub fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// The variables that may change what another program answers. The others are for the shell or
    /// for Esker, and differ from one command or root module to the next.
    #[doc(hidden)]
    pub fn variables_for_tools(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        const NAMES: [&str; 6] = ["_", "OLDPWD", "PWD", "SHLVL", "TF_DATA_DIR", "TF_WORKSPACE"];
        const PREFIXES: [&str; 3] = ["ESKER_", "TF_CLI_ARGS", "TF_VAR_"];
        self.variables().filter(|(name, _)| {
            let name = name.to_string_lossy();
            !NAMES.contains(&&*name) && !PREFIXES.iter().any(|it| name.starts_with(it))
        })
    }

    /// A command that runs in the root module's folder, with these variables and no others.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.working_folder()).env_clear().envs(self.variables());
        command
    }
}

/// The variables are left out, since they hold credentials.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").field("folder", &self.folder).finish_non_exhaustive()
    }
}

/// Without `.` and `..`. It follows no links.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            _ => clean.push(part),
        }
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_starts_at_the_folder() {
        let environment = Environment::new("/repo/app", []);
        assert_eq!(environment.resolve("a.txt"), Path::new("/repo/app/a.txt"));
        assert_eq!(environment.resolve("/etc/a.txt"), Path::new("/etc/a.txt"));
        assert_eq!(environment.resolve(""), Path::new(""));
    }

    #[test]
    fn another_revision_replaces_only_the_files_of_the_work_tree() {
        let base = Environment::new("/repo/app", []).at_revision("/repo".into(), "/base".into());
        assert_eq!(base.folder(), Path::new("/repo/app"));
        assert_eq!(base.resolve("../shared/a.txt"), Path::new("/base/shared/a.txt"));
        assert_eq!(base.resolve("/repo/a.txt"), Path::new("/base/a.txt"));
        assert_eq!(base.resolve("../../outside.txt"), Path::new("/outside.txt"));
        assert_eq!(base.resolve_setting("token"), Path::new("/base/app/token"));
        assert_eq!(base.resolve_setting("/repo/.cache"), Path::new("/repo/.cache"));
    }

    #[test]
    fn variables_are_not_shown_and_an_empty_one_is_not_set() {
        let environment =
            Environment::new("/app", []).with_variable("TOKEN", "hunter2").with_variable("A", "");
        assert_eq!((environment.text("TOKEN"), environment.text("A")), (Some("hunter2"), None));
        assert!(!format!("{environment:?}").contains("hunter2"));
    }
}
