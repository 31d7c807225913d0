//! The threads on which plans, applies and providers run.

use std::sync::OnceLock;

use esker_core::STACK_BYTES;
use tokio::runtime::{Builder, Runtime};

use crate::result::Result;

/// Each has a large stack, as every thread of the runtime has.
const BLOCKING_THREADS: usize = 16;

/// It starts on first use, as commands that only read state need none.
#[derive(Default)]
pub(crate) struct LazyRuntime(OnceLock<std::io::Result<Runtime>>);

impl LazyRuntime {
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let runtime = self.0.get_or_init(|| {
            Builder::new_multi_thread()
                .enable_all()
                .thread_stack_size(STACK_BYTES)
                .max_blocking_threads(BLOCKING_THREADS)
                .build()
        });
        let runtime = runtime.as_ref()?;
        Ok(runtime.block_on(work))
    }
}

impl Drop for LazyRuntime {
    /// The exit does not wait for blocked calls. No thread is detached, as glibc can crash in
    /// detaching one that is ending: the runtime joins its own, and this handle is never dropped.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            std::mem::forget(std::thread::Builder::new().spawn(move || drop(runtime)));
        }
    }
}
