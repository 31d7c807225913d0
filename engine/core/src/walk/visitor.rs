//! Visiting the nodes of the graph in order.

use std::sync::Arc;

use esker_value::Diagnostic;
use petgraph::graph::{DiGraph, NodeIndex};

use super::evaluation::Walk;
use super::nodes::evaluate_node;
use crate::graph::{Edge, Node};
use crate::problems::Result;
use crate::resource::Block;
use crate::schedule::{self, Job};

/// A command's own part of a walk over the configuration's graph.
pub(crate) trait Visitor: Send + Sync + 'static {
    fn walk(&self) -> &Walk;

    fn visit_block(self: &Arc<Self>, block: Block) -> impl Future<Output = Result> + Send;

    /// Called before each node, and says whether to visit it. One that is skipped counts as done.
    fn enter(&self, _node: NodeIndex) -> bool {
        true
    }

    /// Called after a node that is no resource, and before those that follow it.
    fn leave(self: &Arc<Self>, _node: NodeIndex) {}

    /// Called after a node that has an error.
    fn fail(&self, _node: NodeIndex) {}
}

/// Visits every node, and says whether all succeeded.
pub(crate) async fn run<V: Visitor>(visitor: &Arc<V>, parallelism: usize) -> bool {
    schedule::run(&Arc::new(Visiting(visitor.clone())), parallelism).await
}

struct Visiting<V>(Arc<V>);

impl<V: Visitor> Job for Visiting<V> {
    type Node = Node;
    type Edge = Edge;

    fn graph(&self) -> &DiGraph<Node, Edge> {
        &self.0.walk().prepared.graph.nodes
    }

    async fn visit(self: Arc<Self>, node: NodeIndex) -> bool {
        let walk = self.0.walk();
        if !self.0.enter(node) {
            return true;
        }
        let result = match walk.prepared.block(node) {
            Some(block) => self.0.visit_block(block).await,
            None => evaluate_node(walk, node).await.map(|()| self.0.leave(node)),
        };
        walk.conclude(result.inspect_err(|_| self.0.fail(node)))
    }

    fn report(&self, crash: Diagnostic) {
        self.0.walk().report(crash);
    }
}
