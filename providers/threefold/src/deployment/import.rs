//! From the workloads of a deployment back to the attributes of `threefold_deployment`.

use esker_provider::Result;
use serde_json::{Value as Json, json};

use super::Inputs;
use crate::checks::solution_type_of;
use crate::contracts::{Found, Recovered};
use crate::machine::{self, Seat};
use crate::values::{parse_json, unless_zero};
use crate::wire::{Deployment, GIGABYTE, Label, MEGABYTE, Workload, at};

fn disk(disk: &Workload) -> Json {
    json!({
        "name": disk.name,
        "description": unless_zero(&disk.description),
        "size": disk.number("size").div_ceil(GIGABYTE),
    })
}

fn zdb(zdb: &Workload) -> Json {
    let mut attributes = disk(zdb);
    attributes["mode"] = zdb.text("mode").into();
    attributes["password"] = zdb.text("password").into();
    attributes["public"] = unless_zero(&zdb.data["public"]);
    attributes
}

fn qsfs(qsfs: &Workload) -> Json {
    let config = |path| at(&qsfs.data["config"], path);
    let groups = qsfs.list("config.groups").iter();
    json!({
        "name": qsfs.name,
        "description": unless_zero(&qsfs.description),
        "cache": qsfs.number("cache").div_ceil(MEGABYTE),
        "minimal_shards": config("minimal_shards"),
        "expected_shards": config("expected_shards"),
        "redundant_groups": config("redundant_groups"),
        "redundant_nodes": config("redundant_nodes"),
        "max_zdb_data_dir_size": config("max_zdb_data_dir_size"),
        "encryption_key": config("encryption.key"),
        "metadata": {
            "prefix": config("meta.config.prefix"),
            "encryption_key": config("meta.config.encryption.key"),
            "backends": unless_zero(config("meta.config.backends")),
        },
        "groups": Json::from_iter(groups.map(|it| json!({"backends": unless_zero(&it["backends"])}))),
    })
}

fn vm(node: u32, held: &Deployment, vm: &Workload) -> Json {
    let mounts = vm.list("mounts").iter();
    let mounts = mounts.map(|it| json!({"name": it["name"], "mount_point": it["mountpoint"]}));
    let logs = held.workloads.iter().filter(|it| it.text("zmachine") == vm.name);
    let mut attributes = machine::recover(node, held, vm);
    for (name, value) in [
        ("description", json!(vm.description)),
        ("flist", vm.text("flist").into()),
        ("entrypoint", vm.text("entrypoint").into()),
        ("rootfs_size", vm.number("size").div_ceil(GIGABYTE).into()),
        ("env_vars", vm.data["env"].clone()),
        ("gpus", vm.list("gpu").into()),
        ("mounts", mounts.collect()),
        ("zlogs", logs.map(|it| it.data.clone()).collect()),
    ] {
        attributes[name] = unless_zero(value);
    }
    attributes
}

pub(super) fn recover(found: &Found) -> Result<Recovered> {
    let nothing = || found.lacks("VM, disk, 0-db or QSFS");
    let (node, held) = found.held.first_key_value().ok_or_else(nothing)?;
    let all = |kind: &str, recover: fn(&Workload) -> Json| {
        unless_zero(Json::from_iter(
            held.workloads.iter().filter(|it| it.kind == kind).map(recover),
        ))
    };
    let machines = Vec::from_iter(held.workloads.iter().filter(|it| it.is_machine()));
    let Label { name, project, .. } = &found.label;
    let attributes = json!({
        "name": name,
        "node_id": node,
        "network_name": machines.first().map(|it| it.network()),
        "ip_range": machines.first().map(|it| it.subnet_of_address()).unwrap_or_default(),
        "solution_type": solution_type_of(project, "vm/", name),
        "solution_provider": found.solution_provider,
        "disks": all("zmount", disk),
        "zdbs": all("zdb", zdb),
        "qsfs": all("qsfs", qsfs),
        "vms": unless_zero(Json::from_iter(machines.iter().map(|it| vm(*node, held, it)))),
    });
    let inputs: Inputs = parse_json(attributes.clone())?;
    let workloads = inputs.design(&vec![Seat::default(); machines.len()]).workload_names();
    if workloads.is_empty() && !held.workloads.is_empty() {
        return Err(nothing());
    }
    Ok(Recovered { attributes, workloads })
}
