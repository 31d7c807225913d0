//! A few regions and server classes. The figures are made up.

use serde_json::{Value as Json, json};

use super::API_VERSION;

const REGIONS: [[&str; 4]; 3] = [
    ["uk-lon-1", "UK", "London", "LON"],
    ["us-central-dfw-1", "USA", "Dallas", "DFW"],
    ["us-east-iad-1", "USA", "Ashburn", "IAD"],
];

/// Name, region, category, processors and memory; and how many servers are free.
const CLASSES: [([&str; 5], u32); 5] = [
    (["ch.vs1.large-dfw", "us-central-dfw-1", "Compute Heavy", "4", "8GB"], 0),
    (["gp.bm2.small-iad", "us-east-iad-1", "Bare Metal", "varies", "32GB"], 3),
    (["gp.vs1.large-dfw", "us-central-dfw-1", "General Purpose", "4", "15GB"], 20),
    (["gp.vs1.medium-dfw", "us-central-dfw-1", "General Purpose", "2", "3.75GB"], 50),
    (["gp.vs1.medium-lon", "uk-lon-1", "General Purpose", "2", "3.75GB"], 10),
];

/// Each with its collection.
pub(super) fn objects() -> impl Iterator<Item = (&'static str, Json)> {
    let regions = REGIONS.into_iter().map(|it| ("regions", region(it)));
    regions.chain(CLASSES.into_iter().map(|it| ("serverclasses", class(it))))
}

fn manifest(kind: &str, name: &str, spec: Json) -> Json {
    json!({ "apiVersion": API_VERSION, "kind": kind, "metadata": { "name": name }, "spec": spec })
}

fn region([name, country, description, code]: [&str; 4]) -> Json {
    let provider = json!({ "providerType": "ospc", "providerRegionName": code });
    let spec = json!({ "country": country, "description": description, "provider": provider });
    manifest("Region", name, spec)
}

fn class(([name, region, category, cpu, memory], free): ([&str; 5], u32)) -> Json {
    let spec = json!({
        "availability": "available",
        "category": category,
        "displayName": format!("{category}, {memory}"),
        "flavorType": if category == "Bare Metal" { "bare-metal" } else { "virtual" },
        "region": region,
        "minBidPricePerHour": "0.005",
        "onDemandPricing": { "cost": "0.120", "interval": "1h" },
        "provider": { "providerType": "ospc", "providerFlavorID": format!("flavor-{memory}") },
        "resources": { "cpu": cpu, "memory": memory },
    });
    let mut class = manifest("ServerClass", name, spec);
    let prices = json!({ "hammerPricePerHour": "0.008", "marketPricePerHour": "0.009" });
    class["status"] =
        json!({ "capacity": 60, "reserved": 4, "lastAuction": 7, "spotPricing": prices });
    if free > 0 {
        class["status"]["available"] = free.into();
    }
    class
}
