//! Proof that a lock in the store is this folder's own, and of whether its process still lives.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::archive::write_private;

/// A file that names the lock. The operating system locks it for as long as the process lives.
pub(super) struct LockClaim {
    path: PathBuf,
    file: File,
}

#[derive(PartialEq, Eq)]
pub(super) enum Claimant {
    Running,
    Dead,
    /// The lock was taken in another folder, or by another program.
    Unknown,
}

impl LockClaim {
    /// It comes before the attempt to lock, so that no kill leaves a lock without its claim. Each
    /// attempt has a file of its own in `folder`.
    pub fn new(folder: &Path, id: &str) -> io::Result<Self> {
        let path = folder.join(uuid::Uuid::new_v4().to_string());
        let mut claim = Self { file: write_private(&path, b"")?, path };
        claim.file.try_lock()?;
        claim.add_id(id).map(|()| claim)
    }

    /// For a store that gives the lock an id of its own.
    pub fn add_id(&mut self, id: &str) -> io::Result<()> {
        let line = line_for(&self.file, id)?;
        writeln!(self.file, "{line}")
    }

    pub fn claimant(folder: &Path, id: &str) -> Claimant {
        let names_lock = |path: &Path, file: &File| {
            let (line, text) = (line_for(file, id).ok()?, fs::read_to_string(path).ok()?);
            text.lines().any(|it| it == line).then_some(())
        };
        let claim = claims(folder).find_map(|(path, file)| names_lock(&path, &file).map(|()| file));
        match claim.map(|file| file.try_lock_shared()) {
            Some(Ok(())) => Claimant::Dead,
            Some(Err(TryLockError::WouldBlock)) => Claimant::Running,
            _ => Claimant::Unknown,
        }
    }

    /// For when a new lock has been taken, so that those of dead processes are gone.
    pub fn remove_dead(folder: &Path) {
        let has_text = |file: &File| file.metadata().is_ok_and(|it| it.len() > 0);
        let dead =
            claims(folder).filter(|(_, file)| has_text(file) && file.try_lock_shared().is_ok());
        dead.for_each(|(path, _)| drop(fs::remove_file(path)));
    }

    /// For when the lock has ended, or was never taken.
    pub fn withdraw(self) {
        let _ = fs::remove_file(self.path);
    }
}

fn claims(folder: &Path) -> impl Iterator<Item = (PathBuf, File)> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter_map(|path| File::open(&path).ok().map(|file| (path, file)))
}

/// A copy of the file, as in a CI cache, proves nothing. So the line names the very file.
fn line_for(file: &File, id: &str) -> io::Result<String> {
    let metadata = file.metadata()?;
    #[cfg(unix)]
    let number = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let number = 0;
    let (host, born) = (whoami::hostname().unwrap_or_default(), metadata.created().ok());
    Ok(format!("{id:?} {host:?} {number} {born:?}"))
}
