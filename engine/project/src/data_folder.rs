//! The folders in which Esker and Terraform keep what `init` and `workspace select` record. The
//! loss of one loses no state. Each path is as messages show it, and may be relative.

use std::path::PathBuf;

use esker_value::Environment;

const TERRAFORMS: &str = ".terraform";

fn named(environment: &Environment, usual: &str) -> PathBuf {
    environment.variable("TF_DATA_DIR").unwrap_or(usual.as_ref()).into()
}

pub(crate) fn own(environment: &Environment) -> PathBuf {
    let folder = named(environment, ".esker");
    let name = environment.profile().and_then(|it| it.name.as_ref());
    name.iter().fold(folder, |folder, name| folder.join("esker-roots").join(name.replace('/', "+")))
}

/// Whether `.esker.hcl` makes the folder several roots. They share what is installed, but each has
/// its own backend.
pub(crate) fn is_one_of_several(environment: &Environment) -> bool {
    environment.profile().is_some_and(|it| it.name.is_some())
}

pub(crate) fn terraforms(environment: &Environment) -> PathBuf {
    named(environment, TERRAFORMS)
}

/// True if `TF_DATA_DIR` names the folder, which may then hold anything.
pub(crate) fn is_shared(environment: &Environment) -> bool {
    own(environment) == terraforms(environment)
}

/// Where a base revision installs. It must not share that folder with the work tree.
pub(crate) fn of_base(environment: &Environment) -> PathBuf {
    let is_a_name = |folder: &PathBuf| folder.file_name().is_some_and(|name| folder == name);
    Some(terraforms(environment)).filter(is_a_name).unwrap_or(TERRAFORMS.into())
}
