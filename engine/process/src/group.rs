//! A process group, led by a small shell that kills the group when Esker ends.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::terminal::Terminal;

/// A command and all that it starts. They are killed when this is dropped, or when Esker ends in
/// any way, unless [`Group::release`] was called.
pub struct Group {
    watchdog: Child,
    /// The thread that answers the watchdog's reports, and a channel whose closing ends its waits.
    /// Without a terminal there is nothing to report.
    listener: Option<(JoinHandle<()>, Sender<()>)>,
}

impl Group {
    /// Makes `command` join a new group when it is spawned. If the group is killed, the folder
    /// `scratch` is removed too.
    pub fn around(command: &mut Command, scratch: Option<&Path>) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", include_str!("watchdog.sh"), "esker-watchdog"]).args(scratch);
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut watchdog = shell.spawn().map_err(|error| {
            io::Error::other(format!("/bin/sh, which watches over it, does not start: {error}"))
        })?;
        let (id, output) = (Pid::from_child(&watchdog), watchdog.stdout.take());
        let mut group = Self { watchdog, listener: None };
        let mut reports = output.into_iter().flat_map(|it| BufReader::new(it).lines());
        // The first line says that the traps are set.
        reports.next().ok_or_else(|| io::Error::other("/bin/sh has ended too early"))??;
        if let Some(terminal) = Terminal::get() {
            let (running, ended) = mpsc::channel();
            let listen = move || {
                for report in reports.map_while(Result::ok) {
                    match report.as_str() {
                        "ask" => terminal.lend(id, &ended),
                        "interrupt" => terminal.pass_on(Signal::INT, id),
                        "quit" => terminal.pass_on(Signal::QUIT, id),
                        "suspend" => terminal.suspend(id),
                        _ => {}
                    }
                }
                terminal.take_back_from(id);
            };
            group.listener = Some((std::thread::Builder::new().spawn(listen)?, running));
        }
        command.process_group(id.as_raw_pid());
        Ok(group)
    }

    /// For when the command has ended. What it left running on purpose, such as a daemon, lives on.
    pub fn release(mut self) {
        // This fails only if the command has killed its own group.
        let _ = self.watchdog.stdin.as_mut().map(|input| input.write_all(b"\n"));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        drop(self.watchdog.stdin.take());
        // A watchdog that someone has stopped would never end.
        let _ = kill_process_group(Pid::from_child(&self.watchdog), Signal::CONT);
        if let Some((listener, running)) = self.listener.take() {
            drop(running);
            let _ = listener.join();
        }
        let _ = self.watchdog.wait();
    }
}
