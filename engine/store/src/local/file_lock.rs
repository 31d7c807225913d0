//! The operating system's lock on a whole file, of the kind that Terraform takes.

use std::fs::File;
use std::io;

/// False if another process has the lock. It lasts until `file` is closed.
#[cfg(unix)]
pub(super) fn try_lock(file: &File) -> io::Result<bool> {
    use nix::errno::Errno;
    use nix::fcntl::{FcntlArg, fcntl};
    // Terraform ignores `flock`. And a plain `fcntl` lock would end when this process closes any other handle on the file.
    #[cfg(target_os = "linux")]
    let taken = fcntl(file, FcntlArg::F_OFD_SETLK(&whole_file()));
    #[cfg(not(target_os = "linux"))]
    let taken = fcntl(file, FcntlArg::F_SETLK(&whole_file()));
    match taken {
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        taken => Ok(taken.map(|_| true)?),
    }
}

#[cfg(unix)]
pub(super) fn is_locked(file: &File) -> bool {
    use nix::fcntl::{FcntlArg, fcntl};
    let mut lock = whole_file();
    fcntl(file, FcntlArg::F_GETLK(&mut lock)).is_ok()
        && lock.l_type != nix::libc::F_UNLCK as nix::libc::c_short
}

#[cfg(unix)]
fn whole_file() -> nix::libc::flock {
    use nix::libc::{F_WRLCK, SEEK_SET, flock};
    flock { l_type: F_WRLCK as _, l_whence: SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 }
}

#[cfg(not(unix))]
pub(super) fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => Ok(false),
        taken => Ok(taken.map(|()| true)?),
    }
}

#[cfg(not(unix))]
pub(super) fn is_locked(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock))
}
