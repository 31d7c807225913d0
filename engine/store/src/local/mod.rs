//! The backend `local`: `terraform.tfstate`, under the lock that Terraform takes on the file itself.

mod file_lock;
mod state_file;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use esker_value::{Diagnostic, Environment};
use state_file::{Handle, StateFile};

use crate::lock_info::LockInfo;
use crate::settings::Settings;
use crate::store::{Attempt, DEFAULT_WORKSPACE, FileLock, FileStore, Result, StoredFile, Upload};

pub const STATE_FILE: &str = "terraform.tfstate";
pub const WORKSPACE_FOLDER: &str = "terraform.tfstate.d";

struct Local {
    environment: Environment,
    path: PathBuf,
    workspace_folder: PathBuf,
}

struct LocalLock {
    id: String,
    file: StateFile,
    handle: Handle,
    /// The workspace's own folder, unless it is the default one.
    folder: Option<PathBuf>,
    /// Set while the file exists only for the sake of the lock.
    is_placeholder: bool,
    has_backup: bool,
}

pub fn open(mut settings: Settings) -> Result<Arc<dyn FileStore>> {
    let path = settings.text("path", &[])?.unwrap_or(STATE_FILE.into()).into();
    let workspace_folder =
        settings.text("workspace_dir", &[])?.unwrap_or(WORKSPACE_FOLDER.into()).into();
    let environment = settings.environment().clone();
    settings.finish()?;
    Ok(Arc::new(Local { environment, path, workspace_folder }))
}

impl Local {
    fn name(&self, workspace: &str) -> PathBuf {
        match workspace {
            DEFAULT_WORKSPACE => self.path.clone(),
            _ => self.workspace_folder.join(workspace).join(STATE_FILE),
        }
    }

    fn file(&self, workspace: &str) -> StateFile {
        let name = self.name(workspace);
        StateFile::new(self.environment.resolve(&name), name)
    }
}

impl FileStore for Local {
    fn location(&self, workspace: &str) -> String {
        let name = self.name(workspace);
        name.strip_prefix(".").unwrap_or(&name).display().to_string()
    }

    fn workspaces(&self) -> Result<BTreeSet<String>> {
        let folder = self.environment.resolve(&self.workspace_folder);
        if !folder.exists() {
            return Ok(BTreeSet::new());
        }
        let entries: Vec<_> =
            fs::read_dir(folder).and_then(Iterator::collect).map_err(|error| {
                Diagnostic::error(format!(
                    "Cannot read `{}`: {error}",
                    self.workspace_folder.display()
                ))
            })?;
        let folders = entries.into_iter().filter(|entry| entry.path().is_dir());
        Ok(folders.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    fn get(&self, workspace: &str) -> Result<Option<StoredFile>> {
        Ok(self.file(workspace).read()?.map(|bytes| StoredFile { bytes, tag: None }))
    }

    fn try_lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt> {
        let file = self.file(workspace);
        let folder = (workspace != DEFAULT_WORKSPACE).then(|| file.folder());
        let is_placeholder = !file.exists() && folder.as_ref().is_none_or(|it| !it.exists());
        let Some(handle) = file.try_lock(&info.at(&self.location(workspace)))? else {
            return Ok(Attempt::HeldBy(file.lock_info()));
        };
        let lock = LocalLock {
            id: info.id.clone(),
            file,
            handle,
            folder,
            is_placeholder,
            has_backup: false,
        };
        Ok(Attempt::Locked(Box::new(lock)))
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        let file = self.file(workspace);
        Ok(file.is_locked().then(|| file.lock_info()))
    }

    fn lock_outlives_process(&self) -> bool {
        false
    }

    fn force_unlock(&self, workspace: &str, _: &str) -> Result {
        let summary = format!(
            "The lock on {} is released when its process exits, and cannot be force-unlocked",
            self.location(workspace)
        );
        Err(Diagnostic::error(summary).help("wait for that process, or interrupt it"))
    }
}

impl FileLock for LocalLock {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn put(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        if !self.has_backup {
            self.file.back_up()?;
            self.has_backup = true;
        }
        self.file.rewrite(&self.handle, upload.bytes)?;
        self.is_placeholder = false;
        Ok(None)
    }

    fn delete(&mut self) -> Result {
        Ok(self.folder.iter().try_for_each(fs::remove_dir_all)?)
    }

    fn unlock(self: Box<Self>) -> Result {
        self.file.remove_lock_info();
        if self.is_placeholder {
            self.file.remove_if_empty();
            // These fail, as they should, unless the folders are empty.
            let folders = self.folder.iter().flat_map(|folder| folder.ancestors().take(2));
            folders.for_each(|folder| drop(fs::remove_dir(folder)));
        }
        Ok(())
    }
}
