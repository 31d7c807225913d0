//! `threefold_deployment`: VMs, disks, namespaces of 0-db and QSFS on one node.

mod import;
mod inputs;
mod plan;
mod schema;

use esker_provider::{Object, Plan, Result, SchemaBuilder, async_trait};
pub(crate) use inputs::Inputs;
use inputs::Store;
use serde_json::{Value as Json, json};

use crate::contracts::{Design, Found, Held, Kind, Ledger, Recovered, Solution, Survey, Tenant};
use crate::grid::Grid;
use crate::machine::{self, Machine, Subnet};
use crate::values::parse;
use crate::wire::{GIGABYTE, Workload, at};

pub(crate) struct Workloads;

#[async_trait]
impl Solution for Workloads {
    const KIND: Kind = Kind::Deployment;

    fn schema() -> SchemaBuilder {
        schema::schema()
    }

    async fn design(
        survey: &mut Survey<'_>,
        inputs: &Object,
        _: Option<&Object>,
    ) -> Result<Design> {
        let (inputs, mut seats): (Inputs, _) = (parse(inputs)?, Vec::new());
        let mut range = String::new();
        if let Some(network) = &inputs.network_name {
            let subnet = Subnet::find(survey, inputs.node_id, network).await?;
            for vm in &inputs.vms {
                vm.verify_flist(survey.grid).await?;
                seats.push(subnet.seat(survey, vm, None).await?);
            }
            range = subnet.range;
        } else {
            survey.grid.node(inputs.node_id).require_online().await?;
        }
        let mut design = inputs.design(&seats);
        design.outputs.insert("ip_range".into(), range.into());
        Ok(design)
    }

    fn observe(object: &Object, held: &Held) -> Result<Json> {
        let inputs: Inputs = parse(object)?;
        let held = held.get(&inputs.node_id);
        let find = |name: &str| held.and_then(|it| it.workload(name));
        let results = |name: &str, read: fn(&Workload) -> Json| {
            find(name).filter(|it| it.result.state == "ok").map_or(json!({}), read)
        };
        let zdb = |it: &Workload| {
            let [ips, port] = ["IPs", "Port"].map(|name| at(&it.result.data, name));
            json!({"namespace": it.output("Namespace"), "ips": ips.as_array().unwrap_or(&Vec::new()), "port": port})
        };
        let qsfs = |it: &Workload| json!({"metrics_endpoint": it.output("metrics_endpoint")});
        let mut observed = json!({
            "vms_computed": Json::from_iter(inputs.vms.iter().map(|it| machine::observe(held, &it.name))),
            "zdbs_computed": Json::from_iter(inputs.zdbs.iter().map(|it| results(&it.name, zdb))),
            "qsfs_computed": Json::from_iter(inputs.qsfs.iter().map(|it| results(&it.name, qsfs))),
        });
        // Whether the next change grows or shrinks a store depends on the size that it really has.
        let size = |store: &Store| {
            let bytes = find(&store.name).and_then(|it| it.data["size"].as_u64());
            bytes.map_or(json!({}), |bytes| json!({"size": bytes.div_ceil(GIGABYTE)}))
        };
        for (list, stores) in [("disks", &inputs.disks), ("zdbs", &inputs.zdbs)] {
            if !stores.is_empty() {
                observed[list] = stores.iter().map(size).collect();
            }
        }
        Ok(observed)
    }

    fn plan(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()> {
        plan::plan(plan, prior, ledger)
    }

    fn tenants(object: &Object) -> Result<Vec<Tenant>> {
        Ok(parse::<Inputs>(object)?.vms.iter().map(Machine::tenant).collect())
    }

    async fn recover(_: &Grid, found: &Found) -> Result<Recovered> {
        import::recover(found)
    }
}
