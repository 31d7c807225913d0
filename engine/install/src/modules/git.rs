//! Checking out a repository with the user's git, and so with their keys and settings.

use std::path::Path;
use std::process::{Command, Stdio};

use esker_value::{Diagnostic, Environment};
use url::Url;

use crate::Result;

/// A hook sets these for the repository that Esker runs in.
const OUTER_REPOSITORY: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

pub fn check_out(
    environment: &Environment,
    url: &Url,
    reference: Option<&str>,
    depth: Option<u32>,
    folder: &Path,
) -> Result<()> {
    std::fs::create_dir(folder)?;
    let git = |arguments: &[&str]| run(environment, folder, arguments, url);
    let depth = format!("--depth={}", depth.unwrap_or(1));
    git(&["init", "--quiet"])?;
    git(&["remote", "add", "origin", url.as_str()])?;
    let shallow = git(&["fetch", "--quiet", &depth, "origin", reference.unwrap_or("HEAD")]);
    let commit = match (shallow, reference) {
        (Ok(()), _) => "FETCH_HEAD",
        // A short commit id cannot be asked for, so it is looked for in the whole history.
        (Err(_), Some(id)) if id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            git(&["fetch", "--quiet", "--tags", "origin"]).map(|()| id)?
        }
        (Err(error), _) => return Err(error),
    };
    git(&["checkout", "--quiet", "--detach", commit, "--"])?;
    if folder.join(".gitmodules").exists() {
        git(&["submodule", "update", "--quiet", "--init", "--recursive"])?;
    }
    Ok(())
}

fn run(environment: &Environment, folder: &Path, arguments: &[&str], url: &Url) -> Result<()> {
    let failed = |cause: &str| {
        let secret = url.password().or(Some(url.username()).filter(|_| url.scheme() != "ssh"));
        let secret = secret.filter(|secret| !secret.is_empty());
        let cause =
            secret.map_or(cause.into(), |secret| cause.replace(secret, "(sensitive value)"));
        Diagnostic::error(format!("`git {}` failed", arguments[0])).detail(cause.trim())
    };
    let mut git = environment.command("git");
    git.args(arguments).current_dir(folder).stdin(Stdio::null());
    let output = OUTER_REPOSITORY.iter().fold(&mut git, Command::env_remove).output();
    match output.map_err(|error| failed(&error.to_string()))? {
        output if output.status.success() => Ok(()),
        output => Err(failed(&String::from_utf8_lossy(&output.stderr))),
    }
}
