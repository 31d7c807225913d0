//! When a resource fails or is deferred, whatever depends on it is blocked, but only in the same
//! module instance. A node is shared by all instances of its module, so the others go on.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use esker_value::ModuleInstance;
use foldhash::HashMap;
use petgraph::graph::NodeIndex;

use crate::graph::Kind;
use crate::prepared::PreparedConfig;

/// For each node, the module instances in and below which it is blocked, and by which node.
type Causes = HashMap<NodeIndex, HashMap<ModuleInstance, NodeIndex>>;

pub(crate) struct Blocked {
    prepared: Arc<PreparedConfig>,
    causes: RwLock<Causes>,
}

impl Blocked {
    pub(super) fn new(prepared: Arc<PreparedConfig>) -> Self {
        Self { prepared, causes: RwLock::default() }
    }

    /// Notes that the node itself has failed or is deferred in a module instance.
    pub fn insert(&self, node: NodeIndex, module: ModuleInstance) {
        self.extend(node, [(module, node)]);
    }

    pub fn contains(&self, node: NodeIndex, module: &ModuleInstance) -> bool {
        self.cause(node, module).is_some()
    }

    /// Whether the node is blocked in any module instance.
    pub fn contains_node(&self, node: NodeIndex) -> bool {
        self.read().contains_key(&node)
    }

    /// The node that failed or was deferred, if this one is blocked.
    pub fn cause(&self, node: NodeIndex, module: &ModuleInstance) -> Option<NodeIndex> {
        let causes = self.read();
        let causes = causes.get(&node)?;
        (0..=module.len()).find_map(|depth| causes.get(&module.prefix(depth)).copied())
    }

    /// Blocks a node wherever a node before it is blocked. Says whether it may still run in some
    /// module instance.
    pub fn inherit(&self, node: NodeIndex) -> bool {
        if self.read().is_empty() {
            return true;
        }
        let (config, graph) = (&self.prepared.config, &self.prepared.graph);
        let own = &graph.nodes[node];
        let path = &config.modules[own.module].path;
        // A module's arguments are evaluated in its caller.
        let is_in_caller = matches!(own.kind, Kind::Expand | Kind::Variable(_));
        let scope = &path[..path.len().saturating_sub(usize::from(is_in_caller))];
        let inherited: Vec<(ModuleInstance, NodeIndex)> = {
            let causes = self.read();
            graph
                .before(node)
                .filter_map(|earlier| causes.get(&earlier))
                .flatten()
                .map(|(module, cause)| (module.shared_with(scope), *cause))
                .collect()
        };
        let is_provider = matches!(own.kind, Kind::Provider(_));
        let may_run = !inherited.iter().any(|(module, _)| is_provider || module.is_empty());
        if !inherited.is_empty() {
            self.extend(node, inherited);
        }
        may_run
    }

    fn extend(&self, node: NodeIndex, more: impl IntoIterator<Item = (ModuleInstance, NodeIndex)>) {
        let mut causes = self.causes.write().unwrap_or_else(PoisonError::into_inner);
        causes.entry(node).or_default().extend(more);
    }

    fn read(&self) -> RwLockReadGuard<'_, Causes> {
        self.causes.read().unwrap_or_else(PoisonError::into_inner)
    }
}
