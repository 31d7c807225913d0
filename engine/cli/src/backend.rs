//! Which backend is in use. `init` records that, so that commands which read no configuration, or
//! have no variables, find the same state. With no record, state is in `esker.db`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use esker_lang::{Backend, BackendSettings, read_regular, unreadable};
use esker_state::{Postgres, Store};
use esker_value::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::{git, key, private_file, selection};

const RECORD: &str = "esker-backend.json";

/// The settings of the backend `pg`. What comes from the environment is never recorded.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Those of the block.
    pub configured: BackendSettings,
    /// Those of `-backend-config`.
    pub overriding: BackendSettings,
}

impl Record {
    fn path() -> PathBuf {
        selection::own_folder().join(RECORD)
    }

    /// True if it was not kept out before.
    fn keep_out_of_git() -> std::io::Result<bool> {
        let pattern = if selection::has_own_folder() { "*".into() } else { format!("/{RECORD}") };
        git::ignore(&selection::own_folder(), &pattern)
    }

    pub fn read() -> Result<Option<Self>, Diagnostic> {
        let path = Self::path();
        let text = match read_regular(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.map_err(|error| unreadable(&path.to_string_lossy(), &error))?,
        };
        serde_json::from_str(&text).map(Some).map_err(|_| {
            Diagnostic::error(format!(
                "`{}`, which says where the state is, is damaged",
                path.display()
            ))
            .help("run `esker init -reconfigure`")
        })
    }

    pub fn save(record: Option<&Self>) -> Result<(), Diagnostic> {
        let path = Self::path();
        let saved = match record {
            Some(record) => {
                let json = serde_json::to_vec(record)?;
                Record::keep_out_of_git().and_then(|_| private_file::replace(&path, &json))
            }
            None if path.exists() => std::fs::remove_file(&path),
            None => Ok(()),
        };
        saved.map_err(|error| {
            Diagnostic::error(format!("Cannot write `{}`: {error}", path.display()))
        })
    }

    pub fn server(&self) -> Result<Postgres, Diagnostic> {
        let settings = self.configured.clone().into_iter().chain(self.overriding.clone());
        Ok(Postgres::new(&settings.collect())?)
    }
}

/// Keeps what Esker's folder already holds out of git, or warns if that comes too late. A folder
/// that cannot be written stops no command.
pub(crate) fn protect_old_folder() -> Option<Diagnostic> {
    let path = Record::path();
    let is_in_use =
        path.exists() || (selection::has_own_folder() && selection::own_folder().is_dir());
    let is_new = is_in_use && Record::keep_out_of_git().ok()?;
    is_new.then(|| git::warn_if_settings_are_tracked(&path.to_string_lossy())).flatten()
}

/// `None` while state is in `esker.db`.
pub(crate) fn server() -> Result<Option<Postgres>, Diagnostic> {
    Record::read()?.map(|record| record.server()).transpose()
}

pub(crate) fn store(server: Option<&Postgres>) -> Result<Store, Diagnostic> {
    let store = server.map_or_else(|| Store::in_folder(Path::new(".")), Postgres::store);
    Ok(store.with_key(key::current()?))
}

/// Fails unless the backend in use is the one declared. Without `settings`, only what the block
/// has as constants is compared.
pub(crate) fn refuse_change(
    declared: Option<&Backend>,
    settings: Option<&BackendSettings>,
) -> Result<(), Diagnostic> {
    const EITHER: &str =
        "run `esker init -migrate-state` to take the state along, or `-reconfigure` to leave it";
    Err(match (declared.filter(|it| it.kind == Backend::PG), Record::read()?) {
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
