//! Which backend is in use. `init` records that, so that commands which read no configuration, or
//! have no variables, find the same state.

use std::path::PathBuf;

use esker_lang::Backend;
use esker_value::{Diagnostic, Environment, Value};
use serde::{Deserialize, Serialize};

use super::catalog::{LOCAL, PG, describe};
use super::declared::{self, BackendSettings};
use crate::{data_folder, files, gitignore};

const RECORD: &str = "esker-backend.json";
/// Within the data folder, for the journals and the archives of shared states.
const WORK_FOLDER: &str = "esker-shared";

/// What comes from the environment is never recorded.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Absent for a state in Esker's own tables in PostgreSQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared: Option<String>,
    /// Those of the block.
    pub configured: BackendSettings,
    /// Those of `-backend-config`.
    pub overriding: BackendSettings,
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
                "`{}`, which records the backend configuration, is damaged",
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

    pub fn kind(&self) -> &str {
        self.shared.as_deref().unwrap_or(PG)
    }

    pub fn settings(&self) -> Value {
        let all = self.configured.clone().into_iter().chain(self.overriding.clone());
        declared::to_value(&all.collect())
    }
}

pub(crate) fn work_folder(environment: &Environment) -> PathBuf {
    environment.resolve(data_folder::own(environment)).join(WORK_FOLDER)
}

/// For before a run writes there. A folder that cannot be written fails that run with a clearer error.
pub(crate) fn protect_work_folder(environment: &Environment) {
    let _ = gitignore::ignore(&work_folder(environment), "*");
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

/// Fails unless the backend in use is the one declared. Without `settings`, only what the block
/// has as constants is compared.
pub(crate) fn refuse_change(
    environment: &Environment,
    declared: Option<&Backend>,
    settings: Option<&BackendSettings>,
) -> Result<(), Diagnostic> {
    const EITHER: &str = "run `esker init -migrate-state` to copy the state to the new backend, or `-reconfigure` \
         to switch without copying it";
    Err(match (declared, Record::read(environment)?) {
        (None, None) => return Ok(()),
        (Some(block), None) if block.kind == LOCAL => return Ok(()),
        (Some(block), None) => not_initialized(block),
        (None, Some(record)) => Diagnostic::error(format!(
            "The state is in {}, which has been removed from the configuration",
            describe(record.kind())
        ))
        .help(EITHER),
        (Some(block), Some(record)) => {
            let configured = &record.configured;
            if block.kind == record.kind()
                && settings
                    .map_or_else(|| declared::may_have(block, configured), |it| it == configured)
            {
                return Ok(());
            }
            Diagnostic::error("The backend configuration has changed since `esker init`")
                .help(EITHER)
                .at(block.span)
        }
    })
}

pub(crate) fn not_initialized(block: &Backend) -> Diagnostic {
    Diagnostic::error(format!("Esker has not been initialized here for {}", describe(&block.kind)))
        .help("run `esker init`")
        .at(block.span)
}
