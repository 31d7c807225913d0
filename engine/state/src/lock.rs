//! The writer's lock. The operating system holds it, so it dies with its process.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::StateError;

/// Long enough to outlast a reader that only asks whether the lock is held.
const LEAST_WAIT: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(20);

/// The right to write the state.
pub struct Lock {
    _file: File,
}

impl Lock {
    pub(crate) fn acquire(
        path: &Path,
        command: &str,
        timeout: Duration,
    ) -> Result<Self, StateError> {
        let mut file = File::options().create(true).append(true).open(path)?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(_) if start.elapsed() < timeout.max(LEAST_WAIT) => std::thread::sleep(RETRY),
                Err(_) => {
                    let holder = std::fs::read_to_string(path).ok().filter(|text| !text.is_empty());
                    return Err(StateError::Locked(
                        holder.unwrap_or_else(|| "another process".into()),
                    ));
                }
            }
        }
        // The name is a courtesy, and a full disk must not keep the lock from being taken.
        let _ = file
            .set_len(0)
            .and_then(|()| write!(file, "`esker {command}` (process {})", std::process::id()));
        Ok(Self { _file: file })
    }

    pub(crate) fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
