//! Summing up the resources that a node depends on, without listing them for each node.

use std::sync::OnceLock;

use petgraph::graph::NodeIndex;

use super::dependency_graph::Graph;

/// Keeps a `T` for each node that has been asked about, and for each node on the way there. So many
/// resources that read one local, or a long chain of modules, cost only their edges.
pub(crate) struct Gathering<T>(Vec<OnceLock<T>>);

impl<T> Gathering<T> {
    pub fn new(graph: &Graph) -> Self {
        Self(graph.nodes.node_indices().map(|_| OnceLock::new()).collect())
    }

    /// Covers the resources before a node with no other resource in between. `join` gets the
    /// resources that are right before some node, and the results of its other neighbours.
    pub fn before(
        &self,
        graph: &Graph,
        node: NodeIndex,
        join: impl Fn(Vec<NodeIndex>, Vec<&T>) -> T,
    ) -> &T {
        let known = |node: NodeIndex| self.0[node.index()].get();
        let is_resource = |node: &NodeIndex| graph.resource(*node).is_some();
        let settle = |node: NodeIndex| {
            self.0[node.index()].get_or_init(|| {
                let (resources, others): (Vec<_>, Vec<_>) =
                    graph.before(node).partition(is_resource);
                join(resources, others.into_iter().filter_map(known).collect())
            })
        };
        let is_open = |node: &NodeIndex| !is_resource(node) && known(*node).is_none();
        let mut pending = Vec::new();
        if known(node).is_none() {
            pending.extend(graph.before(node).filter(is_open).map(|it| (it, false)));
        }
        let mut seen = foldhash::HashSet::default();
        while let Some((earlier, is_ready)) = pending.pop() {
            if is_ready {
                settle(earlier);
            } else if seen.insert(earlier) {
                pending.push((earlier, true));
                pending.extend(graph.before(earlier).filter(is_open).map(|it| (it, false)));
            }
        }
        settle(node)
    }
}
