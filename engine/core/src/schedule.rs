//! Runs the nodes of a graph, each as soon as those before it have succeeded.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock};

use esker_value::Diagnostic;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use tokio::task::{JoinError, JoinSet};

/// Enough for the deepest expression and value that the limits allow.
pub const STACK_BYTES: usize = 64 << 20;

/// Tasks beyond those that may wait on providers, so that evaluation goes on meanwhile.
const SPARE_TASKS: usize = 32;

/// Work in the shape of a graph, whose edges lead from earlier to later.
pub(crate) trait Job: Send + Sync + 'static {
    type Node: Sync;
    type Edge: Sync;

    fn graph(&self) -> &DiGraph<Self::Node, Self::Edge>;

    /// Whether the node only joins edges, and has no work of its own.
    fn is_barrier(&self, _node: NodeIndex) -> bool {
        false
    }

    /// Does a node's work, and says whether what comes after it may run.
    fn visit(self: Arc<Self>, node: NodeIndex) -> impl Future<Output = bool> + Send;

    fn report(&self, crash: Diagnostic);
}

/// A node after a failure, or in or after a cycle, is never visited. Says whether all succeeded.
pub(crate) async fn run<J: Job>(job: &Arc<J>, parallelism: usize) -> bool {
    // On a worker thread, handing on from one node to the next wakes no other thread.
    let coordinator =
        tokio::spawn(coordinate(job.clone(), parallelism.saturating_add(SPARE_TASKS)));
    coordinator.await.map_err(|error| job.report(crash(&error))).unwrap_or(false)
}

async fn coordinate<J: Job>(job: Arc<J>, most_tasks: usize) -> bool {
    let graph = job.graph();
    let mut waiting: Vec<usize> =
        graph.node_indices().map(|node| graph.neighbors_directed(node, Incoming).count()).collect();
    let mut ready: VecDeque<NodeIndex> =
        graph.node_indices().filter(|node| waiting[node.index()] == 0).collect();
    let (mut running, mut succeeded) = (JoinSet::new(), 0);
    loop {
        let next = if running.len() < most_tasks { ready.pop_front() } else { None };
        let done = match next {
            Some(node) if job.is_barrier(node) => node,
            Some(node) => {
                let job = job.clone();
                running.spawn(async move { job.visit(node).await.then_some(node) });
                continue;
            }
            None => match running.join_next().await {
                Some(Ok(Some(node))) => node,
                Some(Ok(None)) => continue,
                Some(Err(error)) => {
                    job.report(crash(&error));
                    continue;
                }
                None => return succeeded == graph.node_count(),
            },
        };
        succeeded += 1;
        let first_released = ready.len();
        for later in graph.neighbors_directed(done, Outgoing) {
            waiting[later.index()] -= 1;
            if waiting[later.index()] == 0 {
                ready.push_back(later);
            }
        }
        // petgraph lists the newest edge first, and work should start in the order of addresses.
        let released = ready.len() - first_released;
        (0..released / 2)
            .for_each(|at| ready.swap(first_released + at, first_released + released - 1 - at));
    }
}

/// Runs `work` for each of `0..count` on up to `width` tasks, and gives the results in order.
pub(crate) async fn for_each<T, F>(
    count: usize,
    width: usize,
    work: impl Fn(usize) -> F + Send + Sync + 'static,
) -> Result<Vec<T>, Diagnostic>
where
    T: Send + 'static,
    F: Future<Output = T> + Send + 'static,
{
    if count == 1 {
        return Ok(vec![work(0).await]);
    }
    let (shared, mut workers) = (Arc::new((AtomicUsize::new(0), work)), JoinSet::new());
    for _ in 0..width.min(count) {
        let shared = shared.clone();
        workers.spawn(async move {
            let mut results = Vec::new();
            loop {
                let at = shared.0.fetch_add(1, Ordering::Relaxed);
                if at >= count {
                    return results;
                }
                results.push((at, shared.1(at).await));
            }
        });
    }
    let mut results = Vec::with_capacity(count);
    while let Some(batch) = workers.join_next().await {
        results.extend(batch.map_err(|error| crash(&error))?);
    }
    results.sort_by_key(|(at, _)| *at);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Frees something large on another thread, so that neither the next step nor the exit waits.
pub(crate) fn dispose(garbage: impl Send + 'static) {
    // One thread that never ends, as glibc can crash in detaching a thread that is ending.
    static BIN: LazyLock<Sender<Box<dyn Send>>> = LazyLock::new(|| {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let _ = thread.spawn(move || receiver.into_iter().for_each(drop));
        sender
    });
    // If it did not start, the garbage is freed here.
    let _ = BIN.send(Box::new(garbage));
}

fn crash(error: &JoinError) -> Diagnostic {
    Diagnostic::error("Esker hit an internal error")
        .detail(error.to_string())
        .help("please report it")
}
