//! What a refresh notices.

use esker_grid_simulator::{ED25519_SEED, Fault};
use serde_json::json;

use super::{Site, deployment, network, vm};

fn app() -> String {
    let vms =
        [vm("web", ""), vm("job", "env_vars = { KEY = sensitive(\"opensesame\") }")].join(", ");
    network("11", "")
        + &deployment(&format!("disks = [{{ name = \"data\", size = 5 }}]\nvms = [{vms}]"))
}

#[test]
fn an_unpaid_contract_is_a_warning() {
    let site = Site::applied(&app());
    let contract = site.contracts()[1];
    site.grid.with(|world| world.leave_unpaid(contract));
    let unpaid = format!("Contract {contract} is unpaid");
    site.project.run("plan -detailed-exitcode").success().says(&[&unpaid]);
    site.configure(&app().replace("size = 5", "size = 6"))
        .try_apply()
        .error(&["CannotUpdateContractInGraceState"]);
    site.destroy();
}

#[test]
fn a_missing_workload_is_made_again_in_place() {
    let site = Site::applied(&app());
    let contracts = site.contracts();
    site.grid.with(|world| world.node(11).set_state("web", "deleted"));
    site.project.run("plan").says(&["`web` is missing on node 11"]).never_says("opensesame");
    site.change(&["deployment update"]);
    site.grid.with(|world| world.node(11).wipe());
    site.change(&["deployment update", "network update"]);
    assert_eq!(
        (site.contracts(), &site.workload(11, "job")["result"]["state"]),
        (contracts, &json!("ok"))
    );
}

#[test]
fn a_changed_workload_is_put_back() {
    let site = Site::applied(&app());
    site.grid.with(|world| {
        world.node(11).set_data("data", "size", json!(2u64 << 30));
        world.node(11).set_data("net", "ip_range", json!("10.20.0.0/17"));
    });
    site.project.run("plan").says(&["`net` has been changed on node 11", "2 -> 5"]);
    site.change(&["deployment update", "network update"]);
    assert_eq!(site.workload(11, "net")["data"]["ip_range"], "10.20.0.0/16");
}

#[test]
fn a_network_gets_a_cancelled_node_back_with_its_subnet() {
    let site = Site::applied(&network("12, 13, 11", "add_wg_access = true"));
    let first = site.stored("network");
    site.grid.with(|world| world.cancel(first["node_deployment_id"]["11"].as_u64().unwrap()));
    site.project.apply("-refresh-only");
    site.change(&["network update"]);
    let second = site.stored("network");
    assert_eq!(
        (&second["nodes_ip_range"], &second["external_sk"]),
        (&first["nodes_ip_range"], &first["external_sk"])
    );
    site.contracts()
        .into_iter()
        .for_each(|contract| site.grid.with(|world| world.cancel(contract)));
    site.change(&["network create"]);
}

#[test]
fn a_gateway_with_one_contract_left_is_replaced() {
    let site = Site::applied(
        r#"resource "threefold_gateway_name" "site" {
          name = "site"
          node_id = 11
          backends = ["http://192.0.2.1"]
        }"#,
    );
    for attribute in ["contract_id", "name_contract_id"] {
        let contract = site.stored("gateway_name")[attribute].as_u64().unwrap();
        site.grid.with(|world| world.cancel(contract));
        site.change(&["gateway_name delete+create"]);
    }
    site.destroy();
}

#[test]
fn a_node_that_does_not_answer_is_an_error_and_needs_none_to_be_destroyed() {
    let site = Site::applied(&network("11", ""));
    site.grid.with(|world| world.inject("zos.deployment.get", 0, 3, Fault::Forge));
    site.project.run("plan").error(&["Node 11 did not answer", "was not signed by the node"]);
    site.grid.with(|world| world.node(11).is_online = false);
    site.settings("rmb_timeout = \"1\"");
    site.try_apply().error(&["Node 11 did not answer zos.deployment.get", "timed out after 1 s"]);
    site.assert_accounted_for();
    site.project.run("destroy -auto-approve -refresh=false").success();
    assert!(site.contracts().is_empty());
}

#[test]
fn another_chain_or_twin_is_not_taken_for_a_deletion() {
    let (site, elsewhere) = (Site::applied(&network("11", "")), Site::new(""));
    site.project.write("provider.tf", elsewhere.provider_block(""));
    site.project.run("plan").error(&["on another chain"]);
    site.project.run("destroy -auto-approve -refresh=false").error(&["on another chain"]);
    site.settings(&format!("mnemonic = \"{ED25519_SEED}\"\nkey_type = \"ed25519\""));
    site.project.run("plan").error(&["belong to twin 42, not to twin 43"]);
    site.assert_accounted_for();
}
