//! Spot's controllers. Each step moves every object on a little.

use serde_json::{Map, Value as Json, json};

use super::name_of;
use super::store::Store;

pub(super) fn step(store: &mut Store) {
    let mut patches = Vec::new();
    for cloudspace in store.all("cloudspaces") {
        let name = name_of(cloudspace).to_owned();
        patches.push(("cloudspaces", name.clone(), json!({ "status": next_phase(cloudspace) })));
        patches.push(("cloudspaces", name.clone(), json!({ "status": { "bids": null } })));
        patches.push(("cloudspaces", name, membership(store, cloudspace)));
    }
    for (collection, fields) in [
        ("spotnodepools", ["bidStatus", "wonCount"]),
        ("ondemandnodepools", ["reservedStatus", "reservedCount"]),
    ] {
        for pool in store.all(collection) {
            let status = json!({ fields[0]: "Fulfilled", fields[1]: pool["spec"]["desired"] });
            patches.push((collection, name_of(pool).to_owned(), json!({ "status": status })));
        }
    }
    for (collection, name, patch) in patches {
        store.edit(collection, &name, &patch);
    }
}

fn next_phase(cloudspace: &Json) -> Json {
    match cloudspace["status"]["phase"].as_str() {
        _ if cloudspace["metadata"]["deletionTimestamp"].is_string() => {
            json!({ "phase": "Deleting" })
        }
        None => json!({ "phase": "Pending" }),
        Some("Pending") => {
            json!({ "phase": "Provisioning", "reason": "starting the control plane" })
        }
        Some("Provisioning") => json!({
            "phase": "Ready",
            "reason": null,
            "health": "Healthy",
            "APIServerEndpoint": format!("{}.spot.invalid", name_of(cloudspace)),
            "firstReadyTimestamp": "2026-01-02T03:04:05-06:00",
        }),
        Some(_) => json!({}),
    }
}

/// Spot keeps the lists of a cloudspace's pools in its `spec`.
fn membership(store: &Store, cloudspace: &Json) -> Json {
    let pools = |collection| {
        store.all(collection).filter(|pool| pool["spec"]["cloudSpace"] == name_of(cloudspace))
    };
    let names = |collection| {
        Some(pools(collection).map(name_of).collect::<Vec<_>>()).filter(|names| !names.is_empty())
    };
    let bid = |pool: &Json| {
        let bid = json!({ "bidName": name_of(pool), "wonCount": pool["status"]["wonCount"] });
        (name_of(pool).to_owned(), bid)
    };
    json!({
        "spec": { "bidRequests": names("spotnodepools"), "onDemandRequests": names("ondemandnodepools") },
        "status": { "bids": pools("spotnodepools").map(bid).collect::<Map<_, _>>() },
    })
}
