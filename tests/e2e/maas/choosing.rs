//! Which machine a create gets, and the data source.

use esker_simulator::maas::{ADMIN_KEY, Status};
use serde_json::json;

use super::Site;

fn fail_a_deploy(site: &Site) {
    site.server.with(|maas| maas.next_deploy_failure = Some("no disk".into()));
    site.project.run("apply -auto-approve").error(&["The deployment failed"]);
}

#[test]
fn machines_that_failed_to_deploy_are_passed_over() {
    let site = Site::new("");
    fail_a_deploy(&site);
    fail_a_deploy(&site);
    assert_eq!(site.stored()["values"]["id"], "sys002");
    site.project.apply("").never_says("Trying the machine");
    assert_eq!(
        (&site.stored()["values"]["id"], site.in_use()),
        (&json!("sys003"), vec![Status::Deployed])
    );
}

#[test]
fn a_machine_that_failed_is_tried_again_if_no_other_fits() {
    for only in ["cpu_count = 32", "hostname = \"node-3\"", "tags = [\"gpu\", \"ssd\"]"] {
        let site = Site::new(only);
        fail_a_deploy(&site);
        site.project.apply("").says(&["Trying the machine sys003 again"]);
    }
}

#[test]
fn a_pool_and_unwanted_tags_narrow_the_choice() {
    let site = Site::new("not_tags = [\"old\"]");
    site.server.with(|maas| maas.machines[0].tags.insert("old".into()));
    site.project.apply("");
    assert_eq!(site.stored()["values"]["id"], "sys002");
    site.configure("pool = \"research\"");
    site.project.apply("");
    assert_eq!(site.stored()["values"]["id"], "sys003");
    site.server.with(|maas| maas.machines[2].pool = "default".into());
    site.project.assert_no_changes("");
}

#[test]
fn state_from_before_the_newer_attributes_plans_nothing() {
    let site = Site::new("deploy_hostname = \"db\"");
    site.project.apply("");
    let mut state = site.project.state_json();
    let attributes = state["resources"][0]["instances"][0]["attributes"].as_object_mut().unwrap();
    attributes.retain(|name, _| !["pool", "not_tags", "fqdn"].contains(&name.as_str()));
    site.project.run_with_stdin("state push -force -", &state.to_string()).success();
    site.project.assert_no_changes("-refresh=false");
    site.project.assert_no_changes("");
    site.project.apply("");
    assert_eq!(site.stored()["values"]["fqdn"], "db.maas");
}

#[test]
fn install_kvm_is_explained_where_maas_refuses_it() {
    let site = Site::new("install_kvm = true");
    site.project.run("validate").success().says(&["MAAS 4.0 and later reject it"]);
    site.server.with(|maas| maas.is_version_4 = true);
    site.project.run("apply -auto-approve").error(&["400", "remove `install_kvm`"]);
    assert_eq!(site.in_use(), []);
}

#[test]
fn the_data_source_lists_the_machines_that_pass_every_filter() {
    let site = Site::with_key("", ADMIN_KEY);
    site.server.with(|maas| maas.machines[1].tags.insert("ssd".into()));
    let found = |filters: &str, attribute: &str| {
        let output = format!("output found {{ value = data.maas_machines.a.machines{attribute} }}");
        site.project.write("main.tf", format!("data maas_machines a {{\n{filters}\n}}\n{output}"));
        site.project.apply("");
        site.project.run("output -json found").success().json()
    };
    for (filters, ids) in [
        ("", json!(["sys001", "sys002", "sys003"])),
        (r#"tags = ["gpu", "ssd"]"#, json!(["sys003"])),
        (r#"not_tags = ["ssd", "gpu"]"#, json!(["sys001"])),
        (r#"system_id = "sys002""#, json!(["sys002"])),
        ("pool = \"default\"\nzone = \"east\"", json!([])),
    ] {
        assert_eq!(found(filters, "[*].system_id"), ids, "{filters}");
    }
    let large = json!([{
        "system_id": "sys003", "hostname": "node-3", "fqdn": "node-3.maas", "status": 4, "status_name": "Ready",
        "owner": null, "architecture": "amd64/generic", "cpu_count": 32, "memory": 131_072, "pool": "research",
        "zone": "east", "tag_names": ["gpu", "ssd"], "ip_addresses": [], "power_state": "off",
    }]);
    assert_eq!(found(r#"hostname = "node-3""#, ""), large);
}
