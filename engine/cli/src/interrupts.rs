//! Stopping an apply on request.

use esker_core::CancellationToken;

/// Ctrl-C, and on Unix also SIGTERM.
pub(crate) struct Interrupts {
    #[cfg(unix)]
    signals: [tokio::signal::unix::Signal; 2],
}

impl Interrupts {
    pub fn listen() -> std::io::Result<Self> {
        #[cfg(unix)]
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self {
            #[cfg(unix)]
            signals: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?],
        })
    }

    async fn next(&mut self) {
        #[cfg(unix)]
        {
            let [interrupt, terminate] = &mut self.signals;
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        }
        #[cfg(not(unix))]
        let _ = tokio::signal::ctrl_c().await;
    }

    /// The first starts nothing new. The second ends the process, and leaves its intents open.
    pub async fn stop_gently(mut self, cancel: CancellationToken, say: impl Fn(&'static str)) {
        self.next().await;
        cancel.cancel();
        say("Stopping once the running operations are recorded. Interrupt again to stop at once.");
        self.next().await;
        std::process::exit(1);
    }
}
