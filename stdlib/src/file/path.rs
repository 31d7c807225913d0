//! Paths as text, with `/` between their parts. Nothing here follows a link.

use std::path::PathBuf;

use esker_value::Environment;

use crate::call::{Fault, Result};

/// Drops `.` and doubled slashes, and lets each `..` cancel the name before it.
pub fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut kept: Vec<&str> = Vec::new();
    for part in parts(path) {
        let cancels = part == ".." && (kept.pop_if(|last| *last != "..").is_some() || is_absolute);
        if !cancels {
            kept.push(part);
        }
    }
    match is_absolute {
        true => format!("/{}", kept.join("/")),
        false if kept.is_empty() => ".".to_owned(),
        false => kept.join("/"),
    }
}

pub fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

pub fn base(path: &str) -> &str {
    let name = path.rsplit('/').find(|part| !part.is_empty());
    name.unwrap_or(if path.is_empty() { "." } else { "/" })
}

pub fn folder(path: &str) -> String {
    clean(path.trim_end_matches(|c| c != '/'))
}

pub fn absolute(environment: &Environment, path: &str) -> String {
    match path.starts_with('/') {
        true => clean(path),
        false => clean(&format!("{}/{path}", environment.folder().display())),
    }
}

pub fn expand_home(environment: &Environment, path: &str) -> Result<String> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.to_owned()) };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(Fault::new("`~` cannot refer to another user's home directory")
            .quoting(path)
            .at(0));
    }
    let home =
        environment.home().ok_or_else(|| Fault::new("cannot find the home directory; set HOME"))?;
    Ok(clean(&format!("{}/{rest}", home.display())))
}

/// The path by which a file is opened.
pub fn resolve(environment: &Environment, path: &str) -> Result<PathBuf> {
    let expanded = clean(&expand_home(environment, path)?);
    // A file in the home folder belongs to no revision, even if that folder is in a repository.
    Ok(match path.starts_with('~') {
        true => environment.resolve_setting(expanded),
        false => environment.resolve(expanded),
    })
}

/// The way from `folder` to `file`, which start at the same place.
pub fn relative(folder: &str, file: &str) -> String {
    let shared = parts(folder).zip(parts(file)).take_while(|(a, b)| a == b).count();
    let steps: Vec<&str> =
        parts(folder).skip(shared).map(|_| "..").chain(parts(file).skip(shared)).collect();
    if steps.is_empty() { ".".to_owned() } else { steps.join("/") }
}
