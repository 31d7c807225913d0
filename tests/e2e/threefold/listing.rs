//! `esker query`.

use serde_json::json;

use super::{Site, cluster, everything, member, network};

const TYPES: &str = "threefold_network threefold_deployment threefold_kubernetes \
    threefold_gateway_name threefold_gateway_fqdn";

fn contract_on(site: &Site, kind: &str, node: u32) -> u64 {
    site.stored(kind)["node_deployment_id"][node.to_string()].as_u64().unwrap()
}

#[test]
fn each_resource_is_one_result_and_is_imported_with_no_change() {
    let site = Site::applied(&everything());
    site.take_writes();
    let query = |flags: &str| {
        let run = site.project.run(&format!("query {flags} {TYPES}")).success();
        run.never_says("hunter22").never_says("opensesame")
    };
    query("").never_says("Warning").says(&[
        "net managed as threefold_network.net",
        "app managed as threefold_deployment.app",
        "boss managed as threefold_kubernetes.k3s",
        "site managed as threefold_gateway_name.site",
        "www managed as threefold_gateway_fqdn.www",
        "5 managed, 0 unmanaged",
    ]);

    std::fs::remove_file(site.project.path("esker.db")).unwrap();
    site.configure("");
    query("-generate-config-out=new.tf").says(&["0 managed, 5 unmanaged"]);
    let secrets = json!({
        "app_qsfs_encryption_key": "ab".repeat(32),
        "app_qsfs_groups_backends_password": "opensesame",
        "boss_token": "hunter22",
    });
    site.project.write("terraform.tfvars.json", secrets.to_string());
    site.project.run("plan").success().says(&["5 to import, 0 to add, 0 to change, 0 to destroy"]);
    site.project.apply("");
    query("").says(&["5 managed, 0 unmanaged"]);
    assert_eq!(site.take_writes(), [""; 0]);
    site.assert_accounted_for();
}

#[test]
fn every_page_of_contracts_is_listed() {
    let stores = |count: u32| {
        format!(
            r#"resource "threefold_deployment" "store" {{
              count = {count}
              name = "store${{count.index}}"
              node_id = 11
              disks = [{{ name = "disk${{count.index}}", size = 1 }}]
            }}
            "#
        )
    };
    let site = Site::applied(&stores(50));
    site.configure(&stores(52)).project.apply("");
    site.project.run("state rm threefold_deployment.store[51]").success();
    site.configure(&stores(51));
    site.project.run("query -generate-config-out=new.tf threefold_deployment").success().says(&[
        "store50 managed as threefold_deployment.store[50]",
        "store51 unmanaged",
        "51 managed, 1 unmanaged",
    ]);
    site.project.run("plan").success().says(&["1 to import, 0 to add, 0 to change, 0 to destroy"]);
}

#[test]
fn networks_of_one_name_are_told_apart() {
    let other = network("12, 20", "").replacen("\"net\"", "\"other\"", 1);
    let site = Site::applied(&(network("13, 14", "") + &other));
    site.project.run("state rm threefold_network.other").success();
    let expected = ["managed as threefold_network.net", "1 managed, 1 unmanaged"];
    site.project.run("query threefold_network").success().says(&expected);
}

#[test]
fn a_resource_that_has_lost_a_contract_is_still_managed() {
    let site =
        Site::applied(&cluster(&[member("one", 12, "")], "").replace("12, 13]", "12, 13, 14]"));
    let access = site.stored("network")["public_node_id"].as_u64().unwrap().try_into().unwrap();
    for contract in [contract_on(&site, "kubernetes", 12), contract_on(&site, "network", access)] {
        site.grid.with(|world| world.cancel(contract));
    }
    site.project.run(&format!("query {TYPES}")).success().says(&["2 managed, 0 unmanaged"]);
}

#[test]
fn a_silent_node_hides_only_its_own_resources() {
    let other = network("20", "").replace("\"net\"", "\"other\"");
    let site = Site::applied(&(network("11, 12", "") + &other));
    let warning = format!("The results omit contract {}", contract_on(&site, "network", 11));
    site.grid.with(|world| world.node(12).is_online = false);
    site.settings("rmb_timeout = \"3\"");
    site.project.run("query threefold_network").success().says(&[
        &warning,
        "Node 12 did not answer",
        "managed as threefold_network.other",
        "1 managed, 0 unmanaged",
    ]);
}
