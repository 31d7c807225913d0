//! Lending the terminal to a child that asks on it, as `ssh` and `sudo` do.
//!
//! Only the foreground process group may read a terminal, and the system stops any other group that
//! tries. So Esker moves such a group to the foreground, until the group ends or another one asks.

use std::fs::File;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, getpgrp, kill_current_process_group, kill_process_group};
use rustix::termios::{tcgetpgrp, tcsetpgrp};

const DEVICE: &str = "/dev/tty";
/// The only argument of a helper process. See [`Terminal::take_back`].
const HELPER_ARGUMENT: &str = "--internal-take-terminal";
/// How often Esker looks whether it is in the foreground again.
const PAUSE: Duration = Duration::from_millis(100);

static TERMINAL: OnceLock<Option<Terminal>> = OnceLock::new();

/// Esker's controlling terminal.
pub struct Terminal {
    device: File,
    /// The group that it is lent to.
    borrower: Mutex<Option<Pid>>,
}

type Borrower<'a> = MutexGuard<'a, Option<Pid>>;

impl Terminal {
    pub fn get() -> Option<&'static Self> {
        let open = || Some(Self { device: File::open(DEVICE).ok()?, borrower: Mutex::default() });
        TERMINAL.get_or_init(open).as_ref()
    }

    /// Lets a stopped group go on in the foreground. If Esker itself is in the background, it stops
    /// as any job would, and waits for the foreground, or until `ended` is closed.
    pub fn lend(&self, group: Pid, ended: &Receiver<()>) {
        if !self.try_lend(group) {
            let _ = kill_current_process_group(Signal::TTIN);
            while !self.try_lend(group) {
                if ended.recv_timeout(PAUSE) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        }
        let _ = kill_process_group(group, Signal::CONT);
    }

    /// False while another job has the terminal. If the terminal is gone, the group will find out.
    fn try_lend(&self, group: Pid) -> bool {
        let mut borrower = self.borrower();
        self.take_back(&mut borrower);
        if tcgetpgrp(&self.device).is_ok_and(|foreground| foreground != getpgrp()) {
            return false;
        }
        *borrower = tcsetpgrp(&self.device, group).ok().map(|()| group);
        true
    }

    /// Sends Esker's group the signal of a key that was pressed while `group` had the terminal.
    pub fn pass_on(&self, signal: Signal, group: Pid) {
        if self.take_back_from(group) {
            let _ = kill_current_process_group(signal);
        }
    }

    /// Ctrl-Z suspends Esker. The group goes on, and asks for the terminal again if it needs it.
    pub fn suspend(&self, group: Pid) {
        self.pass_on(Signal::TSTP, group);
        let _ = kill_process_group(group, Signal::CONT);
    }

    /// Whether the group had it.
    pub fn take_back_from(&self, group: Pid) -> bool {
        let mut borrower = self.borrower();
        let had_it = *borrower == Some(group);
        if had_it {
            self.take_back(&mut borrower);
        }
        had_it
    }

    /// A process in the background can take the terminal only while it ignores SIGTTOU, which safe
    /// Rust cannot arrange. So a shell ignores the signal, and runs this program as a helper.
    fn take_back(&self, borrower: &mut Borrower<'_>) {
        if borrower.take().is_some_and(|group| tcgetpgrp(&self.device) == Ok(group))
            && let Ok(program) = std::env::current_exe()
        {
            let mut helper = Command::new("/bin/sh");
            helper.args(["-c", r#"trap '' INT TTOU; exec "$0" "$1""#]);
            let _ = helper.arg(program).arg(HELPER_ARGUMENT).stdin(Stdio::null()).output();
        }
    }

    fn borrower(&self) -> Borrower<'_> {
        self.borrower.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Call this before Esker reads the terminal itself, since a provider may still have it.
pub fn reclaim_terminal() {
    if let Some(Some(terminal)) = TERMINAL.get() {
        terminal.take_back(&mut terminal.borrower());
    }
}

/// Call this first of all. It gives an exit code if this process is only a helper that moves
/// Esker's group to the foreground.
pub fn run_as_terminal_helper() -> Option<ExitCode> {
    std::env::args_os().nth(1).filter(|it| it == HELPER_ARGUMENT)?;
    let is_done = File::open(DEVICE).is_ok_and(|device| tcsetpgrp(device, getpgrp()).is_ok());
    Some(if is_done { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
