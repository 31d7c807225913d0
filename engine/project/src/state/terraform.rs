//! The state that Terraform or OpenTofu has left in the folder or in PostgreSQL. Esker only ever reads it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use esker_lang::{read_regular, unreadable};
use esker_state::{DEFAULT_WORKSPACE, PG_SETTING_NAMES, PgSettings, Postgres};
use esker_value::{Diagnostic, Environment, Text};
use serde_json::Value as Json;

use super::declared::{self, DeclaredBackend, Kind, LOCAL, PG};
use super::{record, workspace};
use crate::data_folder;
use crate::files::{self, has_content};

pub(crate) const STATE_FILE: &str = "terraform.tfstate";
pub(crate) const WORKSPACE_FOLDER: &str = "terraform.tfstate.d";

/// Where Terraform's state may be: by the configuration, by the last `terraform init`, or by default.
pub(crate) struct TerraformStates {
    environment: Environment,
    server: Option<Postgres>,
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
    /// Fails if the last `terraform init` put the state somewhere that Esker does not look.
    pub fn find(
        environment: &Environment,
        declared: Option<&DeclaredBackend>,
    ) -> Result<Self, Diagnostic> {
        let (server, (kind, recorded)) =
            (record::server(environment)?, recorded_backend(environment)?);
        let none = Self {
            environment: environment.clone(),
            server,
            default_files: Vec::new(),
            workspace_folders: Vec::new(),
        };
        match kind.as_str() {
            "" | LOCAL => {}
            PG if none.server.is_some() => return Ok(none),
            _ => return Err(elsewhere(environment, &kind)),
        }
        let in_order = |written: Option<&Text>, name: &str, usual: &str| {
            let paths = [written.map(Text::as_str), recorded[name].as_str(), Some(usual)];
            paths.into_iter().flatten().filter(|it| !it.is_empty()).map(PathBuf::from).collect()
        };
        let (path, folder) = match declared.map(|it| &it.kind) {
            Some(Kind::Local { path, workspace_dir }) => (path.as_ref(), workspace_dir.as_ref()),
            _ => (None, None),
        };
        Ok(Self {
            default_files: in_order(path, "path", STATE_FILE),
            workspace_folders: in_order(folder, "workspace_dir", WORKSPACE_FOLDER),
            ..none
        })
    }

    /// The one on the server comes first.
    pub fn states(&self, workspace: &str) -> Vec<TerraformState> {
        let in_table = self.server.as_ref().and_then(|server| {
            let text =
                server.terraform_state(workspace).map_err(|it| it.to_string()).transpose()?;
            Some(TerraformState { name: server.terraform_table(), path: None, text })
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
    pub fn folders(environment: &Environment) -> Vec<PathBuf> {
        let found = Self::find(environment, DeclaredBackend::in_folder(environment).as_ref());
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

    /// The default workspace, and each that has a row, or a folder with or without a state file.
    pub fn workspaces(&self) -> Result<BTreeSet<String>, Diagnostic> {
        let mut names = BTreeSet::from([DEFAULT_WORKSPACE.to_owned()]);
        for folder in
            self.workspace_folders.iter().filter(|it| self.environment.resolve(it).is_dir())
        {
            let entries: Vec<_> = std::fs::read_dir(self.environment.resolve(folder))
                .and_then(Iterator::collect)
                .map_err(|error| unreadable(&folder.to_string_lossy(), &error))?;
            let folders = entries.into_iter().filter(|entry| entry.path().is_dir());
            let found = folders.filter_map(|entry| entry.file_name().into_string().ok());
            names.extend(found);
        }
        names.extend(
            self.server
                .as_ref()
                .map(Postgres::terraform_workspaces)
                .transpose()?
                .unwrap_or_default(),
        );
        names.retain(|name| workspace::check_name(name).is_ok());
        Ok(names)
    }
}

/// The kind of backend that `terraform init` recorded, if any, and its settings. They may hold
/// credentials, so no error quotes them.
fn recorded_backend(environment: &Environment) -> Result<(String, Json), Diagnostic> {
    let path = record_path(environment);
    if !has_content(&environment.resolve(&path)) {
        return Ok(Default::default());
    }
    let name = path.to_string_lossy();
    let text =
        read_regular(&environment.resolve(&path)).map_err(|error| unreadable(&name, &error))?;
    let mut record: Json = serde_json::from_str(&text).map_err(|_| {
        Diagnostic::error(format!("`{name}`, which says where Terraform's state is, is not JSON"))
            .help("run `terraform init` again, or delete the file if there is no such state")
    })?;
    let kind =
        ["/backend/type", "/state_store/type"].iter().find_map(|it| record.pointer(it)?.as_str());
    let kind = kind.unwrap_or_default().to_owned();
    Ok((kind, record.pointer_mut("/backend/config").map(Json::take).unwrap_or_default()))
}

fn record_path(environment: &Environment) -> PathBuf {
    data_folder::terraforms(environment).join(STATE_FILE)
}

fn elsewhere(environment: &Environment, kind: &str) -> Diagnostic {
    let name = record_path(environment).display().to_string();
    let error = match kind {
        PG => Diagnostic::error("Terraform uses the backend `pg` here, and Esker does not"),
        _ => declared::unsupported(kind),
    };
    error
        .detail(format!(
            "`{name}` says that Terraform's state is there. Without that state, a plan would offer \
             to create every object a second time."
        ))
        .help(format!(
            "to move over, run `terraform state pull > FILE` and `esker state push FILE` in each \
             workspace; if there is no state to keep, delete `{name}`"
        ))
}

/// Those that `terraform init` recorded for the backend `pg`, with its `-backend-config`.
pub(crate) fn recorded_pg_settings(environment: &Environment) -> Result<PgSettings, Diagnostic> {
    let (kind, settings) = recorded_backend(environment)?;
    let names = PG_SETTING_NAMES.into_iter().filter(|_| kind == PG);
    let given = names.filter_map(|name| match &settings[name] {
        Json::Null => None,
        value => Some((name.into(), value.as_str().map_or_else(|| value.to_string(), Into::into))),
    });
    Ok(given.collect())
}
