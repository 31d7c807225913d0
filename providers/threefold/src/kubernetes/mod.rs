//! `threefold_kubernetes`: a K3s master and its workers, each a VM with a disk.

mod import;
mod plan;
mod schema;

use std::collections::BTreeMap;

use esker_provider::{Object, Plan, Result, SchemaBuilder, async_trait};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::checks::project;
use crate::contracts::{Design, Found, Held, Kind, Ledger, Recovered, Solution, Survey, Tenant};
use crate::grid::Grid;
use crate::machine::{self, Machine, Mount, Seat, Subnet};
use crate::values::parse;
use crate::wire::{Deployment, Workload, label};

const FLIST: &str = "https://hub.grid.tf/tf-official-apps/threefolddev-k3s-v1.31.0.flist";
const ENTRY_POINT: &str = "/sbin/zinit init";
const DATA_FOLDER: &str = "/mydisk";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Inputs {
    master: Member,
    workers: Vec<Member>,
    token: String,
    network_name: String,
    ssh_key: String,
    flist: String,
    entry_point: String,
    flist_checksum: String,
    solution_type: String,
}

#[derive(Default, Deserialize)]
struct Member {
    disk_size: u64,
    #[serde(flatten)]
    machine: Machine,
}

/// Where a worker looks for its master.
fn master_address(worker: &Workload) -> Option<&str> {
    worker.text("env.K3S_URL").strip_prefix("https://")?.strip_suffix(":6443")
}

impl Inputs {
    /// The master comes first.
    pub fn members(&self) -> impl Iterator<Item = &Machine> {
        [&self.master].into_iter().chain(&self.workers).map(|member| &member.machine)
    }

    /// A member, with the image that serves them all.
    fn imaged(&self, member: &Machine) -> Machine {
        let first = |choices: [&str; 3]| {
            choices.into_iter().find(|it| !it.is_empty()).unwrap_or_default().into()
        };
        let master = &self.master.machine;
        Machine {
            flist: first([&self.flist, &master.flist, FLIST]),
            entrypoint: first([&self.entry_point, &master.entrypoint, ENTRY_POINT]),
            flist_checksum: first([&self.flist_checksum, &master.flist_checksum, ""]),
            description: String::new(),
            ..member.clone()
        }
    }

    /// There is a seat for each member.
    pub fn design(&self, seats: &[Seat]) -> Design {
        let name = &self.master.machine.name;
        let metadata =
            label("kubernetes", name, &project(&self.solution_type, "kubernetes/", name));
        let (mut design, mut master_url) =
            (Design { metadata, ..Design::default() }, String::new());
        for (member, seat) in [&self.master].into_iter().chain(&self.workers).zip(seats) {
            let mut machine = self.imaged(&member.machine);
            let disk = machine::disk(&format!("{}disk", machine.name), "", member.disk_size);
            let environment = [
                ("SSH_KEY", &*self.ssh_key),
                ("K3S_TOKEN", &self.token),
                ("K3S_DATA_DIR", DATA_FOLDER),
                ("K3S_FLANNEL_IFACE", "eth0"),
                ("K3S_NODE_NAME", &member.machine.name),
                ("K3S_URL", &master_url),
            ];
            machine.env_vars = environment.map(|(name, value)| (name.into(), value.into())).into();
            machine.mounts =
                vec![Mount { name: disk.name.clone(), mount_point: DATA_FOLDER.into() }];
            let workloads = design.workloads.entry(machine.node_id).or_default();
            workloads.extend([disk].into_iter().chain(machine.workloads(seat)));
            if master_url.is_empty() {
                master_url = format!("https://{}:6443", seat.address);
            }
        }
        design
    }

    /// Where the workers that stay look for their master, which a master that is made again must be.
    async fn known_master_address(&self, survey: &mut Survey<'_>) -> Result<Option<String>> {
        for Member { machine, .. } in &self.workers {
            if !survey.ledger.has_failed(machine.node_id, &machine.name)
                && let Some(held) = survey.workload(machine.node_id, &machine.name).await?
            {
                return Ok(master_address(&held).map(Into::into));
            }
        }
        Ok(None)
    }
}

pub(crate) struct Cluster;

#[async_trait]
impl Solution for Cluster {
    const KIND: Kind = Kind::Cluster;
    const KNOWN_BY: &'static [&'static str] = &["network_name"];
    const REFERS_TO: Option<fn(&Deployment, &Deployment) -> bool> = Some(import::has_master_in);

    fn schema() -> SchemaBuilder {
        schema::schema()
    }

    async fn design(
        survey: &mut Survey<'_>,
        inputs: &Object,
        _: Option<&Object>,
    ) -> Result<Design> {
        let inputs: Inputs = parse(inputs)?;
        inputs.imaged(&inputs.master.machine).verify_flist(survey.grid).await?;
        let (mut subnets, mut seats) = (BTreeMap::new(), Vec::new());
        let mut wanted = inputs.known_master_address(survey).await?;
        for member @ Machine { node_id, .. } in inputs.members().collect::<Vec<_>>() {
            if !subnets.contains_key(node_id) {
                subnets
                    .insert(*node_id, Subnet::find(survey, *node_id, &inputs.network_name).await?);
            }
            seats.push(subnets[node_id].seat(survey, member, wanted.take()).await?);
        }
        let ranges = subnets.into_iter().map(|(node, subnet)| (node.to_string(), subnet.range));
        let mut design = inputs.design(&seats);
        design.outputs.insert("nodes_ip_range".into(), ranges.collect());
        Ok(design)
    }

    fn observe(object: &Object, held: &Held) -> Result<Json> {
        let inputs: Inputs = parse(object)?;
        let results = |it: &Machine| machine::observe(held.get(&it.node_id), &it.name);
        let workers = inputs.members().skip(1).map(|worker| (worker.name.clone(), results(worker)));
        Ok(json!({
            "master_computed": results(&inputs.master.machine),
            "workers_computed": workers.collect::<Json>(),
        }))
    }

    fn plan(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()> {
        plan::plan(plan, prior, ledger)
    }

    fn tenants(object: &Object) -> Result<Vec<Tenant>> {
        Ok(parse::<Inputs>(object)?.members().map(Machine::tenant).collect())
    }

    async fn recover(_: &Grid, found: &Found) -> Result<Recovered> {
        import::recover(found)
    }
}
