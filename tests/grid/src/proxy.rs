//! Grid Proxy, which also stands in for the hub's checksum of one flist.

use esker_simulator::{Request, Response};
use serde_json::{Value as Json, json};

use crate::chain::types::ContractState;
use crate::node::Node;
use crate::world::World;

pub const FLIST_PATH: &str = "/apps/base.flist";
pub const FLIST_CHECKSUM: &str = "0123456789abcdef0123456789abcdef";

pub(crate) fn answer(world: &World, request: &Request) -> Response {
    let mut filters = request.query();
    filters.retain(|(name, _)| name != "size" && name != "page");
    let found = match (request.method.as_str(), request.path()) {
        ("GET", "/nodes") => nodes(world, &filters),
        ("GET", "/contracts") => contracts(world, &filters),
        ("GET", path) if path.strip_suffix(".md5") == Some(FLIST_PATH) => {
            return Response::text(200, format!("{FLIST_CHECKSUM}\n"));
        }
        _ => return Response::text(404, "404 page not found"),
    };
    let number =
        |name, default| request.parameter(name).map_or(Some(default), |it| it.parse().ok());
    match (found, number("size", 50usize), number("page", 1)) {
        (Some(found), Some(size @ 1..=100), Some(page @ 1..)) => {
            Response::json(200, &found.into_iter().skip((page - 1) * size).take(size).collect())
        }
        _ => Response::json(400, &json!({"error": "a parameter is unknown or invalid"})),
    }
}

/// `None` if `passes` does not understand a filter.
fn passes_all(
    filters: &[(String, String)],
    passes: impl Fn(&str, &str) -> Option<bool>,
) -> Option<bool> {
    filters.iter().try_fold(true, |all, (name, value)| Some(passes(name, value)? && all))
}

fn nodes(world: &World, filters: &[(String, String)]) -> Option<Vec<Json>> {
    let mut found = Vec::new();
    for node in world.nodes.values() {
        if passes_all(filters, |name, value| node_passes(world, node, name, value))? {
            found.push(json!({"nodeId": node.id, "twinId": node.twin(), "publicConfig": node.public_config()}));
        }
    }
    Some(found)
}

fn node_passes(world: &World, node: &Node, name: &str, value: &str) -> Option<bool> {
    let flag = |actual: bool| Some(value.parse::<bool>().ok()? == actual);
    let at_most = |actual: u64| Some(value.parse::<u64>().ok()? <= actual);
    let is = |actual: u32| Some(value.parse::<u32>().ok()? == actual);
    let gpu = |actual: &str| Some(node.is_dedicated && actual.contains(&value.to_lowercase()));
    match name {
        "status" => {
            let status = if node.is_online || node.seems_up { "up" } else { "down" };
            Some(value.split(',').any(|it| it == status))
        }
        "healthy" => flag(node.is_healthy),
        "features" => Some(value.split(',').all(|it| node.features().contains(&it))),
        // The proxy lags, so these stay as they were at the start.
        "free_mru" => at_most(u64::from(node.id) << 30),
        "free_sru" | "free_hru" => at_most(u64::from(node.id) << 36),
        "free_ips" => at_most(node.free_ips(&world.chain).into()),
        "node_id" => is(node.id),
        "twin_id" => is(node.twin()),
        "farm_ids" => value
            .split(',')
            .try_fold(false, |any, it| Some(it.parse::<u32>().ok()? == node.farm || any)),
        "farm_name" => Some(value.eq_ignore_ascii_case(&format!("Farm {}", node.farm))),
        "country" => {
            Some(value.eq_ignore_ascii_case(if node.id < 20 { "Belgium" } else { "Egypt" }))
        }
        "city" => Some(value.eq_ignore_ascii_case(if node.id < 20 { "Ghent" } else { "Cairo" })),
        "certification_type" => {
            Some(value.eq_ignore_ascii_case(if node.id == 11 { "Certified" } else { "Diy" }))
        }
        "ipv4" | "ipv6" | "domain" => flag(node.public_config()[name] != ""),
        "dedicated" | "rentable" | "has_gpu" | "gpu_available" => flag(node.is_dedicated),
        "rented" => flag(false),
        "available_for" => value.parse::<u32>().ok().map(|_| !node.is_dedicated),
        "gpu_device_id" => gpu("731f"),
        "gpu_device_name" => gpu("navi 10"),
        "gpu_vendor_id" => gpu("1002"),
        "gpu_vendor_name" => gpu("advanced micro devices"),
        _ => None,
    }
}

fn contracts(world: &World, filters: &[(String, String)]) -> Option<Vec<Json>> {
    let mut found = Vec::new();
    for (contract, terms) in world.chain.node_contracts() {
        let (hash, data) = world.terms(contract.contract_id)?;
        let passes = |name: &str, value: &str| match name {
            "twin_id" => Some(value == contract.twin_id.to_string()),
            "type" => Some(value == "node"),
            "node_id" => Some(value == terms.node_id.to_string()),
            "state" => {
                let is_paid = contract.state == ContractState::Created;
                Some(
                    value
                        .split(',')
                        .any(|it| it == if is_paid { "Created" } else { "GracePeriod" }),
                )
            }
            "deployment_data" => Some(value == data),
            _ => None,
        };
        if passes_all(filters, passes)? {
            let details =
                json!({"nodeId": terms.node_id, "deployment_data": data, "deployment_hash": hash});
            found.push(
                json!({"contract_id": contract.contract_id, "type": "node", "details": details}),
            );
        }
    }
    Some(found)
}
