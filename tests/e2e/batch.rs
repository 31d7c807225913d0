//! Many cases in one test.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;

/// Runs every job, on all cores, and then fails with the failures that they gave.
pub fn check_all<T: Sync>(jobs: &[T], check: impl Fn(&T) -> Vec<String> + Sync) {
    let queue = Mutex::new(jobs.iter());
    let next = || queue.lock().unwrap().next();
    let work = || std::iter::from_fn(next).flat_map(&check).collect::<Vec<_>>();
    let failures: Vec<String> = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{} failed:\n\n{}", failures.len(), failures.join("\n\n"));
}

/// Gives the message of a failed assertion, so that the other cases still run.
pub fn attempt<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        panic.downcast::<String>().map_or_else(|_| "see the panic above".into(), |text| *text)
    })
}

/// The usual seeds, or else the range in `ESKER_SEEDS`.
pub fn seeds(usual: Range<u64>) -> Vec<u64> {
    let Ok(range) = std::env::var("ESKER_SEEDS") else { return usual.collect() };
    let (first, end) = range.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).collect()
}
