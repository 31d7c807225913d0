//! The planner: refresh each object, and decide what to do with it.

mod block;
mod causes;
mod data;
mod managed;
mod moves;
mod outputs;
mod refresh;
mod warnings;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use esker_lang::Config;
use esker_plan::{Change, Goal, Plan, Variable};
use esker_provider::protocol::CancellationToken;
use esker_state::{Edit, Object, ObjectKey, State};
use esker_value::function::Phase;
use esker_value::{Address, BlockAddress, Diagnostics, Text};
use foldhash::HashMap;
pub(crate) use moves::imply_moves;
use petgraph::graph::NodeIndex;
pub(crate) use refresh::load;
use tokio::sync::Semaphore;

use crate::apply::Order;
use crate::walk::{self, Block, Manner, Setting, Visited, Visitor, Walk};
use crate::{Engine, validate};

pub struct PlanOptions {
    pub goal: Goal,
    /// Whether to ask providers how the stored objects are now.
    pub refresh: bool,
    /// The most objects that providers work on at once. At least 1.
    pub parallelism: usize,
}

/// A stored object under the address that it has after any move.
type Stored = (ObjectKey, Arc<Object>);

struct Planner {
    walk: Walk,
    options: PlanOptions,
    permits: Semaphore,
    /// Never set: planning changes nothing, so an interrupt simply ends the process.
    cancel: CancellationToken,
    /// The stored objects that no block has taken up yet.
    unclaimed: Mutex<HashMap<BlockAddress, Vec<Stored>>>,
    /// The stored address of each object that moves, by its new one.
    moves: HashMap<Address, Address>,
    /// In a plan to destroy, the only nodes that are evaluated.
    wanted: Option<Vec<bool>>,
    /// Set for each resource that has a change: whether it has one in each instance of its module.
    pending: Vec<OnceLock<Vec<bool>>>,
    /// For each node, whether a resource anywhere before it has a change.
    pending_before: Vec<AtomicBool>,
    findings: Mutex<Findings>,
}

/// The parts of the plan, in no order yet.
#[derive(Default)]
struct Findings {
    refreshed: Vec<Stored>,
    drift: Vec<Change>,
    changes: Vec<Change>,
    unchanged: Vec<Address>,
}

impl Engine {
    /// Changes nothing. The intents of `state` are taken to be interrupted. There is a plan
    /// unless there is an error.
    pub async fn plan(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        stored: State,
        options: PlanOptions,
    ) -> (Option<Plan>, Diagnostics) {
        let mut state = stored.clone();
        let moves = imply_moves(&config, &mut state);
        let (setting, mut problems) = Setting::new(self, config, &state).await;
        problems.extend(stored.intents.iter().map(warnings::interrupted));
        problems.extend(setting.config.unconfigured_aliases());
        problems.extend(validate::check(&setting).await);
        if problems.has_errors() {
            return (None, problems);
        }
        let time = SystemTime::now();
        let walk = Walk::new(setting, (Phase::Plan, time), Manner::Exact, variables.clone());
        let planner = Arc::new(Planner::new(walk, state, moves, options));
        let plan = planner.run(&stored, time, variables).await;
        problems.extend(planner.walk.take_problems());
        (plan.filter(|_| !problems.has_errors()), problems)
    }
}

impl Planner {
    fn new(
        walk: Walk,
        state: State,
        moves: HashMap<Address, Address>,
        options: PlanOptions,
    ) -> Self {
        let mut unclaimed: HashMap<BlockAddress, Vec<Stored>> = HashMap::default();
        for (key, object) in state.objects {
            unclaimed.entry(key.address.block()).or_default().push((key, object));
        }
        let nodes = || walk.setting.graph.nodes.node_indices();
        Self {
            permits: Semaphore::new(options.parallelism.min(Semaphore::MAX_PERMITS)),
            cancel: CancellationToken::new(),
            unclaimed: Mutex::new(unclaimed),
            moves,
            wanted: (options.goal == Goal::Destroy).then(|| walk.setting.needed_to_destroy()),
            pending: nodes().map(|_| OnceLock::new()).collect(),
            pending_before: nodes().map(|_| AtomicBool::new(false)).collect(),
            findings: Mutex::default(),
            walk,
            options,
        }
    }

    async fn run(
        self: &Arc<Self>,
        stored: &State,
        time: SystemTime,
        variables: BTreeMap<Text, Variable>,
    ) -> Option<Plan> {
        walk::run(self, self.options.parallelism).await.then_some(())?;
        self.walk.keep(self.plan_unclaimed().await)?;
        let outputs = self.walk.keep(outputs::changes(&self.walk, stored, self.options.goal))?;
        let Findings { refreshed, mut drift, mut changes, mut unchanged } =
            std::mem::take(&mut *self.findings.lock().unwrap_or_else(PoisonError::into_inner));
        drift.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        changes.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        unchanged.sort_unstable();

        let prior = State {
            version: stored.version.clone(),
            objects: refreshed.into_iter().collect(),
            outputs: stored.outputs.clone(),
            intents: stored.intents.clone(),
            foreign_fields: stored.foreign_fields.clone(),
        };
        let mut state_edits = stored.edits_to(&prior);
        state_edits.extend(stored.intents.iter().map(|intent| Edit::End(intent.key.clone())));
        let setting = &self.walk.setting;
        self.walk.report(warnings::about_deletes(&setting.config, &prior, &changes));
        let mut plan = Plan {
            goal: self.options.goal,
            time,
            sources: setting.config.saved_sources(),
            variables,
            prior,
            state_edits,
            drift,
            feeds: causes::feeds(&setting.config, &changes),
            changes,
            unchanged,
            outputs,
            schemas: setting.providers.schemas(),
        };
        if plan.goal == Goal::Destroy && self.options.refresh && !plan.outputs.is_empty() {
            outputs::refresh(&mut plan, setting, stored.clone()).await;
        }
        // Only destroys can leave a plan with no order in which to apply it.
        if plan.counts().destroy > 0 {
            self.walk.keep(Order::new(setting, &plan))?;
        }
        Some(plan)
    }

    fn has_pending(&self, node: NodeIndex) -> bool {
        self.pending[node.index()].get().is_some()
    }

    fn has_pending_before(&self, node: NodeIndex) -> bool {
        self.pending_before[node.index()].load(Ordering::Relaxed)
    }
}

impl Visitor for Planner {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        let mut earlier = self.walk.setting.graph.before(node);
        let is_pending =
            earlier.any(|earlier| self.has_pending_before(earlier) || self.has_pending(earlier));
        self.pending_before[node.index()].store(is_pending, Ordering::Relaxed);
        self.wanted.as_ref().is_none_or(|wanted| wanted[node.index()])
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Visited {
        self.plan_block(block).await
    }
}
