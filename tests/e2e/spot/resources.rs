//! What is particular to each resource's attributes.

use super::*;

/// Applies a new configuration, after which nothing may be left to do. Gives its patches' specs.
#[track_caller]
fn change(spot: &Simulator, project: &Project, hcl: &str) -> Json {
    project.write("main.tf", hcl);
    project.apply("").says(&["0 destroyed"]);
    project.assert_no_changes("");
    patches(spot).into_iter().map(|patch| patch["spec"].clone()).collect()
}

#[test]
fn either_name_updates_in_place_and_a_patch_holds_only_the_change() {
    let old_style = |more: &str| cloudspace(more).replace("name =", "cloudspace_name =");
    let (spot, project) = start(&old_style(""));
    project.apply("");
    let sent = change(&spot, &project, &old_style("hacontrol_plane = true"));
    assert_eq!(sent, json!([{ "HAControlPlane": true }]));
    project.write("main.tf", cloudspace("hacontrol_plane = true"));
    project.assert_no_changes("");
    let sent =
        change(&spot, &project, &cloudspace("hacontrol_plane = true\nwait_until_ready = true"));
    assert_eq!(sent, json!([]));
    let state = stored(&project, "managed", "spot_cloudspace");
    assert_eq!([&state["id"], &state["name"], &state["cloudspace_name"]], ["a"; 3]);
    assert!(state["last_updated"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    project.write("main.tf", cloudspace("").replace("\"a\"", "\"b\""));
    project.apply("").says(&["1 added, 0 changed, 1 destroyed"]);
    assert_eq!(spot.only_name(CLOUDSPACES), "b");
}

#[test]
fn a_version_that_is_not_set_is_sent_on_create_only() {
    let (spot, project) = start(&cloudspace(""));
    project.apply("");
    assert_eq!(spot.only(CLOUDSPACES)["spec"]["kubernetesVersion"], "1.31.1");
    spot.edit_only(CLOUDSPACES, json!({ "spec": { "kubernetesVersion": "1.32.0" } }));
    project.assert_no_changes("");
    let sent = change(&spot, &project, &cloudspace("hacontrol_plane = true"));
    assert_eq!(sent, json!([{ "HAControlPlane": true }]));
    let sent = change(&spot, &project, &cloudspace(r#"kubernetes_version = "1.33.0""#));
    assert_eq!(sent, json!([{ "HAControlPlane": false, "kubernetesVersion": "1.33.0" }]));
    project.write("main.tf", cloudspace(r#"kubernetes_version = "1.30.0""#));
    project.run("apply -auto-approve").error(&["422", "PATCH", "a downgrade is not supported"]);
    assert_eq!(stored(&project, "managed", "spot_cloudspace")["kubernetes_version"], "1.33.0");
}

#[test]
fn another_cni_replaces_but_an_erased_one_is_written_back() {
    let (spot, project) = start(&cloudspace(r#"cni = "cilium""#));
    project.apply("");
    spot.edit_only(CLOUDSPACES, json!({ "spec": { "cni": null, "deploymentType": null } }));
    let sent = change(&spot, &project, &cloudspace(r#"cni = "cilium""#));
    assert_eq!(sent, json!([{ "cni": "cilium" }]));
    project.write("main.tf", cloudspace(r#"cni = "byocni""#));
    project.apply("").says(&["1 added, 0 changed, 1 destroyed"]);
}

#[test]
fn a_cloudspace_of_the_first_generation_is_replaced_only_on_request() {
    let (spot, project) = start(&cloudspace(""));
    project.apply("");
    spot.edit_only(CLOUDSPACES, json!({ "spec": { "deploymentType": "gen1" } }));
    project.assert_no_changes("");
    let sent = change(&spot, &project, &cloudspace("hacontrol_plane = true"));
    assert_eq!(sent, json!([{ "HAControlPlane": true }]));
    project.write("main.tf", cloudspace(r#"deployment_type = "gen2""#));
    project.apply("").says(&["1 added, 0 changed, 1 destroyed"]);
}

#[test]
fn pools_that_the_plan_leaves_alone_outlast_the_replacement_of_their_cloudspace() {
    let within = |pool: String| pool.replace("= \"a\"", "= spot_cloudspace.a.name");
    let bidding = within(small_pool("labels = { a = \"b\" }"));
    let reserved = within(pool("desired_server_count = 2")).replace("spotnode", "ondemandnode");
    for deletes_pools in [true, false] {
        let (spot, project) = start(&(cloudspace("") + &bidding + &reserved));
        spot.with(|spot| spot.deletes_pools = deletes_pools);
        project.apply("");
        let before = spot.only(SPOT_POOLS);
        project.write("main.tf", cloudspace(r#"cni = "cilium""#) + &bidding + &reserved);
        project.apply("").says(&["1 added, 0 changed, 1 destroyed"]).never_says("Warning");
        project.assert_no_changes("");
        let after = spot.only(SPOT_POOLS);
        assert_eq!(
            (&after["spec"], &after["metadata"]["labels"]),
            (&before["spec"], &before["metadata"]["labels"])
        );

        project.write("main.tf", cloudspace(r#"cni = "byocni""#) + &bidding);
        project.apply("").says(&["1 added, 0 changed, 2 destroyed"]);
        assert_eq!(spot.counts(), [1, 1, 0]);
    }
}

#[test]
fn a_cloudspace_that_is_not_ready_in_time_is_kept() {
    let (spot, project) =
        start(&cloudspace("wait_until_ready = true\ntimeouts = { create = \"50ms\" }"));
    spot.with(|spot| spot.runs_controllers = false);
    project.apply("").says(&["Warning", "did not become ready in time", "1 added"]);
    project.assert_no_changes("");
}

#[test]
fn a_cloudspace_that_is_being_deleted_is_reported() {
    let (spot, project) = start(&cloudspace(""));
    project.apply("");
    let deleted = json!({ "metadata": { "deletionTimestamp": "2026-01-02T03:04:05Z" } });
    spot.edit_only(CLOUDSPACES, deleted);
    project.run("plan").success().says(&["Spot is deleting the cloudspace"]);
    forget(&project, "spot_cloudspace");
    project.run("apply -auto-approve").error(&["apply again once the deletion has finished"]);
}

#[test]
fn the_autoscalers_count_is_touched_only_to_fit_new_bounds() {
    let scaled = |least: u32, most: u32| {
        pool(&format!(
            "bid_price = 0.01\nautoscaling = {{ min_nodes = {least}, max_nodes = {most} }}"
        ))
    };
    let (spot, project) = start(&scaled(2, 8));
    project.apply("");
    spot.edit_only(SPOT_POOLS, json!({ "spec": { "desired": 6 } }));
    project.assert_no_changes("");
    let sent = change(&spot, &project, &scaled(2, 7));
    assert_eq!(sent, json!([{ "autoscaling": { "maxNodes": 7 } }]));
    let sent = change(&spot, &project, &scaled(2, 3));
    assert_eq!(sent, json!([{ "autoscaling": { "maxNodes": 3 }, "desired": 3 }]));
    assert_eq!(change(&spot, &project, &scaled(5, 5))[0]["desired"], 5);
    let off = json!({ "enabled": false, "minNodes": null, "maxNodes": null });
    assert_eq!(change(&spot, &project, &pool("bid_price = 0.01")), json!([{ "autoscaling": off }]));
    assert_eq!(stored(&project, "managed", "spot_spotnodepool")["desired_server_count"], 5);
}

#[test]
fn a_pool_with_no_size_gets_one_server() {
    let (spot, project) = start(&pool("bid_price = 1.005"));
    project.apply("").says(&["Warning", "it gets one server"]);
    let spec = &spot.only(SPOT_POOLS)["spec"];
    assert_eq!((&spec["desired"], &spec["bidPrice"]), (&json!(1), &json!("1.005")));
    let sent = change(&spot, &project, &pool("bid_price = 0.1 / 3 * 3"));
    assert_eq!(sent, json!([{ "bidPrice": "0.100" }]));
}

#[test]
fn empty_and_absent_values_both_converge() {
    let taint = |value: &str| {
        format!(r#"taints = [{{ key = "k", effect = "NoExecute", value = {value} }}]"#)
    };
    let (spot, project) =
        start(&small_pool("labels = {}\nannotations = { a = null }\ntaints = []"));
    project.apply("");
    project.assert_no_changes("");
    assert_eq!(change(&spot, &project, &small_pool("")), json!([]));
    let sent = change(&spot, &project, &small_pool(&taint("\"\"")));
    assert_eq!(sent, json!([{ "customTaints": [{ "key": "k", "effect": "NoExecute" }] }]));
    assert_eq!(change(&spot, &project, &small_pool(&taint("null"))), json!([]));
    let sent = change(&spot, &project, &small_pool(r#"annotations = { a = "" }"#));
    assert_eq!(sent, json!([{ "customAnnotations": { "a": "" }, "customTaints": null }]));
    let sent = change(&spot, &project, &small_pool(""));
    assert_eq!(sent, json!([{ "customAnnotations": { "a": null } }]));
}

#[test]
fn an_unlisted_choice_stops_a_replacement_before_it_starts() {
    let (spot, project) = start(&small_pool("count = 3"));
    project.apply("");
    assert_eq!(requests(&spot, ["/serverclasses"]), [3], "the three pages of one list");
    project.assert_no_changes("");
    assert_eq!(requests(&spot, ["/serverclasses"]), [0]);
    project.write("main.tf", small_pool("count = 3").replace("medium-lon", "medium-lom"));
    let phrases =
        ["no server class named", "ch.vs1.large-dfw,", "did you mean `gp.vs1.medium-lon`?"];
    project.run("apply -auto-approve").error(&phrases);
    project.write("main.tf", small_pool("count = 3").replace("medium-lon", "medium-dfw"));
    project.apply("").says(&["3 added, 0 changed, 3 destroyed"]);
}

#[test]
fn an_import_takes_the_old_form_of_an_id() {
    let (_spot, project) = start(&cloudspace(""));
    project.apply("");
    forget(&project, "spot_cloudspace");
    project.run("import spot_cloudspace.a org-demo42/").error(&["name of the cloudspace is empty"]);
    project.run("import spot_cloudspace.a org-demo42/a").success();
    project.assert_no_changes("");
}

#[test]
fn the_original_providers_state_gives_an_empty_plan() {
    let terraform = r#"terraform {
        required_providers { spot = { source = "rackerlabs/spot" } }
    }"#;
    let hcl = format!("{terraform}\n{}{}", cloudspace(""), small_pool(""));
    let (spot, project) = start(&hcl);
    project.apply("");
    let state = include_str!("../../../fixtures/spot/original.tfstate");
    project.write("old.json", state.replace("POOL", &spot.only_name(SPOT_POOLS)));
    project.run("state push -force old.json").success();
    project.assert_no_changes("-refresh=false");
    project.assert_no_changes("");
    project.run("destroy -auto-approve").success();
    assert_eq!(spot.counts(), [0, 0, 0]);
}
