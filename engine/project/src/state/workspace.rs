//! Which workspace is selected.

use std::path::Path;

use esker_state::DEFAULT_WORKSPACE;
use esker_value::{Diagnostic, Environment};

use crate::prompter::Prompter;
use crate::{data_folder, files, gitignore};

const SELECTION: &str = "environment";
/// What Terraform had selected when Esker last made a selection of its own.
const OVERRULED: &str = "terraform-environment";

/// The name in `TF_WORKSPACE`, which overrides any selection.
pub(crate) fn overriding(environment: &Environment) -> Option<String> {
    Some(environment.variable("TF_WORKSPACE")?.to_string_lossy().into_owned())
}

/// Until Esker has a selection of its own, it follows Terraform's.
pub(crate) fn selected(
    environment: &Environment,
    prompter: &dyn Prompter,
) -> Result<String, Diagnostic> {
    if let Some(name) = overriding(environment) {
        check_name(&name).map_err(|error| error.detail("The name comes from TF_WORKSPACE."))?;
        return Ok(name);
    }
    let theirs = read(environment, &data_folder::terraforms(environment).join(SELECTION));
    let Some(own) = read(environment, &data_folder::own(environment).join(SELECTION))? else {
        return Ok(theirs?.unwrap_or(DEFAULT_WORKSPACE.into()));
    };
    if let Ok(Some(theirs)) = theirs
        && theirs != own
        && read(environment, &data_folder::own(environment).join(OVERRULED))
            .ok()
            .flatten()
            .is_none_or(|seen| seen != theirs)
    {
        prompter.warn(
            Diagnostic::warning(format!(
                "Terraform has selected the workspace {theirs:?}, but Esker is in {own:?}"
            ))
            .help("run `esker workspace select` with the workspace that you want"),
        );
    }
    Ok(own)
}

pub(crate) fn select(environment: &Environment, name: &str) -> Result<(), Diagnostic> {
    let folder = data_folder::own(environment);
    let resolved = environment.resolve(&folder);
    // A file that was cut short would select the default workspace.
    let write =
        |file: &str, text: &str| files::replace_private(&resolved.join(file), text.as_bytes());
    let overruled =
        read(environment, &data_folder::terraforms(environment).join(SELECTION)).ok().flatten();
    let ignored = match data_folder::is_shared(environment) {
        true => Ok(()),
        false => gitignore::ignore(&resolved, "*").map(drop),
    };
    ignored
        .and_then(|()| write(SELECTION, name))
        .and_then(|()| write(OVERRULED, &overruled.unwrap_or_default()))
        .map_err(|error| {
            Diagnostic::error(format!(
                "Cannot save the selection in `{}`: {error}",
                folder.display()
            ))
        })
}

/// Terraform's rule, so that every workspace can go back. A name is also part of paths.
pub(crate) fn check_name(name: &str) -> Result<(), Diagnostic> {
    const LONGEST: usize = 200;
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(c);
    if name.chars().all(is_safe) && name.len() <= LONGEST && !["", ".", ".."].contains(&name) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("The workspace name {name:?} is not allowed"))
        .help(format!("use up to {LONGEST} letters, digits, `-`, `_` and `.`")))
}

fn read(environment: &Environment, path: &Path) -> Result<Option<String>, Diagnostic> {
    let text = files::read_optional(environment, path)?.unwrap_or_default();
    let Some(name) = Some(text.trim()).filter(|name| !name.is_empty()) else { return Ok(None) };
    check_name(name).map_err(|error| {
        error
            .detail(format!("The name comes from `{}`.", path.display()))
            .help("run `esker workspace select`")
    })?;
    Ok(Some(name.to_owned()))
}
