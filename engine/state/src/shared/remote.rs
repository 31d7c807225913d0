//! One workspace's file in its store, and the local files that belong to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use esker_store::{Archive, Cipher, FileStore, FileVersion};

use super::archive::FolderArchive;
use super::document::Document;
use crate::error::Result;

#[derive(Clone)]
pub(super) struct RemoteFile {
    store: Arc<dyn FileStore>,
    cipher: Option<Arc<dyn Cipher>>,
    workspace: String,
    folder: PathBuf,
    own_archive: Arc<FolderArchive>,
}

/// The file as it was read or stored last.
#[derive(Clone)]
pub(super) struct Fetched {
    pub document: Arc<Document>,
    pub bytes: Arc<Vec<u8>>,
    pub tag: Option<String>,
}

/// The earlier versions of a file, oldest first.
pub(super) struct Versions {
    pub all: Vec<FileVersion>,
    /// If not, they are the store's own.
    pub are_archived: bool,
}

impl RemoteFile {
    /// `work_folder` is for all files that the root module may use.
    pub fn new(
        store: Arc<dyn FileStore>,
        cipher: Option<Arc<dyn Cipher>>,
        work_folder: &Path,
        workspace: &str,
    ) -> Self {
        let hash = digest(&SHA256, store.location(workspace).as_bytes());
        let name: String = hash.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let folder = work_folder.join(name);
        let own_archive = Arc::new(FolderArchive::new(folder.join("versions")));
        Self { store, cipher, workspace: workspace.into(), folder, own_archive }
    }

    pub fn store(&self) -> &dyn FileStore {
        &*self.store
    }

    pub fn cipher(&self) -> Option<&dyn Cipher> {
        self.cipher.as_deref()
    }

    pub fn workspace(&self) -> &str {
        &self.workspace
    }

    pub fn local_path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn fetch(&self) -> Result<Fetched> {
        let (bytes, tag) =
            self.store.get(&self.workspace)?.map(|it| (it.bytes, it.tag)).unwrap_or_default();
        Ok(Fetched { document: Arc::new(self.parse(&bytes)?), bytes: Arc::new(bytes), tag })
    }

    pub fn versions(&self) -> Result<Versions> {
        Ok(match self.store.versions(&self.workspace)? {
            Some(all) => Versions { all, are_archived: false },
            None => Versions { all: self.archive().list(&self.workspace)?, are_archived: true },
        })
    }

    /// The bytes of one of `versions`.
    pub fn version(&self, versions: &Versions, id: &str) -> Result<Option<Vec<u8>>> {
        Ok(match versions.are_archived {
            true => self.archive().get(&self.workspace, id)?,
            false => self.store.get_version(&self.workspace, id)?,
        })
    }

    pub fn parse(&self, bytes: &[u8]) -> Result<Document> {
        Document::read(bytes, self.cipher(), &self.workspace, &self.store.location(&self.workspace))
    }

    /// Keeps the files from before and after a run, unless the store keeps its own versions.
    pub fn archive_run(&self, before: &Fetched, after: &Fetched) -> Result {
        if self.store.versions(&self.workspace)?.is_some() {
            return Ok(());
        }
        let (archive, workspace) = (self.archive(), &self.workspace);
        // Versions from before a change of encryption may hold in the clear what is now secret.
        let is_recrypted = before.document.is_outdated;
        if is_recrypted {
            archive.list(workspace)?.iter().try_for_each(|it| archive.remove(workspace, &it.id))?;
        }
        for file in
            [before, after].into_iter().skip(is_recrypted.into()).filter(|it| it.document.exists())
        {
            let version = &file.document.state.version;
            let id = format!(
                "{:020}-{:08x}",
                version.serial,
                crc32fast::hash(version.lineage.as_bytes())
            );
            archive.add(workspace, &id, &file.bytes)?;
        }
        Ok(())
    }

    /// Erases the archived versions before a serial, and gives their number. `None` if the versions
    /// are the store's own.
    pub fn prune(&self, oldest: u64, is_dry_run: bool) -> Result<Option<u64>> {
        let Versions { mut all, are_archived: true } = self.versions()? else { return Ok(None) };
        all.retain(|it| it.id < format!("{oldest:020}"));
        for version in all.iter().filter(|_| !is_dry_run) {
            self.archive().remove(&self.workspace, &version.id)?;
        }
        Ok(Some(all.len() as u64))
    }

    fn archive(&self) -> &dyn Archive {
        self.store.archive().unwrap_or(&*self.own_archive)
    }
}
