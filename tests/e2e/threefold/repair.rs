//! Workloads that have failed, or have lost their network, under a live contract.

use serde_json::{Value as Json, json};

use super::{Site, cluster, deployment, everything, member, network, vm};

fn fail(site: &Site, node: u32, name: &str) {
    site.grid.with(|world| world.node(node).set_state(name, "error"));
}

/// The version in which each workload on node 11 was last started. All must be running.
fn versions(site: &Site, names: &[&str]) -> Json {
    let version = |name: &&str| {
        let mut workload = site.workload(11, name);
        assert_eq!(workload["result"]["state"], "ok", "{name}");
        workload["version"].take()
    };
    names.iter().map(version).collect()
}

#[test]
fn a_failed_workload_is_made_again_with_those_that_need_it_and_no_other() {
    const NAMES: [&str; 6] = ["web", "webip", "data", "spare", "db", "job"];
    let site = Site::applied(&everything());
    let (contracts, before) = (site.contracts(), site.stored("deployment"));
    fail(&site, 11, "web");
    site.project.run("plan").says(&["`web` failed on node 11", "the hardware gave way"]);
    site.change(&["deployment update"]);
    assert_eq!(versions(&site, &NAMES), json!([2, 0, 0, 0, 0, 0]));
    assert_eq!(site.stored("deployment"), before);

    fail(&site, 11, "data");
    site.project.run("plan").says(&["`data`, ", "`web`; ", "a recreated disk or 0-db is empty"]);
    site.change(&["deployment update"]);
    assert_eq!(versions(&site, &NAMES), json!([4, 0, 4, 0, 0, 0]));

    fail(&site, 11, "net");
    fail(&site, 11, "boss");
    fail(&site, 15, "two");
    site.change(&["kubernetes update", "network update"]);
    assert_eq!(versions(&site, &["net", "boss", "bossdisk", "web"]), json!([1, 2, 0, 4]));
    assert_eq!(site.contracts(), contracts);

    fail(&site, 11, "site");
    site.change(&["gateway_name delete+create"]);
}

fn app(more: &str) -> String {
    let web = vm("web", r#"mounts = [{ name = "data", mount_point = "/data" }]"#);
    network("11", "")
        + &deployment(&format!("disks = [{{ name = \"data\", size = 5 }}]\nvms = [{web}]\n{more}"))
}

#[test]
fn a_repair_that_fails_is_planned_again_and_one_that_no_plan_showed_is_not_made() {
    let site = Site::applied(&app(""));
    fail(&site, 11, "web");
    site.configure(&app("solution_type = \"shop\"")).project.apply("-refresh=false");
    assert_eq!(site.workload(11, "web")["result"]["state"], "error");
    site.grid.with(|world| world.failing.insert("web".into()));
    site.try_apply().error(&["run out of room"]);
    assert_eq!(versions(&site, &["data"]), json!([0]));
    site.assert_converges();
}

#[test]
fn a_repair_that_would_lose_all_data_is_a_replacement() {
    let site = Site::applied(&app("lifecycle { prevent_destroy = true }"));
    fail(&site, 11, "data");
    site.project.run("plan").error(&["prevent_destroy"]);

    let site = Site::applied(&cluster(&[member("one", 12, "")], ""));
    fail(&site, 11, "bossdisk");
    assert_eq!(site.planned(""), ["kubernetes update"]);
    fail(&site, 12, "onedisk");
    site.change(&["kubernetes delete+create"]);
}

#[test]
fn replacing_a_network_makes_what_is_in_it_again_and_keeps_the_disks() {
    const CHANGES: [&str; 4] = [
        "deployment update",
        "gateway_name delete+create",
        "kubernetes update",
        "network delete+create",
    ];
    let site = Site::applied(&everything());
    site.configure(&everything().replace("10.20.0.0", "10.30.0.0"));
    site.project.run("plan").says(&["on node 11 is about to lose its network `net`"]);
    site.change(&CHANGES);
    assert_eq!(
        versions(&site, &["web", "job", "boss", "data", "db", "bossdisk"]),
        json!([2, 2, 2, 0, 0, 0])
    );
    let (app, k3s) = (site.stored("deployment"), site.stored("kubernetes"));
    let master = k3s["master_computed"]["ip"].as_str().unwrap();
    assert!(master.starts_with("10.30.") && app["ip_range"] == k3s["nodes_ip_range"]["11"]);
    assert_eq!(
        site.workload(12, "one")["data"]["env"]["K3S_URL"],
        format!("https://{master}:6443")
    );

    // As when the network is in another state.
    site.project.apply("-replace=threefold_network.net -target=threefold_network.net");
    site.project.run("plan").says(&["on node 11 has lost its network `net`"]);
    site.change(&CHANGES[..3]);
    assert_eq!(versions(&site, &["web", "data"]), json!([4, 0]));
    assert_eq!(site.stored("kubernetes"), k3s);
}

#[test]
fn a_network_that_only_the_state_has_lost_restarts_no_vm() {
    let site = Site::applied(
        &app("")
            .replace("threefold_network.net.name", "\"net\"\ndepends_on = [threefold_network.net]"),
    );
    site.project.run("state rm threefold_network.net").success();
    site.configure(
        &app("solution_type = \"shop\"").replace("threefold_network.net.name", "\"net\""),
    );
    site.project.run("apply -auto-approve -parallelism=1").error(&["import the network"]);
    assert_eq!(versions(&site, &["web"]), json!([0]));
}
