//! Which workspace is selected. The loss of the data folder, which holds that, loses no state.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use esker_state::DEFAULT_WORKSPACE;
use esker_value::Diagnostic;

use crate::terminal::Terminal;
use crate::{git, private_file};

const SELECTION: &str = "environment";
/// What Terraform had selected when Esker last made a selection of its own.
const OVERRULED: &str = "terraform-environment";

fn data_folder(usual: &str) -> PathBuf {
    std::env::var_os("TF_DATA_DIR").filter(|it| !it.is_empty()).unwrap_or(usual.into()).into()
}

pub(crate) fn own_folder() -> PathBuf {
    data_folder(".esker")
}

/// False if `TF_DATA_DIR` names the folder, which may then hold anything.
pub(crate) fn has_own_folder() -> bool {
    own_folder() != terraforms_folder()
}

pub(crate) fn terraforms_folder() -> PathBuf {
    data_folder(".terraform")
}

/// The same for a copy of the folder, which must not share it with the original.
pub(crate) fn terraforms_folder_in_copy() -> PathBuf {
    let is_a_name = |folder: &PathBuf| folder.file_name().is_some_and(|name| folder == name);
    Some(terraforms_folder()).filter(is_a_name).unwrap_or(".terraform".into())
}

/// The name in `TF_WORKSPACE`, which overrides any selection.
pub(crate) fn overriding() -> Option<String> {
    let name = std::env::var_os("TF_WORKSPACE").filter(|name| !name.is_empty())?;
    Some(name.to_string_lossy().into_owned())
}

/// Until Esker has a selection of its own, it follows Terraform's.
pub(crate) fn current(terminal: &Terminal) -> Result<String, Diagnostic> {
    if let Some(name) = overriding() {
        check_name(&name).map_err(|error| error.detail("It is the value of TF_WORKSPACE."))?;
        return Ok(name);
    }
    let theirs = read(&terraforms_folder().join(SELECTION));
    let Some(own) = read(&own_folder().join(SELECTION))? else {
        return Ok(theirs?.unwrap_or(DEFAULT_WORKSPACE.into()));
    };
    if let Ok(Some(theirs)) = theirs
        && theirs != own
        && read(&own_folder().join(OVERRULED)).ok().flatten().is_none_or(|seen| seen != theirs)
    {
        terminal.warn(
            Diagnostic::warning(format!(
                "Terraform has selected the workspace {theirs:?}, but Esker is in {own:?}"
            ))
            .help("run `esker workspace select` with the one that you mean"),
        );
    }
    Ok(own)
}

pub(crate) fn select(name: &str) -> Result<(), Diagnostic> {
    let folder = own_folder();
    // A file that was cut short would select the default workspace.
    let write = |file: &str, text: &str| private_file::replace(&folder.join(file), text.as_bytes());
    let overruled = read(&terraforms_folder().join(SELECTION)).ok().flatten();
    let ignored = if has_own_folder() { git::ignore(&folder, "*").map(drop) } else { Ok(()) };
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

fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    let text = match esker_lang::read_regular(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| esker_lang::unreadable(&path.to_string_lossy(), &error))?,
    };
    let Some(name) = Some(text.trim()).filter(|name| !name.is_empty()) else { return Ok(None) };
    check_name(name).map_err(|error| {
        error.detail(format!("It is in `{}`.", path.display())).help("run `esker workspace select`")
    })?;
    Ok(Some(name.to_owned()))
}
