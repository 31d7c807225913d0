//! From the workloads of a cluster back to the attributes of `threefold_kubernetes`.

use esker_provider::{Diagnostic, Result};
use serde_json::{Value as Json, json};

use super::{ENTRY_POINT, FLIST, Inputs, master_address};
use crate::checks::solution_type_of;
use crate::contracts::{Found, Recovered};
use crate::machine::{self, Seat};
use crate::values::parse_json;
use crate::wire::{Deployment, GIGABYTE, Workload};

fn token(member: &Workload) -> &str {
    member.text("env.K3S_TOKEN")
}

fn serves(worker: &Workload, master: &Workload) -> bool {
    master_address(worker) == Some(master.address())
        && (token(worker), worker.network()) == (token(master), master.network())
}

/// Whether a worker in the first deployment has its master in the second.
pub(super) fn has_master_in(workers: &Deployment, masters: &Deployment) -> bool {
    workers.workloads.iter().any(|worker| masters.workloads.iter().any(|it| serves(worker, it)))
}

pub(super) fn recover(found: &Found) -> Result<Recovered> {
    let (workers, masters): (Vec<_>, Vec<_>) = (found.workloads())
        .filter(|(_, it)| !token(it).is_empty())
        .partition(|(_, it)| master_address(it).is_some());
    let (node, master) = match masters[..] {
        [] => return Err(found.lacks("K3s master")),
        [(node, master)] if workers.iter().all(|(_, it)| serves(it, master)) => (node, master),
        _ => {
            return Err(Diagnostic::error(
                "The contracts contain members of more than one cluster",
            )
            .help("list only the ids of one cluster's contracts, as in `1042,1043`"));
        }
    };
    let member = |(node, member): &(u32, &Workload)| {
        let held = &found.held[node];
        let disk = member.list("mounts").first().and_then(|it| held.workload(it["name"].as_str()?));
        let mut attributes = machine::recover(*node, held, member);
        attributes["disk_size"] = disk.map_or(0, |it| it.number("size").div_ceil(GIGABYTE)).into();
        (attributes["flist"], attributes["entry_point"]) = (FLIST.into(), ENTRY_POINT.into());
        attributes
    };
    let unless = |default: &str, field| Some(master.text(field)).filter(|it| *it != default);
    let subnets =
        masters.iter().chain(&workers).map(|(node, it)| (node.to_string(), it.subnet_of_address()));
    let attributes = json!({
        "master": member(&(node, master)),
        "workers": Json::from_iter(workers.iter().map(member)),
        "token": token(master),
        "network_name": master.network(),
        "ssh_key": master.text("env.SSH_KEY"),
        "flist": unless(FLIST, "flist"),
        "entry_point": unless(ENTRY_POINT, "entrypoint"),
        "solution_type": solution_type_of(&found.label.project, "kubernetes/", &master.name),
        "nodes_ip_range": Json::from_iter(subnets),
    });
    let inputs: Inputs = parse_json(attributes.clone())?;
    let workloads = inputs.design(&vec![Seat::default(); workers.len() + 1]).workload_names();
    Ok(Recovered { attributes, workloads })
}
