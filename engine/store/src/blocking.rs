//! Running requests for a caller that blocks.

use std::sync::LazyLock;

use esker_value::Diagnostic;
use tokio::runtime::{Builder, Runtime};

use crate::store::Result;

static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());

/// It waits on a thread of its own, since the caller may be a task of another runtime. Tasks that
/// `work` spawns go on after it returns.
pub fn block_on<T: Send>(work: impl Future<Output = Result<T>> + Send) -> Result<T> {
    let runtime = RUNTIME.as_ref()?;
    let joined = std::thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join());
    joined.unwrap_or_else(|_| Err(Diagnostic::error("A request to the backend has crashed")))
}
