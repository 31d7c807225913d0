//! Finding usable nodes. Grid Proxy names candidates, and each is then asked itself.

use std::time::Duration;

use esker_provider::{Diagnostic, Result};
use futures_util::future::join_all;

use crate::capacity::Demand;
use crate::grid::Grid;
use crate::proxy::{FULL_NODES, Filter, LIGHT_NODES, PAGE_SIZE};
use crate::socket::adding;
use crate::wire::Label;

/// Among fifty candidates one is often silent, and must not hold up the rest for long.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Search<'a> {
    pub grid: &'a Grid,
    pub filter: Filter,
    pub demand: Demand,
    pub allows_light: bool,
}

/// What has become of the first node of an earlier search.
pub(super) enum Review {
    InUse,
    Stands,
    /// It is unusable. These nodes have another in its place, and the rest where they were.
    Amend {
        nodes: Vec<u32>,
        has_light_nodes: bool,
        reason: Diagnostic,
    },
}

impl Search<'_> {
    /// Each candidate, and whether it is light. Full nodes come first, as they can run anything.
    async fn candidates(&self, filter: &Filter) -> Result<Vec<(u32, bool)>> {
        let full = self.grid.proxy.nodes(FULL_NODES, filter.clone()).await?;
        let mut found = Vec::from_iter(full.iter().map(|it| (it.node_id, false)));
        if self.allows_light && found.len() < PAGE_SIZE {
            let light = self.grid.proxy.nodes(LIGHT_NODES, filter.clone()).await?;
            found.extend(light.iter().map(|it| (it.node_id, true)));
        }
        found.truncate(PAGE_SIZE);
        Ok(found)
    }

    /// The error says why the node is unusable.
    async fn probe(&self, id: u32, demand: &Demand) -> Result<()> {
        let node = self.grid.node(id);
        let answers = async {
            node.require_online().await?;
            demand.shortage(node, &Demand::default()).await?.map_or(Ok(()), Err)
        };
        tokio::time::timeout(PATIENCE, answers).await.unwrap_or_else(|_| {
            Err(Diagnostic::error(format!("Node {id} did not answer in {} s", PATIENCE.as_secs())))
        })
    }

    /// Gives at least one node, and whether any is light.
    pub async fn usable_nodes(&self) -> Result<(Vec<u32>, bool)> {
        let candidates = self.candidates(&self.filter).await?;
        let verdicts =
            join_all(candidates.iter().map(|(id, _)| self.probe(*id, &self.demand))).await;
        let usable = candidates.iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_ok());
        let (nodes, are_light): (Vec<u32>, Vec<bool>) = usable.map(|(it, _)| *it).unzip();
        if !nodes.is_empty() {
            return Ok((nodes, are_light.contains(&true)));
        }
        let asked =
            Vec::from_iter(self.filter.iter().map(|(name, value)| format!("{name}={value}")));
        let error = Diagnostic::error("No node that is up matches the filters")
            .detail(format!("Grid Proxy was asked for healthy nodes with {}", asked.join(", ")))
            .help("relax the filters, or check the provider's `network`");
        let reasons = verdicts.into_iter().filter_map(Result::err);
        Err(reasons.fold(error, |error, reason| adding(error, reason.summary.to_string())))
    }

    /// Moving anything but a network to another node would destroy it, so the chain, which does not
    /// lag, has to show that the twin has nothing else on the node.
    pub async fn review(&self, nodes: &[u32]) -> Result<Review> {
        let Grid { chain, relay, .. } = self.grid;
        let Some(&first) = nodes.first() else { return Ok(Review::Stands) };
        let contracts = chain.own_contracts(first).await?;
        let is_network =
            |data| matches!(Label::parse(data).kind.as_str(), "network" | "network-light");
        if !contracts.iter().all(|it| is_network(&it.data)) {
            return Ok(Review::InUse);
        }
        if relay.gap(chain).await?.is_some() {
            return Ok(Review::Stands);
        }
        // With no network of the twin's on it, the node may have been picked for another account, whose
        // machines have filled it. So its free capacity counts only if there is one.
        let no_demand = Demand::default();
        let demand = if contracts.is_empty() { &no_demand } else { &self.demand };
        let is_listed = !self.candidates(&vec![("node_id", first.to_string())]).await?.is_empty();
        let reason = match is_listed {
            true => self.probe(first, demand).await.err(),
            false => Some(Diagnostic::error(format!("Node {first} is no longer up and healthy"))),
        };
        let Some(reason) = reason else { return Ok(Review::Stands) };
        let (usable, has_light_nodes) = self.usable_nodes().await?;
        let nodes = self.with_another_first(nodes.into(), &usable).await?;
        let nodes =
            nodes.ok_or_else(|| adding(reason.clone(), "No other node can replace it.".into()))?;
        Ok(Review::Amend { nodes, has_light_nodes, reason })
    }

    /// Configurations refer to nodes by their places, so none may move. The new first node is one that
    /// is not in the list, or else comes from its unused end.
    async fn with_another_first(
        &self,
        mut nodes: Vec<u32>,
        usable: &[u32],
    ) -> Result<Option<Vec<u32>>> {
        let mut spare = usable.iter().copied().find(|it| !nodes.contains(it));
        while spare.is_none() {
            match nodes.pop().filter(|_| !nodes.is_empty()) {
                Some(last) if self.grid.chain.own_contracts(last).await?.is_empty() => {
                    spare = usable.contains(&last).then_some(last);
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(spare.into_iter().chain(nodes.into_iter().skip(1)).collect()))
    }
}
