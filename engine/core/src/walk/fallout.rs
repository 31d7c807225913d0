//! How far a failed operation reaches. A node is shared by all instances of its module, so each
//! keeps the instances in which it is held up, and the others go on.

use std::sync::{PoisonError, RwLock};

use esker_value::{ModuleInstance, ModuleStep};
use foldhash::{HashMap, HashSet};
use petgraph::graph::NodeIndex;

use super::Walk;
use crate::graph::Kind;

/// For each node, the module instances in and below which it depends on a failure.
#[derive(Default)]
pub(super) struct Fallout(RwLock<HashMap<NodeIndex, HashSet<ModuleInstance>>>);

impl Walk {
    pub fn hold_up(&self, node: NodeIndex, instances: impl IntoIterator<Item = ModuleInstance>) {
        let mut held = self.fallout.0.write().unwrap_or_else(PoisonError::into_inner);
        held.entry(node).or_default().extend(instances);
    }

    pub fn has_failures(&self) -> bool {
        !self.fallout.0.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    pub fn is_held_up(&self, node: NodeIndex, instance: &[ModuleStep]) -> bool {
        let held = self.fallout.0.read().unwrap_or_else(PoisonError::into_inner);
        let within = |depth: usize| instance[..depth].iter().cloned().collect::<ModuleInstance>();
        held.get(&node)
            .is_some_and(|held| (0..=instance.len()).any(|depth| held.contains(&within(depth))))
    }

    /// Takes over the fallout of the nodes before this one, and says whether any of it can run.
    pub fn inherit_fallout(&self, node: NodeIndex) -> bool {
        if !self.has_failures() {
            return true;
        }
        let (config, graph) = (&self.setting.config, &self.setting.graph);
        let own = &graph.nodes[node];
        let path = &config.modules[own.module].path;
        // A module's arguments are evaluated in its caller.
        let is_in_caller = matches!(own.kind, Kind::Expand | Kind::Variable(_));
        let scope = &path[..path.len().saturating_sub(usize::from(is_in_caller))];
        let shared = |instance: &ModuleInstance| -> ModuleInstance {
            let steps = instance.iter().zip(scope).take_while(|(step, name)| step.name == **name);
            steps.map(|(step, _)| step.clone()).collect()
        };
        let inherited: Vec<ModuleInstance> = {
            let held = self.fallout.0.read().unwrap_or_else(PoisonError::into_inner);
            graph
                .before(node)
                .filter_map(|earlier| held.get(&earlier))
                .flatten()
                .map(shared)
                .collect()
        };
        let is_provider = matches!(own.kind, Kind::Provider(_));
        let may_run = !inherited.iter().any(|instance| is_provider || instance.is_empty());
        if !inherited.is_empty() {
            self.hold_up(node, inherited);
        }
        may_run
    }
}
