//! Picking nodes.

use serde_json::json;

use super::Site;

fn scheduler(filters: &str) -> String {
    format!("resource \"threefold_scheduler\" \"pick\" {{\n{}\n}}\n", filters.replace("; ", "\n"))
}

#[test]
fn every_filter_reaches_the_proxy() {
    let cases = [
        (
            "ipv4 = false; mru = 0; city = \"\"; ygg = true; wireguard = true",
            json!([11, 12, 13, 14, 20]),
        ),
        ("mru = 14", json!([14, 20])),
        ("sru = 832", json!([13, 14, 20])),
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
    site.configure(&scheduler(gpu)).try_apply().error(&["No node that is up passes the filters"]);
    let asked = site.grid.proxy.take_requests().pop().unwrap();
    for (name, value) in gpu.split("; ").map(|it| it.split_once(" = ").unwrap()) {
        assert_eq!(asked.parameter(name).as_deref(), Some(value.trim_matches('"')));
    }
}

#[test]
fn the_choice_stays_until_a_filter_changes() {
    let site = Site::applied(&scheduler("ipv4 = true"));
    site.grid.with(|world| world.node(11).is_online = false);
    site.project.assert_no_changes("");
    site.configure(&scheduler("ipv4 = true; domain = false; ygg = true"))
        .change(&["scheduler update"]);
    assert_eq!(site.stored("scheduler")["nodes"], json!([11, 20]));
    site.configure(&scheduler("ipv4 = true; mru = 1")).change(&["scheduler update"]);
    assert_eq!(site.stored("scheduler")["nodes"], json!([20]));
}
