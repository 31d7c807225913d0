//! The versions of a shared file that one folder has seen.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use esker_store::{Archive, FileVersion, Result};

/// Each is a whole file, so older ones are dropped.
const MOST_VERSIONS: usize = 50;

/// For one workspace. Its files are as they were stored, and so are encrypted if the state is.
pub(super) struct FolderArchive(PathBuf);

impl FolderArchive {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }
}

impl Archive for FolderArchive {
    fn list(&self, _: &str) -> Result<Vec<FileVersion>> {
        let mut found = Vec::new();
        for entry in absent_as_none(fs::read_dir(&self.0))?.into_iter().flatten() {
            let entry = entry?;
            let id = entry.file_name().to_string_lossy().into_owned();
            if !id.starts_with('.') {
                let time =
                    entry.metadata()?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
                found.push((
                    time,
                    FileVersion { id, time: time.as_secs().cast_signed(), user: None },
                ));
            }
        }
        found.sort_by(|a, b| (a.0, &a.1.id).cmp(&(b.0, &b.1.id)));
        Ok(found.into_iter().map(|(_, version)| version).collect())
    }

    fn get(&self, _: &str, id: &str) -> Result<Option<Vec<u8>>> {
        Ok(absent_as_none(fs::read(self.0.join(id)))?)
    }

    fn add(&self, workspace: &str, id: &str, bytes: &[u8]) -> Result {
        if !self.0.join(id).exists() {
            write_private(&self.0.join(id), bytes)?;
        }
        let all = self.list(workspace)?;
        all.iter().rev().skip(MOST_VERSIONS).try_for_each(|old| self.remove(workspace, &old.id))
    }

    fn remove(&self, _: &str, id: &str) -> Result {
        Ok(absent_as_none(fs::remove_file(self.0.join(id))).map(drop)?)
    }
}

pub(super) fn absent_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// Replaces a file in one durable step, and gives it open for more. Only its owner may read it.
pub(super) fn write_private(path: &Path, bytes: &[u8]) -> io::Result<fs::File> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    let file = draft.persist(path)?;
    // Not every system can sync a folder.
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
    Ok(file)
}
