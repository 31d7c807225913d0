//! What Terraform or OpenTofu has left beside a state of Esker's own, and what its `init` recorded.

use std::path::{Path, PathBuf};

use esker_lang::{Backend, read_regular, unreadable};
use esker_state::{DEFAULT_WORKSPACE, PgStore, Postgres};
use esker_store::FileStore;
use esker_store::local::{STATE_FILE, WORKSPACE_FOLDER};
use esker_value::{Diagnostic, Environment};
use serde_json::Value as Json;

use super::catalog::{LOCAL, PG, describe};
use super::declared::{self, BackendSettings};
use super::record::Record;
use crate::data_folder;
use crate::files::{self, has_content};

/// Where Terraform's state may be: by the configuration, by the last `terraform init`, or by default.
pub(crate) struct TerraformStates {
    environment: Environment,
    table: Option<PgStore>,
    default_files: Vec<PathBuf>,
    workspace_folders: Vec<PathBuf>,
}

/// One of Terraform's states.
pub(crate) struct TerraformState {
    /// For messages.
    pub name: String,
    /// `None` if it is in a table.
    pub path: Option<PathBuf>,
    /// Or why it cannot be read.
    pub text: Result<String, String>,
}

impl TerraformStates {
    /// Fails if the last `terraform init` put the state somewhere that this does not look. `server`
    /// is the one that has Esker's own tables.
    pub fn find(
        environment: &Environment,
        declared: Option<&Backend>,
        server: Option<&Postgres>,
    ) -> Result<Self, Diagnostic> {
        let (table, recorded) = (server.cloned().map(PgStore::new), recorded_backend(environment)?);
        let none = Self {
            environment: environment.clone(),
            table,
            default_files: Vec::new(),
            workspace_folders: Vec::new(),
        };
        match recorded.as_ref().map_or(LOCAL, Record::kind) {
            LOCAL => {}
            PG if server.is_some() => return Ok(none),
            kind => return Err(elsewhere(environment, kind)),
        }
        let in_order = |name: &str, usual: &str| {
            let attributes = declared
                .filter(|it| it.kind == LOCAL)
                .map_or(&[][..], |it| &it.settings.attributes);
            let written =
                attributes.iter().find(|it| it.name == name).and_then(|it| it.value.constant());
            let recorded = recorded.as_ref().and_then(|it| it.overriding.get(name)?.as_str());
            let paths = [written.as_ref().and_then(|it| it.as_str()), recorded, Some(usual)];
            paths.into_iter().flatten().filter(|it| !it.is_empty()).map(PathBuf::from).collect()
        };
        Ok(Self {
            default_files: in_order("path", STATE_FILE),
            workspace_folders: in_order("workspace_dir", WORKSPACE_FOLDER),
            ..none
        })
    }

    /// The one on the server comes first.
    pub fn states(&self, workspace: &str) -> Vec<TerraformState> {
        let in_table = self.table.as_ref().and_then(|table| {
            let row = table
                .has_table()
                .and_then(|exists| if exists { table.get(workspace) } else { Ok(None) });
            let text = row.map(|row| {
                row.map(|it| String::from_utf8_lossy(&it.bytes).into_owned())
                    .filter(|it| !it.is_empty())
            });
            Some(TerraformState {
                name: table.table_name(),
                path: None,
                text: text.map_err(|it| it.summary.clone()).transpose()?,
            })
        });
        let in_file = self.state_file(workspace).map(|path| TerraformState {
            name: path.display().to_string(),
            text: read_regular(&self.environment.resolve(&path)).map_err(|error| error.to_string()),
            path: Some(path),
        });
        in_table.into_iter().chain(in_file).collect()
    }

    /// The folders in which Terraform keeps state files and their backups, or did so before it
    /// was given a backend.
    pub fn folders(environment: &Environment, declared: Option<&Backend>) -> Vec<PathBuf> {
        let found = Self::find(environment, declared, None);
        let (files, mut parents) =
            found.map(|it| (it.default_files, it.workspace_folders)).unwrap_or_default();
        parents.push(WORKSPACE_FOLDER.into());
        let of_default = files.iter().filter_map(|file| file.parent().map(Path::to_owned));
        let of_others = parents.iter().flat_map(|parent| files::entries(environment, parent));
        of_default.chain(of_others).collect()
    }

    fn state_file(&self, workspace: &str) -> Option<PathBuf> {
        if workspace == DEFAULT_WORKSPACE {
            return self
                .default_files
                .iter()
                .find(|path| has_content(&self.environment.resolve(path)))
                .cloned();
        }
        let files = self.workspace_folders.iter().map(|it| it.join(workspace).join(STATE_FILE));
        files.into_iter().find(|path| has_content(&self.environment.resolve(path)))
    }
}

/// The backend that `terraform init` recorded, if any. Its settings are those of the block and of
/// `-backend-config` together. They may hold credentials, so no error quotes them.
pub(crate) fn recorded_backend(environment: &Environment) -> Result<Option<Record>, Diagnostic> {
    let path = record_path(environment);
    if !has_content(&environment.resolve(&path)) {
        return Ok(None);
    }
    let name = path.to_string_lossy();
    let text =
        read_regular(&environment.resolve(&path)).map_err(|error| unreadable(&name, &error))?;
    let record: Json = serde_json::from_str(&text).map_err(|_| {
        Diagnostic::error(format!(
            "`{name}`, which records Terraform's backend configuration, is not JSON"
        ))
        .help("run `terraform init` again, or delete the file if there is no such state")
    })?;
    let kind =
        ["/backend/type", "/state_store/type"].iter().find_map(|it| record.pointer(it)?.as_str());
    let overriding = match record.pointer("/backend/config").and_then(declared::from_terraforms) {
        Some(Json::Object(settings)) => settings.into_iter().collect(),
        _ => BackendSettings::new(),
    };
    let record = |kind: &str| Record {
        shared: Some(kind.into()),
        configured: BackendSettings::new(),
        overriding,
    };
    Ok(kind.filter(|it| !it.is_empty()).map(record))
}

/// The settings that `terraform init` was given besides those of the block. Its record does not tell
/// a value of `-backend-config` from one that the block once had.
pub(crate) fn recorded_overrides(
    environment: &Environment,
    kind: &str,
    configured: &BackendSettings,
) -> Result<BackendSettings, Diagnostic> {
    let recorded = recorded_backend(environment)?.filter(|it| it.kind() == kind);
    let mut recorded = recorded.map(|it| it.overriding).unwrap_or_default();
    // Terraform fills an object in with defaults, so only plain values can be compared.
    let differs = |(name, value): &(&String, &Json)| {
        value.is_string() && configured.get(*name).is_some_and(|it| it != *value)
    };
    if let Some((name, _)) = recorded.iter().find(differs) {
        return Err(Diagnostic::error(format!(
            "`terraform init` was given a different `{name}` from the one in the `backend` block"
        ))
        .help("pass the same value with `-backend-config`, or add `-reconfigure` to use the value in the block"));
    }
    recorded.retain(|name, _| !configured.contains_key(name));
    Ok(recorded)
}

/// Whether the folder has a state file, or workspaces, in Terraform's usual places.
pub(crate) fn has_local_state(environment: &Environment) -> bool {
    [STATE_FILE, WORKSPACE_FOLDER]
        .iter()
        .any(|name| environment.resolve(name).symlink_metadata().is_ok())
}

fn record_path(environment: &Environment) -> PathBuf {
    data_folder::terraforms(environment).join(STATE_FILE)
}

pub(crate) fn elsewhere(environment: &Environment, kind: &str) -> Diagnostic {
    let name = record_path(environment).display().to_string();
    Diagnostic::error(format!("Terraform uses {} in this folder, but Esker does not", describe(kind)))
        .detail(format!(
            "`{name}` says that Terraform's state is in that backend. Without that state, a plan \
             would offer to create every resource a second time."
        ))
        .help(format!(
            "declare that backend, or run `esker init -migrate-state` to move its state here; if there is no state to keep, delete `{name}`"
        ))
}
