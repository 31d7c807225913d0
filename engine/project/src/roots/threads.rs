//! Running work on several threads, each with a stack for evaluating expressions.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use esker_core::STACK_BYTES;

pub(super) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Runs `work` on this thread, and on up to `count - 1` others.
pub(super) fn on_each(count: usize, work: &(impl Fn() + Sync)) {
    thread::scope(|scope| {
        let start = || thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        // A thread that does not start leaves its share to the others.
        let others = Vec::from_iter((1..count).filter_map(|_| start().ok()));
        work();
        for other in others {
            other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
}

pub(super) fn map<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    on_each(cores().min(items.len()), &|| {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let own = Vec::from_iter(taken.map_while(|at| Some((at, work(items.get(at)?)))));
        results.lock().unwrap_or_else(PoisonError::into_inner).extend(own);
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
