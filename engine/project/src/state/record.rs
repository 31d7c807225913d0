//! Which backend is in use. `init` records that, so that commands which read no configuration, or
//! have no variables, find the same state. With no record, state is in `esker.db`.

use std::path::PathBuf;

use esker_state::{PgSettings, Postgres};
use esker_value::{Diagnostic, Environment};
use serde::{Deserialize, Serialize};

use super::declared::DeclaredBackend;
use crate::{data_folder, files, gitignore};

const RECORD: &str = "esker-backend.json";

/// The settings of the backend `pg`. What comes from the environment is never recorded.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Those of the block.
    pub configured: PgSettings,
    /// Those of `-backend-config`.
    pub overriding: PgSettings,
}

impl Record {
    fn path(environment: &Environment) -> PathBuf {
        data_folder::own(environment).join(RECORD)
    }

    /// True if it was not kept out before.
    fn keep_out_of_git(environment: &Environment) -> std::io::Result<bool> {
        let pattern = if data_folder::is_shared(environment) { &format!("/{RECORD}") } else { "*" };
        gitignore::ignore(&environment.resolve(data_folder::own(environment)), pattern)
    }

    pub fn read(environment: &Environment) -> Result<Option<Self>, Diagnostic> {
        let path = Self::path(environment);
        let Some(text) = files::read_optional(environment, &path)? else { return Ok(None) };
        serde_json::from_str(&text).map(Some).map_err(|_| {
            Diagnostic::error(format!(
                "`{}`, which says where the state is, is damaged",
                path.display()
            ))
            .help("run `esker init -reconfigure`")
        })
    }

    pub fn save(environment: &Environment, record: Option<&Self>) -> Result<(), Diagnostic> {
        let name = Self::path(environment);
        let path = environment.resolve(&name);
        let saved = match record {
            Some(record) => {
                let json = serde_json::to_vec(record)?;
                Record::keep_out_of_git(environment)
                    .and_then(|_| files::replace_private(&path, &json))
            }
            None if path.exists() => std::fs::remove_file(&path),
            None => Ok(()),
        };
        saved.map_err(|error| {
            Diagnostic::error(format!("Cannot write `{}`: {error}", name.display()))
        })
    }

    pub fn server(&self, environment: &Environment) -> Result<Postgres, Diagnostic> {
        let settings = self.configured.clone().into_iter().chain(self.overriding.clone());
        Ok(Postgres::new(&settings.collect(), environment)?)
    }
}

/// Keeps what Esker's folder already holds out of git, or warns if that comes too late. A folder
/// that cannot be written stops no command.
pub(crate) fn protect_old_folder(environment: &Environment) -> Option<Diagnostic> {
    let (path, folder) =
        (Record::path(environment), environment.resolve(data_folder::own(environment)));
    let is_in_use =
        folder.join(RECORD).exists() || (!data_folder::is_shared(environment) && folder.is_dir());
    let is_new = is_in_use && Record::keep_out_of_git(environment).ok()?;
    is_new
        .then(|| gitignore::warn_if_settings_are_tracked(environment, &path.to_string_lossy()))
        .flatten()
}

/// `None` while state is in `esker.db`.
pub(crate) fn server(environment: &Environment) -> Result<Option<Postgres>, Diagnostic> {
    Record::read(environment)?.map(|record| record.server(environment)).transpose()
}

/// Fails unless the backend in use is the one declared. Without `settings`, only what the block
/// has as constants is compared.
pub(crate) fn refuse_change(
    environment: &Environment,
    declared: Option<&DeclaredBackend>,
    settings: Option<&PgSettings>,
) -> Result<(), Diagnostic> {
    const EITHER: &str =
        "run `esker init -migrate-state` to take the state along, or `-reconfigure` to leave it";
    Err(match (declared.filter(|it| it.is_pg()), Record::read(environment)?) {
        (None, None) => return Ok(()),
        (Some(block), None) => Diagnostic::error("The backend `pg` has not been initialized here")
            .help("run `esker init`")
            .at(block.span),
        (None, Some(_)) => {
            Diagnostic::error("The backend `pg`, which has the state, has been removed")
                .help(EITHER)
        }
        (Some(block), Some(Record { configured, .. })) => {
            if settings.map_or_else(|| block.may_have(&configured), |it| *it == configured) {
                return Ok(());
            }
            Diagnostic::error("The backend's settings have changed since `esker init`")
                .help(EITHER)
                .at(block.span)
        }
    })
}
