//! The writer's lock. The operating system holds it, so it dies with its process.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::StateError;

/// Long enough to outlast a reader that only asks whether the lock is held.
const LEAST_WAIT: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(20);
const IN_WORKSPACE: &str = " in the workspace ";

/// The right to write the state.
pub struct Lock {
    _file: File,
}

impl Lock {
    pub(crate) fn acquire(
        path: &Path,
        command: &str,
        workspace: &str,
        timeout: Duration,
    ) -> Result<Self, StateError> {
        let mut file = File::options().create(true).append(true).open(path)?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(_) if start.elapsed() < timeout.max(LEAST_WAIT) => std::thread::sleep(RETRY),
                Err(_) => return Err(StateError::Locked(signature(path))),
            }
        }
        // The name is a courtesy, and a full disk must not keep the lock from being taken.
        let process = std::process::id();
        let signature = format!("`esker {command}` (process {process}){IN_WORKSPACE}{workspace}");
        let _ = file.set_len(0).and_then(|()| file.write_all(signature.as_bytes()));
        Ok(Self { _file: file })
    }

    pub(crate) fn holder(path: &Path) -> Option<String> {
        let is_held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        File::open(path).is_ok_and(is_held).then(|| signature(path))
    }

    pub(crate) fn may_write(holder: &str, workspace: &str) -> bool {
        holder.rsplit_once(IN_WORKSPACE).is_none_or(|(_, name)| name == workspace)
    }
}

fn signature(path: &Path) -> String {
    let text = std::fs::read_to_string(path).ok().filter(|text| !text.is_empty());
    text.unwrap_or_else(|| "another process".into())
}
