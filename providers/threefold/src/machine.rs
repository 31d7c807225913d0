//! A virtual machine, in a deployment or in a cluster: its attributes, address and workloads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use esker_provider::validator::between;
use esker_provider::{Attr, Diagnostic, Result, SchemaBuilder, Value, integer, string};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::checks::{self, count_from, flag, hex_digits, note, text};
use crate::contracts::{Survey, Tenant};
use crate::grid::Grid;
use crate::socket::lock;
use crate::values::{attr, differs, unless_zero};
use crate::wire::{Deployment, GIGABYTE, MEGABYTE, Workload, at, md5_hex};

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
#[derive(Clone, Default)]
pub(crate) struct Seat {
    pub address: String,
    /// Used if the machine asks for Mycelium and gives no seed.
    pub seed: String,
    pub is_light: bool,
}

/// The attributes that a VM and a cluster's member share.
pub(crate) fn schema(description: &str, longest_name: usize) -> SchemaBuilder {
    let seed = note("The seed of the VM's Mycelium address. Setting a seed enables Mycelium.");
    SchemaBuilder::new(description)
        .attr(
            "name",
            checks::name(longest_name)
                .description("The VM's name, which identifies it from one plan to the next."),
        )
        .attr("node_id", checks::node_id().description("The id of the VM's node."))
        .attr(
            "network_name",
            checks::network_name().required().description("The name of the resource's network."),
        )
        .attr(
            "cpu",
            integer()
                .required()
                .validator(between(1, 32))
                .description("The number of virtual cores."),
        )
        .attr("memory", count_from(250).required().description("The amount of memory, in MB."))
        .attr("public_ip", flag("Whether the VM gets a public IPv4 address."))
        .attr("public_ip6", flag("Whether the VM gets a public IPv6 address."))
        .attr("planetary", flag("Whether the VM gets an Yggdrasil address."))
        .attr(
            "mycelium",
            flag("Whether the VM gets a Mycelium address. The seed is random unless you set one."),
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
    note(
        "The expected checksum of the flist. If set, an apply compares it with the file at the flist's URL plus `.md5`.",
    )
}

pub(crate) fn results(description: &str) -> SchemaBuilder {
    [
        ("ip", "The VM's address in the network."),
        ("computed_ip", "The VM's public IPv4 address with the prefix length, or empty."),
        ("computed_ip6", "The VM's public IPv6 address with the prefix length, or empty."),
        ("planetary_ip", "The VM's Yggdrasil address, or empty."),
        ("mycelium_ip", "The VM's Mycelium address, or empty."),
        ("mycelium_ip_seed", "The seed of the Mycelium address, or empty."),
        ("console_url", "The address of the VM's console, reachable from within the network."),
    ]
    .into_iter()
    .fold(SchemaBuilder::new(description), |schema, (name, description)| {
        schema.attr(name, string().computed().description(description))
    })
}

/// The attributes that a VM and a cluster's member share, from a machine's workload.
pub(crate) fn recover(node: u32, held: &Deployment, machine: &Workload) -> Json {
    let public = |version| {
        held.workload(machine.text("network.public_ip")).is_some_and(|it| it.data[version] == true)
    };
    json!({
        "name": machine.name,
        "node_id": node,
        "network_name": machine.network(),
        "cpu": machine.number("compute_capacity.cpu"),
        "memory": machine.number("compute_capacity.memory").div_ceil(MEGABYTE),
        "public_ip": unless_zero(public("v4")),
        "public_ip6": unless_zero(public("v6")),
        "planetary": unless_zero(at(&machine.data, "network.planetary")),
        "mycelium": unless_zero(!machine.text("network.mycelium.hex_seed").is_empty()),
    })
}

/// A machine's results. What a node does not report now is left out, and so stays as it was.
pub(crate) fn observe(held: Option<&Deployment>, name: &str) -> Json {
    let Some((held, machine)) = held.and_then(|it| Some((it, it.workload(name)?))) else {
        return json!({});
    };
    let seed = machine.text("network.mycelium.hex_seed");
    if machine.result.state != "ok" {
        return json!({"ip": machine.address(), "mycelium_ip_seed": seed});
    }
    let public =
        |name| held.workload(machine.text("network.public_ip")).map_or("", |it| it.output(name));
    let planetary = ["planetary_ip", "ygg_ip"].map(|name| machine.output(name));
    json!({
        "ip": machine.address(),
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
    used: Vec<String>,
    is_light: bool,
}

impl Subnet {
    pub async fn find(survey: &mut Survey<'_>, node: u32, network: &str) -> Result<Self> {
        let is_light = survey.grid.node(node).is_light().await?;
        let range = survey.network(node, network).await?.text("subnet").into();
        let used = survey.grid.node(node).private_addresses(network).await?;
        Ok(Self { range, network: network.into(), node, used, is_light })
    }

    /// The seat that a machine has, or else a new one, at `wanted` if that is given.
    pub async fn seat(
        &self,
        survey: &mut Survey<'_>,
        machine: &Machine,
        wanted: Option<String>,
    ) -> Result<Seat> {
        let (Self { range, network, node, is_light, .. }, name) = (self, &machine.name);
        if *is_light {
            machine.require_light()?;
        }
        let held = survey.workload(*node, name).await?.filter(Workload::is_machine);
        let seed = held
            .as_ref()
            .map(|it| it.text("network.mycelium.hex_seed"))
            .filter(|it| !it.is_empty());
        let seed = seed.map_or_else(|| hex::encode(rand::random::<[u8; 6]>()), Into::into);
        let seat = |address: &str| Seat { address: address.into(), seed, is_light: *is_light };
        let twin = survey.grid.chain.twin().await?;
        let reserve = |address: &str| lock(&TAKEN).insert((twin, network.clone(), address.into()));
        let is_free = |address: &str| self.used.iter().all(|it| it != address);
        if let Some(held) = &held {
            // One that is made again keeps its address if it can. While it was in error, the node
            // offered that address to others.
            let address = held.address();
            let is_reserved = reserve(address);
            let is_its_own = !held.has_failed() || (is_reserved && is_free(address));
            if !survey.ledger.has_failed(*node, name)
                || (is_its_own && held.subnet_of_address() == *range)
            {
                return Ok(seat(address));
            }
        }
        let start = range.rsplit_once('.').map_or("", |(start, _)| start);
        let mut free = (2..=254).map(|host| format!("{start}.{host}")).filter(|address| {
            wanted.as_ref().is_none_or(|wanted| wanted == address) && is_free(address)
        });
        let address = free.find(|it| reserve(it));
        let address = address.ok_or_else(|| match wanted {
            Some(wanted) => Diagnostic::error(format!("`{name}` cannot get its previous address {wanted} again"))
                .help("the workers reach the master at that address, so replace the cluster with `-replace`"),
            None => {
                Diagnostic::error(format!("The subnet {range} on node {node} has no address left"))
            }
        })?;
        Ok(seat(&address))
    }
}

pub(crate) fn disk(name: &str, description: &str, gigabytes: u64) -> Workload {
    Workload::new("zmount", name, description, json!({"size": gigabytes * GIGABYTE}))
}

impl Machine {
    pub fn tenant(&self) -> Tenant {
        Tenant { node: self.node_id, name: self.name.clone(), network: self.network_name.clone() }
    }

    /// An error unless a light node can run it.
    fn require_light(&self) -> Result<()> {
        let unsupported = [
            ("public_ip", self.public_ip),
            ("public_ip6", self.public_ip6),
            ("planetary", self.planetary),
            ("zlogs", !self.zlogs.is_empty()),
        ];
        let (problem, remedy) = match unsupported.iter().find(|(_, is_set)| *is_set) {
            Some((setting, _)) => (format!("cannot use `{setting}`"), "remove that setting"),
            // The node's code for a light machine reads its Mycelium settings without checking for them.
            None if !self.mycelium && self.mycelium_ip_seed.is_none() => {
                ("needs Mycelium".into(), "set `mycelium = true`")
            }
            None => return Ok(()),
        };
        Err(Diagnostic::error(format!(
            "Node {} is a light node, on which `{}` {problem}",
            self.node_id, self.name
        ))
        .help(format!("{remedy}, or choose a full node; a scheduler with `ygg = true` finds one")))
    }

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
        if !seat.is_light {
            data["network"]["public_ip"] = public.as_ref().map_or("", |it| &it.name).into();
            data["network"]["planetary"] = self.planetary.into();
        }
        let kind = if seat.is_light { "zmachine-light" } else { "zmachine" };
        let machine = Workload::new(kind, &self.name, &self.description, data);
        public.into_iter().chain(logs).chain([machine]).collect()
    }
}
