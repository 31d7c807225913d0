//! Workloads that run in a network. When its contract is cancelled, a node deletes the network's
//! bridge and leaves them running, cut off. A new network of the same name does not take them in, so
//! they have to be made again.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use esker_provider::{Diagnostic, Result};

use super::{Held, Ledger};
use crate::grid::Grid;
use crate::socket::lock;

pub(crate) struct Tenant {
    pub node: u32,
    pub name: String,
    pub network: String,
}

impl Tenant {
    pub(super) fn warning(&self, what_happens: &str) -> Diagnostic {
        let Self { node, name, network } = self;
        Diagnostic::warning(format!(
            "`{name}` on node {node} {what_happens} its network `{network}`"
        ))
        .help(
            "the apply recreates the workload; a VM keeps its disks, but not its root file system",
        )
    }
}

/// Those whose network this run plans to make anew. It is planned before them, as long as they refer
/// to it. If they do not, the next refresh finds them.
pub(super) fn foreseen(grid: &Grid, mut tenants: Vec<Tenant>, ledger: &Ledger) -> Vec<Tenant> {
    let new_networks = lock(&grid.new_networks);
    tenants.retain(|it| {
        ledger.has(it.node, &it.name) && new_networks.contains(&(it.node, it.network.clone()))
    });
    tenants
}

/// For an apply: marks those that the plan foresaw, unless their network is still there after all.
pub(super) async fn confirm(grid: &Grid, tenants: Vec<Tenant>, ledger: &mut Ledger) -> Result<()> {
    for Tenant { node, name, .. } in foreseen(grid, tenants, ledger) {
        let contract = ledger.networks.get(&node).copied();
        if let Some(contract) = contract
            && grid.chain.contract(contract).await?.is_some()
        {
            continue;
        }
        ledger.mark_failed(node, &name);
    }
    Ok(())
}

/// Marks those whose network is gone, and gives them.
pub(super) async fn cut_off(
    grid: &Grid,
    mut tenants: Vec<Tenant>,
    held: &Held,
    ledger: &mut Ledger,
) -> Result<Vec<Tenant>> {
    tenants.retain(|it| ledger.has(it.node, &it.name));
    let mut is_gone = BTreeMap::new();
    for tenant in &tenants {
        if let Entry::Vacant(entry) = is_gone.entry(tenant.node) {
            entry.insert(has_lost_network(grid, tenant, held, ledger).await?);
        }
    }
    tenants.retain(|it| is_gone[&it.node]);
    tenants.iter().for_each(|it| ledger.mark_failed(it.node, &it.name));
    Ok(tenants)
}

async fn has_lost_network(
    grid: &Grid,
    Tenant { node, name, network }: &Tenant,
    held: &Held,
    ledger: &mut Ledger,
) -> Result<bool> {
    if let Some(contract) = ledger.networks.get(node) {
        return Ok(grid.chain.contract(*contract).await?.is_none());
    }
    // An import, or a state from an earlier release, does not name the contract. The network that is
    // there now counts as the first one, unless a machine's address is outside its subnet.
    let Some((contract, network)) = grid.node(*node).network(network).await? else {
        return Ok(false);
    };
    let machine = held.get(node).and_then(|it| it.workload(name)).filter(|it| it.is_machine());
    let is_outside = machine.is_some_and(|it| it.subnet_of_address() != network.text("subnet"));
    if !is_outside {
        ledger.networks.insert(*node, contract);
    }
    Ok(is_outside)
}
