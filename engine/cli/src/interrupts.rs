//! Stopping an apply on request.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use esker_core::CancellationToken;

/// How long an aborted apply has to kill its commands and close the state.
const GRACE: Duration = Duration::from_millis(500);
/// Signals this close together are one request. `timeout` signals Esker and then Esker's group.
const ECHO: Duration = Duration::from_millis(100);

/// After the first signal nothing new starts, and providers stop waiting. The second ends the
/// process. Between two applies there is nothing to wait for, so there the first one ends it.
#[derive(Clone, Default)]
pub(crate) struct Interrupts {
    pub stop: CancellationToken,
    /// Set soon after `stop`, once another signal would count as the second.
    pub can_abort: CancellationToken,
    pub abort: CancellationToken,
    /// How many root modules are being applied.
    applying: Arc<AtomicUsize>,
    clean_up: Arc<Mutex<Vec<CleanUp>>>,
}

type CleanUp = Box<dyn Fn() + Send>;

impl Interrupts {
    /// Must be called only once. It listens on a thread of its own, whatever the others wait for.
    pub fn listen() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (mut signals, interrupts) =
            (runtime.block_on(async { Signals::new() })?, Self::default());
        let this = interrupts.clone();
        let listening = async move {
            signals.first().await;
            this.stop.cancel();
            if this.applying.load(Ordering::SeqCst) > 0 {
                let echoes = async {
                    loop {
                        signals.next().await;
                    }
                };
                let _ = tokio::time::timeout(ECHO, echoes).await;
                this.can_abort.cancel();
                signals.next().await;
                this.abort.cancel();
                tokio::time::sleep(GRACE).await;
            }
            esker_process::reclaim_terminal();
            this.clean_up.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|it| it());
            std::process::exit(1);
        };
        // The thread never ends, and so is never joined.
        std::mem::forget(std::thread::Builder::new().spawn(move || runtime.block_on(listening))?);
        Ok(interrupts)
    }

    /// Adds to what is done before a signal ends the process. Each root module may hold a lock.
    pub fn before_exit(&self, clean_up: CleanUp) {
        self.clean_up.lock().unwrap_or_else(PoisonError::into_inner).push(clean_up);
    }

    /// While this is set for any root module, the first signal lets the running operations end.
    pub fn set_applying(&self, is_applying: bool) {
        match is_applying {
            true => self.applying.fetch_add(1, Ordering::SeqCst),
            false => self.applying.fetch_sub(1, Ordering::SeqCst),
        };
    }
}

use system::Signals;
pub(crate) use system::is_closed_terminal;

#[cfg(unix)]
mod system {
    use std::io;
    use std::os::unix::fs::FileTypeExt;
    use std::process::Command;

    use tokio::signal::unix::{Signal, SignalKind, signal};

    const EIO: i32 = 5;

    pub struct Signals {
        interrupt: Signal,
        terminate: Signal,
        /// `None` if it is ignored, as under `nohup`.
        hangup: Option<Signal>,
    }

    impl Signals {
        pub fn new() -> io::Result<Self> {
            let (interrupt, terminate) =
                (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            // A child inherits an ignored signal, so this one survives only if SIGHUP is ignored.
            let probe = Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).output();
            let is_ignored = probe.is_ok_and(|it| it.status.success());
            let hangup = (!is_ignored).then(|| signal(SignalKind::hangup())).transpose()?;
            Ok(Self { interrupt, terminate, hangup })
        }

        pub async fn first(&mut self) {
            let Some(mut hangup) = self.hangup.take() else { return self.next().await };
            tokio::select! { () = self.next() => {}, _ = hangup.recv() => {} }
        }

        /// SIGHUP is never a second request: a terminal that closes sends it more than once.
        pub async fn next(&mut self) {
            tokio::select! { _ = self.interrupt.recv() => {}, _ = self.terminate.recv() => {} }
        }
    }

    /// Whether a write to standard output failed because its terminal has been closed.
    pub fn is_closed_terminal(error: &io::Error) -> bool {
        use std::os::fd::AsFd;
        let output = || std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?).metadata();
        error.raw_os_error() == Some(EIO)
            && output().is_ok_and(|it| it.file_type().is_char_device())
    }
}

#[cfg(not(unix))]
mod system {
    pub struct Signals;

    impl Signals {
        pub fn new() -> std::io::Result<Self> {
            Ok(Self)
        }

        pub async fn first(&mut self) {
            self.next().await;
        }

        pub async fn next(&mut self) {
            let _ = tokio::signal::ctrl_c().await;
        }
    }

    pub fn is_closed_terminal(_: &std::io::Error) -> bool {
        false
    }
}
