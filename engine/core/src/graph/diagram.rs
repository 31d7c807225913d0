//! The graph for people to look at.

use std::collections::{BTreeMap, BTreeSet};

use esker_lang::Config;
use esker_plan::{Diagram, DiagramEdge, DiagramNode};
use esker_value::Text;
use foldhash::HashMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::NodeIndex;

use super::dependency_graph::Graph;
use super::node::{Kind, Node};

/// With `resources_only`, an edge leads through whatever lies between two resources. It needs no
/// provider and no values, and also draws a configuration that has cycles.
pub fn diagram(config: &Config, resources_only: bool) -> Diagram {
    let graph = Graph::new(config, config.providers.len());
    let is_drawn = |node: &NodeIndex| match &graph.nodes[*node] {
        Node { kind: Kind::Resource(_), .. } => true,
        Node { kind: Kind::Expand | Kind::Finish, module: 0 } => false,
        _ => !resources_only,
    };
    let drawn = graph.nodes.node_indices().filter(is_drawn);
    let mut drawn: Vec<_> =
        drawn.map(|node| (graph.nodes[node].module, graph.name(config, node), node)).collect();
    drawn.sort();
    let positions: HashMap<NodeIndex, usize> =
        drawn.iter().enumerate().map(|(at, (.., node))| (*node, at)).collect();
    let mut group_of = vec![0; graph.nodes.node_count()];
    for (group, members) in kosaraju_scc(&graph.nodes).iter().enumerate() {
        members.iter().for_each(|member| group_of[member.index()] = group);
    }
    let mut edges = Vec::new();
    for (dependant, (.., node)) in drawn.iter().enumerate() {
        let before: Vec<NodeIndex> = match resources_only {
            true => graph.resources_before(*node).to_vec(),
            false => graph.before(*node).collect(),
        };
        edges.extend(before.iter().filter_map(|earlier| {
            let is_on_cycle = group_of[earlier.index()] == group_of[node.index()];
            Some(DiagramEdge { dependant, dependency: *positions.get(earlier)?, is_on_cycle })
        }));
    }
    edges.sort();
    let nodes = drawn.into_iter().map(|(module, address, node)| DiagramNode {
        address,
        module: config.modules[module].path.clone(),
        is_resource: graph.resource(node).is_some(),
    });
    Diagram { nodes: nodes.collect(), edges }
}

/// For each output of the root module, the resource blocks that it reads with no other in between.
pub fn output_sources(config: &Config) -> BTreeMap<Text, BTreeSet<String>> {
    let graph = Graph::new(config, config.providers.len());
    let sources = |node: NodeIndex| {
        graph.resources_before(node).iter().map(|it| graph.name(config, *it)).collect()
    };
    graph.modules[0].outputs.iter().map(|(name, node)| (name.clone(), sources(*node))).collect()
}
