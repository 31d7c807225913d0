//! From the workloads of a network back to the attributes of `threefold_network`.

use std::collections::BTreeMap;

use esker_provider::{Diagnostic, Result};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::mesh::{Member, Mesh, public_key};
use super::{Inputs, subnet_number};
use crate::contracts::{Found, Recovered};
use crate::grid::Grid;
use crate::values::unless_zero;
use crate::wire::{Deployment, Workload};

/// The user's membership, as the workloads' metadata has it. With no user, the subnet is empty.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Access {
    subnet: String,
    private_key: String,
    node_id: u32,
}

impl Access {
    fn of(network: &Workload) -> Self {
        let metadata: Json = serde_json::from_str(&network.metadata).unwrap_or_default();
        let access = Self::deserialize(&metadata["user_accesses"][0]).unwrap_or_default();
        if access.subnet.is_empty() {
            Self { private_key: String::new(), ..access }
        } else {
            access
        }
    }

    async fn configuration(
        &self,
        grid: &Grid,
        ip_range: &str,
        network: &Workload,
    ) -> Result<String> {
        let node = Member {
            node: self.node_id,
            endpoint: grid.node(self.node_id).endpoint().await?,
            key: network.text("wireguard_private_key").into(),
            port: network.number("wireguard_listen_port").try_into()?,
            ..Member::default()
        };
        let (key, subnet) = (self.private_key.clone(), subnet_number(&self.subnet));
        let user = Member { key, subnet, ..Member::default() };
        let inputs = Inputs { ip_range: ip_range.into(), ..Inputs::default() };
        Mesh::new(&inputs, vec![node], Some(self.node_id), Some(user))?.user_configuration()
    }
}

/// Whether two deployments hold the same network.
pub(super) fn is_joined_to(own: &Deployment, other: &Deployment) -> bool {
    has_peer_in(own, other)
        || (own.metadata == other.metadata
            && keyless_network(own).is_some_and(|it| keyless_network(other) == Some(it)))
}

/// The name and the range of a light network from another tool, which has no peers to follow.
fn keyless_network(deployment: &Deployment) -> Option<(&str, String)> {
    let network = deployment.workloads.iter().find(|it| it.is_network())?;
    network.text("wireguard_private_key").is_empty().then(|| (&*network.name, range_of(network)))
}

/// Whether the first deployment's network has the second one's as a WireGuard peer, or shares a
/// peer with it. Only a shared peer joins hidden nodes whose access node's contract is cancelled.
fn has_peer_in(own: &Deployment, other: &Deployment) -> bool {
    let keys = other.workloads.iter().map(|it| public_key(it.text("wireguard_private_key")));
    let is_peer = |key: &str| peer_keys(own).any(|it| it == key);
    peer_keys(other).any(is_peer) || keys.flatten().any(|key| is_peer(&key))
}

fn peer_keys(deployment: &Deployment) -> impl Iterator<Item = &str> {
    let peers = deployment.workloads.iter().flat_map(|it| it.list("peers"));
    peers.filter_map(|it| it["wireguard_public_key"].as_str()).filter(|it| !it.is_empty())
}

/// The /16 that a node's subnet is in. Other tools send a light node only the subnet.
fn range_of(network: &Workload) -> String {
    let start = Vec::from_iter(network.text("subnet").split('.').take(2));
    format!("{}.0.0/16", start.join("."))
}

pub(super) async fn recover(grid: &Grid, found: &Found) -> Result<Recovered> {
    let networks = BTreeMap::from_iter(found.workloads().filter(|(_, it)| it.is_network()));
    let first = *networks.values().next().ok_or_else(|| found.lacks("network"))?;
    let ip_range = range_of(first);
    let is_same = |it: &&Workload| it.name == first.name && range_of(it) == ip_range;
    if networks.len() < found.held.len() || !networks.values().all(is_same) {
        return Err(Diagnostic::error("The contracts do not all belong to the same network")
            .help("use the id of one of the network's contracts, or the ids of all of them"));
    }
    let access = Access::of(first);
    let access_wg_config = match networks.get(&access.node_id).filter(|_| !access.subnet.is_empty())
    {
        Some(network) => access.configuration(grid, &ip_range, network).await?,
        None => String::new(),
    };
    let has_key = |it: &Workload| !it.text("mycelium.hex_key").is_empty();
    let mycelium = networks.values().any(|it| has_key(it));
    // An access node that was added to `nodes` has no Mycelium key. Nothing else tells it apart.
    let own =
        networks.iter().filter(|(node, it)| **node != access.node_id || !mycelium || has_key(it));
    let subnets = networks.iter().map(|(node, it)| (node.to_string(), it.text("subnet")));
    let project = &found.label.project;
    let attributes = json!({
        "name": first.name,
        "description": first.description,
        "ip_range": ip_range,
        "nodes": Vec::from_iter(own.map(|(node, _)| node)),
        "add_wg_access": unless_zero(!access.subnet.is_empty()),
        "mycelium": unless_zero(mycelium),
        "solution_type": if project.is_empty() { "Network" } else { project },
        "nodes_ip_range": Json::from_iter(subnets),
        "public_node_id": access.node_id,
        "external_ip": access.subnet,
        "external_sk": access.private_key,
        "access_wg_config": access_wg_config,
    });
    Ok(Recovered { attributes, workloads: vec![first.name.clone()] })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn light_networks_with_no_key_are_joined_by_name_and_range() {
        let light = |name: &str, subnet: &str| Deployment {
            workloads: vec![Workload::new("network-light", name, "", json!({"subnet": subnet}))],
            ..Deployment::default()
        };
        let own = light("net", "10.20.2.0/24");
        assert!(is_joined_to(&own, &light("net", "10.20.3.0/24")));
        assert!(!is_joined_to(&own, &light("net", "10.21.3.0/24")));
        assert!(!is_joined_to(&own, &light("other", "10.20.3.0/24")));
    }
}
