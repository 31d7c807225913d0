//! The mesh, as nodes come and go.

use serde_json::{Value as Json, json};

use super::{Site, network};

const ACCESS: &str = "add_wg_access = true\nmycelium = true";

/// What a node must keep through an update.
fn kept(site: &Site, node: u32) -> Json {
    let mut data = site.workload(node, "net")["data"].take();
    data["peers"].take();
    data
}

#[test]
fn keys_ports_and_subnets_stay_when_nodes_come_and_go() {
    let site = Site::applied(&network("11, 12, 13", ACCESS));
    let (first, before) = (site.stored("network"), [11, 13].map(|node| kept(&site, node)));
    assert_eq!(
        first["nodes_ip_range"],
        json!({"11": "10.20.4.0/24", "12": "10.20.5.0/24", "13": "10.20.3.0/24"})
    );
    let endpoint = format!("Endpoint = 203.0.113.11:{}\n", before[0]["wireguard_listen_port"]);
    assert!(first["access_wg_config"].as_str().unwrap().ends_with(&endpoint));

    site.configure(&network("14, 13, 20, 11", ACCESS));
    let planned = &site.project.plan_json("")["resource_changes"][0]["change"]["after"];
    assert_eq!(
        (&planned["access_wg_config"], &planned["nodes_ip_range"]["13"]),
        (&first["access_wg_config"], &json!("10.20.3.0/24"))
    );
    site.change(&["network update"]);
    assert_eq!([11, 13].map(|node| kept(&site, node)), before);
    let peers = site.workload(11, "net")["data"]["peers"].take();
    let subnets = Json::from_iter(peers.as_array().unwrap().iter().map(|it| it["subnet"].clone()));
    assert_eq!(subnets, json!(["10.20.6.0/24", "10.20.2.0/24", "10.20.5.0/24", "10.20.3.0/24"]));

    site.configure(&network("13", "")).change(&["network update"]);
    let last = site.stored("network");
    assert_eq!(
        (&last["public_node_id"], &last["external_sk"], site.contracts().len()),
        (&json!(0), &json!(""), 1)
    );
    site.destroy();
}

#[test]
fn hidden_nodes_get_an_access_node_which_goes_when_it_is_not_needed() {
    let site = Site::applied(&network("13, 14", ""));
    assert_eq!(
        (&site.stored("network")["public_node_id"], site.contracts().len()),
        (&json!(11), 3)
    );
    site.configure(&network("13, 14, 20", "")).change(&["network update"]);
    assert_eq!(site.stored("network")["public_node_id"], 11);
    site.configure(&network("12, 20", "")).change(&["network update"]);
    assert_eq!((&site.stored("network")["public_node_id"], site.contracts().len()), (&json!(0), 2));
    assert!(
        site.workload(20, "net")["data"]["peers"][0]["endpoint"]
            .as_str()
            .unwrap()
            .starts_with("[2001:db8::12]:")
    );
}

#[test]
fn a_replacement_waits_for_the_node_to_free_the_name() {
    let site = Site::applied(&network("11", ""));
    site.configure(&network("11", "").replace("10.20.", "10.30."))
        .change(&["network delete+create"]);
    assert_eq!(site.workload(11, "net")["data"]["subnet"], "10.30.2.0/24");
}

#[test]
fn a_dead_node_can_be_left_behind() {
    let site = Site::applied(&network("11, 12", ""));
    site.grid.with(|world| world.node(12).is_online = false);
    site.configure(&network("11", "")).project.apply("-refresh=false");
    site.project.assert_no_changes("");
    site.assert_accounted_for();
}
