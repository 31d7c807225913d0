//! Importing after the state has been lost.

use esker_grid_simulator::ED25519_SEED;

use super::{Site, cluster, deployment, everything, member, network, vm};

/// Empties the state, and gives each resource's address with the id of one of its contracts, or a
/// scheduler's first node.
fn lose_state(site: &Site) -> Vec<(String, String)> {
    let addresses = site.project.run("state list").success().stdout;
    let contracts = site.instances().into_iter().map(|(_, it)| {
        let contract = it["node_deployment_id"].as_object().and_then(|it| it.values().next_back());
        contract.unwrap_or(&it["nodes"][0]).to_string()
    });
    let lost = Vec::from_iter(addresses.lines().map(String::from).zip(contracts));
    site.project.run(&format!("state rm {}", addresses.replace('\n', " "))).success();
    lost
}

fn import_blocks(site: &Site, lost: &[(String, String)]) {
    let blocks = lost.iter().map(|(to, id)| format!("import {{\nto = {to}\nid = \"{id}\"\n}}\n"));
    site.project.write("imports.tf", blocks.collect::<String>());
}

#[test]
fn every_type_is_imported_as_it_was_and_destroyed() {
    let site = Site::applied(&everything());
    let (before, lost) = (site.instances(), lose_state(&site));
    site.take_writes();
    for (address, id) in lost {
        site.project.run(&format!("import {address} {id}")).success().never_says("Warning");
    }
    assert_eq!(site.instances(), before);
    site.project.assert_no_changes("");
    assert_eq!(site.take_writes(), [""; 0]);
    site.assert_accounted_for();
    site.destroy();
}

#[test]
fn what_an_import_cannot_learn_is_an_update_that_restarts_nothing() {
    let secret = vm("job", "env_vars = { KEY = sensitive(\"opensesame\") }, planetary = false");
    let web = vm("web", "mycelium_ip_seed = \"ABCDEF012345\"");
    let configuration = |vms: [&str; 2]| {
        let store = deployment("disks = [{ name = \"d\", size = 1 }]").replace("app", "store");
        let image = "flist = \"https://hub.example.com/k3s.flist\", description = \"note\"";
        let k3s = cluster(&[member("one", 13, ""), member("two", 12, "")], "");
        let k3s = k3s.replace("{ mycelium = true }", &format!("{{ {image} }}"));
        k3s.replace("[11, 12, 13]", "[13, 11, 12]")
            + &store
            + &deployment(&format!("vms = [{}]", vms.join(", ")))
    };
    let site = Site::applied(&configuration([&secret, &web]));
    site.configure(&configuration([&web, &secret])).project.apply("");
    let before = site.instances();
    import_blocks(&site, &lose_state(&site));
    site.take_writes();
    site.project.run("plan").success().never_says("opensesame").never_says("hunter22");
    site.change(&["deployment update", "deployment update", "kubernetes update", "network update"]);
    assert_eq!((site.instances(), site.take_writes()), (before, vec![]));
    site.destroy();
}

#[test]
fn an_imported_scheduler_keeps_what_runs_on_its_nodes_in_place() {
    let site = Site::example();
    site.project.apply("");
    import_blocks(&site, &lose_state(&site));
    site.take_writes();
    site.change(&["scheduler update"]);
    assert_eq!(site.take_writes(), [""; 0]);
    site.configure(&site.project.read("main.tf").replace("sru    = 20", "sru = 30"));
    assert!(site.planned("").contains(&"deployment delete+create".into()));
    site.destroy();
}

#[test]
fn a_network_takes_its_access_node_along_and_leaves_its_namesake() {
    let other = network("12, 20", "").replacen("\"net\"", "\"other\"", 1);
    let site = Site::applied(&(network("13, 14", "mycelium = true") + &other));
    let (before, mut lost) = (site.instances(), lose_state(&site));
    let both = before[1].1["node_deployment_id"].as_object().unwrap().values();
    lost[1].1 = Vec::from_iter(both.map(|it| it.to_string())).join(",");
    import_blocks(&site, &lost);
    site.change(&[]);
    assert_eq!(site.instances(), before);
    site.destroy();
}

#[test]
fn a_failed_workload_is_imported_and_then_repaired() {
    let site =
        Site::applied(&(network("11", "") + &deployment(&format!("vms = [{}]", vm("web", "")))));
    site.grid.with(|world| world.node(11).set_state("web", "error"));
    import_blocks(&site, &lose_state(&site));
    site.change(&["deployment update"]);
    assert_eq!(site.workload(11, "web")["result"]["state"], "ok");
}

#[test]
fn a_wrong_id_is_refused() {
    let site = Site::applied(&everything());
    let name = site.stored("gateway_name")["name_contract_id"].to_string();
    let worker = site.stored("kubernetes")["node_deployment_id"]["12"].to_string();
    let lost = lose_state(&site);
    let [app, www, _, _, net] = std::array::from_fn(|at| lost[at].1.as_str());
    for (address, id, words) in [
        ("network.net", "net", "is not a valid contract id"),
        ("network.net", "7", "no active contract 7"),
        ("network.net", app, "There is no network"),
        ("network.net", &format!("{net},{worker}"), "do not all belong to the same network"),
        ("kubernetes.k3s", &format!("{app},{www}"), "both on node 11"),
        ("kubernetes.k3s", app, "There is no K3s master"),
        ("deployment.app", net, "There is no VM"),
        ("deployment.app", &format!("{app},{net}"), "must be a single contract id"),
        ("gateway_name.site", www, "There is no gateway of this type"),
        ("gateway_name.site", &name, "by the id of its node contract"),
    ] {
        site.project.run(&format!("import threefold_{address} {id}")).error(&[words]);
    }
    site.settings(&format!("mnemonic = \"{ED25519_SEED}\"\nkey_type = \"ed25519\""));
    site.project.run(&format!("import threefold_network.net {net}")).error(&["not to twin 43"]);
    assert!(site.instances().is_empty());
}
