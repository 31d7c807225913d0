//! The apply graph: the configuration's graph, a node for each operation, and barriers between
//! them, so that N instances that depend on M cost N + M edges.
//!
//! A destroy waits for the destroys of its dependants, and comes before the creates and updates
//! of both its dependencies and its dependants.

use std::sync::Arc;

use esker_lang::Target;
use esker_plan::{Action, Change, Goal, Plan};
use esker_value::{BlockAddress, Diagnostic};
use foldhash::{HashMap, HashSet};
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::providers::{ResourceType, declaration};
use crate::walk::{Block, Setting};

/// A `usize` is a position in the plan's changes.
pub(crate) enum Task {
    Barrier,
    /// A node of the configuration's graph that is no resource.
    Evaluate(NodeIndex),
    /// Evaluates a block's repetition, and matches it with the block's writes.
    Open(Arc<Block>, Vec<usize>),
    /// A create, an update or a read.
    Write(Arc<Block>, usize),
    /// Follows a block's writes, and makes its value.
    Close(Arc<Block>),
    Destroy(Arc<ResourceType>, usize),
}

pub(crate) struct Order {
    /// Edges lead from earlier to later.
    pub tasks: DiGraph<Task, ()>,
}

/// How much an edge between two blocks is to be trusted, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Configured,
    Stored,
    StoredOnDestroyed,
}

/// The barriers of one block.
#[derive(Clone, Copy)]
struct Barriers {
    /// After the destroys of all its dependants, however indirect.
    cleared: NodeIndex,
    /// After its own destroys.
    destroyed: NodeIndex,
    /// After the destroys of all its dependencies, however indirect.
    swept: NodeIndex,
}

impl Order {
    /// Fails if no order is safe.
    pub fn new(setting: &Setting, plan: &Plan) -> Result<Self, Diagnostic> {
        let mut order = Self { tasks: DiGraph::default() };
        let (ends, writes) = order.add_configuration(setting, plan)?;
        if plan.changes.iter().any(destroys) {
            order.add_destroys(setting, plan, &ends, &writes)?;
            order.refuse_cycle(plan)?;
        }
        Ok(order)
    }

    fn link(&mut self, earlier: NodeIndex, later: NodeIndex) {
        self.tasks.add_edge(earlier, later, ());
    }

    /// Gives the last task of each node of the configuration, and the write of each change.
    fn add_configuration(
        &mut self,
        setting: &Setting,
        plan: &Plan,
    ) -> Result<(Vec<NodeIndex>, Vec<Option<NodeIndex>>), Diagnostic> {
        let graph = &setting.graph;
        let mut changes_of: HashMap<NodeIndex, Vec<usize>> = HashMap::default();
        for (at, change) in plan.changes.iter().enumerate().filter(|(_, change)| writes(change)) {
            let address = &change.key.address;
            let node = declaration(&setting.config, address).and_then(|(module, _)| {
                graph.target(&setting.config, module, &Target::Resource(address.resource.clone()))
            });
            changes_of.entry(node.ok_or_else(|| unplaceable(change))?).or_default().push(at);
        }
        let wanted = (plan.goal == Goal::Destroy).then(|| setting.needed_to_destroy());
        let (mut starts, mut ends, mut write_tasks) =
            (Vec::new(), Vec::new(), vec![None; plan.changes.len()]);
        for node in graph.nodes.node_indices() {
            let is_wanted = wanted.as_ref().is_none_or(|wanted| wanted[node.index()]);
            let Some(block) = setting.block(node).filter(|_| is_wanted).map(Arc::new) else {
                let task = self.tasks.add_node(if is_wanted {
                    Task::Evaluate(node)
                } else {
                    Task::Barrier
                });
                starts.push(task);
                ends.push(task);
                continue;
            };
            let changes = changes_of.remove(&node).unwrap_or_default();
            let open = self.tasks.add_node(Task::Open(block.clone(), changes.clone()));
            let close = self.tasks.add_node(Task::Close(block.clone()));
            self.link(open, close);
            for at in changes {
                let write =
                    *write_tasks[at].insert(self.tasks.add_node(Task::Write(block.clone(), at)));
                self.link(open, write);
                self.link(write, close);
            }
            starts.push(open);
            ends.push(close);
        }
        for edge in graph.nodes.raw_edges() {
            if wanted.as_ref().is_none_or(|wanted| wanted[edge.target().index()]) {
                self.link(ends[edge.source().index()], starts[edge.target().index()]);
            }
        }
        Ok((ends, write_tasks))
    }

    fn add_destroys(
        &mut self,
        setting: &Setting,
        plan: &Plan,
        ends: &[NodeIndex],
        writes: &[Option<NodeIndex>],
    ) -> Result<(), Diagnostic> {
        let (blocks, dependencies) = block_dependencies(setting, plan);
        let mut barrier = || self.tasks.add_node(Task::Barrier);
        let barriers = dependencies.node_indices().map(|_| Barriers {
            cleared: barrier(),
            destroyed: barrier(),
            swept: barrier(),
        });
        let barriers: Vec<Barriers> = barriers.collect();
        for edge in dependencies.raw_edges() {
            let (dependant, dependency) =
                (barriers[edge.source().index()], barriers[edge.target().index()]);
            self.link(dependant.cleared, dependency.cleared);
            self.link(dependant.destroyed, dependency.cleared);
            self.link(dependency.swept, dependant.swept);
            self.link(dependency.destroyed, dependant.swept);
        }
        for (at, change) in plan.changes.iter().enumerate() {
            let Some(own) =
                blocks.get(&change.key.address.block()).map(|block| barriers[block.index()])
            else {
                continue;
            };
            if let Some(write) = writes[at] {
                self.link(own.cleared, write);
                self.link(own.swept, write);
            }
            if destroys(change) {
                let object = plan.prior.objects.get(&change.key);
                let ty = object.and_then(|object| {
                    setting.providers.of_object(&setting.config, &change.key, object)
                });
                let ty = ty.ok_or_else(|| unplaceable(change))?;
                let destroy = self.tasks.add_node(Task::Destroy(ty.clone(), at));
                self.link(ends[setting.graph.provider(ty.slot).index()], destroy);
                self.link(own.cleared, destroy);
                self.link(destroy, own.destroyed);
                writes[at].into_iter().for_each(|write| self.link(destroy, write));
            }
        }
        Ok(())
    }

    fn refuse_cycle(&self, plan: &Plan) -> Result<(), Diagnostic> {
        const LISTED: usize = 20;
        let Err(cycle) = toposort(&self.tasks, None) else { return Ok(()) };
        let group =
            kosaraju_scc(&self.tasks).into_iter().find(|group| group.contains(&cycle.node_id()));
        let operations = group.into_iter().flatten().filter_map(|task| match &self.tasks[task] {
            Task::Write(_, at) => Some(format!("applying {}", plan.changes[*at].key)),
            Task::Destroy(_, at) => Some(format!("destroying {}", plan.changes[*at].key)),
            _ => None,
        });
        let mut operations: Vec<String> = operations.collect();
        operations.sort();
        operations.truncate(LISTED);
        Err(Diagnostic::error("Cycle: these changes each have to wait for another")
            .detail(operations.join("\n"))
            .help("make the change in two steps, so that fewer of these are destroyed at once"))
    }
}

fn writes(change: &Change) -> bool {
    matches!(change.action, Action::Create | Action::Read | Action::Update | Action::Replace)
}

fn destroys(change: &Change) -> bool {
    matches!(change.action, Action::Delete | Action::Replace)
}

fn unplaceable(change: &Change) -> Diagnostic {
    Diagnostic::error("The plan has a change that fits neither its configuration nor its state")
        .about(&change.key)
}

/// The dependencies between blocks, from dependant to dependency, by the state and by the
/// configuration. Where those contradict each other, the weaker evidence gives way.
fn block_dependencies(
    setting: &Setting,
    plan: &Plan,
) -> (HashMap<BlockAddress, NodeIndex>, DiGraph<(), Evidence>) {
    let (mut graph, mut blocks) = (DiGraph::default(), HashMap::default());
    let mut edges: Vec<(NodeIndex, NodeIndex, Evidence)> = Vec::new();
    let mut node_of = |block: &BlockAddress| match blocks.get(block) {
        Some(node) => *node,
        None => *blocks.entry(block.clone()).or_insert(graph.add_node(())),
    };
    let mut seen = HashSet::default();
    for (key, object) in &plan.prior.objects {
        let is_destroyed =
            super::change_at(plan, key).is_some_and(|at| destroys(&plan.changes[at]));
        let evidence = if is_destroyed { Evidence::StoredOnDestroyed } else { Evidence::Stored };
        let own = node_of(&key.address.block());
        if seen.insert((own, is_destroyed, &object.dependencies)) {
            edges.extend(object.dependencies.iter().map(|block| (own, node_of(block), evidence)));
        }
    }
    for node in setting.graph.nodes.node_indices() {
        let Some(own) = setting.block_address(node).map(|block| node_of(&block)) else { continue };
        let earlier =
            setting.graph.resources_before(node).iter().filter_map(|it| setting.block_address(*it));
        edges.extend(earlier.map(|block| (own, node_of(&block), Evidence::Configured)));
    }
    // Of the edges between two blocks, the strongest stays.
    edges.sort_unstable_by_key(|(from, to, evidence)| (*from, *to, std::cmp::Reverse(*evidence)));
    edges.dedup_by_key(|(from, to, _)| (*from, *to));
    graph.extend_with_edges(edges.into_iter().filter(|(from, to, _)| from != to));
    [Evidence::Configured, Evidence::Stored]
        .into_iter()
        .for_each(|weakest| break_cycles(&mut graph, weakest));
    (blocks, graph)
}

/// Drops the edges of one kind that lie on a cycle.
fn break_cycles(graph: &mut DiGraph<(), Evidence>, weakest: Evidence) {
    if toposort(&*graph, None).is_ok() {
        return;
    }
    let mut group_of = vec![0; graph.node_count()];
    for (group, members) in kosaraju_scc(&*graph).iter().enumerate() {
        members.iter().for_each(|member| group_of[member.index()] = group);
    }
    graph.retain_edges(|graph, edge| {
        let is_on_cycle = graph
            .edge_endpoints(edge)
            .is_some_and(|(a, b)| group_of[a.index()] == group_of[b.index()]);
        !is_on_cycle || graph[edge] > weakest
    });
}
