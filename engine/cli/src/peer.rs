//! The state that Terraform or OpenTofu has left in the folder. Esker only ever reads it.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use esker_install::LockFile;
use esker_lang::{Backend, read_regular, unreadable};
use esker_state::DEFAULT_WORKSPACE;
use esker_value::{Diagnostic, ProviderSource, Text};
use serde_json::Value as Json;

use crate::selection;

const STATE_FILE: &str = "terraform.tfstate";
const WORKSPACE_FOLDER: &str = "terraform.tfstate.d";

/// Where local state may be: by the configuration, by the last `terraform init`, or by default.
pub(crate) struct Places {
    default_files: Vec<PathBuf>,
    workspace_folders: Vec<PathBuf>,
}

impl Places {
    /// Fails if the last `terraform init` put the state somewhere that Esker cannot read.
    pub fn new(configured: Option<&Backend>) -> Result<Self, Diagnostic> {
        let recorded = recorded_settings()?;
        let in_order = |written: Option<&Text>, name: &str, usual: &str| {
            let paths = [written.map(Text::as_str), recorded[name].as_str(), Some(usual)];
            paths.into_iter().flatten().filter(|it| !it.is_empty()).map(PathBuf::from).collect()
        };
        let (path, folder) =
            configured.map(|it| (it.path.as_ref(), it.workspace_dir.as_ref())).unwrap_or_default();
        Ok(Self {
            default_files: in_order(path, "path", STATE_FILE),
            workspace_folders: in_order(folder, "workspace_dir", WORKSPACE_FOLDER),
        })
    }

    pub fn state_file(&self, workspace: &str) -> Option<PathBuf> {
        if workspace == DEFAULT_WORKSPACE {
            return self.default_files.iter().find(|path| has_content(path)).cloned();
        }
        let files = self.workspace_folders.iter().map(|it| it.join(workspace).join(STATE_FILE));
        files.into_iter().find(|path| has_content(path))
    }

    /// The default workspace, and each that has a folder, with or without a state file.
    pub fn workspaces(&self) -> Result<BTreeSet<String>, Diagnostic> {
        let mut names = BTreeSet::from([DEFAULT_WORKSPACE.to_owned()]);
        for folder in self.workspace_folders.iter().filter(|folder| folder.is_dir()) {
            let entries: Vec<_> = std::fs::read_dir(folder)
                .and_then(Iterator::collect)
                .map_err(|error| unreadable(&folder.to_string_lossy(), &error))?;
            let folders = entries.into_iter().filter(|entry| entry.path().is_dir());
            let found = folders.filter_map(|entry| entry.file_name().into_string().ok());
            names.extend(found.filter(|name| selection::check_name(name).is_ok()));
        }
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

/// The settings of the local backend that `terraform init` recorded, or null. The record of
/// another backend may hold credentials, so no error quotes it.
fn recorded_settings() -> Result<Json, Diagnostic> {
    let path = selection::terraforms_folder().join(STATE_FILE);
    if !has_content(&path) {
        return Ok(Json::Null);
    }
    let name = path.to_string_lossy();
    let text = read_regular(&path).map_err(|error| unreadable(&name, &error))?;
    let mut record: Json = serde_json::from_str(&text).map_err(|_| {
        Diagnostic::error(format!("`{name}`, which says where Terraform's state is, is not JSON"))
            .help("run `terraform init` again, or delete the file if there is no such state")
    })?;
    let kind =
        ["/backend/type", "/state_store/type"].iter().find_map(|it| record.pointer(it)?.as_str());
    if let Some(refusal) = kind.filter(|kind| !kind.is_empty()).and_then(Backend::refusal) {
        return Err(refusal
            .detail(format!(
                "`{name}` says that Terraform's state is there. Without that state, a plan would \
                 offer to create every object a second time."
            ))
            .help(format!(
                "to move over, run `terraform state pull > FILE` and `esker state push FILE` in \
                 each workspace; if there is no state to keep, delete `{name}`"
            )));
    }
    Ok(record.pointer_mut("/backend/config").map(Json::take).unwrap_or_default())
}

/// The providers in the dependency lock file. They are only a hint, so a bad file gives none.
pub(crate) fn locked_providers() -> Vec<ProviderSource> {
    let lock = LockFile::read(Path::new(".")).unwrap_or_default();
    lock.versions().map(|(source, _)| source.clone()).collect()
}
