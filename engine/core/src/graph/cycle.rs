//! Finding cycles, and reporting each with the references that make it.

use std::collections::VecDeque;

use esker_lang::Config;
use esker_value::{Diagnostic, Diagnostics};
use foldhash::{HashMap, HashSet};
use petgraph::Direction::Incoming;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;

use super::dependency_graph::Graph;

/// The steps of a longer cycle are counted rather than listed.
const STEPS_LISTED: usize = 50;
/// The steps whose source lines are shown as well.
const STEPS_QUOTED: usize = 8;

/// One error for each group of nodes that depend on each other.
pub(crate) fn cycles(graph: &Graph, config: &Config) -> Diagnostics {
    if toposort(&graph.nodes, None).is_ok() {
        return Diagnostics::new();
    }
    let mut groups = kosaraju_scc(&graph.nodes);
    groups.iter_mut().for_each(|group| group.sort_unstable());
    groups.sort_unstable();
    groups
        .iter()
        .filter_map(|group| describe_cycle(graph, config, &shortest_cycle(graph, group)?))
        .collect()
}

/// The edges from the group's first node back to itself, each leading to a dependency.
fn shortest_cycle(graph: &Graph, group: &[NodeIndex]) -> Option<Vec<EdgeIndex>> {
    let (start, members) = (group[0], group.iter().copied().collect::<HashSet<_>>());
    let (mut reached_by, mut queue) = (HashMap::default(), VecDeque::from([start]));
    while !reached_by.contains_key(&start) {
        let edges = graph.nodes.edges_directed(queue.pop_front()?, Incoming);
        for edge in edges.filter(|edge| members.contains(&edge.source())) {
            reached_by.entry(edge.source()).or_insert_with(|| {
                queue.push_back(edge.source());
                edge
            });
        }
    }
    let backwards = std::iter::successors(reached_by.get(&start), |edge| {
        reached_by.get(&edge.target()).filter(|_| edge.target() != start)
    });
    let mut cycle: Vec<EdgeIndex> = backwards.map(|edge| edge.id()).collect();
    cycle.reverse();
    Some(cycle)
}

fn describe_cycle(graph: &Graph, config: &Config, cycle: &[EdgeIndex]) -> Option<Diagnostic> {
    let (_, first) = graph.nodes.edge_endpoints(*cycle.first()?)?;
    let mut error =
        Diagnostic::error(format!("Cycle: {} depends on itself", graph.name(config, first))).help(
            "remove one of these references, or move what both sides need into a block of its own",
        );
    let mut lines = Vec::new();
    for (at, edge) in cycle.iter().take(STEPS_LISTED).enumerate() {
        let (dependency, dependant) = graph.nodes.edge_endpoints(*edge)?;
        let (dependant, dependency) =
            (graph.name(config, dependant), graph.name(config, dependency));
        let Some(span) = graph.nodes[*edge] else {
            lines.push(format!("{dependant} waits for {dependency}"));
            continue;
        };
        lines.push(format!("{dependant} refers to {dependency} at {span}"));
        let label = format!("{dependant} refers to it here");
        if error.span.is_none() {
            error = error.at(span).label(label);
        } else if at < STEPS_QUOTED {
            error = error.also(span, label);
        }
    }
    if cycle.len() > STEPS_LISTED {
        lines.push(format!("and {} more steps", cycle.len() - STEPS_LISTED));
    }
    Some(error.detail(lines.join("\n")))
}
