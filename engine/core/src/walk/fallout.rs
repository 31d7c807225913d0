//! How far a failed operation or a deferral reaches. A node is shared by all instances of its
//! module, so each keeps the instances in which it is held up, and the others go on.

use std::sync::{PoisonError, RwLock};

use esker_value::ModuleInstance;
use foldhash::HashMap;
use petgraph::graph::NodeIndex;

use super::Walk;
use crate::graph::Kind;

/// For each node, the module instances in and below which it is held up, and by which node.
#[derive(Default)]
pub(super) struct Fallout(RwLock<HashMap<NodeIndex, HashMap<ModuleInstance, NodeIndex>>>);

impl Walk {
    pub fn hold_up(&self, node: NodeIndex, instance: ModuleInstance) {
        self.hold_up_for(node, [(instance, node)]);
    }

    fn hold_up_for(
        &self,
        node: NodeIndex,
        causes: impl IntoIterator<Item = (ModuleInstance, NodeIndex)>,
    ) {
        let mut held = self.fallout.0.write().unwrap_or_else(PoisonError::into_inner);
        held.entry(node).or_default().extend(causes);
    }

    pub fn is_held_up(&self, node: NodeIndex, instance: &ModuleInstance) -> bool {
        self.held_up_by(node, instance).is_some()
    }

    pub fn is_held_up_anywhere(&self, node: NodeIndex) -> bool {
        self.fallout.0.read().unwrap_or_else(PoisonError::into_inner).contains_key(&node)
    }

    /// The node at which the trouble began.
    pub fn held_up_by(&self, node: NodeIndex, instance: &ModuleInstance) -> Option<NodeIndex> {
        let held = self.fallout.0.read().unwrap_or_else(PoisonError::into_inner);
        let held = held.get(&node)?;
        (0..=instance.len()).find_map(|depth| held.get(&instance.prefix(depth)).copied())
    }

    /// Takes over the fallout of the nodes before this one, and says whether any of it can run.
    pub fn inherit_fallout(&self, node: NodeIndex) -> bool {
        if self.fallout.0.read().unwrap_or_else(PoisonError::into_inner).is_empty() {
            return true;
        }
        let (config, graph) = (&self.setting.config, &self.setting.graph);
        let own = &graph.nodes[node];
        let path = &config.modules[own.module].path;
        // A module's arguments are evaluated in its caller.
        let is_in_caller = matches!(own.kind, Kind::Expand | Kind::Variable(_));
        let scope = &path[..path.len().saturating_sub(usize::from(is_in_caller))];
        let inherited: Vec<(ModuleInstance, NodeIndex)> = {
            let held = self.fallout.0.read().unwrap_or_else(PoisonError::into_inner);
            graph
                .before(node)
                .filter_map(|earlier| held.get(&earlier))
                .flatten()
                .map(|(instance, cause)| (instance.shared_with(scope), *cause))
                .collect()
        };
        let is_provider = matches!(own.kind, Kind::Provider(_));
        let may_run = !inherited.iter().any(|(instance, _)| is_provider || instance.is_empty());
        if !inherited.is_empty() {
            self.hold_up_for(node, inherited);
        }
        may_run
    }
}
