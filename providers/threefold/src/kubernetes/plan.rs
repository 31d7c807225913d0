//! Which changes a cluster takes in place. Workers are paired by name and node.

use std::collections::BTreeMap;

use esker_provider::{Object, Plan, Result, Value};

use crate::contracts::Ledger;
use crate::machine;
use crate::values::{attr, by_node, differs, is_zero, namesake, node_of};

/// What every member runs: the cluster's setting, or else the master's.
fn effective<'a>(cluster: &'a Object, name: &str) -> &'a Value {
    if is_zero(&cluster[name]) { attr(&cluster["master"], name) } else { &cluster[name] }
}

fn node(member: &Value) -> Option<u32> {
    node_of(attr(member, "node_id"))
}

fn is_there(ledger: &Ledger, member: &Value) -> bool {
    node(member)
        .zip(attr(member, "name").as_str())
        .is_some_and(|(node, name)| ledger.has(node, name))
}

fn has_lost_disk(ledger: &Ledger, member: &Value) -> bool {
    let place = node(member).zip(attr(member, "name").as_str());
    place.is_some_and(|(node, name)| ledger.has_failed(node, &format!("{name}disk")))
}

/// An update that was cut short may not have learnt a member's results.
fn kept(results: &Value, stays: bool) -> Value {
    let is_whole = !results.is_null() && !results.items().iter().any(Value::is_null);
    if stays && is_whole { results.clone() } else { Value::UNKNOWN }
}

pub(super) fn plan(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()> {
    let planned = plan.planned().clone();
    for name in ["flist", "entry_point"] {
        if differs(effective(prior, name), effective(&planned, name)) {
            let culprit = if differs(&prior[name], &planned[name]) { name } else { "master" };
            plan.require_replace(
                culprit,
                "A cluster member's image and entry point cannot be changed in place.",
            )?;
        }
    }
    let (master, workers) = (&planned["master"], &planned["workers"]);
    let own = ["name", "node_id", "disk_size"];
    if machine::changes(&prior["master"], &prior["master_computed"], master, &own) {
        plan.require_replace("master", "The master cannot be changed in place.")?;
    }
    plan.set("master_computed", kept(&prior["master_computed"], is_there(ledger, master)))?;

    let mut results = Vec::new();
    for new in workers.items() {
        let old = namesake(&prior["workers"], new).map(|at| &prior["workers"].items()[at]);
        let old = old.filter(|old| node(old) == node(new) && is_there(ledger, old));
        let name = attr(new, "name").as_str();
        let old_results = name.and_then(|name| prior["workers_computed"].get(name)).unwrap_or(new);
        if old.is_some_and(|old| machine::changes(old, old_results, new, &["disk_size"])) {
            plan.require_replace(
                "workers",
                "A worker cannot be changed while it keeps the same name and node.",
            )?;
        }
        // Its disk outlives a worker that is made again.
        let disk = namesake(&prior["workers"], new).map(|at| &prior["workers"].items()[at]).filter(
            |old| {
                node(old) == node(new)
                    && node(old)
                        .zip(name)
                        .is_some_and(|(node, name)| ledger.has(node, &format!("{name}disk")))
            },
        );
        if old.is_none()
            && disk.is_some_and(|old| differs(attr(old, "disk_size"), attr(new, "disk_size")))
        {
            plan.require_replace("workers", "A worker's disk cannot change its size.")?;
        }
        results.push(name.map(|name| (name, kept(old_results, old.is_some()))));
    }
    let results = results.into_iter().collect::<Option<BTreeMap<_, _>>>();
    let results = results.filter(|_| !workers.is_unknown());
    plan.set("workers_computed", results.map_or(Value::UNKNOWN, Value::object))?;

    let members: Vec<&Value> = [master].into_iter().chain(workers.items()).collect();
    let nodes: Option<Vec<u32>> = members.iter().map(|member| node(member)).collect();
    let nodes = nodes.filter(|_| !workers.is_unknown());
    let old_members = || [&prior["master"]].into_iter().chain(prior["workers"].items());
    let has_contract = |id| ledger.contracts.contains_key(&id);
    // A member that is made again may find its network with another subnet.
    let keeps_subnet = |id| {
        has_contract(id) && old_members().all(|it| node(it) != Some(id) || is_there(ledger, it))
    };
    let map = |name, stays: &dyn Fn(u32) -> bool| {
        nodes.as_ref().map_or(Value::UNKNOWN, |it| by_node(&prior[name], it, stays))
    };
    plan.set("node_deployment_id", map("node_deployment_id", &has_contract))?;
    plan.set("nodes_ip_range", map("nodes_ip_range", &keeps_subnet))?;
    // A repair that loses all data is planned as a replacement, which `prevent_destroy` can stop.
    if old_members().all(|it| has_lost_disk(ledger, it)) {
        plan.require_replace(
            "master",
            "Every member's disk has failed, and a node cannot restart a failed disk.",
        )?;
    }
    let recounts = |id: &u32| {
        let flags =
            members.iter().filter(|it| node(it) == Some(*id)).map(|it| attr(it, "public_ip"));
        let count =
            flags.map(|it| (!it.is_unknown()).then(|| u32::from(it.as_bool() == Some(true))));
        count
            .sum::<Option<u32>>()
            .zip(ledger.public_ips.get(id))
            .is_some_and(|(new, old)| new != *old)
    };
    if nodes.iter().flatten().any(recounts) {
        plan.require_replace(
            "workers",
            "A contract's number of public IPv4 addresses cannot change.",
        )?;
    }
    Ok(())
}
