//! Importing a resource by the ids of its contracts. It changes nothing on the grid.

use std::collections::BTreeMap;

use esker_provider::{Diagnostic, Object, Op, Result};
use serde_json::{Value as Json, json};

use super::{Held, Ledger, Solution};
use crate::chain::records::{Claim, Contract};
use crate::grid::Grid;
use crate::socket::adding;
use crate::values::parse_ids;
use crate::wire::{Deployment, Label, Workload};

/// What the contracts hold.
pub(crate) struct Found {
    pub label: Label,
    pub solution_provider: Option<u64>,
    pub held: Held,
}

pub(crate) struct Recovered {
    pub attributes: Json,
    /// The workloads that those attributes describe. No update drops any other one unseen.
    pub workloads: Vec<String>,
}

impl Found {
    /// Each workload with its node.
    pub fn workloads(&self) -> impl Iterator<Item = (u32, &Workload)> {
        self.held.iter().flat_map(|(node, it)| it.workloads.iter().map(move |it| (*node, it)))
    }

    /// The error for contracts that belong to another type of resource.
    pub fn lacks(&self, what: &str) -> Diagnostic {
        let ids = Vec::from_iter(self.held.values().map(|it| it.contract_id.to_string()));
        Diagnostic::error(format!("There is no {what} under contract {}", ids.join(" or ")))
            .help("check the import id and the resource type")
    }
}

pub(super) async fn run<S: Solution>(grid: &Grid, op: &mut Op<'_>, id: &str) -> Result<Object> {
    let ids: Vec<u64> = parse_ids(id).ok_or_else(|| {
        Diagnostic::error(format!("{id:?} is not a valid contract id"))
            .help("use a number such as `1042`, which ThreeFold's dashboard lists under Contracts")
    })?;
    if ids.len() > 1 && S::REFERS_TO.is_none() {
        return Err(Diagnostic::error(
            "The import id for this resource type must be a single contract id",
        )
        .help("use only the id of the resource's node contract"));
    }
    let mut found = op.cancellable(find::<S>(grid, &ids)).await??;
    let Recovered { attributes, workloads } = op.cancellable(S::recover(grid, &found)).await??;
    let contracts = BTreeMap::from_iter(found.held.iter().map(|(node, it)| (node, it.contract_id)));
    let object = op.planned().fill_from(&attributes)?;
    let object = object.fill_from(&json!({"node_deployment_id": contracts}))?;
    let mut ledger = Ledger::of(&object, &[])?;
    op.cancellable(ledger.audit(&grid.chain)).await??;
    for deployment in found.held.values_mut() {
        deployment.workloads.retain(|it| workloads.contains(&it.name));
    }
    ledger.finish(&found.held);
    ledger.store(op, object)
}

async fn find<S: Solution>(grid: &Grid, ids: &[u64]) -> Result<Found> {
    let (node, contract) = own_contract(grid, ids[0]).await?;
    let mut held = Held::from([(node, deployment(grid, node, ids[0]).await?)]);
    for id in &ids[1..] {
        let (node, _) = own_contract(grid, *id).await?;
        let other = held.insert(node, deployment(grid, node, *id).await?);
        if let Some(other) = other.map(|it| it.contract_id).filter(|other| other != id) {
            return Err(Diagnostic::error(format!(
                "Contracts {other} and {id} are both on node {node}"
            ))
            .help("a resource has one contract on each of its nodes"));
        }
    }
    if let Some(refers_to) = S::REFERS_TO.filter(|_| ids.len() == 1) {
        let mut others = namesakes(grid, node, &contract).await.map_err(|error| {
            error.help("to skip the search for the resource's other contracts, list all of their ids, as in `1042,1043`")
        })?;
        gather(&mut held, &mut others, refers_to);
    }
    let Contract { data, solution_provider, .. } = contract;
    Ok(Found { label: Label::parse(&data), solution_provider, held })
}

/// Moves those of `others` into `held` that are parts of the same resource.
pub(super) fn gather(
    held: &mut Held,
    others: &mut Vec<(u32, Deployment)>,
    refers_to: fn(&Deployment, &Deployment) -> bool,
) {
    while let Some(at) = others.iter().position(|(node, other)| {
        !held.contains_key(node)
            && held.values().any(|it| refers_to(it, other) || refers_to(other, it))
    }) {
        held.extend([others.remove(at)]);
    }
}

/// A live node contract of the twin's, and its node.
async fn own_contract(grid: &Grid, id: u64) -> Result<(u32, Contract)> {
    let twin = grid.chain.twin().await?;
    let contract = grid.chain.contract(id).await?.ok_or_else(|| {
        Diagnostic::error(format!("This chain has no active contract {id}"))
            .help("check the id, and the provider's `network`")
    })?;
    match contract.claim {
        _ if contract.twin != twin => Err(Diagnostic::error(format!(
            "Contract {id} belongs to twin {}, not to twin {twin}",
            contract.twin
        ))
        .help("configure the provider with the `mnemonic` and `key_type` that created the contract")),
        Some(Claim::Node { node, .. }) => Ok((node, contract)),
        _ => Err(Diagnostic::error(format!("Contract {id} is not a deployment contract"))
            .help("import a gateway by the id of its node contract; Esker finds its name contract automatically")),
    }
}

/// The deployments on other nodes that have the contract's name and project.
async fn namesakes(grid: &Grid, own: u32, contract: &Contract) -> Result<Vec<(u32, Deployment)>> {
    let mut found = Vec::new();
    for id in grid.proxy.contracts(contract.twin, None, &contract.data).await? {
        let claim = grid.chain.contract(id).await?.and_then(|it| it.claim);
        if let Some(Claim::Node { node, .. }) = claim
            && node != own
        {
            found.push((node, deployment(grid, node, id).await?));
        }
    }
    Ok(found)
}

/// A node lists workloads in any order, so they are put in the order in which it first saw them.
async fn deployment(grid: &Grid, node: u32, contract: u64) -> Result<Deployment> {
    let gap = grid.relay.gap(&grid.chain).await?;
    let held = grid.node(node).deployment(contract).await.map_err(|error| match gap {
        Some(gap) => adding(gap.error(), format!("As a result, Esker cannot read node {node}.")),
        None => error,
    })?;
    let mut held = held.ok_or_else(|| {
        Diagnostic::error(format!("Node {node} has no deployment for contract {contract}"))
            .help("there is nothing to import; cancel the contract in ThreeFold's dashboard")
    })?;
    let log = grid.node(node).changes(contract).await?;
    held.workloads.sort_by_cached_key(|it| log.iter().position(|entry| entry.name == it.name));
    Ok(held)
}
