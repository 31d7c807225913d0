//! Which root modules a branch affects. When in doubt, a root is affected.

use std::path::{Path, PathBuf};

use esker_forge::Repository;
use esker_lang::names_in_variable_file;
use esker_value::{Diagnostic, Environment, Text};

use super::survey::Roots;
use crate::paths::way;
use crate::result::Result;

pub(super) fn repository(top: &Environment) -> Result<Repository, Diagnostic> {
    Repository::discover(top)
        .ok_or_else(|| Diagnostic::error("`-base` needs git, and a folder within a repository"))
}

/// For each root, why the changes since the merge base of `revision` affect it, if they do.
pub fn affected(roots: &Roots<'_>, revision: &str) -> Result<Vec<Option<String>>> {
    let [mut changes, untracked] = repository(&roots.top)?.changes_since(revision)?;
    changes.extend(untracked.into_iter().filter(|it| !is_left_by_a_run(it)));
    let loose = Vec::from_iter(changes.iter().filter(|it| is_loose_variable_file(roots, it)));
    let loose = Vec::from_iter(loose.into_iter().map(|file| (file, names_in_variable_file(file))));
    let reasons = roots.all().iter().zip(&roots.footprints).map(|(root, footprint)| {
        let sets_variable = |(_, names): &&(&PathBuf, Option<Vec<Text>>)| {
            names.as_ref().is_none_or(|names| names.iter().any(|it| root.declares(it)))
        };
        let change = footprint
            .touched_by(&changes, &roots.modules)
            .or_else(|| changes.iter().find(|it| **it == roots.settings_file).map(PathBuf::as_path))
            .or_else(|| Some(loose.iter().find(sets_variable)?.0))?;
        Some(format!("{} has changed", way(roots.top.folder(), change)))
    });
    let mut reasons = Vec::from_iter(reasons);
    let mut pending = Vec::from_iter((0..reasons.len()).filter(|at| reasons[*at].is_some()));
    while let Some(read) = pending.pop() {
        for (reader, reason) in reasons.iter_mut().enumerate().filter(|(_, it)| it.is_none()) {
            let verb = match () {
                () if roots.depends_on(reader).any(|it| it == read) => "depends",
                () if roots.may_depend_on(reader).any(|it| it == read) => "may depend",
                () => continue,
            };
            *reason = Some(format!("it {verb} on {}", roots.all()[read].name));
            pending.push(reader);
        }
    }
    Ok(reasons)
}

/// State, and what `init` installs, are no part of a branch, even where git does not ignore them.
fn is_left_by_a_run(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.iter().any(|it| it == ".terraform" || it == ".esker")
        || name == ".terraform.lock.hcl"
        || name.starts_with(esker_state::RowBackend::FILE_NAME)
        || [".tfstate", ".tfstate.backup", ".tfstate.lock.info"].iter().any(|it| name.ends_with(it))
}

/// One that no root has in its folder or names. A script may pass it to any root.
fn is_loose_variable_file(roots: &Roots<'_>, path: &Path) -> bool {
    let name = path.to_string_lossy();
    let owner = path.ancestors().find(|it| roots.modules.contains(*it));
    (name.ends_with(".tfvars") || name.ends_with(".tfvars.json"))
        && !roots.all().iter().any(|it| Some(it.folder()) == owner)
        && !roots.footprints.iter().any(|it| it.names(path))
}
