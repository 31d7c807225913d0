//! From the attributes of `threefold_deployment` to its workloads.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::checks::project;
use crate::contracts::Design;
use crate::machine::{self, Machine, Seat};
use crate::wire::{GIGABYTE, MEGABYTE, Workload, label};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Inputs {
    name: String,
    pub node_id: u32,
    pub network_name: Option<String>,
    solution_type: String,
    solution_provider: u64,
    pub disks: Vec<Store>,
    pub zdbs: Vec<Store>,
    pub vms: Vec<Machine>,
    pub qsfs: Vec<Qsfs>,
}

/// A disk, or a namespace of 0-db.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Store {
    pub name: String,
    description: String,
    size: u64,
    password: String,
    public: bool,
    mode: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Qsfs {
    pub name: String,
    description: String,
    cache: u64,
    minimal_shards: u32,
    expected_shards: u32,
    redundant_groups: u32,
    redundant_nodes: u32,
    max_zdb_data_dir_size: u32,
    encryption_key: String,
    metadata: Metadata,
    groups: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    prefix: String,
    encryption_key: String,
    backends: Vec<Backend>,
}

#[derive(Deserialize, Serialize)]
struct Group {
    #[serde(default)]
    backends: Vec<Backend>,
}

#[derive(Deserialize, Serialize)]
struct Backend {
    address: String,
    namespace: String,
    password: String,
}

impl Store {
    fn as_zdb(&self) -> Workload {
        let data = json!({
            "size": self.size * GIGABYTE,
            "mode": self.mode.as_deref().unwrap_or("user"),
            "password": self.password,
            "public": self.public,
        });
        Workload::new("zdb", &self.name, &self.description, data)
    }
}

impl Qsfs {
    /// The algorithms and the store's type have one valid value each.
    fn workload(&self) -> Workload {
        let encryption = |key: &str| json!({"algorithm": "AES", "key": key.to_lowercase()});
        let meta = json!({
            "prefix": self.metadata.prefix,
            "encryption": encryption(&self.metadata.encryption_key),
            "backends": self.metadata.backends,
        });
        let config = json!({
            "minimal_shards": self.minimal_shards,
            "expected_shards": self.expected_shards,
            "redundant_groups": self.redundant_groups,
            "redundant_nodes": self.redundant_nodes,
            "max_zdb_data_dir_size": self.max_zdb_data_dir_size,
            "encryption": encryption(&self.encryption_key),
            "meta": {"type": "zdb", "config": meta},
            "groups": self.groups,
            "compression": {"algorithm": "snappy"},
        });
        let data = json!({"cache": self.cache * MEGABYTE, "config": config});
        Workload::new("qsfs", &self.name, &self.description, data)
    }
}

impl Inputs {
    /// There is a seat for each VM.
    pub fn design(&self, seats: &[Seat]) -> Design {
        let workloads =
            (self.disks.iter().map(|it| machine::disk(&it.name, &it.description, it.size)))
                .chain(self.zdbs.iter().map(Store::as_zdb))
                .chain(self.vms.iter().zip(seats).flat_map(|(vm, seat)| vm.workloads(seat)))
                .chain(self.qsfs.iter().map(Qsfs::workload));
        let kind = if seats.iter().any(|it| it.is_light) { "vm-light" } else { "vm" };
        Design {
            metadata: label(kind, &self.name, &project(&self.solution_type, "vm/", &self.name)),
            workloads: [(self.node_id, workloads.collect())].into(),
            solution_provider: Some(self.solution_provider).filter(|id| *id != 0),
            ..Design::default()
        }
    }
}
