//! The apply graph: the configuration's graph, a node for each operation, and barriers between
//! them, so that N instances that depend on M cost N + M edges.
//!
//! A destroy waits for the destroys of its dependants. It comes before the creates and updates of
//! both its dependencies and its dependants, or if it goes last, after them.

use std::collections::VecDeque;
use std::sync::Arc;

use esker_plan::{Action, Change, Destruction, Plan};
use esker_value::{Diagnostic, Diagnostics};
use foldhash::HashMap;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use super::dependencies::{Dependencies, Groups};
use super::extent::nodes_in_use;
use crate::prepared::PreparedConfig;
use crate::providers::ResourceType;
use crate::resource::Block;

/// A `usize` is a position in the plan's changes.
pub(crate) enum Task {
    Barrier,
    /// A node of the configuration's graph that is no resource.
    Evaluate(NodeIndex),
    /// Evaluates a block's repetition, and matches it with the block's writes.
    Open(Arc<Block>, Vec<usize>),
    /// A create, an update or a read. Its failure blocks only its own module instance.
    Write(Arc<Block>, usize),
    /// Follows a write, and stops what comes after it unless that succeeded.
    Confirm(usize),
    /// Follows a block's writes, and makes its value.
    Close(Arc<Block>),
    Destroy(Arc<ResourceType>, usize),
}

#[derive(Default)]
pub(crate) struct Order {
    /// Edges lead from earlier to later.
    pub tasks: DiGraph<Task, ()>,
    pub warnings: Diagnostics,
    /// The last task of each node of the configuration.
    ends: Vec<NodeIndex>,
    /// For each change, its write if it has one, with the node of its block.
    writes: Vec<Option<(NodeIndex, NodeIndex)>>,
}

/// Barriers that make a task wait for some operations of the groups that its own depends on, or
/// that depend on its own.
struct Barriers {
    /// For each group, after its own operations.
    done: Vec<NodeIndex>,
    /// For each direction and each group, after the operations of all groups on that side.
    others_done: Vec<Vec<NodeIndex>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Dependencies,
    BothWays,
}

impl Order {
    /// Fails if no order is safe.
    pub fn new(prepared: &PreparedConfig, plan: &Plan) -> Result<Self, Diagnostic> {
        let order = Self::build(prepared, plan, false)?;
        if !plan.changes.iter().any(Change::destroys) || toposort(&order.tasks, None).is_ok() {
            return Ok(order);
        }
        let order = Self::build(prepared, plan, true)?;
        order.refuse_cycle(plan).map(|()| order)
    }

    /// The positions of the changes that write, in about the order in which they will start.
    pub fn writes_in_turn(&self) -> Vec<usize> {
        let tasks = &self.tasks;
        let mut waiting = Vec::from_iter(
            tasks.node_indices().map(|it| tasks.neighbors_directed(it, petgraph::Incoming).count()),
        );
        let mut ready = VecDeque::from_iter(tasks.externals(petgraph::Incoming));
        let mut writes = Vec::new();
        while let Some(task) = ready.pop_front() {
            if let Task::Write(_, change) = tasks[task] {
                writes.push(change);
            }
            for next in tasks.neighbors(task) {
                waiting[next.index()] -= 1;
                ready.extend((waiting[next.index()] == 0).then_some(next));
            }
        }
        writes
    }

    /// A destroy needs its provider, whose settings may need an update that would follow that
    /// destroy. With `providers_first`, such updates wait for no destroy but their own.
    fn build(
        prepared: &PreparedConfig,
        plan: &Plan,
        providers_first: bool,
    ) -> Result<Self, Diagnostic> {
        let mut order = Self::default();
        let checks = order.add_configuration(prepared, plan)?;
        if plan.changes.iter().any(Change::destroys) {
            order.add_destroys(prepared, plan, providers_first)?;
        }
        order.put_last(&checks);
        Ok(order)
    }

    fn link(&mut self, earlier: NodeIndex, later: NodeIndex) {
        self.tasks.add_edge(earlier, later, ());
    }

    /// Gives the first task of each data source in a `check` block.
    fn add_configuration(
        &mut self,
        prepared: &PreparedConfig,
        plan: &Plan,
    ) -> Result<Vec<NodeIndex>, Diagnostic> {
        let graph = &prepared.graph;
        let mut changes_of: HashMap<NodeIndex, Vec<usize>> = HashMap::default();
        for (at, change) in plan.changes.iter().enumerate().filter(|(_, change)| change.writes()) {
            let node = prepared.node_of(&change.key.address).ok_or_else(|| unmatched(change))?;
            changes_of.entry(node).or_default().push(at);
        }
        let wanted = nodes_in_use(prepared, plan);
        let is_wanted = |node: NodeIndex| wanted.as_ref().is_none_or(|wanted| wanted[node.index()]);
        let (mut starts, mut checks) = (Vec::new(), Vec::new());
        self.writes = vec![None; plan.changes.len()];
        for node in graph.nodes.node_indices() {
            let Some(block) = prepared.block(node).filter(|_| is_wanted(node)).map(Arc::new) else {
                let task = if is_wanted(node) { Task::Evaluate(node) } else { Task::Barrier };
                let task = self.tasks.add_node(task);
                starts.push(task);
                self.ends.push(task);
                continue;
            };
            let changes = changes_of.remove(&node).unwrap_or_default();
            let open = self.tasks.add_node(Task::Open(block.clone(), changes.clone()));
            let close = self.tasks.add_node(Task::Close(block.clone()));
            self.link(open, close);
            for at in changes {
                let write = self.tasks.add_node(Task::Write(block.clone(), at));
                self.link(open, write);
                self.link(write, close);
                self.writes[at] = block.resource.check.is_none().then_some((write, node));
            }
            checks.extend(block.resource.check.is_some().then_some(open));
            starts.push(open);
            self.ends.push(close);
        }
        for edge in graph.nodes.raw_edges().iter().filter(|edge| is_wanted(edge.target())) {
            self.link(self.ends[edge.source().index()], starts[edge.target().index()]);
        }
        Ok(checks)
    }

    /// Makes some tasks wait for every change to an object.
    fn put_last(&mut self, tasks: &[NodeIndex]) {
        if tasks.is_empty() {
            return;
        }
        let is_destroy = |task: &NodeIndex| matches!(self.tasks[*task], Task::Destroy(..));
        let writes = self.writes.iter().flatten().map(|(write, _)| *write);
        let operations: Vec<_> =
            self.tasks.node_indices().filter(is_destroy).chain(writes).collect();
        let barrier = self.tasks.add_node(Task::Barrier);
        operations.into_iter().for_each(|operation| self.link(operation, barrier));
        tasks.iter().for_each(|task| self.link(barrier, *task));
    }

    fn add_destroys(
        &mut self,
        prepared: &PreparedConfig,
        plan: &Plan,
        providers_first: bool,
    ) -> Result<(), Diagnostic> {
        let dependencies = Dependencies::new(prepared, &plan.prior, &plan.changes);
        let groups = dependencies.groups_to_destroy();
        let among_destroys = self.barriers(&groups, Direction::Dependencies);
        let (mut first, mut last, mut providers) = (Vec::new(), Vec::new(), Vec::new());
        for (at, change) in plan.changes.iter().enumerate().filter(|(_, change)| change.destroys())
        {
            let object = plan.prior.objects.get(&change.key);
            let ty = object
                .and_then(|it| prepared.providers.of_object(&prepared.config, &change.key, it));
            let (ty, group) =
                ty.zip(groups.of(&change.key.address)).ok_or_else(|| unmatched(change))?;
            let destroy = self.tasks.add_node(Task::Destroy(ty.clone(), at));
            let provider = prepared.graph.provider(ty.provider_id);
            self.link(self.ends[provider.index()], destroy);
            self.wait_for(&among_destroys, group, destroy);
            self.link(destroy, among_destroys.done[group]);
            if groups.is_cyclic[group] {
                self.warnings.push(unordered(change));
            }
            if change.destruction == Destruction::First {
                first.push((change, destroy));
                providers.extend(providers_first.then_some(provider));
            } else {
                last.push((change, destroy));
            }
        }
        if self.writes.iter().any(Option::is_some) {
            let groups = dependencies.groups();
            self.put_before_writes(plan, &groups, &first, &prepared.graph.needed_for(providers));
            self.put_after_writes(plan, &groups, &last);
        }
        Ok(())
    }

    fn put_before_writes(
        &mut self,
        plan: &Plan,
        groups: &Groups<'_>,
        destroys: &[(&Change, NodeIndex)],
        is_exempt: &[bool],
    ) {
        if destroys.is_empty() {
            return;
        }
        let barriers = self.barriers(groups, Direction::BothWays);
        for (change, destroy) in destroys {
            groups
                .of(&change.key.address)
                .into_iter()
                .for_each(|it| self.link(*destroy, barriers.done[it]));
            if let Some((write, _)) = plan.position(&change.key).and_then(|at| self.writes[at]) {
                self.link(*destroy, write);
            }
        }
        for (at, change) in plan.changes.iter().enumerate() {
            if let Some((write, block)) = self.writes[at]
                && !is_exempt[block.index()]
                && let Some(group) = groups.of(&change.key.address)
            {
                self.wait_for(&barriers, group, write);
            }
        }
    }

    fn put_after_writes(
        &mut self,
        plan: &Plan,
        groups: &Groups<'_>,
        destroys: &[(&Change, NodeIndex)],
    ) {
        if destroys.is_empty() {
            return;
        }
        let (barriers, mut confirmations) =
            (self.barriers(groups, Direction::BothWays), HashMap::default());
        for (at, change) in plan.changes.iter().enumerate() {
            if let Some(((write, _), group)) = self.writes[at].zip(groups.of(&change.key.address)) {
                let confirm = self.tasks.add_node(Task::Confirm(at));
                self.link(write, confirm);
                self.link(confirm, barriers.done[group]);
                confirmations.insert(&change.key.address, confirm);
            }
        }
        for (change, destroy) in destroys {
            let address = &change.key.address;
            groups
                .of(address)
                .into_iter()
                .for_each(|group| self.wait_for(&barriers, group, *destroy));
            confirmations
                .get(address)
                .into_iter()
                .for_each(|confirm| self.link(*confirm, *destroy));
        }
    }

    fn barriers(&mut self, groups: &Groups<'_>, direction: Direction) -> Barriers {
        let mut one_per_group =
            || (0..groups.count()).map(|_| self.tasks.add_node(Task::Barrier)).collect::<Vec<_>>();
        let directions = if direction == Direction::BothWays { 2 } else { 1 };
        let barriers = Barriers {
            done: one_per_group(),
            others_done: (0..directions).map(|_| one_per_group()).collect(),
        };
        for &(dependant, dependency) in &groups.edges {
            let ways = [(dependant, dependency), (dependency, dependant)];
            for (others_done, (from, to)) in barriers.others_done.iter().zip(ways) {
                self.link(others_done[from], others_done[to]);
                self.link(barriers.done[from], others_done[to]);
            }
        }
        // Within a cycle, each block is both a dependency and a dependant of the others.
        for group in (0..groups.count())
            .filter(|it| direction == Direction::BothWays && groups.is_cyclic[*it])
        {
            self.link(barriers.done[group], barriers.others_done[0][group]);
        }
        barriers
    }

    fn wait_for(&mut self, barriers: &Barriers, group: usize, task: NodeIndex) {
        barriers.others_done.iter().for_each(|others_done| self.link(others_done[group], task));
    }

    fn refuse_cycle(&self, plan: &Plan) -> Result<(), Diagnostic> {
        const LISTED: usize = 20;
        let Some(group) = kosaraju_scc(&self.tasks).into_iter().find(|group| group.len() > 1)
        else {
            return Ok(());
        };
        let operations = group.into_iter().filter_map(|task| match &self.tasks[task] {
            Task::Write(_, at) => Some(format!("applying {}", plan.changes[*at].key)),
            Task::Destroy(_, at) => Some(format!("destroying {}", plan.changes[*at].key)),
            _ => None,
        });
        let mut operations: Vec<String> = operations.collect();
        operations.sort();
        operations.truncate(LISTED);
        Err(Diagnostic::error("Cycle: these changes all wait for each other")
            .detail(operations.join("\n"))
            .help(
                "make the change in two steps: first run `esker destroy -target=…` on the \
                 resources that use the others, then apply",
            ))
    }
}

fn unmatched(change: &Change) -> Diagnostic {
    Diagnostic::error("The plan has a change that matches neither its configuration nor its state")
        .about(&change.key)
}

fn unordered(change: &Change) -> Diagnostic {
    let verb = if change.action == Action::Replace { "replaced" } else { "destroyed" };
    Diagnostic::warning(format!(
        "Objects that depend on each other are {verb} in no particular order"
    ))
    .help("if one of the operations fails, apply again")
    .about(&change.key)
}
