//! The data sources.

use esker_simulator::{Fault, Response};

use super::*;
use crate::read_only::assert_plans_only_read;

#[test]
fn a_region_and_a_server_class_have_every_attribute() {
    let (_spot, project) = start(
        r#"
        data spot_region a { name = "uk-lon-1" }
        data spot_serverclass a { name = "ch.vs1.large-dfw" }
    "#,
    );
    project.apply("");
    let region = json!({
        "name": "uk-lon-1", "country": "UK", "description": "London",
        "region_provider": { "provider_type": "ospc", "region_name": "LON" },
    });
    assert_eq!(stored(&project, "data", "spot_region"), region);
    let class = json!({
        "name": "ch.vs1.large-dfw", "availability": "available", "category": "Compute Heavy",
        "display_name": "Compute Heavy, 8GB", "flavor_type": "virtual", "region": "us-central-dfw-1",
        "on_demand_pricing": { "cost": "0.120", "interval": "1h" },
        "serverclass_provider": { "provider_type": "ospc", "flavor_id": "flavor-8GB" },
        "resources": { "cpu": "4", "memory": "8GB" },
        "status": {
            "available": 0, "capacity": 60, "reserved": 4, "last_auction": 7,
            "spot_pricing": { "hammer_price_per_hour": "0.008", "market_price_per_hour": "0.009" },
        },
    });
    assert_eq!(stored(&project, "data", "spot_serverclass"), class);
}

#[test]
fn a_missing_object_is_an_error() {
    let types = ["region", "serverclass", "cloudspace", "spotnodepool", "ondemandnodepool"];
    let hcl = types.map(|ty| format!("data spot_{ty} a {{ name = \"x\" }}\n")).concat();
    let (_spot, project) = start(&hcl);
    let nouns = ["region", "server class", "cloudspace", "spot node pool", "on-demand node pool"];
    let phrases = nouns.map(|noun| format!("Spot has no {noun} named \"x\""));
    project.run("plan").error(&phrases.each_ref().map(String::as_str));
}

#[test]
fn filters_choose_from_every_page() {
    const CLASSES: [&str; 5] = [
        "ch.vs1.large-dfw",
        "gp.bm2.small-iad",
        "gp.vs1.large-dfw",
        "gp.vs1.medium-dfw",
        "gp.vs1.medium-lon",
    ];
    const REGIONS: [&str; 3] = ["uk-lon-1", "us-central-dfw-1", "us-east-iad-1"];
    let of_classes: &[(Json, &[usize])] = &[
        (json!({}), &[0, 1, 2, 3, 4]),
        (json!({ "resources.memory": [">8GB"] }), &[1, 2]),
        (json!({ "resources.memory": [" >= 8 "] }), &[0, 1, 2]),
        (json!({ "resources.memory": ["<=8GB"] }), &[0, 3, 4]),
        (json!({ "resources.memory": ["3.75GB", "==32"] }), &[1, 3, 4]),
        (json!({ "resources.memory": [">8"], "resources.cpu": ["4"] }), &[2]),
        (json!({ "resources.cpu": ["!=4"] }), &[3, 4]),
        (json!({ "status.available": ["<1"], "status.capacity": ["60"] }), &[0]),
        (
            json!({ "status.reserved": ["4"], "status.last_auction": ["7"], "name": [CLASSES[1]] }),
            &[1],
        ),
        (json!({ "category": ["Compute Heavy", "Bare Metal"], "flavor_type": ["virtual"] }), &[0]),
        (
            json!({ "serverclass_provider.region": ["uk-lon-1"], "availability": ["available"] }),
            &[4],
        ),
        (json!({ "region": ["us-east-iad-1"], "display_name": ["Bare Metal, 32GB"] }), &[1]),
        (json!({ "serverclass_provider.flavor_id": ["flavor-15GB"] }), &[2]),
        (json!({ "serverclass_provider.provider_type": ["OSPC"] }), &[]),
    ];
    let of_regions: &[(Json, &[usize])] = &[
        (json!({ "country": ["USA"], "region_provider.provider_type": ["ospc"] }), &[1, 2]),
        (json!({ "region_provider.region_name": ["LON", "IAD"], "description": ["London"] }), &[0]),
        (json!({ "name": [] }), &[]),
    ];
    for (ty, names, cases) in [
        ("spot_serverclasses", &CLASSES[..], of_classes),
        ("spot_regions", &REGIONS[..], of_regions),
    ] {
        let filters: Json = cases.iter().map(|(filters, _)| filters.clone()).collect();
        let (_spot, project) = start(&format!(
            r#"
            locals {{ cases = {filters} }}
            data {ty} a {{
              count   = length(local.cases)
              id      = "mine"
              filters = [for name, values in local.cases[count.index] : {{ name = name, values = values }}]
            }}
            output names {{ value = data.{ty}.a[*].names }}
        "#
        ));
        project.apply("");
        let found = project.run("output -json names").success().json();
        for (at, (filters, expected)) in cases.iter().enumerate() {
            assert_eq!(
                found[at],
                expected.iter().map(|it| names[*it]).collect::<Json>(),
                "{filters}"
            );
        }
        assert_eq!(stored(&project, "data", ty)["id"], "mine");
    }
}

#[test]
fn data_sources_see_what_the_resources_made() {
    let scaled = pool(
        r#"
        bid_price   = 0.25
        autoscaling = { min_nodes = 2, max_nodes = 3 }
        labels      = { a = "b" }
        taints      = [{ key = "k", effect = "NoSchedule" }]
    "#,
    );
    let fixed = pool("desired_server_count = 5\nannotations = { c = \"d\" }")
        .replace("spotnode", "ondemandnode");
    let (spot, project) = start(&(cloudspace("wait_until_ready = true") + &scaled + &fixed));
    project.apply("");
    let pending = json!({ "x": { "bidName": "x", "serverClassName": "big", "count": 2 } });
    spot.edit_only(CLOUDSPACES, json!({ "status": { "pendingAllocations": pending } }));
    project.write(
        "data.tf",
        r#"
        data spot_cloudspace a { cloudspace_name = "a" }
        data spot_spotnodepool a { id = "org-demo42/${spot_spotnodepool.a.name}" }
        data spot_ondemandnodepool a { name = spot_ondemandnodepool.a.name }
    "#,
    );
    project.apply("").says(&["`id` is deprecated", "`cloudspace_name` is deprecated"]);

    let (bid, reserved) = (spot.only_name(SPOT_POOLS), spot.only_name(ON_DEMAND_POOLS));
    let cloudspace = json!({
        "id": "a", "name": "a", "region": "uk-lon-1", "hacontrol_plane": false, "cni": "calico",
        "deployment_type": "gen2", "kubernetes_version": "1.31.1", "preemption_webhook": null,
        "spotnodepool_ids": [bid], "bids": [{ "bid_name": bid, "won_count": 2 }],
        "pending_allocations": [{ "bid_name": "x", "server_class": "big", "count": 2 }],
        "first_ready_timestamp": "2026-01-02T09:04:05Z",
    });
    let spot_pool = json!({
        "id": bid, "name": bid, "cloudspace_name": "a", "server_class": "gp.vs1.medium-lon",
        "bid_price": 0.25, "desired_server_count": 2, "bid_status": "Fulfilled", "won_count": 2,
        "autoscaling": { "min_nodes": 2, "max_nodes": 3 }, "labels": { "a": "b" },
        "taints": [{ "key": "k", "value": null, "effect": "NoSchedule" }],
    });
    let on_demand_pool = json!({
        "name": reserved, "desired_server_count": 5, "annotations": { "c": "d" }, "labels": null,
        "reserved_status": "Fulfilled", "reserved_count": 5,
    });
    for mode in ["managed", "data"] {
        assert_holds(&stored(&project, mode, "spot_cloudspace"), &cloudspace);
        assert_holds(&stored(&project, mode, "spot_spotnodepool"), &spot_pool);
        assert_holds(&stored(&project, mode, "spot_ondemandnodepool"), &on_demand_pool);
    }
    let only_data = json!({
        "ondemandnodepool_ids": [reserved], "api_server_endpoint": "a.spot.invalid",
        "phase": "Ready", "health": "Healthy", "reason": "", "user": "ngpc-user", "token": last_token(&spot),
    });
    assert_holds(&stored(&project, "data", "spot_cloudspace"), &only_data);
}

#[track_caller]
fn assert_holds(object: &Json, expected: &Json) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(object.get(name), Some(value), "{name}");
    }
}

fn last_token(spot: &Simulator) -> String {
    spot.with(|spot| spot.login.issued.last().unwrap().0.clone())
}

#[test]
fn a_kubeconfig_waits_for_the_endpoint_and_is_spots_own() {
    let reader = "data spot_kubeconfig a { cloudspace_name = spot_cloudspace.a.name }";
    let (spot, project) = start(&(cloudspace("") + reader));
    project.apply("");
    let (token, first, second) = (last_token(&spot), "demo-a", "demo-a-oidc");
    let (host, version) = ("https://a.spot.invalid/", "client.authentication.k8s.io/v1beta1");
    let args = json!([
        "oidc-login",
        "get-token",
        format!("--oidc-issuer-url={}/", spot.url()),
        "--oidc-client-id=mwG3lUMV8KyeMqHe4fJ5Bb3nM1vBvRNa",
        "--oidc-auth-request-extra-params=organization=org_Demo42",
    ]);
    let data = stored(&project, "data", "spot_kubeconfig");
    let exec = json!({ "api_version": version, "command": "kubectl", "args": args, "env": null });
    let contexts = json!([
        { "name": first, "cluster": "a", "username": "ngpc-user", "host": host, "insecure": true,
          "token": token, "exec": null },
        { "name": second, "cluster": "a", "username": "oidc", "host": host, "insecure": true,
          "token": null, "exec": exec },
    ]);
    assert_eq!(data["kubeconfigs"], contexts);
    let file: Json = serde_saphyr::from_str(data["raw"].as_str().unwrap()).unwrap();
    assert_eq!(file["users"][0]["user"]["token"], token);

    let garbled = json!({ "data": { "kubeconfig": "token: [hidden-token" } });
    spot.inject("POST generate-kubeconfig", 1, Fault::Refuse(Response::json(200, &garbled)));
    project.run("plan").error(&["cannot be read"]).never_says("hidden-");
}

#[test]
fn a_cloudspace_has_its_kubeconfig_just_after_the_create() {
    let reader = "data spot_cloudspace a { name = spot_cloudspace.a.name }";
    let (_spot, project) = start(&(cloudspace("") + reader));
    project.apply("").never_says("Warning");
    let data = stored(&project, "data", "spot_cloudspace");
    assert!(data["kubeconfig"].as_str().unwrap().contains("https://a.spot.invalid/"));
}

/// The two calls that are left out exchange the refresh token for a short-lived one. They change
/// no object, and Spot cannot be read without the first.
#[test]
fn a_plan_or_a_review_writes_nothing() {
    let (spot, project) = start(include_str!("../../../examples/spot/main.hcl"));
    project.apply("");
    spot.edit_only(CLOUDSPACES, json!({ "spec": { "HAControlPlane": true } }));
    spot.remove(ON_DEMAND_POOLS, &spot.only_name(ON_DEMAND_POOLS));
    forget(&project, "spot_spotnodepool");
    let id = spot.only_name(SPOT_POOLS);
    let more = format!(
        r#"
        import {{
          to = spot_spotnodepool.workers
          id = "{id}"
        }}
        data spot_kubeconfig now {{ cloudspace_name = "demo" }}
        data spot_cloudspace now {{ name = "demo" }}
        data spot_spotnodepool now {{ name = "{id}" }}
        data spot_regions all {{}}"#
    );
    project.write("more.tf", more);
    let tokens = ["/oauth/token", "/apis/auth.ngpc.rxt.io/v1/generate-kubeconfig"];
    assert_plans_only_read(&project, &spot, &tokens);
}

#[test]
fn without_an_endpoint_there_is_no_kubeconfig() {
    let (spot, project) = start(&cloudspace(""));
    spot.with(|spot| spot.runs_controllers = false);
    project.write("data.tf", "data spot_cloudspace a { name = spot_cloudspace.a.name }");
    project.apply("").says(&["did not become ready", "`kubeconfig` is null"]);
    assert_eq!(stored(&project, "data", "spot_cloudspace")["kubeconfig"], Json::Null);

    project.write("data.tf", r#"data spot_kubeconfig a { id = "a" }"#);
    spot.edit_only(CLOUDSPACES, json!({ "status": { "phase": "Error", "reason": "no room" } }));
    spot.take_requests();
    project.run("plan -refresh=false").error(&["did not become ready", "Error: no room"]);
    assert_eq!(requests(&spot, ["/cloudspaces/a"]), [61]);
    spot.edit_only(CLOUDSPACES, json!({ "status": { "phase": "Deleting" } }));
    project.run("plan -refresh=false").error(&["will not become ready", "Deleting"]);
    assert_eq!(requests(&spot, ["/cloudspaces/a"]), [1]);
}
