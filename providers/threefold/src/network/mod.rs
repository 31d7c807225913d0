//! `threefold_network`: finds out what a mesh needs from its nodes, and keeps what they have.

mod import;
pub(crate) mod mesh;
mod schema;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use esker_provider::{Diagnostic, Object, Plan, Result, SchemaBuilder, async_trait};
use mesh::{Member, Mesh};
use rand::seq::IteratorRandom;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::contracts::{Design, Found, Held, Kind, Ledger, Recovered, Solution, Survey};
use crate::grid::Grid;
use crate::node::Node;
use crate::proxy::FULL_NODES;
use crate::socket::lock;
use crate::values::{node_of, parse};
use crate::wire::Deployment;

const PORTS: RangeInclusive<u16> = 1024..=32767;
/// How many of the proxy's nodes are tried as an access node, since its list lags.
const ACCESS_CANDIDATES: usize = 3;

/// Each node's ports that this process has handed out, which the node may not list yet.
static TAKEN: Mutex<BTreeSet<(u32, u16)>> = Mutex::new(BTreeSet::new());

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Inputs {
    name: String,
    description: String,
    ip_range: String,
    pub nodes: Vec<u32>,
    pub add_wg_access: bool,
    mycelium: bool,
    pub mycelium_keys: BTreeMap<u32, String>,
    solution_type: String,
}

/// The outputs that an update keeps.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Earlier {
    nodes_ip_range: BTreeMap<u32, String>,
    public_node_id: u32,
    external_ip: String,
    external_sk: String,
}

/// The third byte of a subnet, or 0.
fn subnet_number(subnet: &str) -> u8 {
    subnet.split('.').nth(2).and_then(|it| it.parse().ok()).unwrap_or(0)
}

async fn ipv4_endpoint(node: Node<'_>) -> Result<Option<IpAddr>> {
    Ok(node.endpoint().await?.filter(IpAddr::is_ipv4))
}

async fn find_access_node(grid: &Grid, own: &[u32]) -> Result<(u32, IpAddr)> {
    let filter =
        vec![("ipv4", "true".into()), ("available_for", grid.chain.twin().await?.to_string())];
    let mut listed = grid.proxy.nodes(FULL_NODES, filter).await?;
    listed.retain(|it| {
        !own.contains(&it.node_id) && it.public_config.endpoint().is_some_and(|it| it.is_ipv4())
    });
    let mut error = Diagnostic::error("The network needs an access node, and none can be found")
        .help("add a node with a public IPv4 address to `nodes`");
    for listing in listed.iter().take(ACCESS_CANDIDATES) {
        match ipv4_endpoint(grid.node(listing.node_id)).await {
            Ok(Some(endpoint)) => return Ok((listing.node_id, endpoint)),
            Ok(None) => {}
            Err(failure) => error = error.detail(failure.to_string()),
        }
    }
    Err(error)
}

async fn free_port(node: Node<'_>) -> Result<u16> {
    let used = node.wireguard_ports().await?;
    let mut taken = lock(&TAKEN);
    let free = PORTS.filter(|port| !used.contains(port) && !taken.contains(&(node.id, *port)));
    let port = free.choose(&mut rand::rng());
    let port = port
        .ok_or_else(|| Diagnostic::error(format!("Node {} has no WireGuard port left", node.id)))?;
    taken.insert((node.id, port));
    Ok(port)
}

/// A node with the keys and the port that it has, or else with new ones.
async fn member(survey: &mut Survey<'_>, inputs: &Inputs, id: u32) -> Result<Member> {
    let (node, name) = (survey.grid.node(id), &inputs.name);
    let held = survey.workload(id, name).await?;
    let is_light = match &held {
        Some(held) => held.kind == "network-light",
        None => node.is_light().await?,
    };
    let mycelium_key = inputs.mycelium_keys.get(&id).cloned().or_else(|| {
        let kept = held.as_ref().map(|it| it.text("mycelium.hex_key")).filter(|it| !it.is_empty());
        let key = kept.map_or_else(|| hex::encode(rand::random::<[u8; 32]>()), Into::into);
        // A light node refuses a network that has no key.
        (is_light || (inputs.mycelium && inputs.nodes.contains(&id))).then_some(key)
    });
    if held.is_none()
        && let Some((contract, _)) = node.network(name).await?
    {
        return Err(Diagnostic::error(format!("Node {id} already has a network `{name}`, under contract {contract}"))
            .on("name")
            .help("choose another name; or, if that contract is not in any state, import the network by the contract's id"));
    }
    // Other tools make light networks with no WireGuard key.
    let (key, port) = match held.filter(|it| !it.text("wireguard_private_key").is_empty()) {
        Some(held) => (
            held.text("wireguard_private_key").into(),
            held.number("wireguard_listen_port").try_into()?,
        ),
        None => (mesh::new_key(), free_port(node).await?),
    };
    Ok(Member { node: id, key, port, mycelium_key, is_light, ..Member::default() })
}

pub(crate) struct Network;

#[async_trait]
impl Solution for Network {
    const KIND: Kind = Kind::Network;
    const KNOWN_BY: &'static [&'static str] = &["name", "ip_range"];
    const REFERS_TO: Option<fn(&Deployment, &Deployment) -> bool> = Some(import::is_joined_to);

    fn schema() -> SchemaBuilder {
        schema::schema()
    }

    async fn design(
        survey: &mut Survey<'_>,
        inputs: &Object,
        prior: Option<&Object>,
    ) -> Result<Design> {
        let (inputs, grid): (Inputs, _) = (parse(inputs)?, survey.grid);
        let earlier: Earlier = prior.map(parse).transpose()?.unwrap_or_default();
        let (mut nodes, mut endpoints, mut access) = (inputs.nodes.clone(), Vec::new(), None);
        for node in &nodes {
            endpoints.push(grid.node(*node).endpoint().await?);
        }
        if mesh::needs_access(inputs.add_wg_access, &endpoints) {
            let old = earlier.public_node_id;
            let mut chosen = None;
            if nodes.contains(&old) || survey.ledger.contracts.contains_key(&old) {
                chosen = ipv4_endpoint(grid.node(old)).await?.map(|endpoint| (old, endpoint));
            }
            access = chosen.map(|(node, _)| node).or_else(|| mesh::own_access(&nodes, &endpoints));
            if access.is_none() {
                chosen = Some(find_access_node(grid, &nodes).await?);
            }
            if let Some((node, endpoint)) = chosen.filter(|(node, _)| !nodes.contains(node)) {
                access = Some(node);
                nodes.push(node);
                endpoints.push(Some(endpoint));
            }
        }
        let mut members = Vec::new();
        for (node, endpoint) in nodes.into_iter().zip(endpoints) {
            // From the state, so that a node whose contract was cancelled gets its VMs' subnet back.
            let subnet = earlier.nodes_ip_range.get(&node).map_or(0, |it| subnet_number(it));
            members.push(Member { endpoint, subnet, ..member(survey, &inputs, node).await? });
        }
        let user = inputs.add_wg_access.then(|| Member {
            key: Some(earlier.external_sk)
                .filter(|it| !it.is_empty())
                .unwrap_or_else(mesh::new_key),
            subnet: subnet_number(&earlier.external_ip),
            ..Member::default()
        });
        Mesh::new(&inputs, members, access, user)?.design()
    }

    fn observe(_: &Object, _: &Held) -> Result<Json> {
        Ok(json!({}))
    }

    fn plan(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()> {
        schema::plan(plan, prior, ledger)
    }

    fn plan_create(grid: &Grid, planned: &Object) {
        let Some(name) = planned["name"].as_str() else { return };
        let nodes = planned["nodes"].items().iter().filter_map(node_of);
        lock(&grid.new_networks).extend(nodes.map(|node| (node, name.into())));
    }

    async fn recover(grid: &Grid, found: &Found) -> Result<Recovered> {
        import::recover(grid, found).await
    }
}
