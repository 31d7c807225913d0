//! `threefold_scheduler`: picks nodes once, and keeps its choice until its filters change.

use esker_provider::validator::{between, each, whole_number};
use esker_provider::{
    Diagnostic, Object, Op, Plan, Resource, Result, SchemaBuilder, Type, Value, async_trait, list,
};

use crate::checks::{count_from, flag, no_nulls, note};
use crate::grid::Grid;
use crate::proxy::Filter;
use crate::values::{differs, is_zero};
use crate::wire::GIGABYTE;

/// Each attribute in GB, with its parameter in bytes.
const CAPACITIES: [(&str, &str, &str); 3] = [
    ("mru", "free_mru", "Free memory, in GB."),
    ("sru", "free_sru", "Free space on SSDs, in GB."),
    ("hru", "free_hru", "Free space on hard disks, in GB."),
];

const NUMBERS: [(&str, &str); 3] = [
    ("free_ips", "Public IPv4 addresses that the farm has free."),
    ("node_id", "The node's id."),
    ("twin_id", "The node's twin."),
];

const FLAGS: [(&str, &str); 8] = [
    ("ipv4", "The node has a public IPv4 address."),
    ("ipv6", "The node has a public IPv6 address."),
    ("domain", "The node has a domain, as a name gateway needs."),
    ("dedicated", "The node is dedicated."),
    ("rented", "Some twin rents the node."),
    ("rentable", "The node can be rented."),
    ("has_gpu", "The node has a GPU."),
    ("gpu_available", "The node has a GPU that is not in use."),
];

const TEXTS: [(&str, &str); 8] = [
    ("country", "The node's country."),
    ("city", "The node's city."),
    ("farm_name", "The farm's name."),
    ("certification_type", "`Certified` or `Diy`."),
    ("gpu_device_id", "A GPU's device id."),
    ("gpu_device_name", "A GPU's device name."),
    ("gpu_vendor_id", "A GPU's vendor id."),
    ("gpu_vendor_name", "A GPU's vendor name."),
];

/// Attributes whose parameters have the same names.
fn plain_filters() -> impl Iterator<Item = &'static str> {
    NUMBERS.iter().chain(&FLAGS).chain(&TEXTS).map(|(name, _)| *name).chain(["farm_ids"])
}

fn parameter(value: &Value) -> String {
    match (value.as_str(), value.as_sequence()) {
        (Some(text), _) => text.into(),
        (_, Some(items)) => items.iter().map(parameter).collect::<Vec<_>>().join(","),
        _ => value.to_string(),
    }
}

async fn pick(grid: &Grid, inputs: &Object) -> Result<Value> {
    let set = plain_filters().filter(|name| !is_zero(&inputs[name]));
    let mut filter: Filter = set.map(|name| (name, parameter(&inputs[name]))).collect();
    for (name, parameter, _) in CAPACITIES.iter().filter(|(name, ..)| !is_zero(&inputs[name])) {
        filter.push((parameter, (inputs.get::<u64>(name)? * GIGABYTE).to_string()));
    }
    if ["dedicated", "rented", "rentable"].iter().all(|name| is_zero(&inputs[name])) {
        filter.push(("available_for", grid.chain.twin().await?.to_string()));
    }
    let asked: Vec<String> = filter.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let nodes = grid.proxy.nodes(filter).await?;
    if nodes.is_empty() {
        return Err(Diagnostic::error("No node that is up passes the filters")
            .detail(format!("Grid Proxy was asked for {}", asked.join(", ")))
            .help("ask for less, or check the provider's `network`"));
    }
    Ok(Value::tuple(nodes.iter().map(|node| u64::from(node.node_id).into())))
}

pub(crate) struct Scheduler;

#[async_trait]
impl Resource for Scheduler {
    type Client = Grid;

    fn schema() -> SchemaBuilder {
        let number = |description| count_from(0).optional().description(description);
        let farms = (list(Type::NUMBER).optional().description("The farms to choose among."))
            .validator(no_nulls())
            .validator(each(whole_number()))
            .validator(each(between(1, u32::MAX)));
        let always =
            |feature| flag(&format!("The node has {feature}, as all that Esker picks do."));
        let nodes =
            list(Type::NUMBER).computed().description("Up to 50 nodes, in Grid Proxy's order.");
        let schema = SchemaBuilder::new(
            "Finds full nodes that are up. It looks again only when a filter changes. A filter that is false, 0 or empty is not applied.",
        );
        (CAPACITIES.map(|(name, _, text)| (name, number(text))).into_iter())
            .chain(NUMBERS.map(|(name, text)| (name, number(text))))
            .chain(FLAGS.map(|(name, text)| (name, flag(text))))
            .chain(TEXTS.map(|(name, text)| (name, note(text))))
            .chain([("ygg", always("Yggdrasil")), ("wireguard", always("WireGuard"))])
            .chain([("farm_ids", farms), ("nodes", nodes)])
            .fold(schema, |schema, (name, attr)| schema.attr(name, attr))
    }

    async fn create(grid: &Grid, op: &mut Op<'_>) -> Result<Object> {
        op.planned().with("nodes", op.cancellable(pick(grid, op.inputs())).await??)
    }

    async fn read(_: &Grid, _: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        Ok(Some(prior.clone()))
    }

    async fn update(grid: &Grid, op: &mut Op<'_>, _: &Object) -> Result<Object> {
        if op.planned()["nodes"].is_unknown() {
            Self::create(grid, op).await
        } else {
            Ok(op.planned())
        }
    }

    async fn delete(_: &Grid, _: &mut Op<'_>, _: &Object) -> Result<()> {
        Ok(())
    }

    /// Unknown nodes would replace all that runs on them, so the same question keeps its answer.
    async fn plan(_: Option<&Grid>, plan: &mut Plan<'_>) -> Result<()> {
        let Some(prior) = plan.prior().cloned() else { return Ok(()) };
        let mut filters = plain_filters().chain(CAPACITIES.map(|(name, ..)| name));
        if filters.any(|name| differs(&prior[name], &plan.planned()[name])) {
            return Ok(());
        }
        plan.set("nodes", prior["nodes"].clone())
    }
}
