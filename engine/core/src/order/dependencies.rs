//! Which blocks depend on which, by the state and by the configuration together.

use esker_plan::Change;
use esker_state::{Dependencies as BlockSet, State};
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
    /// From a set to one of its parts.
    Membership,
}

pub(crate) struct Dependencies {
    blocks: HashMap<BlockAddress, NodeIndex>,
    /// A large set of dependencies has a node too, so N blocks that share M cost N + M edges.
    sets: HashMap<BlockSet, NodeIndex>,
    /// Edges lead from dependant to dependency.
    graph: BlockGraph,
}

/// A node's weight is the set that it stands for, if it is no block.
type BlockGraph = DiGraph<Option<BlockSet>, Evidence>;

/// The blocks and sets in groups, between which there is no cycle. Blocks share a group only if they depend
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
        let (blocks, sets, graph) = Default::default();
        let mut this = Self { blocks, sets, graph };
        let destroyed: HashSet<_> =
            changes.iter().filter(|change| change.destroys()).map(|change| &change.key).collect();
        let mut seen = HashSet::default();
        for (key, object) in &prior.objects {
            let is_destroyed = destroyed.contains(key);
            let evidence =
                if is_destroyed { Evidence::StoredOnDestroyed } else { Evidence::Stored };
            let own = this.block_node(&key.address.block());
            if seen.insert((own, is_destroyed, &object.dependencies)) {
                this.link(own, &object.dependencies, evidence);
            }
        }
        for node in prepared.graph.nodes.node_indices() {
            if let Some(block) = prepared.block_address(node) {
                let own = this.block_node(&block);
                this.link(own, prepared.dependencies(node), Evidence::Configured);
            }
        }
        this
    }

    fn block_node(&mut self, block: &BlockAddress) -> NodeIndex {
        match self.blocks.get(block) {
            Some(node) => *node,
            None => *self.blocks.entry(block.clone()).or_insert(self.graph.add_node(None)),
        }
    }

    fn link(&mut self, dependant: NodeIndex, set: &BlockSet, evidence: Evidence) {
        if set.is_small() {
            return self.link_to_blocks(dependant, set, evidence);
        }
        for part in set.parts(|part| self.sets.contains_key(part)) {
            let node = self.graph.add_node(Some(part.clone()));
            self.sets.insert(part.clone(), node);
            self.link_to_blocks(node, part, Evidence::Membership);
            for inner in part.included() {
                self.graph.add_edge(node, self.sets[inner], Evidence::Membership);
            }
        }
        self.graph.add_edge(dependant, self.sets[set], evidence);
    }

    fn link_to_blocks(&mut self, from: NodeIndex, set: &BlockSet, evidence: Evidence) {
        for block in set.own_blocks() {
            let to = self.block_node(block);
            if from != to {
                self.graph.add_edge(from, to, evidence);
            }
        }
    }

    pub fn groups(&self) -> Groups<'_> {
        self.groups_of(&self.graph)
    }

    /// For the order among destroys. Where the edges contradict each other, the weaker give way.
    pub fn groups_to_destroy(&self) -> Groups<'_> {
        if toposort(&self.graph, None).is_ok() {
            return self.groups();
        }
        let mut graph = self.without_sets_on_cycles();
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

    /// Each edge of a cycle must be able to give way by itself, and not with the rest of its set.
    fn without_sets_on_cycles(&self) -> BlockGraph {
        let (group_of, mut graph) = (self.groups().group_of, self.graph.clone());
        graph.clear_edges();
        for edge in self.graph.raw_edges() {
            let (from, to) = (edge.source(), edge.target());
            match (&self.graph[from], &self.graph[to]) {
                (None, Some(set)) if group_of[from.index()] == group_of[to.index()] => {
                    let members = set.blocks().into_iter().map(|block| self.blocks[block]);
                    graph.extend_with_edges(
                        members.filter(|it| *it != from).map(|it| (from, it, edge.weight)),
                    );
                }
                _ => _ = graph.add_edge(from, to, edge.weight),
            }
        }
        graph
    }

    fn groups_of(&self, graph: &BlockGraph) -> Groups<'_> {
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
        edges.dedup();
        let count_blocks =
            |members: &[NodeIndex]| members.iter().filter(|it| graph[**it].is_none()).count();
        let is_cyclic = groups.iter().map(|members| count_blocks(members) > 1).collect();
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
