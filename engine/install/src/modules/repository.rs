//! Checking out a repository with the user's git or Mercurial, and so with their keys and settings.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use esker_value::{Diagnostic, Environment};
use tempfile::NamedTempFile;
use url::Url;

use crate::Result;

/// A hook sets these for the repository that Esker runs in.
const OUTER_REPOSITORY: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// A git repository, and what to take from it.
#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    pub url: Url,
    pub reference: Option<String>,
    pub depth: Option<u32>,
    /// A private key for SSH.
    pub key: Option<Vec<u8>>,
}

impl Repository {
    pub fn check_out(&self, environment: &Environment, folder: &Path) -> Result<()> {
        std::fs::create_dir(folder)?;
        let (mut environment, mut key_file) = (environment.clone(), None);
        if let Some(key) = &self.key {
            let file = key_file.insert(NamedTempFile::new()?);
            file.write_all(key)?;
            let (ssh, path) = (
                environment.text("GIT_SSH_COMMAND").unwrap_or("ssh"),
                file.path().to_string_lossy(),
            );
            let command = format!("{ssh} -i {}", shlex::try_quote(&path)?);
            environment = environment.with_variable("GIT_SSH_COMMAND", command);
        }
        let git =
            |arguments: &[&str]| run(environment.command("git"), folder, arguments, &self.url);
        let (reference, depth) = (
            self.reference.as_deref().unwrap_or("HEAD"),
            format!("--depth={}", self.depth.unwrap_or(1)),
        );
        git(&["init", "--quiet"])?;
        git(&["remote", "add", "origin", self.url.as_str()])?;
        // A plain file server cannot leave out the history.
        let fetched = git(&["fetch", "--quiet", &depth, "origin", reference])
            .or_else(|_| git(&["fetch", "--quiet", "origin", reference]));
        match fetched {
            Ok(()) => git(&["checkout", "--quiet", "--detach", "FETCH_HEAD", "--"])?,
            // A short commit id, `origin/main` or `v1~1` cannot be asked for, but a whole clone has it.
            Err(error) => git(&["fetch", "--quiet", "--tags", "origin"])
                .and_then(|()| git(&["checkout", "--quiet", "--detach", reference, "--"]))
                .map_err(|_| error)?,
        }
        if folder.join(".gitmodules").exists() {
            git(&["submodule", "update", "--quiet", "--init", "--recursive"])?;
        }
        Ok(())
    }
}

pub fn check_out_mercurial(
    environment: &Environment,
    url: &Url,
    revision: Option<&str>,
    folder: &Path,
) -> Result<()> {
    std::fs::create_dir(folder)?;
    let revision = revision.map(|it| format!("--updaterev={it}"));
    let arguments = ["clone", "--quiet"].into_iter().chain(revision.as_deref()).chain([
        "--",
        url.as_str(),
        ".",
    ]);
    run(environment.command("hg"), folder, &Vec::from_iter(arguments), url)
}

fn run(mut command: Command, folder: &Path, arguments: &[&str], url: &Url) -> Result<()> {
    let summary = format!("`{} {}` failed", command.get_program().display(), arguments[0]);
    let failed = |cause: &str| {
        let secret = url.password().or(Some(url.username()).filter(|_| url.scheme() != "ssh"));
        let secret = secret.filter(|secret| !secret.is_empty());
        let cause =
            secret.map_or(cause.into(), |secret| cause.replace(secret, "(sensitive value)"));
        Diagnostic::error(&summary).detail(cause.trim())
    };
    command.args(arguments).current_dir(folder).stdin(Stdio::null());
    let output = OUTER_REPOSITORY.iter().fold(&mut command, Command::env_remove).output();
    match output.map_err(|error| failed(&error.to_string()))? {
        output if output.status.success() => Ok(()),
        output => Err(failed(&String::from_utf8_lossy(&output.stderr))),
    }
}
