//! Which blocks depend on which, by the state and by the configuration together.

use esker_plan::Change;
use esker_state::State;
use esker_value::{Address, BlockAddress};
use foldhash::{HashMap, HashSet};
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::prepared::PreparedConfig;

/// How much an edge between two blocks is to be trusted, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Configured,
    Stored,
    StoredOnDestroyed,
}

pub(crate) struct Dependencies {
    blocks: HashMap<BlockAddress, NodeIndex>,
    /// Edges lead from dependant to dependency.
    graph: DiGraph<(), Evidence>,
}

/// The blocks in groups, between which there is no cycle. Blocks share a group only if they depend
/// on each other, as they can after an apply that reversed a dependency and then failed.
pub(crate) struct Groups<'a> {
    blocks: &'a HashMap<BlockAddress, NodeIndex>,
    group_of: Vec<usize>,
    /// For each group, whether it has several blocks.
    pub is_cyclic: Vec<bool>,
    /// From dependant to dependency. Each edge comes after all that lead to its dependant.
    pub edges: Vec<(usize, usize)>,
}

impl Dependencies {
    pub fn new(prepared: &PreparedConfig, prior: &State, changes: &[Change]) -> Self {
        let (mut graph, mut blocks) = (DiGraph::default(), HashMap::default());
        let mut edges: Vec<(NodeIndex, NodeIndex, Evidence)> = Vec::new();
        let mut node_of = |block: &BlockAddress| match blocks.get(block) {
            Some(node) => *node,
            None => *blocks.entry(block.clone()).or_insert(graph.add_node(())),
        };
        let destroyed: HashSet<_> =
            changes.iter().filter(|change| change.destroys()).map(|change| &change.key).collect();
        let mut seen = HashSet::default();
        for (key, object) in &prior.objects {
            let is_destroyed = destroyed.contains(key);
            let evidence =
                if is_destroyed { Evidence::StoredOnDestroyed } else { Evidence::Stored };
            let own = node_of(&key.address.block());
            if seen.insert((own, is_destroyed, &object.dependencies)) {
                edges.extend(object.dependencies.iter().map(|it| (own, node_of(it), evidence)));
            }
        }
        for node in prepared.graph.nodes.node_indices() {
            let Some(own) = prepared.block_address(node).map(|it| node_of(&it)) else { continue };
            let earlier = prepared.graph.resources_before(node).iter();
            let earlier = earlier.filter_map(|it| prepared.block_address(*it));
            edges.extend(earlier.map(|block| (own, node_of(&block), Evidence::Configured)));
        }
        // Of the edges between two blocks, the strongest stays.
        edges.sort_unstable_by_key(|(from, to, it)| (*from, *to, std::cmp::Reverse(*it)));
        edges.dedup_by_key(|(from, to, _)| (*from, *to));
        graph.extend_with_edges(edges.into_iter().filter(|(from, to, _)| from != to));
        Self { blocks, graph }
    }

    pub fn groups(&self) -> Groups<'_> {
        self.groups_of(&self.graph)
    }

    /// For the order among destroys. Where the edges contradict each other, the weaker give way.
    pub fn groups_to_destroy(&self) -> Groups<'_> {
        if toposort(&self.graph, None).is_ok() {
            return self.groups();
        }
        let mut graph = self.graph.clone();
        for weakest in [Evidence::Configured, Evidence::Stored] {
            let group_of = self.groups_of(&graph).group_of;
            graph.retain_edges(|graph, edge| {
                let is_on_cycle = graph
                    .edge_endpoints(edge)
                    .is_some_and(|(a, b)| group_of[a.index()] == group_of[b.index()]);
                !is_on_cycle || graph[edge] > weakest
            });
        }
        self.groups_of(&graph)
    }

    fn groups_of(&self, graph: &DiGraph<(), Evidence>) -> Groups<'_> {
        // Dependencies come first in these.
        let groups = kosaraju_scc(graph);
        let mut group_of = vec![0; graph.node_count()];
        for (group, members) in groups.iter().enumerate() {
            members.iter().for_each(|member| group_of[member.index()] = group);
        }
        let edges = graph.raw_edges().iter();
        let edges = edges.map(|it| (group_of[it.source().index()], group_of[it.target().index()]));
        let mut edges: Vec<_> = edges.filter(|(from, to)| from != to).collect();
        edges.sort_unstable_by_key(|edge| std::cmp::Reverse(*edge));
        let is_cyclic = groups.iter().map(|members| members.len() > 1).collect();
        Groups { blocks: &self.blocks, group_of, is_cyclic, edges }
    }
}

impl Groups<'_> {
    pub fn count(&self) -> usize {
        self.is_cyclic.len()
    }

    pub fn of(&self, address: &Address) -> Option<usize> {
        self.blocks.get(&address.block()).map(|node| self.group_of[node.index()])
    }
}
