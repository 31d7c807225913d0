//! Finding and reading the files of rules and of data.

use std::path::{Path, PathBuf};

use esker_value::{Diagnostic, Environment, read_text};
use regorus::{Engine, Value};
use serde_json::{Value as Json, json};

use crate::failure;

/// Ends a walk through links that lead in a circle.
const DEEPEST: usize = 32;

/// The files at or below `path` with one of these endings, by name. Hidden ones are left out.
fn find(
    environment: &Environment,
    path: &Path,
    endings: &[&str],
) -> Result<Vec<PathBuf>, Diagnostic> {
    let (mut found, mut pending) = (Vec::new(), vec![(path.to_owned(), 0)]);
    while let Some((path, depth)) = pending.pop() {
        let (real, unreadable) = (environment.resolve(&path), |error| unreadable(&path, error));
        if !real.metadata().map_err(unreadable)?.is_dir() {
            found.extend(
                (real.is_file() && endings.iter().any(|it| path.extension() == Some(it.as_ref())))
                    .then_some(path),
            );
            continue;
        } else if depth == DEEPEST {
            return Err(Diagnostic::error(format!(
                "`{}` is nested deeper than the limit of {DEEPEST} folders",
                path.display()
            )));
        }
        for entry in std::fs::read_dir(real).map_err(unreadable)? {
            let name = entry.map_err(unreadable)?.file_name();
            pending.extend(
                (!name.as_encoded_bytes().starts_with(b".")).then(|| (path.join(name), depth + 1)),
            );
        }
    }
    found.sort();
    Ok(found)
}

fn unreadable(path: &Path, error: std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot read the policies in `{}`: {error}", path.display()))
}

fn read(environment: &Environment, path: &Path) -> Result<String, Diagnostic> {
    read_text(&environment.resolve(path)).map_err(|error| unreadable(path, error))
}

/// The tests of policies are left out, as they use functions that only conftest has.
pub(crate) fn add_rules(
    engine: &mut Engine,
    environment: &Environment,
    path: &Path,
) -> Result<(), Diagnostic> {
    let mut files = find(environment, path, &["rego"])?;
    files.retain(|it| !it.to_string_lossy().ends_with("_test.rego"));
    if files.is_empty() {
        return Err(Diagnostic::error(format!("There is no policy in `{}`", path.display()))
            .help("give a folder of `.rego` files, or one such file"));
    }
    for file in files {
        let (name, text) = (file.display().to_string(), read(environment, &file)?);
        // Nothing in a file says whether it was written before OPA 1.0.
        let mut add = |is_older| {
            engine.set_rego_v0(is_older);
            engine.add_policy(name.clone(), text.clone())
        };
        add(false)
            .or_else(|error| add(true).map_err(|_| error))
            .map_err(|it| failure("A policy does not compile", it))?;
    }
    Ok(())
}

/// As in OPA, a file's contents stand under the names of the subfolders that it is in.
pub(crate) fn add_data(
    engine: &mut Engine,
    environment: &Environment,
    path: &Path,
) -> Result<(), Diagnostic> {
    for file in find(environment, path, &["json", "yaml", "yml"])? {
        let (text, summary) = (
            read(environment, &file)?,
            format!("Cannot use `{}` as the policies' data", file.display()),
        );
        let contents: Json = match file.extension() == Some("json".as_ref()) {
            true => serde_json::from_str(&text).map_err(|it| failure(&summary, it))?,
            false => serde_saphyr::from_str(&text).map_err(|it| failure(&summary, it))?,
        };
        let folders =
            file.strip_prefix(path).ok().and_then(Path::parent).into_iter().flatten().rev();
        let nested = folders.fold(contents, |inner, name| json!({ name.to_string_lossy(): inner }));
        Value::from_json_str(&nested.to_string())
            .and_then(|it| engine.add_data(it))
            .map_err(|it| failure(&summary, it))?;
    }
    Ok(())
}
