//! Whether a node has room, by its own figures. Grid Proxy's lag, and add up all of a node's storage
//! pools, though a disk must fit in one.

use std::cmp::Reverse;
use std::time::Instant;

use esker_provider::{Diagnostic, Result};
use serde::Deserialize;

use crate::grid::pause;
use crate::node::{Node, RELEASE_LIMIT};
use crate::wire::{GIGABYTE, MEGABYTE, Workload};

/// Memory, and each piece of storage, in bytes.
#[derive(Default)]
pub(crate) struct Demand {
    pub memory: u64,
    pub ssd: Vec<u64>,
    pub hdd: Vec<u64>,
}

#[derive(Deserialize)]
struct Statistics {
    total: Units,
    used: Units,
}

#[derive(Deserialize)]
struct Units {
    mru: u64,
}

#[derive(Deserialize)]
struct Pool {
    #[serde(rename = "type")]
    kind: String,
    size: u64,
    used: u64,
}

/// The root file system that a node gives a machine which asks for less.
fn least_root(cores: u64, memory: u64) -> u64 {
    if cores * memory >= 8 * GIGABYTE { 2 * GIGABYTE } else { 500 * MEGABYTE }
}

/// The first piece that fits in no pool. A node puts each in the pool with the most room. It does not
/// say where the freed bytes lie, so they count for that pool too.
fn unplaced(mut free: Vec<u64>, pieces: &[u64], freed: &[u64]) -> Option<u64> {
    let mut credit = freed.iter().sum::<u64>();
    pieces.iter().copied().find(|piece| {
        let Some(roomiest) = free.iter_mut().max() else { return true };
        let left = (*roomiest + std::mem::take(&mut credit)).checked_sub(*piece);
        *roomiest = left.unwrap_or_default();
        left.is_none()
    })
}

impl Demand {
    pub fn of<'a>(workloads: impl Iterator<Item = &'a Workload>) -> Self {
        let (mut demand, mut roots) = (Self::default(), Vec::new());
        for workload in workloads {
            match workload.kind.as_str() {
                "zmount" => demand.ssd.push(workload.number("size")),
                "zdb" => demand.hdd.push(workload.number("size")),
                _ if workload.is_machine() => {
                    let memory = workload.number("compute_capacity.memory");
                    let least = least_root(workload.number("compute_capacity.cpu"), memory);
                    demand.memory += memory;
                    roots.push(workload.number("size").max(least));
                }
                _ => {}
            }
        }
        // A node makes the largest disk first, and machines after all disks.
        demand.ssd.sort_by_key(|size| Reverse(*size));
        demand.hdd.sort_by_key(|size| Reverse(*size));
        demand.ssd.extend(roots);
        demand
    }

    /// An error if the node is short of something, even with `freed` given back.
    pub async fn shortage(&self, node: Node<'_>, freed: &Self) -> Result<Option<Diagnostic>> {
        let lacks = |what: String| Some(Diagnostic::error(format!("Node {} has {what}", node.id)));
        if self.memory > freed.memory
            && let Some(Statistics { total, used }) =
                node.ask_if_known("zos.statistics.get").await?
        {
            let free = total.mru.saturating_sub(used.mru) + freed.memory;
            if self.memory > free {
                let [free, needed] = [free, self.memory].map(|it| it / MEGABYTE);
                return Ok(lacks(format!("{free} MB of memory free, but {needed} MB are needed")));
            }
        }
        if self.ssd.is_empty() && self.hdd.is_empty() {
            return Ok(None);
        }
        let Some(pools) = node.ask_if_known::<Vec<Pool>>("zos.storage.pools").await? else {
            return Ok(None);
        };
        // A node that runs with no SSD puts everything on its hard disks.
        let fast = if pools.iter().any(|it| it.kind == "ssd") { "ssd" } else { "hdd" };
        for (kind, pieces, freed) in [(fast, &self.ssd, &freed.ssd), ("hdd", &self.hdd, &freed.hdd)]
        {
            let free =
                pools.iter().filter(|it| it.kind == kind).map(|it| it.size.saturating_sub(it.used));
            if let Some(piece) = unplaced(free.collect(), pieces, freed) {
                let (kind, size) = (kind.to_uppercase(), piece.div_ceil(GIGABYTE));
                return Ok(lacks(format!("no {kind} pool with room for {size} GB")));
            }
        }
        Ok(None)
    }

    /// In a replacement, it waits for the node to let go of the old deployment.
    pub async fn require(&self, node: Node<'_>, freed: &Self) -> Result<()> {
        let start = Instant::now();
        while self.shortage(node, freed).await?.is_some() {
            if start.elapsed() < RELEASE_LIMIT && node.is_releasing().await? {
                pause(&node.grid.chain.environment).await?;
            } else if let Some(error) = self.shortage(node, freed).await? {
                return Err(error.help("request less capacity, or choose another node; a scheduler with `mru`, `sru` and `hru` finds a node with enough room"));
            }
        }
        Ok(())
    }
}
