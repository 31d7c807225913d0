//! No failure leaves a contract that the state does not know.

use std::process::{Child, Command};

use esker_grid_simulator::{Fault, MNEMONIC, Pool, World};

use super::{CHANGES, Site, cluster, deployment, member, network, vm};
use crate::project::Project;

/// Runs `check` on a new site for each step of its apply, with `fault` waiting there. The steps
/// are all calls that change something, the reading of each verdict, and for a refusal also the
/// first of every other kind of call.
fn at_each_step(prepare: fn() -> Site, fault: Fault, check: fn(&Site, &str)) {
    let site = prepare();
    site.grid.with(|world| world.steps.clear());
    site.project.apply("-refresh=false");
    let steps = site.grid.with(|world| world.steps.clone());
    // A wait gives up only after three refusals.
    let times = if fault == Fault::Refuse { 3 } else { 1 };
    for (at, name) in steps.iter().enumerate() {
        let skipped = steps[..at].iter().filter(|it| *it == name).count();
        if CHANGES.contains(&name.as_str())
            || name == "chain_getBlock"
            || (skipped == 0 && times > 1)
        {
            println!("{fault:?} at {name}, after {skipped}");
            let site = prepare();
            site.grid.with(|world| world.inject(name, skipped, times, fault));
            check(&site, name);
        }
    }
}

fn survives(site: &Site, step: &str) {
    site.project.apply("-refresh=false");
    assert_eq!(site.grid.with(|world| world.faults_left()), 0, "{step}");
    site.assert_accounted_for();
}

fn accounts_for_a_failure(site: &Site, step: &str) {
    let run = site.project.run("apply -auto-approve -refresh=false");
    assert!(run.status == 1 || !CHANGES.contains(&step), "{step}\n{run}");
    let was_down = site.grid.with(|world| world.is_down);
    site.grid.with(World::clear_faults);
    // What was asked of the chain as it went down is known only once it is back.
    if was_down {
        site.wait_until(|world| world.is_idle());
        site.project.apply("-refresh-only");
    }
    site.assert_accounted_for();
    if CHANGES.contains(&step) { site.assert_converges() } else { site.destroy() }
}

/// A cluster of which an apply is to add a node, change one and drop one.
fn growing_cluster() -> Site {
    let site = Site::applied(&cluster(&[member("one", 12, "")], ""));
    site.configure(&cluster(&[member("one", 13, ""), member("two", 11, "")], ""));
    site
}

#[test]
fn a_refusal_at_each_step_of_the_example_leaves_no_unknown_contract() {
    at_each_step(Site::example, Fault::Refuse, accounts_for_a_failure);
}

#[test]
fn an_outage_at_each_step_of_the_example_leaves_no_unknown_contract() {
    at_each_step(Site::example, Fault::Outage, accounts_for_a_failure);
}

#[test]
fn a_lost_answer_or_request_is_made_up_for_at_each_step() {
    at_each_step(Site::example, Fault::DropAnswer, survives);
    at_each_step(growing_cluster, Fault::DropAnswer, survives);
    at_each_step(growing_cluster, Fault::DropRequest, survives);
}

#[test]
fn a_refusal_at_each_step_of_a_clusters_update_leaves_no_unknown_contract() {
    at_each_step(growing_cluster, Fault::Refuse, accounts_for_a_failure);
}

#[test]
fn an_outage_at_each_step_of_a_clusters_create_or_update_leaves_no_unknown_contract() {
    let new_cluster = || {
        let site = Site::applied(&network("11, 12, 13", "mycelium = true"));
        site.configure(&cluster(&[member("one", 12, "")], ""));
        site
    };
    at_each_step(new_cluster, Fault::Outage, accounts_for_a_failure);
    at_each_step(growing_cluster, Fault::Outage, accounts_for_a_failure);
}

#[test]
fn a_failed_workload_takes_back_every_contract_of_its_create() {
    let site = Site::new(&cluster(&[member("one", 12, ""), member("two", 13, "")], ""));
    site.grid.with(|world| world.failing.insert("two".into()));
    site.try_apply().error(&["`two` failed on node 13", "run out of room"]);
    assert!(site.stored("kubernetes").is_null() && site.contracts().len() == 3);
    site.assert_converges();
}

#[test]
fn a_contract_that_cannot_be_cancelled_stays_in_the_state() {
    let site = Site::new(&network("11, 12", ""));
    site.grid.with(|world| {
        (world.failing.insert("net".into()), world.inject("cancel_contract", 0, 1, Fault::Refuse))
    });
    let run = site.try_apply();
    let [left] = site.contracts()[..] else { panic!("{run}") };
    run.error(&["run out of room", &format!("are recorded in the state: {left}")]);
    site.assert_accounted_for();
    assert_eq!(site.planned(""), ["network delete+create"]);
    site.grid.with(|world| {
        (world.failing.clear(), world.inject("cancel_contract", 1, 1, Fault::Refuse))
    });
    site.project.apply("");
    site.project.run("destroy -auto-approve").error(&["are recorded in the state"]);
    site.assert_accounted_for();
    site.assert_converges();
}

fn app(vms: &[&str], size: u32) -> String {
    let log =
        |name| format!("zlogs = [{{ zmachine = \"{name}\", output = \"ws://192.0.2.1/{name}\" }}]");
    let vms = Vec::from_iter(vms.iter().map(|name| vm(name, &log(name)))).join(", ");
    network("11", "")
        + &deployment(&format!("disks = [{{ name = \"data\", size = {size} }}]\nvms = [{vms}]"))
}

#[test]
fn a_refused_update_puts_the_contracts_hash_back() {
    let site = Site::applied(&app(&["web"], 5));
    let terms = || site.grid.with(|world| world.terms(world.contracts()[1]));
    let before = (terms(), site.stored("deployment"));
    site.grid.with(|world| world.inject("zos.deployment.update", 0, 1, Fault::Refuse));
    site.configure(&app(&["web", "job"], 6))
        .try_apply()
        .error(&["Node 11 refused zos.deployment.update"]);
    assert_eq!((terms(), site.stored("deployment")), before);
    site.configure(&app(&["web"], 5)).project.assert_no_changes("");
}

#[test]
fn a_failure_in_an_update_is_taken_out_and_the_rest_is_kept() {
    let site = Site::applied(&app(&["web"], 5));
    let contracts = site.contracts();
    site.grid.with(|world| world.failing.extend(["bad".into(), "data".into()]));
    site.configure(&app(&["web", "bad", "good"], 6))
        .try_apply()
        .error(&["bad (error)", "data (unchanged)"]);
    assert!(
        site.workload(11, "bad").is_null() && site.workload(11, "good")["result"]["state"] == "ok"
    );
    assert_eq!(site.stored("deployment")["disks"][0]["size"], 5);
    site.grid.with(World::clear_faults);
    assert_eq!(site.configure(&app(&["web"], 5)).planned(""), ["deployment update"]);
    site.configure(&app(&["web", "bad", "good"], 6).replace("size = 6", "size = 7"))
        .change(&["deployment update"]);
    assert_eq!(site.contracts(), contracts);
}

#[test]
fn another_program_may_take_a_nonce() {
    let site = Site::new(&network("11", ""));
    site.grid.with(|world| world.inject("create_node_contract", 0, 2, Fault::Outrun));
    survives(&site, "create_node_contract");
}

#[test]
fn what_can_be_seen_to_fail_costs_no_contract() {
    let gateway = |node| {
        format!(
            "resource \"threefold_gateway_name\" \"g\" {{\nname = \"site\"\nnode_id = {node}\nbackends = [\"http://192.0.2.1\"]\n}}"
        )
    };
    let site = Site::new("");
    for (configuration, words) in [
        (network("11, 99", ""), "no node 99"),
        (
            deployment("").replace("threefold_network.net.name", "\"net\""),
            "Node 11 has no network `net`",
        ),
        (gateway(20), "Node 20 has no domain"),
        (
            gateway(12).replace("name\" \"g\" {", "fqdn\" \"g\" {\nfqdn = \"a.example.com\""),
            "Node 12 has no public IPv4 address",
        ),
    ] {
        site.configure(&configuration).try_apply().error(&[words]);
    }
    site.grid.with(|world| world.set_balance(19_999_999));
    site.configure(&gateway(11)).try_apply().error(&["less than 2 TFT"]);
    assert!(site.grid.with(|world| !world.steps.iter().any(|it| it.starts_with("create"))));

    site.grid.with(|world| (world.set_balance(20_000_000), world.is_verified = false));
    site.try_apply().error(&["is not verified", "identity verification"]);
    site.configure(&network("11, 16", "")).try_apply().exits(1);
    site.grid.with(|world| world.is_verified = true);
    site.try_apply().error(&["NodeNotAvailableToDeploy", "dedicated"]);
    assert!(site.contracts().is_empty());
}

#[test]
fn a_node_that_has_no_room_costs_no_contract() {
    let site = Site::applied(&network("11", ""));
    site.grid.with(|world| {
        world.node(11).pools = [6, 6].map(|size| Pool { kind: "ssd", size: size << 30 }).into()
    });
    let disks = |sizes: &[u32]| {
        let disks =
            sizes.iter().enumerate().map(|(at, it)| format!("{{ name = \"d{at}\", size = {it} }}"));
        format!("disks = [{}]", Vec::from_iter(disks).join(", "))
    };
    let with = |more: &str| site.configure(&(network("11", "") + &deployment(more)));
    let large = |name| format!("vms = [{}]", vm(name, "memory = 10240"));
    site.take_writes();
    for (more, words) in [
        (disks(&[7]), "no SSD pool with room for 7 GB"),
        (disks(&[4, 4, 4]), "no SSD pool with room for 4 GB"),
        ("zdbs = [{ name = \"db\", size = 1, password = \"\" }]".into(), "no HDD pool"),
        (large("web").replace("10240", "12288"), "11264 MB of memory free, but 12288 MB"),
    ] {
        with(&more).try_apply().error(&["Node 11 has", words]);
    }
    assert_eq!(site.take_writes(), [""; 0]);
    with(&disks(&[5, 5])).change(&["deployment create"]);
    site.take_writes();
    with(&disks(&[5, 5, 2])).try_apply().error(&["no SSD pool with room for 2 GB"]);
    assert_eq!(site.take_writes(), [""; 0]);

    // What an update or a replacement gives back counts as free.
    with(&large("web")).change(&["deployment update"]);
    with(&large("web2")).change(&["deployment update"]);
    site.project.apply("-replace=threefold_deployment.app");
    site.assert_accounted_for();
}

#[test]
fn two_states_that_apply_at_once_never_share_an_address() {
    let site = Site::applied(&app(&["web"], 5));
    let theirs = deployment(&format!("vms = [{}]", vm("theirs", "")));
    let theirs = theirs.replace("threefold_network.net.name", "\"net\"").replace("app", "other");
    let other = Project::new(&(theirs + &site.provider_block("")));
    let other = other.env("MNEMONIC", MNEMONIC).env("ESKER_POLL_INTERVAL", "0.01");
    // A node lists a machine that an update adds only once it gets to that update.
    site.grid.with(|world| (world.is_stalled = true, world.steps.clear()));
    site.configure(&app(&["web", "job"], 5));
    let runs = [(&site.project, "zos.deployment.update"), (&other, "zos.deployment.deploy")].map(
        |(project, step)| {
            let child = project.command("apply -auto-approve").spawn().unwrap();
            site.wait_until(|world| world.steps.iter().any(|it| it == step));
            (project, child)
        },
    );
    site.grid.with(World::clear_faults);
    let runs = runs.map(|(project, child)| project.collect(child.wait_with_output().unwrap()));
    assert!(runs.iter().any(|it| it.stderr.contains("another VM took 10.20.2.3")), "{}", runs[0]);
    site.wait_until(|world| world.is_idle());
    site.project.apply("");
    other.apply("");
    let [job, theirs] =
        ["job", "theirs"].map(|it| site.workload(11, it)["result"]["data"]["ip"].take());
    assert!(job.is_string() && theirs.is_string() && job != theirs);
}

#[test]
fn a_contract_of_another_state_is_named_and_never_cancelled() {
    let site = Site::applied(&app(&["web"], 5));
    let [net, old] = site.contracts()[..] else { panic!() };
    site.project.run("state rm threefold_deployment.app").success();
    site.project.apply("").says(&[&format!("Contract {old} on node 11 already has this name")]);
    site.project.run("state rm threefold_network.net").success();
    site.try_apply().error(&[&format!("under contract {net}")]);

    let disk = "resource \"threefold_deployment\" \"a\" {\nname = \"a\"\nnode_id = 11\ndisks = [{ name = \"d\", size = 1 }]\n}\n";
    site.configure(&[disk, &disk.replacen("\"a\"", "\"b\"", 1)].concat())
        .try_apply()
        .error(&["ContractIsNotUnique"]);
    assert_eq!(site.contracts().len(), 3);
}

/// An apply that hangs at the first step of this name.
fn hung_at(site: &Site, step: &str) -> Child {
    site.grid.with(|world| world.inject(step, 0, 1, Fault::Withhold));
    let child = site.project.command("apply -auto-approve").spawn().unwrap();
    site.wait_until(|world| world.faults_left() == 0);
    child
}

#[test]
fn a_kill_in_a_create_loses_no_contract() {
    for step in [
        "create_node_contract",
        "create_name_contract",
        "zos.deployment.deploy",
        "zos.deployment.changes",
    ] {
        let site = Site::example();
        let mut child = hung_at(&site, step);
        child.kill().and_then(|()| child.wait()).unwrap();
        site.project.apply("-refresh-only");
        site.assert_accounted_for();
        site.assert_converges();
    }
}

#[test]
fn a_kill_in_an_update_loses_no_contract() {
    for step in
        ["create_node_contract", "update_node_contract", "zos.deployment.update", "cancel_contract"]
    {
        let site = growing_cluster();
        let mut child = hung_at(&site, step);
        child.kill().and_then(|()| child.wait()).unwrap();
        site.project.apply("-refresh-only");
        site.assert_accounted_for();
        site.configure(&cluster(&[member("one", 12, "")], "")).change(&["kubernetes update"]);
        assert!(site.workload(11, "two").is_null(), "{step}");
    }
}

#[test]
fn a_workload_that_the_state_lacks_is_never_dropped_unseen() {
    let site = Site::applied(&app(&["web"], 5));
    site.project.write("old.tfstate", site.project.run("state pull").stdout);
    site.configure(&app(&["web", "job"], 5)).project.apply("");
    site.project.run("state push -force old.tfstate").success();
    site.configure(&app(&["web"], 6)).try_apply().error(&["`job`, which is not in the state"]);
    site.configure(&app(&["web", "job"], 5)).assert_converges();
}

#[cfg(unix)]
#[test]
fn an_interrupted_update_keeps_its_hash_until_the_node_has_read_it() {
    let site = Site::applied(&app(&["web"], 5));
    site.grid.with(|world| world.is_stalled = true);
    let mut child = hung_at(site.configure(&app(&["web", "job"], 5)), "zos.deployment.update");
    assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());
    assert!(!child.wait().unwrap().success());

    site.grid.with(|world| world.steps.clear());
    let next = site
        .configure(&app(&["web", "other"], 5))
        .project
        .command("apply -auto-approve")
        .spawn()
        .unwrap();
    site.wait_until(|world| world.steps.iter().any(|it| it == "zos.deployment.changes"));
    site.grid.with(World::clear_faults);
    site.project.collect(next.wait_with_output().unwrap()).success();
    assert!(site.workload(11, "job").is_null());
    site.assert_converges();
}
