//! Waiting for a node to work through a version of a deployment.

use std::time::Duration;

use esker_http::Poll;
use esker_provider::{Diagnostic, Result};
use serde::{Deserialize, Serialize};

use crate::grid::TRIES;
use crate::node::Node;
use crate::wire::{Deployment, Workload};

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_STALL: Duration = Duration::from_secs(240);

/// The workloads that a version touches.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Awaited {
    pub contract: u64,
    pub version: u32,
    pub added: Vec<String>,
    changed: Vec<String>,
    removed: Vec<String>,
}

pub(super) struct Finished {
    pub held: Deployment,
    pub failed: Vec<Workload>,
}

enum Progress {
    Open(Vec<String>),
    Finished(Finished),
}

impl Awaited {
    pub fn new(old: &Deployment, new: &Deployment) -> Self {
        let touched = new.workloads.iter().filter(|it| it.version == new.version);
        let (changed, added) =
            touched.map(|it| it.name.clone()).partition(|it| old.workload(it).is_some());
        let removed = old.workloads.iter().map(|it| it.name.clone());
        let removed = removed.filter(|name| new.workload(name).is_none()).collect();
        Self { contract: new.contract_id, version: new.version, added, changed, removed }
    }

    /// What a node is still setting up, if anything.
    pub fn unfinished(held: &Deployment) -> Option<Self> {
        let mut old = held.clone();
        old.workloads.retain(|it| it.result.state != "init");
        (old.workloads.len() < held.workloads.len()).then(|| Self::new(&old, held))
    }

    /// It goes on past a failure: the contract's hash must stay until the node has done all.
    pub async fn wait(&self, node: Node<'_>) -> Result<Finished> {
        let start = || {
            Poll::doubling(&node.grid.chain.environment, FIRST_PAUSE, LONGEST_PAUSE, LONGEST_STALL)
        };
        let (mut poll, mut open, mut misses) = (start()?, Vec::new(), 0);
        loop {
            match self.look(node).await {
                Ok(Progress::Finished(finished)) => return Ok(finished),
                Ok(Progress::Open(now)) => {
                    if now != open {
                        poll = start()?;
                    }
                    (open, misses) = (now, 0);
                }
                Err(error) if misses + 1 == TRIES => return Err(error),
                Err(_) => misses += 1,
            }
            let pause = poll.pause().ok_or_else(|| {
                Diagnostic::error(format!("Node {} has made no progress for 4 minutes", node.id))
                    .detail(format!("the node has not finished deploying `{}`", open.join("`, `")))
            })?;
            tokio::time::sleep(pause).await;
        }
    }

    async fn look(&self, node: Node<'_>) -> Result<Progress> {
        let log = node.changes(self.contract).await?;
        let (mut open, mut failed) = (Vec::new(), Vec::new());
        for name in self.added.iter().chain(&self.changed) {
            match log.iter().rfind(|it| it.name == *name && it.version == self.version) {
                Some(last) if last.result.state == "ok" => {}
                Some(last) if last.result.state != "init" => failed.push(last.clone()),
                _ => open.push(name.clone()),
            }
        }
        if !open.is_empty() {
            return Ok(Progress::Open(open));
        }
        let held = node.deployment(self.contract).await?.ok_or_else(|| {
            Diagnostic::error(format!("Node {} has lost deployment {}", node.id, self.contract))
        })?;
        open.extend(self.removed.iter().filter(|name| held.workload(name).is_some()).cloned());
        if !open.is_empty() {
            return Ok(Progress::Open(open));
        }
        failed.extend(self.clashes(node, &held).await?);
        Ok(Progress::Finished(Finished { held, failed }))
    }

    /// The new machines whose address another run has taken in the meantime. A node does not check
    /// that. The run that finishes last always sees both machines, and gives way.
    async fn clashes(&self, node: Node<'_>, held: &Deployment) -> Result<Vec<Workload>> {
        let added = self.added.iter().filter_map(|name| held.workload(name));
        let mut machines =
            Vec::from_iter(added.filter(|it| it.is_machine() && !it.has_failed()).cloned());
        let Some(first) = machines.first() else { return Ok(machines) };
        let used = node.private_addresses(first.network()).await?;
        machines.retain(|machine| used.iter().filter(|it| *it == machine.address()).count() > 1);
        for machine in &mut machines {
            machine.result.state = "error".into();
            machine.result.message =
                format!("another VM took {} at the same time, so apply again", machine.address());
        }
        Ok(machines)
    }
}

/// Names each workload, with its state and the node's words.
pub(super) fn failures(node: u32, failed: &[Workload]) -> Diagnostic {
    let names: Vec<&str> = failed.iter().map(|it| it.name.as_str()).collect();
    let lines =
        failed.iter().map(|it| format!("{} ({}): {}", it.name, it.result.state, it.result.message));
    Diagnostic::error(format!("`{}` failed on node {node}", names.join("`, `")))
        .detail(lines.collect::<Vec<_>>().join("\n"))
}
