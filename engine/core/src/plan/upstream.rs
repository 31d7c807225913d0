//! Whether anything that a node depends on has a change in this plan.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use esker_lang::Target;
use esker_plan::{Action, Change, Reason};
use foldhash::HashSet;
use petgraph::graph::NodeIndex;

use crate::graph::Graph;
use crate::prepared::PreparedConfig;
use crate::resource::{Block, ConfiguredInstance};
use crate::walk::{Instance, Walk};

/// Indexed by node. The walk finishes a node before it enters any node after it.
pub(crate) struct Upstream(Vec<NodeChanges>);

#[derive(Default)]
struct NodeChanges {
    /// Set for a resource that has a change: whether it has one in each instance of its module.
    in_module_instance: OnceLock<Vec<bool>>,
    follows_change: AtomicBool,
    /// Whether it, or a node anywhere before it, has outputs that another root has only planned.
    follows_foreseen: AtomicBool,
    /// Whether it, or a resource anywhere before it, has a change with a [`Change::doubt`].
    is_doubted: AtomicBool,
}

impl Upstream {
    pub(super) fn new(graph: &Graph) -> Self {
        Self(graph.nodes.node_indices().map(|_| NodeChanges::default()).collect())
    }

    /// Takes over what is known of the nodes before this one.
    pub(super) fn enter(&self, graph: &Graph, node: NodeIndex) {
        let own = &self.0[node.index()];
        let follows_change =
            graph.before(node).any(|it| self.follows_change(it) || self.has_change(it));
        own.follows_change.store(follows_change, Ordering::Relaxed);
        own.follows_foreseen
            .store(graph.before(node).any(|it| self.follows_foreseen(it)), Ordering::Relaxed);
        own.is_doubted.store(graph.before(node).any(|it| self.is_doubted(it)), Ordering::Relaxed);
    }

    /// Notes the changes of a `resource` block.
    pub(super) fn note<'a>(
        &self,
        walk: &Walk,
        block: &Block,
        changes: impl Iterator<Item = &'a Change> + Clone,
    ) {
        let own = &self.0[block.node.index()];
        own.is_doubted.fetch_or(changes.clone().any(|it| it.doubt.is_some()), Ordering::Relaxed);
        let changed: HashSet<_> = changes
            .filter(|it| it.action != Action::NoOp)
            .map(|it| &it.key.address.module)
            .collect();
        if !changed.is_empty() {
            let modules = walk.modules().addresses(block.module).iter();
            own.in_module_instance.get_or_init(|| modules.map(|it| changed.contains(it)).collect());
        }
    }

    pub(super) fn note_foreseen(&self, node: NodeIndex) {
        self.0[node.index()].follows_foreseen.store(true, Ordering::Relaxed);
    }

    pub(super) fn follows_foreseen(&self, node: NodeIndex) -> bool {
        self.0[node.index()].follows_foreseen.load(Ordering::Relaxed)
    }

    pub(super) fn has_change(&self, node: NodeIndex) -> bool {
        self.0[node.index()].in_module_instance.get().is_some()
    }

    /// Whether a resource anywhere before the node has a change.
    pub(super) fn follows_change(&self, node: NodeIndex) -> bool {
        self.0[node.index()].follows_change.load(Ordering::Relaxed)
    }

    /// Whether a change at or before the node is only the worst that may happen.
    pub fn is_doubted(&self, node: NodeIndex) -> bool {
        self.0[node.index()].is_doubted.load(Ordering::Relaxed)
    }

    /// Why a data source can be read only during apply, if that is so.
    pub fn reason_to_wait(
        &self,
        prepared: &PreparedConfig,
        block: &Block,
        instance: &Instance,
        configured: &ConfiguredInstance<'_>,
    ) -> Option<Reason> {
        if configured.config.has_pending() {
            return Some(Reason::ConfigUnknown);
        }
        let waits =
            block.ty.settings().has_pending() || self.waits_for_a_change(prepared, block, instance);
        waits.then_some(Reason::DependencyPending)
    }

    /// Whether the data source depends on a resource that has a change. As in Terraform, a
    /// reference through a local does not count, unless the data source has conditions.
    fn waits_for_a_change(
        &self,
        prepared: &PreparedConfig,
        block: &Block,
        instance: &Instance,
    ) -> bool {
        let (config, graph) = (&prepared.config, &prepared.graph);
        let upstream = |module, target: &Target| {
            let node = graph.target(config, module, target);
            node.is_some_and(|node| self.has_change(node) || self.follows_change(node))
        };
        let mut direct = graph
            .before(block.node)
            .filter_map(|node| self.0[node.index()].in_module_instance.get());
        let mut others =
            block.resource.depends_on.iter().filter(|it| !matches!(it.target, Target::Resource(_)));
        let caller_of = |module: usize| config.modules[module].caller.as_ref();
        let mut callers =
            std::iter::successors(caller_of(block.module), |(parent, _)| caller_of(*parent));
        (block.resource.lifecycle.has_conditions() && self.follows_change(block.node))
            || direct.any(|has_change| has_change[instance.module_instance])
            || others.any(|reference| upstream(block.module, &reference.target))
            || callers.any(|(parent, call)| {
                call.depends_on.iter().any(|it| upstream(*parent, &it.target))
            })
    }
}
