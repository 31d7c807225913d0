//! One state file, and the files beside it.
//!
//! It is rewritten in place. A Terraform that waits for the lock keeps the file open, and would
//! write its result into one that a rename had replaced.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use esker_value::Diagnostic;
use serde::de::IgnoredAny;

use super::file_lock;
use crate::lock_info::LockInfo;
use crate::store::Result;

/// How long a reader waits for another program to finish a rewrite: so many pauses of this length.
const READ_ATTEMPTS: usize = 20;
const READ_PAUSE: Duration = Duration::from_millis(50);

/// The files that this process has locked. Outside Linux, closing a second handle on one would
/// end its lock, or the lock would keep that handle from reading. So all reading goes through the first.
static LOCKED: Mutex<Vec<(PathBuf, Weak<Mutex<File>>)>> = Mutex::new(Vec::new());

pub(super) type Handle = Arc<Mutex<File>>;

pub(super) struct StateFile {
    path: PathBuf,
    /// For messages.
    name: PathBuf,
}

impl StateFile {
    pub fn new(path: PathBuf, name: PathBuf) -> Self {
        Self { path, name }
    }

    pub fn folder(&self) -> PathBuf {
        self.path.with_file_name("")
    }

    /// True for a broken link too, which must not pass for no state.
    pub fn exists(&self) -> bool {
        !self.path.symlink_metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound)
    }

    /// A file that is empty or cut short may be in the middle of a rewrite, or have died in one.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        let mut attempts = 0;
        let bytes = loop {
            if !self.exists() {
                return Ok(None);
            }
            let bytes = self.contents().map_err(self.failed("read"))?;
            if is_whole(&bytes) {
                return Ok(Some(bytes));
            }
            if let Some(draft) = fs::read(self.draft()).ok().filter(|it| is_whole(it)) {
                return Ok(Some(draft));
            }
            attempts += 1;
            let is_busy = self.own_handle().is_none() && self.is_locked();
            if attempts > if is_busy { READ_ATTEMPTS } else { 1 } {
                break bytes;
            }
            std::thread::sleep(if is_busy { READ_PAUSE } else { Duration::ZERO });
        };
        if bytes.is_empty() && fs::metadata(self.backup()).is_ok_and(|it| it.len() > 0) {
            let name = self.name.display();
            return Err(Diagnostic::error(format!("`{name}` is empty, and its backup is not"))
                .help(format!(
                    "restore it from `{name}.backup`, or delete both files if there is no state"
                )));
        }
        Ok(Some(bytes))
    }

    /// It creates the file, empty. `None` if another has the lock.
    pub fn try_lock(&self, info: &LockInfo) -> Result<Option<Handle>> {
        let mut locked = LOCKED.lock().unwrap_or_else(PoisonError::into_inner);
        locked.retain(|(_, handle)| handle.strong_count() > 0);
        if locked.iter().any(|(path, _)| *path == self.path) {
            return Ok(None);
        }
        fs::create_dir_all(self.folder()).map_err(self.failed("create"))?;
        let file = private().read(true).open(&self.path).map_err(self.failed("open"))?;
        // The last holder may have removed an empty file just as it was opened here.
        if !file_lock::try_lock(&file).map_err(self.failed("lock"))? || !is_at(&file, &self.path) {
            return Ok(None);
        }
        // The name is a courtesy, and a full disk must not keep the lock from being taken.
        let _ = fs::write(self.lock_info_path(), info.to_json());
        let handle = Arc::new(Mutex::new(file));
        locked.push((self.path.clone(), Arc::downgrade(&handle)));
        Ok(Some(handle))
    }

    pub fn is_locked(&self) -> bool {
        self.own_handle().is_some()
            || File::open(&self.path).is_ok_and(|it| file_lock::is_locked(&it))
    }

    pub fn lock_info(&self) -> LockInfo {
        LockInfo::from_json(&fs::read(self.lock_info_path()).unwrap_or_default())
    }

    pub fn remove_lock_info(&self) {
        let _ = fs::remove_file(self.lock_info_path());
    }

    pub fn remove_if_empty(&self) {
        if fs::metadata(&self.path).is_ok_and(|it| it.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }

    /// As Terraform does before a run's first change.
    pub fn back_up(&self) -> Result {
        let Some(old) = self.read()?.filter(|it| !it.is_empty()) else { return Ok(()) };
        write_whole(&self.backup(), &old).map_err(self.failed("back up"))
    }

    /// A whole copy is on disk first, from which a reader recovers after a crash.
    pub fn rewrite(&self, handle: &Handle, bytes: &[u8]) -> Result {
        let rewrite = || {
            let unfinished = self.sibling(".esker-part");
            write_whole(&unfinished, bytes).and_then(|()| fs::rename(unfinished, self.draft()))?;
            let mut file = handle.lock().unwrap_or_else(PoisonError::into_inner);
            if !is_at(&file, &self.path) {
                return Err(io::Error::other("it was removed or replaced while it was locked"));
            }
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(bytes)?;
            file.sync_all()?;
            fs::remove_file(self.draft())
        };
        rewrite().map_err(self.failed("write"))
    }

    fn contents(&self) -> io::Result<Vec<u8>> {
        if !fs::metadata(&self.path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let Some(handle) = self.own_handle() else { return fs::read(&self.path) };
        let (mut file, mut bytes) =
            (handle.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
        file.rewind()?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    }

    fn own_handle(&self) -> Option<Handle> {
        let locked = LOCKED.lock().unwrap_or_else(PoisonError::into_inner);
        locked.iter().filter(|(path, _)| *path == self.path).find_map(|(_, it)| it.upgrade())
    }

    fn failed(&self, verb: &'static str) -> impl Fn(io::Error) -> Diagnostic {
        move |error| Diagnostic::error(format!("Cannot {verb} `{}`: {error}", self.name.display()))
    }

    fn backup(&self) -> PathBuf {
        self.sibling(".backup")
    }

    fn draft(&self) -> PathBuf {
        self.sibling(".esker-new")
    }

    fn sibling(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    fn lock_info_path(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.path.with_file_name(format!(".{}.lock.info", name.trim_start_matches('.')))
    }
}

fn is_whole(bytes: &[u8]) -> bool {
    esker_value::decode_text(bytes)
        .is_ok_and(|text| serde_json::from_str::<IgnoredAny>(&text).is_ok())
}

fn private() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true);
    options
}

fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = private().truncate(true).open(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let both = file.metadata().ok().zip(fs::metadata(path).ok());
    both.is_some_and(|(a, b)| (a.dev(), a.ino()) == (b.dev(), b.ino()))
}

/// An open file cannot be replaced there.
#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> bool {
    true
}
