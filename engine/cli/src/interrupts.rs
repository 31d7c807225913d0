//! Stopping an apply on request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use esker_core::CancellationToken;

/// How long an aborted apply has to kill its commands and close the state.
const GRACE: Duration = Duration::from_millis(500);

/// The first interrupt starts nothing new, and the second ends all. Between two applies there is
/// nothing to wait for, so there the first ends the process.
#[derive(Clone, Default)]
pub(crate) struct Interrupts {
    pub stop: CancellationToken,
    pub abort: CancellationToken,
    is_applying: Arc<AtomicBool>,
}

impl Interrupts {
    /// Must be called on the runtime, and only once.
    pub fn listen() -> std::io::Result<Self> {
        let (mut signals, interrupts) = (Signals::new()?, Self::default());
        let this = interrupts.clone();
        tokio::spawn(async move {
            signals.next().await;
            this.stop.cancel();
            if this.is_applying.load(Ordering::SeqCst) {
                signals.next().await;
                this.abort.cancel();
                tokio::time::sleep(GRACE).await;
            }
            std::process::exit(1);
        });
        Ok(interrupts)
    }

    /// For a command that has to clean up after the first interrupt, whenever that comes.
    pub fn wait_from_now_on(&self) {
        self.is_applying.store(true, Ordering::SeqCst);
    }

    pub async fn during<T>(&self, apply: impl Future<Output = T>) -> T {
        self.is_applying.store(true, Ordering::SeqCst);
        let result = apply.await;
        self.is_applying.store(false, Ordering::SeqCst);
        result
    }
}

/// Ctrl-C, and on Unix also SIGTERM.
struct Signals {
    #[cfg(unix)]
    streams: [tokio::signal::unix::Signal; 2],
}

impl Signals {
    fn new() -> std::io::Result<Self> {
        #[cfg(unix)]
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self {
            #[cfg(unix)]
            streams: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?],
        })
    }

    async fn next(&mut self) {
        #[cfg(unix)]
        {
            let [interrupt, terminate] = &mut self.streams;
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        }
        #[cfg(not(unix))]
        let _ = tokio::signal::ctrl_c().await;
    }
}
