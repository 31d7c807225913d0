//! A node's memory and storage pools, and how much of them its workloads use.

use std::cmp::Reverse;

use serde_json::{Value as Json, json};

use super::Node;
use super::admission::ensure;
use super::data::Data;

pub struct Pool {
    /// `ssd` or `hdd`.
    pub kind: &'static str,
    /// In bytes.
    pub size: u64,
}

impl Data {
    fn memory(&self) -> u64 {
        if let Self::Zmachine(it) = self { it.compute_capacity.memory } else { 0 }
    }

    /// The kind of pool that it lies in, and its size.
    fn storage(&self) -> Option<(&'static str, u64)> {
        match self {
            Self::Zmount { size } => Some(("ssd", *size)),
            Self::Zdb { size, .. } => Some(("hdd", *size)),
            Self::Zmachine(it) => Some(("ssd", it.size.max(it.least_root()))),
            _ => None,
        }
    }
}

impl Node {
    fn running(&self) -> impl Iterator<Item = Data> {
        self.deployments.values().flat_map(|it| it.running()).map(|(_, data)| data)
    }

    fn used_memory(&self) -> u64 {
        self.running().map(|it| it.memory()).sum()
    }

    /// The free bytes of each pool. Each workload lies in the pool of its kind with the most room.
    fn free_storage(&self) -> Vec<u64> {
        let mut free = Vec::from_iter(self.pools.iter().map(|it| it.size));
        let mut pieces = Vec::from_iter(self.running().filter_map(|it| it.storage()));
        pieces.sort_by_key(|(_, size)| Reverse(*size));
        for (kind, size) in pieces {
            let pools = free.iter_mut().zip(&self.pools).filter(|(_, pool)| pool.kind == kind);
            if let Some(room) = pools.map(|(room, _)| room).max() {
                *room = room.saturating_sub(size);
            }
        }
        free
    }

    pub(super) fn make_room(&self, new: &Data) -> Result<(), String> {
        ensure(
            new.memory() <= self.memory.saturating_sub(self.used_memory()),
            "failed to satisfy required capacity",
        )?;
        let Some((kind, size)) = new.storage() else { return Ok(()) };
        let mut pools = self.pools.iter().zip(self.free_storage());
        ensure(
            pools.any(|(pool, free)| pool.kind == kind && free >= size),
            "not enough space left in pools",
        )
    }

    pub(super) fn statistics(&self) -> Json {
        let units = |memory: u64, of_pool: &dyn Fn(&Pool, u64) -> u64| {
            let sum = |kind| {
                let pools =
                    self.pools.iter().zip(self.free_storage()).filter(|(it, _)| it.kind == kind);
                pools.map(|(pool, free)| of_pool(pool, free)).sum::<u64>()
            };
            json!({"mru": memory, "sru": sum("ssd"), "hru": sum("hdd")})
        };
        json!({
            "total": units(self.memory, &|pool, _| pool.size),
            "used": units(self.used_memory(), &|pool, free| pool.size - free),
        })
    }

    pub(super) fn pool_metrics(&self) -> Json {
        let pools = self.pools.iter().zip(self.free_storage()).enumerate();
        let metrics = pools.map(|(at, (pool, free))| {
            json!({"name": format!("pool{at}"), "type": pool.kind, "size": pool.size, "used": pool.size - free})
        });
        metrics.collect()
    }
}
