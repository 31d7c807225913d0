//! Light nodes, which have networks and machines of their own kinds.

use serde_json::json;

use super::{Site, deployment, network, vm};

fn app(nodes: &str, more: &str) -> String {
    let app = deployment(&format!(
        "disks = [{{ name = \"data\", size = 5 }}]\nvms = [{}]",
        vm("web", more)
    ));
    network(nodes, "") + &app.replace("node_id = 11", "node_id = 15")
}

#[test]
fn a_network_and_a_vm_run_on_a_light_node() {
    let more = r#"mycelium = true, mounts = [{ name = "data", mount_point = "/data" }]"#;
    let site = Site::applied(&app("15", more));
    site.project.assert_no_changes("");
    let kinds =
        |node| json!([site.workload(node, "net")["type"], site.workload(node, "web")["type"]]);
    assert_eq!(kinds(15), json!(["network-light", "zmachine-light"]));
    let labels = site.grid.with(|world| {
        Vec::from_iter(world.contracts().iter().map(|it| world.terms(*it).unwrap().1))
    });
    assert!(labels[0].contains("\"network-light\"") && labels[1].contains("\"vm-light\""));
    let results = site.stored("deployment")["vms_computed"][0].take();
    assert!(results["ip"] == "10.20.2.2" && results["mycelium_ip"] != "");

    let key = site.workload(15, "net")["data"]["mycelium"].take();
    site.configure(&app("15, 11", more)).change(&["network update"]);
    let light = site.workload(15, "net")["data"].take();
    assert_eq!((&light["mycelium"], kinds(11)), (&key, json!(["network", null])));
    assert!(light["peers"][0]["endpoint"].as_str().unwrap().starts_with("203.0.113.11:"));
    site.destroy();
}

#[test]
fn what_a_light_node_cannot_run_costs_no_contract() {
    let site = Site::applied(&network("15", ""));
    site.take_writes();
    for (more, words) in [
        ("", "needs Mycelium"),
        ("mycelium = true, public_ip = true", "cannot use `public_ip`"),
        ("mycelium = true, public_ip6 = true", "cannot use `public_ip6`"),
        ("mycelium = true, planetary = true", "cannot use `planetary`"),
        (
            r#"mycelium = true, zlogs = [{ zmachine = "web", output = "ws://192.0.2.1" }]"#,
            "cannot use `zlogs`",
        ),
    ] {
        site.configure(&app("15", more)).try_apply().error(&["Node 15 is a light node", words]);
    }
    assert_eq!(site.take_writes(), [""; 0]);
}
