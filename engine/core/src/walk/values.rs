//! Everything that an expression can refer to during one walk.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use esker_lang::Runtime;
use esker_plan::Variable;
use esker_value::{Text, Value};
use petgraph::graph::NodeIndex;

use super::modules::ModuleInstances;
use super::policy::ErrorPolicy;
use crate::prepared::PreparedConfig;

pub(super) struct Values {
    prepared: Arc<PreparedConfig>,
    runtime: Runtime,
    policy: ErrorPolicy,
    variables: BTreeMap<Text, Variable>,
    /// For each node, its value in each instance of its module. A `Finish` node has one for each
    /// instance of the calling module.
    nodes: Vec<OnceLock<Box<[Value]>>>,
    modules: ModuleInstances,
}

impl Values {
    pub fn new(
        prepared: Arc<PreparedConfig>,
        runtime: Runtime,
        policy: ErrorPolicy,
        variables: BTreeMap<Text, Variable>,
    ) -> Self {
        let nodes = prepared.graph.nodes.node_indices().map(|_| OnceLock::new()).collect();
        let modules = ModuleInstances::new(prepared.config.clone());
        Self { prepared, runtime, policy, variables, nodes, modules }
    }

    pub fn prepared(&self) -> &PreparedConfig {
        &self.prepared
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    pub fn policy(&self) -> ErrorPolicy {
        self.policy
    }

    /// The root module's. One that is not here is unknown.
    pub fn variables(&self) -> &BTreeMap<Text, Variable> {
        &self.variables
    }

    pub fn modules(&self) -> &ModuleInstances {
        &self.modules
    }

    /// `None` until the node has been evaluated.
    pub fn of(&self, node: NodeIndex) -> Option<&[Value]> {
        self.nodes[node.index()].get().map(Box::as_ref)
    }

    /// Only the first call for a node counts.
    pub fn publish(&self, node: NodeIndex, values: Vec<Value>) {
        self.nodes[node.index()].get_or_init(|| values.into());
    }
}
