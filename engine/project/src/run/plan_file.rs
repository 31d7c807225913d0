//! Writing and reading the file of a saved plan, which is encrypted if the state is.

use std::path::Path;
use std::sync::Arc;

use esker_lang::{Config, Loaded};
use esker_plan::Plan;
use esker_value::Diagnostic;

use crate::files::OutputFile;
use crate::project::Project;
use crate::result::Result;

pub fn save_plan(project: &Project, plan: &Plan, file: &OutputFile) -> Result {
    let saved = match project.keys().encrypts_plans()? {
        false => file.create().and_then(|mut file| plan.write_to(&mut file)),
        true => {
            let mut bytes = Vec::new();
            plan.write_to(&mut bytes)?;
            file.write(&project.keys().seal_plan(bytes)?)
        }
    };
    Ok(saved.map_err(|error| {
        Diagnostic::error(format!("Cannot save the plan to `{}`: {error}", file.name().display()))
    })?)
}

/// The decrypted contents of a file that may be a saved plan.
pub(crate) fn read_bytes(project: &Project, name: &Path) -> Result<Vec<u8>> {
    let path = project.environment().resolve(name);
    let is_endless = path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
    let bytes = if is_endless {
        Err(std::io::Error::other("it is not a regular file"))
    } else {
        std::fs::read(path)
    };
    let refusal = |error| Diagnostic::error(format!("Cannot read `{}`: {error}", name.display()));
    project.keys().open(name, bytes.map_err(refusal)?)
}

pub(crate) fn unreadable(path: &Path, cause: &dyn std::error::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot use `{}` as a plan: {cause}", path.display()))
        .help("save one with `esker plan -out=FILE`")
}

/// A plan, and the configuration that it holds.
pub(crate) fn decode(name: &Path, bytes: &[u8]) -> Result<(Arc<Config>, Plan)> {
    let plan = Plan::from_bytes(bytes).map_err(|error| unreadable(name, &error))?;
    if plan.is_errored {
        let error = Diagnostic::error(format!(
            "The plan in `{}` is incomplete, because planning failed",
            name.display()
        ));
        return Err(error.help("fix what `esker plan` reports, and plan again").into());
    }
    let Loaded { config, diagnostics } = esker_lang::load_saved(&plan.sources);
    let config = config.filter(|_| !diagnostics.has_errors()).ok_or(diagnostics)?;
    Ok((Arc::new(config), plan))
}
