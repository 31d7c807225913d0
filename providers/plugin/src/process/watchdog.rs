//! Ends a provider when Esker ends, however that comes about. By itself, a provider lives on.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// The second `read` returns when the pipe closes, which the system sees to when Esker is killed.
const SCRIPT: &str = r#"trap '' INT TERM HUP; read id && { read _; kill -9 "$id"; }; rm -rf "$0""#;

/// Drop it as soon as the provider has ended, since its id may then be given to another process.
pub struct Watchdog {
    shell: Option<Child>,
    _socket_folder: TempDir,
}

impl Watchdog {
    pub fn start(socket_folder: TempDir) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).arg(socket_folder.path());
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let shell = cfg!(unix).then(|| shell.spawn()).transpose().map_err(|error| {
            io::Error::other(format!("/bin/sh, which watches over it, does not start: {error}"))
        })?;
        Ok(Self { shell, _socket_folder: socket_folder })
    }

    pub fn watch(&mut self, process_id: u32) -> io::Result<()> {
        let pipe = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut());
        pipe.map_or(Ok(()), |pipe| pipe.write_all(format!("{process_id}\n").as_bytes()))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(shell) = &mut self.shell {
            let _ = shell.kill().and_then(|()| shell.wait());
        }
    }
}
