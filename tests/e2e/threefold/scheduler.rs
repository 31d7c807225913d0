//! Picking nodes.

use esker_grid_simulator::Pool;
use serde_json::json;

use super::{Site, deployment, network, vm};

fn scheduler(filters: &str) -> String {
    format!("resource \"threefold_scheduler\" \"pick\" {{\n{}\n}}\n", filters.replace("; ", "\n"))
}

#[test]
fn every_filter_reaches_the_proxy() {
    let cases = [
        ("ipv4 = false; mru = 0; city = \"\"; ygg = false", json!([11, 12, 13, 14, 20, 15])),
        ("ygg = true", json!([11, 12, 13, 14, 20])),
        ("wireguard = true", json!([11, 12, 13, 14, 20])),
        ("mru = 14", json!([14, 20, 15])),
        ("sru = 832", json!([13, 14, 20, 15])),
        ("hru = 1280", json!([20])),
        ("farm_ids = [2, 4]", json!([12, 14])),
        ("farm_name = \"Farm 3\"", json!([13])),
        ("free_ips = 2", json!([11])),
        ("node_id = 12", json!([12])),
        ("twin_id = 113", json!([13])),
        ("ipv4 = true", json!([11, 20])),
        ("ipv6 = true", json!([11])),
        ("domain = true", json!([11])),
        ("country = \"Egypt\"", json!([20])),
        ("city = \"Cairo\"", json!([20])),
        ("certification_type = \"Certified\"", json!([11])),
        ("dedicated = true", json!([16])),
        ("rentable = true", json!([16])),
    ];
    let blocks = cases
        .iter()
        .enumerate()
        .map(|(at, (it, _))| scheduler(it).replace("pick", &format!("n{at:02}")));
    let site = Site::applied(&blocks.collect::<String>());
    let found = site.instances().into_iter().map(|(_, mut it)| it["nodes"].take());
    assert_eq!(Vec::from_iter(found), cases.map(|(_, nodes)| nodes));

    let gpu = "has_gpu = true; gpu_available = true; gpu_device_id = \"731f\"; gpu_device_name = \"Navi\"; gpu_vendor_id = \"1002\"; gpu_vendor_name = \"A&B\"; rented = true";
    site.configure(&scheduler(gpu)).try_apply().error(&["No node that is up matches the filters"]);
    let asked = site.grid.proxy.take_requests().pop().unwrap();
    for (name, value) in gpu.split("; ").map(|it| it.split_once(" = ").unwrap()) {
        assert_eq!(asked.parameter(name).as_deref(), Some(value.trim_matches('"')));
    }
}

#[test]
fn the_choice_stays_until_a_filter_changes() {
    let site = Site::applied(&scheduler("ipv4 = true"));
    site.grid.with(|world| world.node(20).is_online = false);
    site.project.assert_no_changes("");
    site.configure(&scheduler("ipv4 = true; domain = false; ygg = true"))
        .change(&["scheduler update"]);
    assert_eq!(site.stored("scheduler")["nodes"], json!([11, 20]));
    site.configure(&scheduler("ipv4 = true; mru = 1")).change(&["scheduler update"]);
    assert_eq!(site.stored("scheduler")["nodes"], json!([11]));

    site.configure(&scheduler("mru = 14")).change(&["scheduler update"]);
    assert_eq!(site.stored("scheduler")["nodes"], json!([14, 15]));
    site.configure(&scheduler("mru = 14; wireguard = true")).change(&["scheduler update"]);
    assert_eq!(site.stored("scheduler")["nodes"], json!([14]));
}

#[test]
fn a_node_that_is_unhealthy_silent_or_full_is_not_picked() {
    let site = Site::new(&scheduler("mru = 2; sru = 100"));
    site.settings("rmb_timeout = \"5\"");
    site.grid.with(|world| {
        world.node(11).is_healthy = false;
        let silent = world.node(12);
        (silent.is_online, silent.seems_up) = (false, true);
        world.node(13).pools = [60, 60].map(|size| Pool { kind: "ssd", size: size << 30 }).into();
        world.node(14).memory = 1 << 30;
    });
    site.project.apply("");
    assert_eq!(site.stored("scheduler")["nodes"], json!([20, 15]));
    site.configure(&scheduler("mru = 2; sru = 100; farm_ids = [1, 3, 4]")).try_apply().error(&[
        "Node 13 has no SSD pool with room for 100 GB",
        "Node 14 has 1024 MB of memory free",
    ]);
}

/// A network on the first node that the scheduler finds, and perhaps a VM.
fn placed(has_vm: bool) -> String {
    const NODE: &str = "threefold_scheduler.pick.nodes[0]";
    let app = deployment(&format!("vms = [{}]", vm("web", "memory = 2048")));
    let app = if has_vm {
        app.replace("node_id = 11", &format!("node_id = {NODE}"))
    } else {
        String::new()
    };
    scheduler("mru = 2; ygg = true") + &network(NODE, "") + &app
}

#[test]
fn a_first_node_that_proves_unusable_is_not_tried_again() {
    let site = Site::applied(&placed(false));
    site.grid.with(|world| world.node(11).memory = 1 << 30);
    site.configure(&placed(true));
    site.project.run("apply -auto-approve -refresh=false").error(&["Node 11 has 1024 MB"]);
    site.change(&["deployment create", "network update", "scheduler update"]);
    assert_eq!(site.stored("scheduler")["nodes"], json!([20, 12, 13, 14]));
    assert_eq!(site.workload(20, "web")["result"]["state"], "ok");
}

#[test]
fn a_node_that_runs_something_is_never_given_up() {
    let site = Site::applied(&placed(true));
    site.grid.with(|world| (world.node(11).memory = 2 << 30, world.node(11).is_healthy = false));
    site.project.run("plan -detailed-exitcode").success().never_says("Warning");
}
