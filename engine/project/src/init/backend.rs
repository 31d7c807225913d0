//! Taking up the backend that the configuration names.

use esker_lang::Module;
use esker_state::{PgSettings, Postgres};
use esker_value::Diagnostic;

use super::migration::{Migration, place};
use super::overrides;
use crate::project::Project;
use crate::result::Result;
use crate::state::LockOptions;
use crate::state::declared::DeclaredBackend;
use crate::state::record::Record;

pub struct BackendOptions {
    /// Each `-backend-config`: a setting, or a file of them.
    pub settings: Vec<String>,
    /// Uses a changed backend as it is, and leaves the state where it was.
    pub reconfigures: bool,
    /// Copies the state to a changed backend.
    pub migrates: bool,
    /// Copies it even over a state that is already there.
    pub forces_copy: bool,
    pub locking: LockOptions,
}

/// `configured` are the settings of the block. It gives a line for each thing done.
pub(super) fn take_up(
    project: &Project,
    root: &Module,
    configured: PgSettings,
    options: &BackendOptions,
) -> Result<Vec<String>> {
    let environment = project.environment();
    if options.reconfigures && options.migrates {
        return Err(Diagnostic::error(
            "`-reconfigure` and `-migrate-state` cannot be used together",
        )
        .into());
    }
    let old = if options.reconfigures { None } else { Record::read(environment)? };
    let new = match DeclaredBackend::of(root) {
        Some(block) if block.is_pg() => {
            let overriding = match options.settings.is_empty() && !options.reconfigures {
                true => overrides::of_last_init(environment, old.as_ref(), &configured)?,
                false => overrides::from_flags(environment, &options.settings)?,
            };
            Some(Record { configured, overriding })
        }
        _ if options.settings.is_empty() => None,
        Some(block) => {
            let error = Diagnostic::error("`-backend-config` is only for the backend `pg`");
            return Err(error.detail("Local state is always in esker.db.").at(block.span).into());
        }
        None => {
            let warning =
                Diagnostic::warning("`-backend-config` has no effect without a `backend` block");
            project.prompter().warn(warning.help("add `terraform { backend \"pg\" {} }`"));
            None
        }
    };
    let [from, to] =
        [&old, &new].map(|record| record.as_ref().map(|it| it.server(environment)).transpose());
    let (from, to) = (from?, to?);
    let is_leaving = place(from.as_ref()) != place(to.as_ref())
        && (from.is_some() || project.state().has_file());
    let migrates = is_leaving && (options.migrates || options.forces_copy);
    if is_leaving && !migrates && !options.reconfigures {
        return Err(Diagnostic::error("The backend has changed")
            .detail(format!(
                "The state is in {}, and the configuration now names {}.",
                place(from.as_ref()),
                place(to.as_ref())
            ))
            .help("add `-migrate-state` to take the state along, or `-reconfigure` to leave it")
            .into());
    }
    to.iter().try_for_each(Postgres::prepare)?;
    let switch =
        || Record::save(environment, new.as_ref()).inspect(|()| project.state().forget_backend());
    let mut lines = match migrates {
        true => Migration::new(project, from.as_ref(), to.as_ref())?.run(
            options.forces_copy,
            options.locking,
            switch,
        )?,
        false => switch().map(|()| Vec::new())?,
    };
    lines.extend(to.map(|server| format!("- state is in {}", server.location())));
    Ok(lines)
}
