//! `threefold_scheduler`: picks nodes once, and keeps its choice until its filters change. Only a first
//! node that becomes unusable before anything runs on it is given up.

mod search;

use esker_provider::validator::{between, each, whole_number};
use esker_provider::{
    Diagnostic, Object, Op, Plan, Resource, Result, SchemaBuilder, Type, Value, async_trait, list,
};
use search::{Review, Search};
use serde::{Deserialize, Serialize};

use crate::capacity::Demand;
use crate::checks::{count_from, flag, no_nulls, note};
use crate::grid::Grid;
use crate::proxy::Filter;
use crate::values::{differs, is_zero, parse_ids};
use crate::wire::GIGABYTE;

/// Each attribute in GB, with its parameter in bytes.
const CAPACITIES: [(&str, &str, &str); 3] = [
    ("mru", "free_mru", "The minimum free memory, in GB."),
    ("sru", "free_sru", "The minimum free space in one SSD pool, in GB."),
    ("hru", "free_hru", "The minimum free space in one hard disk pool, in GB."),
];

const NUMBERS: [(&str, &str); 3] = [
    ("free_ips", "The minimum number of free public IPv4 addresses in the farm."),
    ("node_id", "The node's id."),
    ("twin_id", "The node's twin."),
];

const FLAGS: [(&str, &str); 8] = [
    ("ipv4", "The node has a public IPv4 address."),
    ("ipv6", "The node has a public IPv6 address."),
    ("domain", "The node has a domain, which a name gateway requires."),
    ("dedicated", "The node is dedicated."),
    ("rented", "The node is rented by a twin."),
    ("rentable", "The node can be rented."),
    ("has_gpu", "The node has a GPU."),
    ("gpu_available", "The node has a GPU that is not in use."),
];

const TEXTS: [(&str, &str); 8] = [
    ("country", "The node's country."),
    ("city", "The node's city."),
    ("farm_name", "The farm's name."),
    ("certification_type", "The certification type: `Certified` or `Diy`."),
    ("gpu_device_id", "A GPU's device id."),
    ("gpu_device_name", "A GPU's device name."),
    ("gpu_vendor_id", "A GPU's vendor id."),
    ("gpu_vendor_name", "A GPU's vendor name."),
];

/// Attributes that ask for something that only a full node has, or is sure to have.
const FULL_ONLY: [&str; 6] = ["ygg", "wireguard", "ipv4", "ipv6", "domain", "free_ips"];

/// The private data. A state from an earlier release has none, and only full nodes.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Notes {
    may_have_light_nodes: bool,
    /// No refresh has yet found anything but networks on the first node.
    is_unused: bool,
    /// The nodes to plan, as the last refresh found the first one unusable.
    amended: Option<Vec<u32>>,
    /// An import knows no filters, so the update that records them keeps the nodes.
    is_imported: bool,
}

impl Notes {
    fn of(private: &[u8]) -> Result<Self> {
        Ok(if private.is_empty() { Self::default() } else { serde_json::from_slice(private)? })
    }

    fn store(&self, op: &mut Op<'_>) -> Result<()> {
        op.set_private(serde_json::to_vec(self)?);
        Ok(())
    }
}

fn node_list(nodes: &[u32]) -> Value {
    Value::tuple(nodes.iter().map(|node| u64::from(*node).into()))
}

fn needs_full_nodes(inputs: &Object) -> bool {
    FULL_ONLY.iter().any(|name| !is_zero(&inputs[name]))
}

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

async fn search<'a>(grid: &'a Grid, inputs: &Object) -> Result<Search<'a>> {
    let set = plain_filters().filter(|name| !is_zero(&inputs[name]));
    let mut filter: Filter = set.map(|name| (name, parameter(&inputs[name]))).collect();
    for (name, parameter, _) in CAPACITIES.iter().filter(|(name, ..)| !is_zero(&inputs[name])) {
        filter.push((parameter, (inputs.get::<u64>(name)? * GIGABYTE).to_string()));
    }
    if ["dedicated", "rented", "rentable"].iter().all(|name| is_zero(&inputs[name])) {
        filter.push(("available_for", grid.chain.twin().await?.to_string()));
    }
    let bytes =
        |name| Ok::<_, Diagnostic>(inputs.get::<Option<u64>>(name)?.unwrap_or(0) * GIGABYTE);
    let piece = |bytes| Vec::from_iter((bytes > 0).then_some(bytes));
    let demand =
        Demand { memory: bytes("mru")?, ssd: piece(bytes("sru")?), hdd: piece(bytes("hru")?) };
    Ok(Search { grid, filter, demand, allows_light: !needs_full_nodes(inputs) })
}

pub(crate) struct Scheduler;

#[async_trait]
impl Resource for Scheduler {
    type Client = Grid;

    fn schema() -> SchemaBuilder {
        let number = |description| count_from(0).optional().description(description);
        let farms =
            (list(Type::NUMBER).optional().description("The ids of the farms to choose from."))
                .validator(no_nulls())
                .validator(each(whole_number()))
                .validator(each(between(1, u32::MAX)));
        let full = |feature| flag(&format!("Only full nodes, which all have {feature}."));
        let nodes = list(Type::NUMBER)
            .computed()
            .description("The ids of up to 50 matching nodes, with full nodes before light nodes.");
        let schema = SchemaBuilder::new(
            "Finds healthy, reachable nodes that have enough free capacity. The search is repeated when a filter changes, or when the first node becomes unusable before anything runs on it. A filter that is false, 0 or empty is ignored.",
        );
        (CAPACITIES.map(|(name, _, text)| (name, number(text))).into_iter())
            .chain(NUMBERS.map(|(name, text)| (name, number(text))))
            .chain(FLAGS.map(|(name, text)| (name, flag(text))))
            .chain(TEXTS.map(|(name, text)| (name, note(text))))
            .chain([("ygg", full("Yggdrasil")), ("wireguard", full("WireGuard"))])
            .chain([("farm_ids", farms), ("nodes", nodes)])
            .fold(schema, |schema, (name, attr)| schema.attr(name, attr))
    }

    async fn create(grid: &Grid, op: &mut Op<'_>) -> Result<Object> {
        op.cancellable(grid.relay.register(&grid.chain)).await??;
        let search = op.cancellable(search(grid, op.inputs())).await??;
        let (nodes, may_have_light_nodes) = op.cancellable(search.usable_nodes()).await??;
        Notes { may_have_light_nodes, is_unused: true, ..Notes::default() }.store(op)?;
        op.planned().with("nodes", node_list(&nodes))
    }

    async fn read(grid: &Grid, op: &mut Op<'_>, prior: &Object) -> Result<Option<Object>> {
        let mut notes = Notes::of(op.private())?;
        if !notes.is_unused {
            return Ok(Some(prior.clone()));
        }
        let nodes: Vec<u32> = prior.get("nodes")?;
        let review = async { search(grid, prior).await?.review(&nodes).await };
        notes.amended = None;
        match op.cancellable(review).await? {
            Ok(Review::InUse) => notes.is_unused = false,
            Ok(Review::Stands) => {}
            Ok(Review::Amend { nodes, has_light_nodes, reason }) => {
                op.warn(reason.help(
                    "nothing runs on the node yet, so the scheduler replaces it with another node",
                ));
                notes.amended = Some(nodes);
                notes.may_have_light_nodes |= has_light_nodes;
            }
            // The choice is as good as it was, and a destroy must not wait for the proxy.
            Err(error) => op.warn(
                Diagnostic::warning("Cannot check the scheduler's first node")
                    .detail(error.to_string()),
            ),
        }
        notes.store(op)?;
        Ok(Some(prior.clone()))
    }

    async fn update(grid: &Grid, op: &mut Op<'_>, _: &Object) -> Result<Object> {
        if op.planned()["nodes"].is_unknown() {
            return Self::create(grid, op).await;
        }
        Notes { amended: None, is_imported: false, ..Notes::of(op.private())? }.store(op)?;
        Ok(op.planned())
    }

    async fn delete(_: &Grid, _: &mut Op<'_>, _: &Object) -> Result<()> {
        Ok(())
    }

    async fn import(grid: &Grid, op: &mut Op<'_>, id: &str) -> Result<Object> {
        let nodes = parse_ids(id).ok_or_else(|| {
            Diagnostic::error(format!("{id:?} is not a list of node ids"))
                .help("list the scheduler's `nodes` in order, as in `11` or `11,20`")
        })?;
        for node in &nodes {
            op.cancellable(grid.peer(*node)).await??;
        }
        Notes { is_imported: true, ..Notes::default() }.store(op)?;
        op.planned().with("nodes", node_list(&nodes))
    }

    /// Unknown nodes would replace all that runs on them, so the same question keeps its answer.
    async fn plan(_: Option<&Grid>, plan: &mut Plan<'_>) -> Result<()> {
        let Some(prior) = plan.prior().cloned() else { return Ok(()) };
        let mut filters = plain_filters().chain(CAPACITIES.map(|(name, ..)| name));
        let notes = Notes::of(plan.private())?;
        let asks_anew = filters.any(|name| differs(&prior[name], &plan.planned()[name]))
            || (notes.may_have_light_nodes && needs_full_nodes(plan.planned()));
        if asks_anew && !notes.is_imported {
            return Ok(());
        }
        plan.set("nodes", notes.amended.map_or_else(|| prior["nodes"].clone(), |it| node_list(&it)))
    }
}
