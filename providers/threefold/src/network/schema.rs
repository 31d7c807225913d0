//! The attributes of `threefold_network`, and which outputs a change touches.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use esker_provider::rule::located;
use esker_provider::validator::{between, each, predicate, size, whole_number};
use esker_provider::{
    Object, Plan, RequiresReplace, Result, SchemaBuilder, Type, Value, integer, list, map, string,
};

use crate::checks::{self, Findings, flag, hex_digits, no_nulls, output, text};
use crate::contracts::{Condition, Ledger};
use crate::values::{attr, by_node, differs, is_zero, node_of};

/// There are 253 subnets, of which the user and an access node may each need one.
const MOST_NODES: usize = 251;

pub(super) fn schema() -> SchemaBuilder {
    let is_range = |text: &str| {
        let start = text.strip_suffix("/16").and_then(|it| it.parse::<Ipv4Addr>().ok());
        start.is_some_and(|it| it.octets()[2..] == [0, 0])
    };
    let range = string().required().validator(text("must be an IPv4 range `a.b.0.0/16`", is_range));
    let nodes =
        (list(Type::NUMBER).required().description("The ids of the nodes that the network spans."))
            .validator(size(1..=MOST_NODES))
            .validator(no_nulls())
            .validator(each(whole_number()))
            .validator(each(between(1, u32::MAX)))
            .validator(predicate("must not list a node twice", |nodes| {
                let mut seen = BTreeSet::new();
                nodes.items().iter().filter_map(Value::as_i64).all(|node| seen.insert(node))
            }));
    let keys = (map(Type::STRING).optional().sensitive().validator(no_nulls()))
        .validator(each(hex_digits(64)))
        .description("Mycelium keys in hex, by node id.");
    let name = checks::network_name().required().modifier(RequiresReplace);
    SchemaBuilder::new(
        "A private WireGuard network, with one contract for each node that it is on.",
    )
    .attr("name", name.description("The network's name. A twin can have only one network with a given name on each node."))
    .attr("description", string().required().description("A description, stored on the nodes."))
    .attr("ip_range", range.modifier(RequiresReplace).description("The network's IP range. Each member gets a /24 subnet of it."))
    .attr("nodes", nodes)
    .attr("add_wg_access", flag("Whether to add WireGuard access for you, through `access_wg_config`."))
    .attr(
        "mycelium",
        flag("Whether to generate a random, persistent key for each of the `nodes` that has none in `mycelium_keys`."),
    )
    .attr("mycelium_keys", keys)
    .attr("solution_type", checks::solution_type("Network", "itself"))
    .attr("node_deployment_id", checks::node_contracts())
    .attr("nodes_ip_range", output(map(Type::STRING), "Each node's subnet, keyed by node id."))
    .attr("public_node_id", output(integer(), "The id of the access node that you and nodes without a public address connect to, or 0."))
    .attr("external_ip", output(string(), "The subnet for your WireGuard access, or empty."))
    .attr("external_sk", output(string().sensitive(), "The private key for your WireGuard access, or empty."))
    .attr("access_wg_config", output(string().sensitive(), "The `wg-quick` configuration file for your WireGuard access, or empty."))
    .rule(located(
        ["nodes", "mycelium_keys"],
        "must be consistent: every key must be for one of the nodes",
        check_keys,
    ))
}

fn node_list(nodes: &Value) -> Option<Vec<u32>> {
    nodes.as_sequence()?.iter().map(node_of).collect()
}

fn check_keys(network: &Value) -> Findings {
    let Some(nodes) = node_list(attr(network, "nodes")) else { return Findings::new() };
    let mut keys = attr(network, "mycelium_keys").as_fields().unwrap_or_default().keys().iter();
    let is_wrong = keys.any(|key| !nodes.iter().any(|node| node.to_string() == key.as_str()));
    Vec::from_iter(
        is_wrong
            .then(|| ("mycelium_keys".into(), "must have only ids from `nodes` as keys".into())),
    )
}

/// Every output is planned as it was, unless this makes it unknown.
pub(super) fn plan(plan: &mut Plan<'_>, prior: &Object, ledger: &Ledger) -> Result<()> {
    let planned = plan.planned().clone();
    let changes = |name| differs(&prior[name], &planned[name]);
    if ledger.is_settled() && !changes("nodes") && !changes("add_wg_access") {
        return Ok(());
    }
    let (name, access): (String, u32) = (prior.get("name")?, prior.get("public_node_id")?);
    let has_no_user = is_zero(&planned["add_wg_access"]);
    let user_stays = !has_no_user && !changes("add_wg_access");
    let access_stays = user_stays && ledger.condition(access, &name) == Condition::Intact;
    let user_outputs = [
        ("external_ip", user_stays),
        ("external_sk", user_stays),
        ("access_wg_config", access_stays),
    ];
    for (name, _) in user_outputs.iter().filter(|(_, stays)| !stays) {
        plan.set(name, if has_no_user { "".into() } else { Value::UNKNOWN })?;
    }
    if !access_stays {
        plan.set("public_node_id", Value::UNKNOWN)?;
    }
    // Whether an access node comes or goes depends on which nodes are hidden, and only they can say.
    let nodes =
        node_list(&planned["nodes"]).filter(|_| access_stays).map(|it| [it, vec![access]].concat());
    let map = |name, stays: &dyn Fn(u32) -> bool| {
        nodes.as_ref().map_or(Value::UNKNOWN, |nodes| by_node(&prior[name], nodes, stays))
    };
    plan.set("nodes_ip_range", map("nodes_ip_range", &|_| true))?;
    plan.set(
        "node_deployment_id",
        map("node_deployment_id", &|node| ledger.contracts.contains_key(&node)),
    )
}
