//! The layout of a WireGuard mesh: subnets, peers and the user's configuration.
//!
//! Nodes with an endpoint all peer with each other. Hidden nodes and the user dial the access node,
//! which routes for them.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use aws_lc_rs::agreement::{PrivateKey, X25519};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use esker_provider::{Diagnostic, Result};
use serde_json::{Value as Json, json};

use super::Inputs;
use crate::contracts::Design;
use crate::wire::{Workload, label};

/// WireGuard's own addresses, one for each member.
const TUNNELS: &str = "100.64.0.0/16";

/// A node or the user. The user has only a key and a subnet.
#[derive(Default)]
pub(crate) struct Member {
    pub node: u32,
    pub endpoint: Option<IpAddr>,
    pub key: String,
    pub port: u16,
    pub mycelium_key: Option<String>,
    /// The third byte of its subnet, or 0 until it has one.
    pub subnet: u8,
    pub is_light: bool,
}

pub(crate) struct Mesh<'a> {
    inputs: &'a Inputs,
    nodes: Vec<Member>,
    access: Option<u32>,
    user: Option<Member>,
}

pub(super) fn new_key() -> String {
    let mut key: [u8; 32] = rand::random();
    (key[0], key[31]) = (key[0] & 248, key[31] & 127 | 64);
    BASE64_STANDARD.encode(key)
}

pub(super) fn public_key(key: &str) -> Result<String> {
    let private = PrivateKey::from_private_key(&X25519, &BASE64_STANDARD.decode(key)?)?;
    Ok(BASE64_STANDARD.encode(private.compute_public_key()?))
}

/// Whether some member can be reached only through an access node.
pub(crate) fn needs_access(has_user: bool, endpoints: &[Option<IpAddr>]) -> bool {
    has_user || (endpoints.len() > 1 && endpoints.contains(&None))
}

/// The last of the nodes that has an IPv4 endpoint.
pub(crate) fn own_access(nodes: &[u32], endpoints: &[Option<IpAddr>]) -> Option<u32> {
    let mut nodes = nodes.iter().zip(endpoints);
    nodes.rfind(|(_, it)| it.is_some_and(|it| it.is_ipv4())).map(|(node, _)| *node)
}

impl<'a> Mesh<'a> {
    /// Gives the lowest free subnets to those who have none: the user, hidden nodes, then the rest.
    pub fn new(
        inputs: &'a Inputs,
        mut nodes: Vec<Member>,
        access: Option<u32>,
        mut user: Option<Member>,
    ) -> Result<Self> {
        let mut members: Vec<&mut Member> = user.iter_mut().chain(&mut nodes).collect();
        members.sort_by_key(|member| member.endpoint.is_some());
        let used: BTreeSet<u8> = members.iter().map(|member| member.subnet).collect();
        let mut free = (2..=254).filter(|subnet| !used.contains(subnet));
        for member in members.into_iter().filter(|member| member.subnet == 0) {
            member.subnet =
                free.next().ok_or_else(|| Diagnostic::error("The network has no subnet left"))?;
        }
        Ok(Self { inputs, nodes, access, user })
    }

    fn prefix(&self) -> &str {
        self.inputs.ip_range.strip_suffix(".0.0/16").unwrap_or_default()
    }

    fn subnet(&self, member: &Member) -> String {
        format!("{}.{}.0/24", self.prefix(), member.subnet)
    }

    fn tunnel(&self, member: &Member) -> String {
        format!("100.64.{}.{}", self.prefix().rsplit('.').next().unwrap_or_default(), member.subnet)
    }

    fn routes(&self, member: &Member) -> [String; 2] {
        [self.subnet(member), format!("{}/32", self.tunnel(member))]
    }

    fn access_node(&self) -> Option<&Member> {
        self.nodes.iter().find(|it| Some(it.node) == self.access)
    }

    fn hidden(&self) -> impl Iterator<Item = &Member> {
        self.nodes.iter().filter(|it| it.endpoint.is_none())
    }

    fn peers(&self, own: &Member, keys: &BTreeMap<u8, String>) -> Vec<Json> {
        let peer = |peer: &Member, subnet: &Member, routes: Vec<String>| {
            json!({
                "wireguard_public_key": keys[&peer.subnet],
                "endpoint": endpoint(peer),
                "subnet": self.subnet(subnet),
                "allowed_ips": routes,
            })
        };
        if own.endpoint.is_none() {
            let everything = vec![self.inputs.ip_range.clone(), TUNNELS.into()];
            return Vec::from_iter(self.access_node().map(|access| peer(access, own, everything)));
        }
        let reachable = self.nodes.iter().filter(|it| it.endpoint.is_some() && it.node != own.node);
        let reachable = reachable.map(|other| {
            let behind =
                self.hidden().chain(&self.user).filter(|_| Some(other.node) == self.access);
            peer(
                other,
                other,
                [other].into_iter().chain(behind).flat_map(|it| self.routes(it)).collect(),
            )
        });
        let callers =
            self.user.iter().chain(self.hidden()).filter(|_| Some(own.node) == self.access);
        reachable.chain(callers.map(|it| peer(it, it, self.routes(it).into()))).collect()
    }

    pub(super) fn user_configuration(&self) -> Result<String> {
        let Some((user, access)) = self.user.as_ref().zip(self.access_node()) else {
            return Ok(String::new());
        };
        let lines = [
            "[Interface]".into(),
            format!("Address = {}", self.tunnel(user)),
            format!("PrivateKey = {}", user.key),
            "[Peer]".into(),
            format!("PublicKey = {}", public_key(&access.key)?),
            format!("AllowedIPs = {}, {TUNNELS}", self.inputs.ip_range),
            "PersistentKeepalive = 25".into(),
            format!("Endpoint = {}", endpoint(access)),
        ];
        Ok(lines.map(|line: String| line + "\n").concat())
    }

    pub fn design(&self) -> Result<Design> {
        let Inputs { name, description, ip_range, solution_type, .. } = self.inputs;
        let keys =
            self.nodes.iter().chain(&self.user).map(|it| Ok((it.subnet, public_key(&it.key)?)));
        let (keys, access) = (keys.collect::<Result<_>>()?, self.access.unwrap_or(0));
        let (user_subnet, user_key) = self
            .user
            .as_ref()
            .map(|user| (self.subnet(user), user.key.clone()))
            .unwrap_or_default();
        // ThreeFold's dashboard makes the user's configuration from this.
        let shown_key =
            if user_key.is_empty() { &BASE64_STANDARD.encode([0; 32]) } else { &user_key };
        let metadata = format!(
            r#"{{"version":3,"user_accesses":[{{"subnet":"{user_subnet}","private_key":"{shown_key}","node_id":{access}}}]}}"#
        );
        let workloads = self.nodes.iter().map(|own| {
            let mut data = json!({
                "ip_range": ip_range,
                "subnet": self.subnet(own),
                "wireguard_private_key": own.key,
                "wireguard_listen_port": own.port,
                "peers": self.peers(own, &keys),
            });
            if let Some(key) = &own.mycelium_key {
                data["mycelium"] = json!({"hex_key": key.to_lowercase(), "peers": []});
            }
            let workload = Workload::new(kind(own.is_light), name, description, data);
            (own.node, vec![Workload { metadata: metadata.clone(), ..workload }])
        });
        let outputs = [
            (
                "nodes_ip_range",
                self.nodes.iter().map(|it| (it.node.to_string(), self.subnet(it))).collect(),
            ),
            ("public_node_id", access.into()),
            ("external_ip", user_subnet.into()),
            ("external_sk", user_key.into()),
            ("access_wg_config", self.user_configuration()?.into()),
        ];
        Ok(Design {
            metadata: label(
                kind(self.nodes.iter().all(|it| it.is_light)),
                name,
                if solution_type.is_empty() { "Network" } else { solution_type },
            ),
            workloads: workloads.collect(),
            outputs: outputs.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            ..Design::default()
        })
    }
}

fn kind(is_light: bool) -> &'static str {
    if is_light { "network-light" } else { "network" }
}

fn endpoint(member: &Member) -> String {
    member.endpoint.map(|it| SocketAddr::new(it, member.port).to_string()).unwrap_or_default()
}
