//! The state that Terraform or OpenTofu has left in the folder or in PostgreSQL. Esker only ever reads it.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use esker_lang::{Backend, BackendSettings, read_regular, unreadable};
use esker_state::{DEFAULT_WORKSPACE, Postgres};
use esker_value::{Diagnostic, Text};
use serde_json::Value as Json;

use crate::{backend, selection};

pub(crate) const STATE_FILE: &str = "terraform.tfstate";
pub(crate) const WORKSPACE_FOLDER: &str = "terraform.tfstate.d";

/// Where Terraform's state may be: by the configuration, by the last `terraform init`, or by default.
#[derive(Default)]
pub(crate) struct Places {
    server: Option<Postgres>,
    default_files: Vec<PathBuf>,
    workspace_folders: Vec<PathBuf>,
}

/// One of Terraform's states.
pub(crate) struct Found {
    /// For messages.
    pub name: String,
    /// `None` if it is in a table.
    pub path: Option<PathBuf>,
    /// Or why it cannot be read.
    pub text: Result<String, String>,
}

impl Places {
    /// Fails if the last `terraform init` put the state somewhere that Esker does not look.
    pub fn new(configured: Option<&Backend>) -> Result<Self, Diagnostic> {
        let (server, (kind, recorded)) = (backend::server()?, recorded_backend()?);
        match kind.as_str() {
            "" | "local" => {}
            Backend::PG if server.is_some() => return Ok(Self { server, ..Self::default() }),
            _ => return Err(elsewhere(&kind)),
        }
        let in_order = |written: Option<&Text>, name: &str, usual: &str| {
            let paths = [written.map(Text::as_str), recorded[name].as_str(), Some(usual)];
            paths.into_iter().flatten().filter(|it| !it.is_empty()).map(PathBuf::from).collect()
        };
        let (path, folder) =
            configured.map(|it| (it.path.as_ref(), it.workspace_dir.as_ref())).unwrap_or_default();
        Ok(Self {
            server,
            default_files: in_order(path, "path", STATE_FILE),
            workspace_folders: in_order(folder, "workspace_dir", WORKSPACE_FOLDER),
        })
    }

    /// The one on the server comes first.
    pub fn states(&self, workspace: &str) -> Vec<Found> {
        let in_table = self.server.as_ref().and_then(|server| {
            let text =
                server.terraform_state(workspace).map_err(|it| it.to_string()).transpose()?;
            Some(Found { name: server.terraform_table(), path: None, text })
        });
        let in_file = self.state_file(workspace).map(|path| Found {
            name: path.display().to_string(),
            text: read_regular(&path).map_err(|error| error.to_string()),
            path: Some(path),
        });
        in_table.into_iter().chain(in_file).collect()
    }

    /// The folders in which Terraform keeps state files and their backups, or did so before it
    /// was given a backend.
    pub fn folders(&self) -> Vec<PathBuf> {
        let of_default =
            self.default_files.iter().filter_map(|file| file.parent().map(Path::to_owned));
        let parents = self
            .workspace_folders
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new(WORKSPACE_FOLDER)]);
        let of_others = parents.flat_map(std::fs::read_dir).flatten().flatten();
        of_default.chain(of_others.map(|entry| entry.path())).collect()
    }

    fn state_file(&self, workspace: &str) -> Option<PathBuf> {
        if workspace == DEFAULT_WORKSPACE {
            return self.default_files.iter().find(|path| has_content(path)).cloned();
        }
        let files = self.workspace_folders.iter().map(|it| it.join(workspace).join(STATE_FILE));
        files.into_iter().find(|path| has_content(path))
    }

    /// The default workspace, and each that has a row, or a folder with or without a state file.
    pub fn workspaces(&self) -> Result<BTreeSet<String>, Diagnostic> {
        let mut names = BTreeSet::from([DEFAULT_WORKSPACE.to_owned()]);
        for folder in self.workspace_folders.iter().filter(|folder| folder.is_dir()) {
            let entries: Vec<_> = std::fs::read_dir(folder)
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
        names.retain(|name| selection::check_name(name).is_ok());
        Ok(names)
    }
}

/// True as well where that cannot be told, as behind a broken link: it must not pass for no state.
pub(crate) fn has_content(path: &Path) -> bool {
    match path.metadata() {
        Ok(metadata) => metadata.len() > 0,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            path.is_symlink()
        }
        Err(_) => true,
    }
}

/// The kind of backend that `terraform init` recorded, if any, and its settings. They may hold
/// credentials, so no error quotes them.
fn recorded_backend() -> Result<(String, Json), Diagnostic> {
    let path = record_path();
    if !has_content(&path) {
        return Ok(Default::default());
    }
    let name = path.to_string_lossy();
    let text = read_regular(&path).map_err(|error| unreadable(&name, &error))?;
    let mut record: Json = serde_json::from_str(&text).map_err(|_| {
        Diagnostic::error(format!("`{name}`, which says where Terraform's state is, is not JSON"))
            .help("run `terraform init` again, or delete the file if there is no such state")
    })?;
    let kind =
        ["/backend/type", "/state_store/type"].iter().find_map(|it| record.pointer(it)?.as_str());
    let kind = kind.unwrap_or_default().to_owned();
    Ok((kind, record.pointer_mut("/backend/config").map(Json::take).unwrap_or_default()))
}

fn record_path() -> PathBuf {
    selection::terraforms_folder().join(STATE_FILE)
}

fn elsewhere(kind: &str) -> Diagnostic {
    let name = record_path().display().to_string();
    let undeclared =
        || Diagnostic::error("Terraform uses the backend `pg` here, and Esker does not");
    Backend::refusal(kind)
        .unwrap_or_else(undeclared)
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
pub(crate) fn recorded_pg_settings() -> Result<BackendSettings, Diagnostic> {
    let (kind, settings) = recorded_backend()?;
    let names = Backend::PG_SETTINGS.into_iter().filter(|_| kind == Backend::PG);
    let given = names.filter_map(|name| match &settings[name] {
        Json::Null => None,
        value => Some((name.into(), value.as_str().map_or_else(|| value.to_string(), Into::into))),
    });
    Ok(given.collect())
}
