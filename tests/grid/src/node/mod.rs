//! A node: what it is, and the commands that it answers.

mod admission;
mod capacity;
pub(crate) mod data;
mod engine;

use std::collections::{BTreeMap, VecDeque};

pub use capacity::Pool;
use data::{Data, Workload};
use rand::seq::SliceRandom;
use serde_json::{Value as Json, json};

use crate::chain::Chain;
use crate::keys::Seed;
use crate::world::World;

pub struct Node {
    pub is_online: bool,
    /// The proxy lists it as up even if it is not, as it does for a while after an outage begins.
    pub seems_up: bool,
    /// Whether it passes the health check whose result the proxy lists.
    pub is_healthy: bool,
    /// If not, its answers come by federation, and only to a relay in the caller's record.
    pub is_on_this_relay: bool,
    /// In bytes.
    pub memory: u64,
    pub pools: Vec<Pool>,
    pub(crate) id: u32,
    pub(crate) farm: u32,
    pub(crate) is_dedicated: bool,
    deployments: BTreeMap<u64, Stored>,
    jobs: VecDeque<engine::Job>,
}

struct Stored {
    twin: u32,
    version: u32,
    metadata: String,
    workloads: BTreeMap<String, Workload>,
    log: Vec<Workload>,
}

impl Stored {
    fn record(&mut self, workload: &Workload, state: &str, message: &str, data: Json) {
        let mut entry = workload.clone();
        entry.result = json!({"created": crate::relay::now(), "state": state, "message": message, "data": data});
        self.log.push(entry.clone());
        match state {
            "unchanged" => {}
            "deleted" => drop(self.workloads.remove(&entry.name)),
            _ => drop(self.workloads.insert(entry.name.clone(), entry)),
        }
    }

    fn running(&self) -> impl Iterator<Item = (&str, Data)> {
        let running = self.workloads.values().filter(|it| it.state() == "ok");
        running.filter_map(|it| Some((it.name.as_str(), it.parsed().ok()?)))
    }

    fn shown(&self, contract: u64) -> Json {
        let mut workloads = Vec::from_iter(self.workloads.values());
        workloads.shuffle(&mut rand::rng());
        json!({
            "version": self.version,
            "twin_id": self.twin,
            "contract_id": contract,
            "metadata": self.metadata,
            "workloads": Some(workloads).filter(|it| !it.is_empty()),
        })
    }
}

impl Node {
    pub(crate) fn numbered(id: u32) -> Self {
        let (deployments, jobs) = Default::default();
        Self {
            id,
            is_online: true,
            seems_up: false,
            is_healthy: true,
            is_on_this_relay: true,
            memory: u64::from(id) << 30,
            pools: ["ssd", "hdd"].map(|kind| Pool { kind, size: u64::from(id) << 36 }).into(),
            farm: id - 10,
            is_dedicated: id == 16,
            deployments,
            jobs,
        }
    }

    pub(crate) fn twin(&self) -> u32 {
        self.id + 100
    }

    pub(crate) fn seed(&self) -> Seed {
        Seed([self.id as u8; 32])
    }

    pub(crate) fn features(&self) -> [&'static str; 2] {
        if self.id == 15 { ["zmachine-light", "network-light"] } else { ["zmachine", "network"] }
    }

    pub(crate) fn public_config(&self) -> Json {
        match self.id {
            11 => {
                json!({"ipv4": "203.0.113.11/24", "ipv6": "2001:db8::11/64", "domain": "gw.example.com"})
            }
            20 => json!({"ipv4": "203.0.113.20/24", "ipv6": "", "domain": ""}),
            _ => json!({"ipv4": "", "ipv6": "", "domain": ""}),
        }
    }

    /// Each node is alone in its farm.
    pub(crate) fn free_ips(&self, chain: &Chain) -> u32 {
        let here = chain.node_contracts().filter(|(_, terms)| terms.node_id == self.id);
        (if self.id == 11 { 2 } else { 0 }) - here.map(|(_, terms)| terms.public_ips).sum::<u32>()
    }

    pub(crate) fn workloads(&self) -> impl Iterator<Item = &Workload> {
        self.deployments.values().flat_map(|it| it.workloads.values())
    }

    fn of_twin(&self, twin: u32) -> impl Iterator<Item = (&u64, &Stored)> {
        self.deployments.iter().filter(move |(_, it)| it.twin == twin)
    }

    /// Puts a workload in a state, such as `error`. With `deleted`, the node no longer has it.
    pub fn set_state(&mut self, name: &str, state: &str) {
        self.alter(name, |stored, workload| {
            stored.record(&workload, state, "the hardware gave way", Json::Null)
        });
    }

    /// Changes a workload's data, as another tool might.
    pub fn set_data(&mut self, name: &str, field: &str, value: Json) {
        self.alter(name, |stored, mut workload| {
            workload.data[field] = value;
            stored.workloads.insert(workload.name.clone(), workload);
        });
    }

    fn alter(&mut self, name: &str, change: impl FnOnce(&mut Stored, Workload)) {
        let mut deployments = self.deployments.values_mut();
        let stored = deployments
            .find(|it| it.workloads.contains_key(name))
            .expect("a workload of that name");
        change(stored, stored.workloads[name].clone());
    }

    /// As after the loss of its disks. Its contracts stay.
    pub fn wipe(&mut self) {
        self.deployments.clear();
    }

    fn query(&self, twin: u32, command: &str, input: &Json) -> Result<Json, String> {
        let mut own = self.of_twin(twin);
        let parsed = |stored: &Stored| {
            let alive = stored.workloads.values().filter(|it| it.state() != "error");
            Vec::from_iter(alive.filter_map(|it| it.parsed().ok()))
        };
        Ok(match command {
            "zos.statistics.get" => self.statistics(),
            "zos.storage.pools" => self.pool_metrics(),
            "zos.system.node_features_get" => json!(self.features()),
            "zos.network.public_config_get" if self.public_config()["ipv4"] == "" => {
                return Err("no public configuration".into());
            }
            "zos.network.public_config_get" => self.public_config(),
            "zos.network.interfaces" => {
                let global = (self.id == 12).then_some("2001:db8::12");
                let zos =
                    Vec::from_iter(["192.168.1.7", "fe80::7", "fd00::7"].into_iter().chain(global));
                json!({"zos": zos, "ygg": ["200:1::7"]})
            }
            "zos.network.list_wg_ports" => (self.deployments.values().flat_map(parsed))
                .filter_map(|it| {
                    if let Data::Network(it) = it { Some(it.wireguard_listen_port) } else { None }
                })
                .collect(),
            "zos.network.list_private_ips" => (own.flat_map(|(_, it)| parsed(it)))
                .filter_map(|it| {
                    if let Data::Zmachine(it) = it { Some(it.network.interfaces) } else { None }
                })
                .filter(|[it]| input["network_name"] == it.network)
                .map(|[it]| it.ip.to_string())
                .collect(),
            "zos.deployment.list" => {
                own.filter(|(_, it)| !parsed(it).is_empty()).map(|(id, it)| it.shown(*id)).collect()
            }
            "zos.deployment.get" | "zos.deployment.changes" => {
                let (id, stored) = own
                    .find(|(id, _)| input["contract_id"] == **id)
                    .ok_or("deployment not found")?;
                if command.ends_with("get") { stored.shown(*id) } else { json!(stored.log) }
            }
            _ => return Err("function is not found".into()),
        })
    }
}

impl World {
    pub(crate) fn command(
        &mut self,
        node: u32,
        twin: u32,
        command: &str,
        input: Json,
    ) -> Result<Json, String> {
        let is_update = match command {
            "zos.deployment.deploy" => false,
            "zos.deployment.update" => true,
            _ => return self.nodes[&node].query(twin, command, &input),
        };
        let account = self.chain.twins[&twin].account_id.0;
        let deployment = admission::parse(input, twin, &account)
            .inspect_err(|it| self.mistakes.push(it.clone()))?;
        if !self.is_verified {
            return Err(format!("user with twin id {twin} is not verified"));
        }
        let node = self.node(node);
        if is_update { node.update(deployment) } else { node.deploy(deployment) }
            .map(|()| Json::Null)
    }
}
