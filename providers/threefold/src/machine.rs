//! A virtual machine, in a deployment or in a cluster: its attributes, address and workloads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use esker_provider::validator::between;
use esker_provider::{Attr, Diagnostic, Result, SchemaBuilder, Value, integer, string};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::checks::{self, count_from, flag, hex_digits, note, text};
use crate::contracts::Survey;
use crate::grid::Grid;
use crate::socket::lock;
use crate::values::{attr, differs};
use crate::wire::{Deployment, GIGABYTE, MEGABYTE, Workload, md5_hex};

/// Addresses that this process has handed out, which a node may not list yet. Each is with its
/// twin and its network.
static TAKEN: Mutex<BTreeSet<(u32, String, String)>> = Mutex::new(BTreeSet::new());

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Machine {
    pub name: String,
    pub node_id: u32,
    pub network_name: String,
    pub description: String,
    pub flist: String,
    pub flist_checksum: String,
    #[serde(alias = "entry_point")]
    pub entrypoint: String,
    pub cpu: u8,
    pub memory: u64,
    pub rootfs_size: u64,
    pub public_ip: bool,
    pub public_ip6: bool,
    pub planetary: bool,
    pub mycelium: bool,
    pub mycelium_ip_seed: Option<String>,
    pub mounts: Vec<Mount>,
    pub env_vars: BTreeMap<String, String>,
    pub gpus: Vec<String>,
    pub zlogs: Vec<Log>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Mount {
    pub name: String,
    pub mount_point: String,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Log {
    zmachine: String,
    output: String,
}

/// What is drawn for a machine once, and then kept.
pub(crate) struct Seat {
    pub address: String,
    /// Used if the machine asks for Mycelium and gives no seed.
    pub seed: String,
}

/// The attributes that a VM and a cluster's member share.
pub(crate) fn schema(description: &str, longest_name: usize) -> SchemaBuilder {
    let seed = note("The seed of its Mycelium address, which turns Mycelium on.");
    SchemaBuilder::new(description)
        .attr("name", checks::name(longest_name).description("Its name, by which plans know it."))
        .attr("node_id", checks::node_id().description("Its node."))
        .attr(
            "network_name",
            checks::network_name().required().description("The resource's network."),
        )
        .attr("cpu", integer().required().validator(between(1, 32)).description("Virtual cores."))
        .attr("memory", count_from(250).required().description("In MB."))
        .attr("public_ip", flag("It gets a public IPv4 address."))
        .attr("public_ip6", flag("It gets a public IPv6 address."))
        .attr("planetary", flag("It gets an Yggdrasil address."))
        .attr(
            "mycelium",
            flag("It gets a Mycelium address, from a random seed unless one is given."),
        )
        .attr("mycelium_ip_seed", seed.validator(hex_digits(12)))
}

pub(crate) fn flist() -> Attr {
    let is_flist = |text: &str| {
        let is_web = url::Url::parse(text).is_ok_and(|it| matches!(it.scheme(), "http" | "https"));
        is_web && (text.ends_with(".flist") || text.ends_with(".fl"))
    };
    string().validator(text("must be a URL that ends in `.flist` or `.fl`", is_flist))
}

pub(crate) fn checksum() -> Attr {
    note("If it is set, an apply compares it with the file at the flist's URL plus `.md5`.")
}

pub(crate) fn results(description: &str) -> SchemaBuilder {
    [
        ("ip", "Its address in the network."),
        ("computed_ip", "Its public IPv4 address with the prefix length, or empty."),
        ("computed_ip6", "Its public IPv6 address with the prefix length, or empty."),
        ("planetary_ip", "Its Yggdrasil address, or empty."),
        ("mycelium_ip", "Its Mycelium address, or empty."),
        ("mycelium_ip_seed", "The seed of that address, or empty."),
        ("console_url", "Its console, within the network."),
    ]
    .into_iter()
    .fold(SchemaBuilder::new(description), |schema, (name, description)| {
        schema.attr(name, string().computed().description(description))
    })
}

fn address_of(machine: &Workload) -> &str {
    machine.data["network"]["interfaces"][0]["ip"].as_str().unwrap_or_default()
}

/// A machine's results. What a node does not report now is left out, and so stays as it was.
pub(crate) fn observe(held: Option<&Deployment>, name: &str) -> Json {
    let Some((held, machine)) = held.and_then(|it| Some((it, it.workload(name)?))) else {
        return json!({});
    };
    let seed = machine.text("network.mycelium.hex_seed");
    if machine.result.state != "ok" {
        return json!({"ip": address_of(machine), "mycelium_ip_seed": seed});
    }
    let public =
        |name| held.workload(machine.text("network.public_ip")).map_or("", |it| it.output(name));
    let planetary = ["planetary_ip", "ygg_ip"].map(|name| machine.output(name));
    json!({
        "ip": address_of(machine),
        "computed_ip": public("ip"),
        "computed_ip6": public("ip6"),
        "planetary_ip": planetary.iter().find(|it| !it.is_empty()).unwrap_or(&""),
        "mycelium_ip": machine.output("mycelium_ip"),
        "mycelium_ip_seed": seed,
        "console_url": machine.output("console_url"),
    })
}

/// Whether a machine is, or yet may be, sent otherwise, which a node cannot follow. `own` names
/// the attributes beyond the shared ones, and `results` are the old machine's.
pub(crate) fn changes(old: &Value, results: &Value, new: &Value, own: &[&str]) -> bool {
    let shared = ["cpu", "memory", "public_ip", "public_ip6", "planetary"];
    let given = |machine| attr(machine, "mycelium_ip_seed");
    let has_mycelium = |it| !given(it).is_null() || attr(it, "mycelium").as_bool() == Some(true);
    let old_seed = given(old).as_str().or(given(results).as_str()).unwrap_or_default();
    let seed_changes = match given(new).as_str() {
        Some(seed) => !seed.eq_ignore_ascii_case(old_seed),
        None if given(new).is_unknown() || attr(new, "mycelium").is_unknown() => true,
        None => has_mycelium(old) != has_mycelium(new),
    };
    seed_changes || shared.iter().chain(own).any(|name| differs(attr(old, name), attr(new, name)))
}

/// A network's subnet on one node, in which machines take addresses.
pub(crate) struct Subnet {
    pub range: String,
    network: String,
    node: u32,
    used: BTreeSet<String>,
}

impl Subnet {
    pub async fn find(grid: &Grid, node: u32, network: &str) -> Result<Self> {
        grid.node(node).require_full().await?;
        let (_, workload) = grid.node(node).network(network).await?.ok_or_else(|| {
            Diagnostic::error(format!("Node {node} has no network `{network}`"))
                .on("network_name")
                .help("add the node to the network's `nodes`, and refer to the network, so that it comes first")
        })?;
        let used = grid.node(node).private_addresses(network).await?;
        Ok(Self { range: workload.text("subnet").into(), network: network.into(), node, used })
    }

    /// The seat that a machine has, or else a new one, at `wanted` if that is given.
    pub async fn seat(
        &self,
        survey: &mut Survey<'_>,
        name: &str,
        wanted: Option<String>,
    ) -> Result<Seat> {
        let held = survey.workload(self.node, name).await?.filter(|it| it.kind == "zmachine");
        let seed = held
            .as_ref()
            .map(|it| it.text("network.mycelium.hex_seed"))
            .filter(|it| !it.is_empty());
        let seed = seed.map_or_else(|| hex::encode(rand::random::<[u8; 6]>()), Into::into);
        if let Some(held) = &held {
            return Ok(Seat { address: address_of(held).into(), seed });
        }
        let (twin, Self { range, network, node, .. }) = (survey.grid.chain.twin().await?, self);
        let start = range.rsplit_once('.').map_or("", |(start, _)| start);
        let mut free = (2..=254).map(|host| format!("{start}.{host}")).filter(|address| {
            wanted.as_ref().is_none_or(|wanted| wanted == address) && !self.used.contains(address)
        });
        let address = free.find(|it| lock(&TAKEN).insert((twin, network.clone(), it.clone())));
        let address = address.ok_or_else(|| match wanted {
            Some(wanted) => Diagnostic::error(format!("`{name}` cannot have {wanted} again"))
                .help("the workers know their master by that address, so `-replace` the cluster"),
            None => {
                Diagnostic::error(format!("The subnet {range} on node {node} has no address left"))
            }
        })?;
        Ok(Seat { address, seed })
    }
}

pub(crate) fn disk(name: &str, description: &str, gigabytes: u64) -> Workload {
    Workload::new("zmount", name, description, json!({"size": gigabytes * GIGABYTE}))
}

impl Machine {
    pub async fn verify_flist(&self, grid: &Grid) -> Result<()> {
        if self.flist_checksum.is_empty() {
            return Ok(());
        }
        grid.proxy.verify_flist(&self.flist, &self.flist_checksum).await
    }

    /// Its public address if any, its logs, and itself.
    pub fn workloads(&self, seat: &Seat) -> Vec<Workload> {
        let public = (self.public_ip || self.public_ip6).then(|| {
            let data = json!({"v4": self.public_ip, "v6": self.public_ip6});
            Workload::new("ip", &format!("{}ip", self.name), "", data)
        });
        let logs = self.zlogs.iter().map(|Log { zmachine, output }| {
            Workload::new(
                "zlogs",
                &md5_hex(output),
                "",
                json!({"zmachine": zmachine, "output": output}),
            )
        });
        let mounts =
            self.mounts.iter().map(|it| json!({"name": it.name, "mountpoint": it.mount_point}));
        let mut data = json!({
            "flist": self.flist,
            "network": {
                "public_ip": public.as_ref().map_or("", |it| &it.name),
                "planetary": self.planetary,
                "interfaces": [{"network": self.network_name, "ip": seat.address}],
            },
            "size": self.rootfs_size * GIGABYTE,
            "compute_capacity": {"cpu": self.cpu, "memory": self.memory * MEGABYTE},
            "mounts": mounts.collect::<Json>(),
            "entrypoint": self.entrypoint,
            "env": self.env_vars,
            "corex": false,
        });
        if let Some(seed) = self.mycelium_ip_seed.as_ref().or(self.mycelium.then_some(&seat.seed)) {
            let seed = seed.to_lowercase();
            data["network"]["mycelium"] = json!({"network": self.network_name, "hex_seed": seed});
        }
        if !self.gpus.is_empty() {
            data["gpu"] = json!(self.gpus);
        }
        let machine = Workload::new("zmachine", &self.name, &self.description, data);
        public.into_iter().chain(logs).chain([machine]).collect()
    }
}
