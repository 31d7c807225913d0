//! What the server checks before it stores an object: its schema, then Spot's own rules.

use serde_json::{Value as Json, json};

use super::name_of;
use super::store::{Store, merge};

pub(super) fn kind(collection: &str) -> Option<&'static str> {
    match collection {
        "cloudspaces" => Some("CloudSpace"),
        "spotnodepools" => Some("SpotNodePool"),
        "ondemandnodepools" => Some("OnDemandNodePool"),
        _ => None,
    }
}

/// A sample of a `spec`, with its required fields. The key `*` stands for those of a map.
fn shape(collection: &str) -> (Json, &'static [&'static str]) {
    let mut pool = json!({
        "cloudSpace": "", "serverClass": "", "desired": 0,
        "customLabels": { "*": "" }, "customAnnotations": { "*": "" },
        "customTaints": [{ "key": "", "value": "", "effect": "" }],
    });
    match collection {
        "cloudspaces" => {
            let cloudspace = json!({
                "cloud": "", "region": "", "HAControlPlane": false, "webhook": "", "cni": "",
                "deploymentType": "", "kubernetesVersion": "",
                "bidRequests": [""], "onDemandRequests": [""],
            });
            (cloudspace, &["cloud", "region", "kubernetesVersion"])
        }
        "spotnodepools" => {
            let autoscaling = json!({ "enabled": false, "minNodes": 0, "maxNodes": 0 });
            merge(&mut pool, &json!({ "bidPrice": "", "autoscaling": autoscaling }));
            (pool, &["cloudSpace", "serverClass", "desired", "bidPrice"])
        }
        _ => (pool, &["cloudSpace", "serverClass", "desired"]),
    }
}

/// Drops unknown fields, and gives their paths.
pub(super) fn check(
    store: &Store,
    collection: &str,
    object: &mut Json,
    old: Option<&Json>,
) -> Result<Vec<String>, String> {
    let ((sample, required), mut unknown) = (shape(collection), Vec::new());
    conform(&mut object["spec"], &sample, "spec", &mut unknown)?;
    for field in required {
        require(!object["spec"][field].is_null(), &format!("spec.{field}: Required value"))?;
    }
    for field in ["region", "cni", "deploymentType", "cloudSpace", "serverClass"] {
        let before = old.and_then(|old| old["spec"].get(field));
        let is_kept = before.is_none_or(|before| *before == object["spec"][field]);
        require(is_kept, &format!("spec.{field}: the field is immutable"))?;
    }
    match collection {
        "cloudspaces" => check_cloudspace(store, object, old)?,
        _ => check_pool(store, object)?,
    }
    Ok(unknown)
}

fn require(holds: bool, complaint: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint.into()) }
}

fn conform(
    value: &mut Json,
    sample: &Json,
    at: &str,
    unknown: &mut Vec<String>,
) -> Result<(), String> {
    match (value, sample) {
        (Json::Object(fields), Json::Object(known)) => {
            for (name, mut value) in std::mem::take(fields) {
                let at = format!("{at}.{name}");
                match known.get(&name).or(known.get("*")) {
                    Some(sample) => {
                        conform(&mut value, sample, &at, unknown)?;
                        fields.insert(name, value);
                    }
                    None => unknown.push(at),
                }
            }
            Ok(())
        }
        (Json::Array(items), Json::Array(_)) => {
            items.iter_mut().try_for_each(|item| conform(item, &sample[0], at, unknown))
        }
        (Json::String(_), Json::String(_)) | (Json::Bool(_), Json::Bool(_)) => Ok(()),
        (value, sample) => require(value.is_i64() && sample.is_i64(), &format!("{at}: wrong type")),
    }
}

fn text(field: &Json) -> &str {
    field.as_str().unwrap_or_default()
}

fn check_cloudspace(store: &Store, object: &Json, old: Option<&Json>) -> Result<(), String> {
    let (name, spec) = (name_of(object), &object["spec"]);
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    require(!name.is_empty() && name.chars().all(is_allowed), "metadata.name: must be lower case")?;
    require(spec["cloud"] == "default", "spec.cloud: no such cloud")?;
    require(store.find("regions", text(&spec["region"])).is_some(), "spec.region: no such region")?;
    let version = |object: &Json| -> Vec<u32> {
        text(&object["spec"]["kubernetesVersion"]).split('.').flat_map(str::parse).collect()
    };
    let is_no_downgrade = old.is_none_or(|old| version(old) <= version(object));
    require(is_no_downgrade, "spec.kubernetesVersion: a downgrade is not supported")
}

fn check_pool(store: &Store, object: &Json) -> Result<(), String> {
    let (name, spec) = (name_of(object), &object["spec"]);
    let is_uuid = name.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && name.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f' | '-'));
    require(is_uuid, "metadata.name: must be a lower-case UUID")?;
    let class = store.find("serverclasses", text(&spec["serverClass"]));
    let class = class.ok_or("spec.serverClass: no such server class")?;
    if let Some(bid) = spec.get("bidPrice") {
        let price = |field: &Json| text(field).parse::<f64>().unwrap_or(f64::NAN);
        let least = price(&class["spec"]["minBidPricePerHour"]);
        require(price(bid) >= least, &format!("spec.bidPrice: the lowest bid is {least}"))?;
    }
    let scales = |pool: &Json| pool["spec"]["autoscaling"]["enabled"] == true;
    if !scales(object) {
        return Ok(());
    }
    let [least, most] = ["minNodes", "maxNodes"].map(|it| spec["autoscaling"][it].as_i64());
    let is_within = (least..=most).contains(&spec["desired"].as_i64());
    require(is_within, "spec.desired: must lie between minNodes and maxNodes")?;
    let has_rival = store.all("spotnodepools").any(|other| {
        scales(other) && name_of(other) != name && other["spec"]["cloudSpace"] == spec["cloudSpace"]
    });
    require(!has_rival, "spec.autoscaling: the cloudspace has an autoscaling pool already")
}
