//! A node at work: it takes jobs in turn, and does one workload at each tick.

use std::collections::{BTreeSet, VecDeque};

use serde_json::{Value as Json, json};

use super::admission::ensure;
use super::data::{Data, Deployment, Machine, Workload};
use super::{Node, Stored};
use crate::chain::Chain;

/// What others depend on comes first, and is removed last.
const ORDER: [&str; 11] = [
    "zmount",
    "qsfs",
    "network",
    "network-light",
    "ip",
    "zmachine",
    "zmachine-light",
    "zlogs",
    "zdb",
    "gateway-name-proxy",
    "gateway-fqdn-proxy",
];
/// How long a node takes to hear that a contract was cancelled.
const RELEASE_TICKS: u32 = 20;

pub(super) enum Step {
    Remove(Workload),
    Add(Workload),
    Change(Workload),
}

pub(super) enum Job {
    /// The hash is compared with the contract's when the job begins, and is then taken away.
    Apply {
        contract: u64,
        hash: Option<String>,
        steps: VecDeque<Step>,
    },
    Release {
        contract: u64,
        ticks: u32,
    },
}

impl Job {
    pub fn new(target: &Deployment, mut steps: Vec<Step>) -> Result<Self, String> {
        let rank =
            |it: &Workload| ORDER.iter().position(|kind| *kind == it.kind).unwrap_or(0) as i32 + 1;
        steps.sort_by_key(|step| match step {
            Step::Remove(it) => -rank(it),
            Step::Add(it) | Step::Change(it) => rank(it),
        });
        let hash = Some(hex::encode(target.digest()?));
        Ok(Self::Apply { contract: target.contract_id, hash, steps: steps.into() })
    }
}

impl Node {
    pub(crate) fn is_idle(&self) -> bool {
        self.jobs.is_empty()
    }

    pub(crate) fn release(&mut self, contract: u64) {
        if self.deployments.contains_key(&contract) {
            self.jobs.push_back(Job::Release { contract, ticks: RELEASE_TICKS });
        }
    }

    pub(crate) fn work(
        &mut self,
        chain: &Chain,
        failing: &BTreeSet<String>,
        mistakes: &mut Vec<String>,
    ) {
        let rest = match self.jobs.pop_front() {
            None => None,
            Some(Job::Release { contract, ticks }) => {
                self.deployments.retain(|other, _| ticks > 0 || *other != contract);
                ticks.checked_sub(1).map(|ticks| Job::Release { contract, ticks })
            }
            Some(Job::Apply { contract, hash: Some(hash), steps }) => {
                let terms = chain
                    .node_contracts()
                    .find(|(it, terms)| it.contract_id == contract && terms.node_id == self.id);
                let is_agreed =
                    terms.is_some_and(|(_, terms)| terms.deployment_hash == hash.as_bytes());
                if let Some(stored) = self.deployments.get_mut(&contract).filter(|_| !is_agreed) {
                    const MISMATCH: &str = "contract hash does not match deployment hash";
                    mistakes.extend(terms.map(|_| MISMATCH.into()));
                    stored
                        .workloads
                        .clone()
                        .values()
                        .for_each(|it| stored.record(it, "error", MISMATCH, Json::Null));
                }
                is_agreed.then_some(Job::Apply { contract, hash: None, steps })
            }
            Some(Job::Apply { contract, hash: None, mut steps }) => steps.pop_front().map(|step| {
                self.take(step, contract, chain, failing);
                Job::Apply { contract, hash: None, steps }
            }),
        };
        rest.into_iter().for_each(|job| self.jobs.push_front(job));
    }

    fn take(
        &mut self,
        step: Step,
        contract: u64,
        chain: &Chain,
        failing: &BTreeSet<String>,
    ) -> Option<()> {
        let stored = self.deployments.get(&contract)?;
        let start = |it: &Workload| {
            ensure(!failing.contains(&it.name), "the node has run out of room")?;
            ensure(self.runs(&it.kind), &format!("unknown workload type '{}'", it.kind))?;
            // The real node crashes on this.
            ensure(
                it.kind != "zmachine-light" || !it.data["network"]["mycelium"].is_null(),
                "nil pointer dereference",
            )?;
            self.start(&it.name, it.parsed()?, contract, chain)
        };
        let (workload, states, outcome) = match &step {
            Step::Remove(it) => (it, ["deleted", "error"], Ok(Json::Null)),
            Step::Add(it) => (
                it,
                ["ok", "error"],
                it.parsed().and_then(|it| self.make_room(&it)).and_then(|()| start(it)),
            ),
            Step::Change(it) => {
                (it, ["ok", "unchanged"], may_change(stored, it).and_then(|()| start(it)))
            }
        };
        let stored = self.deployments.get_mut(&contract)?;
        match outcome {
            Ok(data) => stored.record(workload, states[0], "", data),
            Err(message) => stored.record(workload, states[1], &message, Json::Null),
        }
        Some(())
    }

    /// Networks, machines and public addresses depend on the kind of node.
    fn runs(&self, kind: &str) -> bool {
        match kind {
            "ip" => self.features().contains(&"network"),
            "network" | "network-light" | "zmachine" | "zmachine-light" => {
                self.features().contains(&kind)
            }
            _ => true,
        }
    }

    fn network(&self, twin: u32, name: &str) -> Result<super::data::Network, String> {
        let found = self.of_twin(twin).flat_map(|(_, it)| it.running()).find_map(|it| match it {
            (other, Data::Network(network)) if other == name => Some(network),
            _ => None,
        });
        found.ok_or_else(|| format!("the network '{name}' is not on this node"))
    }

    /// Gives the data of its result.
    fn start(&self, name: &str, data: Data, contract: u64, chain: &Chain) -> Result<Json, String> {
        let stored = &self.deployments[&contract];
        let id = format!("{}-{contract}-{name}", stored.twin);
        if let Data::GatewayNameProxy { network: Some(network), .. }
        | Data::GatewayFqdnProxy { network: Some(network), .. } = &data
        {
            self.network(stored.twin, network)?;
        }
        Ok(match data {
            Data::Zmount { .. } => json!({"volume_id": id}),
            Data::Zdb { .. } => {
                json!({"Namespace": id, "IPs": [format!("2001:db8::{}:db", self.id), "300::db"], "Port": 9900})
            }
            Data::Qsfs { .. } => {
                json!({"path": "/qsfs", "metrics_endpoint": "http://[300::9]:9100/metrics"})
            }
            Data::Zlogs { zmachine, .. } => {
                ensure(
                    stored.running().any(|(other, _)| other == zmachine),
                    "its machine is not running",
                )?;
                Json::Null
            }
            Data::Network(own) => {
                let others = self.deployments.iter().filter(|(other, _)| **other != contract);
                let same_port = |it: Data| matches!(it, Data::Network(it) if it.wireguard_listen_port == own.wireguard_listen_port);
                ensure(
                    !others.flat_map(|(_, it)| it.running()).any(|(_, it)| same_port(it)),
                    "the port is in use",
                )?;
                Json::Null
            }
            Data::Ip { v4, v6 } => {
                let terms = chain.node_contracts().find(|(it, _)| it.contract_id == contract);
                let used = stored
                    .running()
                    .filter(|(_, it)| matches!(it, Data::Ip { v4: true, .. }))
                    .count() as u32;
                ensure(
                    !v4 || terms.is_some_and(|(_, it)| used < it.public_ips),
                    "the contract has no address left",
                )?;
                let taken = |address: &String| {
                    self.workloads().any(|it| it.result["data"]["ip"] == *address)
                };
                let free = (2..)
                    .map(|host| format!("198.51.100.{host}/24"))
                    .find(|it| !taken(it))
                    .filter(|_| v4);
                let six = v6.then(|| format!("2001:db8:1::{}/64", stored.log.len()));
                json!({"ip": free.unwrap_or_default(), "ip6": six.unwrap_or_default(), "gateway": "198.51.100.1"})
            }
            Data::Zmachine(machine) => self.boot(&machine, stored)?,
            Data::GatewayNameProxy { name, .. } => {
                let is_reserved = chain
                    .name_contract(name.as_bytes())
                    .is_some_and(|it| it.twin_id == stored.twin);
                ensure(is_reserved, "the twin has no contract for this name")?;
                let domain = self.public_config()["domain"]
                    .as_str()
                    .filter(|it| !it.is_empty())
                    .map(String::from);
                json!({"fqdn": format!("{name}.{}", domain.ok_or("this node has no domain")?)})
            }
            Data::GatewayFqdnProxy { .. } => {
                ensure(
                    self.public_config()["ipv4"] != "",
                    "the domain does not resolve to this node",
                )?;
                Json::Null
            }
        })
    }

    fn boot(&self, machine: &Machine, stored: &Stored) -> Result<Json, String> {
        let (links, [own]) = (&machine.network, &machine.network.interfaces);
        let (network, address) = (self.network(stored.twin, &own.network)?, own.ip.to_string());
        let (start, host) = address.rsplit_once('.').unwrap_or_default();
        ensure(
            network.subnet == format!("{start}.0/24") && host != "1",
            "the address is not in the subnet",
        )?;
        // A node does not check whether another machine has the address.
        ensure(
            links.mycelium.is_none() || network.mycelium.is_some(),
            "the network has no mycelium",
        )?;
        ensure(machine.gpu.is_empty(), "only a rented node gives out GPUs")?;
        let needed = machine.mounts.iter().map(|it| &it.name).chain(&links.public_ip);
        for name in needed.filter(|name| !name.is_empty()) {
            ensure(
                stored.running().any(|(other, _)| other == name),
                &format!("'{name}' is not ready"),
            )?;
        }
        Ok(json!({
            "ip": address,
            "planetary_ip": if links.planetary == Some(true) { format!("300:{}::{host}", self.id) } else { String::new() },
            "mycelium_ip": links.mycelium.as_ref().map(|it| format!("400::{:.4}", it.hex_seed.to_string())).unwrap_or_default(),
            "console_url": format!("{start}.1:20{host:0>3}"),
        }))
    }
}

fn may_change(stored: &Stored, new: &Workload) -> Result<(), String> {
    let (old, size) = (&stored.workloads[&new.name], |it: &Workload| it.data["size"].as_u64());
    let mounts_it = |it: Data| matches!(it, Data::Zmachine(it) if it.mounts.iter().any(|it| it.name == new.name));
    ensure(old.state() != "error" || new.kind.starts_with("network"), "it is not running")?;
    ensure(size(new) >= size(old), "it cannot shrink")?;
    ensure(new.data["mode"] == old.data["mode"], "its mode cannot change")?;
    ensure(
        size(new) == size(old) || !stored.running().any(|(_, it)| mounts_it(it)),
        "the disk is mounted",
    )
}
