//! The planner: refresh each object, and decide what to do with it.

mod block;
mod causes;
mod data;
mod deferral;
mod destruction;
mod leftovers;
mod managed;
mod offline;
mod outputs;
mod refresh;
mod selection;
mod suggestions;
mod triggers;
mod usage;
mod warnings;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use esker_lang::Config;
use esker_plan::{Change, Deferral, Goal, Plan, Variable};
use esker_provider::protocol::CancellationToken;
use esker_state::{Edit, Object, ObjectKey, State};
use esker_value::function::Phase;
use esker_value::{Address, BlockAddress, Diagnostics, Text};
use foldhash::{HashMap, HashSet};
use petgraph::graph::NodeIndex;
pub(crate) use refresh::load;
pub use selection::Selection;
use tokio::sync::Semaphore;

use crate::apply::Order;
use crate::graph::{Kind, Node};
use crate::offline::{Notebook, changed_providers};
use crate::refactor::{Moves, Origins};
use crate::walk::{self, Block, Manner, Setting, Visited, Visitor, Walk};
use crate::{Engine, Evaluated, Observer, Offline, import, validate};

#[derive(Clone)]
pub struct PlanOptions {
    pub goal: Goal,
    /// Whether to ask providers how the stored objects are now.
    pub refresh: bool,
    /// The most objects that providers work on at once. At least 1.
    pub parallelism: usize,
    pub selection: Selection,
    /// The instances to replace, whether or not they need it.
    pub replace: Vec<Address>,
    /// The plans that this one goes on from: each deferred something, and has been applied. What
    /// they wrote is left as it is, so that a change which every plan has is made only once.
    pub earlier: Vec<Arc<Plan>>,
    /// Is told of each object and data source that is read.
    pub observer: Option<Arc<dyn Observer>>,
}

impl PlanOptions {
    /// For all objects, with a refresh.
    pub fn new(goal: Goal, parallelism: usize) -> Self {
        let (selection, replace, earlier, observer) = Default::default();
        Self { goal, refresh: true, parallelism, selection, replace, earlier, observer }
    }
}

/// A stored object under the address that it has after any move.
type Stored = (ObjectKey, Arc<Object>);

struct Planner {
    walk: Arc<Walk>,
    options: PlanOptions,
    offline: Option<Offline>,
    scope: selection::Scope,
    permits: Semaphore,
    /// Never set: planning changes nothing, so an interrupt simply ends the process.
    cancel: CancellationToken,
    /// The stored objects that no block has taken up yet.
    unclaimed: Mutex<HashMap<BlockAddress, Vec<Stored>>>,
    moves: Moves,
    origins: Origins,
    /// The objects whose last operation has no recorded end, which are read in any case.
    interrupted: HashSet<ObjectKey>,
    requested: HashSet<Address>,
    /// What the earlier plans wrote.
    settled: HashSet<Address>,
    /// Kept only if some block has `replace_triggered_by`.
    changed: Option<triggers::Changed>,
    obstacles: Mutex<deferral::Obstacles>,
    /// Set for each resource that has a change: whether it has one in each instance of its module.
    pending: Vec<OnceLock<Vec<bool>>>,
    /// For each node, whether a resource anywhere before it has a change.
    pending_before: Vec<AtomicBool>,
    /// For each node, whether it or a resource anywhere before it has a change that is in doubt.
    doubts_before: Vec<AtomicBool>,
    notebook: Notebook,
    findings: Mutex<Findings>,
}

/// The parts of the plan, in no order yet.
#[derive(Default)]
struct Findings {
    refreshed: Vec<Stored>,
    drift: Vec<Change>,
    changes: Vec<Change>,
    unchanged: Vec<Address>,
    /// The stored objects that are deferred.
    waiting: Vec<ObjectKey>,
    deferred: Vec<Deferral>,
    pending_triggers: Vec<String>,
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
    ) -> (Option<Evaluated>, Diagnostics) {
        self.plan_with(config, variables, stored, options, None).await
    }

    /// Plans with no credentials or network. `options` must have `Goal::Converge`, select
    /// everything, and not refresh.
    pub async fn plan_offline(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        state: State,
        options: PlanOptions,
        offline: Offline,
    ) -> (Option<Evaluated>, Diagnostics) {
        self.plan_with(config, variables, state, options, Some(offline)).await
    }

    async fn plan_with(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        stored: State,
        options: PlanOptions,
        offline: Option<Offline>,
    ) -> (Option<Evaluated>, Diagnostics) {
        let (mut state, mut problems) = (stored.clone(), Diagnostics::new());
        let moves = Moves::new(&config, &mut problems);
        let origins = match problems.has_errors() {
            true => Origins::default(),
            false => moves.apply(&config, &mut state, &mut problems),
        };
        let addresses = stored.objects.keys().chain(state.objects.keys()).map(|key| &key.address);
        if let Err(refusal) = config.refuse_ignored_blocks(addresses).or_ok(()) {
            return (None, refusal);
        }
        let (setting, more) = Setting::new(self, config, &state).await;
        problems.extend(more);
        problems.extend(stored.intents.iter().map(|intent| warnings::interrupted(&stored, intent)));
        problems.extend(setting.config.unconfigured_aliases());
        problems.extend(validate::check(&setting).await);
        problems.extend(refresh::change_types(&setting, &mut state, &origins).await);
        let scope =
            selection::Scope::new(&setting, &state, options.selection.clone(), options.goal);
        problems.keep(scope.refuse_moves_outside(&origins));
        if problems.has_errors() {
            return (None, problems);
        }
        // The base was planned at some other time.
        let is_base = matches!(offline, Some(Offline::Base));
        let time = if is_base { SystemTime::UNIX_EPOCH } else { SystemTime::now() };
        let mut walk = Walk::new(
            setting,
            (Phase::Plan, time),
            Manner::to_reach(options.goal),
            variables.clone(),
        );
        walk.runtime.revision = offline.as_ref().map(Offline::revision);
        let planner =
            Arc::new(Planner::new(walk, state, (moves, origins), scope, options, offline));
        let plan = planner.run(&stored, time, variables).await;
        planner.walk.close_ephemerals().await;
        problems.extend(planner.walk.take_problems());
        let (walk, assumptions) =
            (planner.walk.clone(), std::mem::take(&mut *planner.notebook.open()));
        let plan = plan.filter(|_| !problems.has_errors());
        crate::schedule::dispose((planner, stored));
        (plan.map(|plan| Evaluated { plan, walk, assumptions }), problems)
    }
}

impl Planner {
    fn new(
        walk: Walk,
        state: State,
        (moves, origins): (Moves, Origins),
        scope: selection::Scope,
        options: PlanOptions,
        offline: Option<Offline>,
    ) -> Self {
        let mut unclaimed: HashMap<BlockAddress, Vec<Stored>> = HashMap::default();
        for (key, object) in state.objects {
            unclaimed.entry(key.address.block()).or_default().push((key, object));
        }
        let graph = &walk.setting.graph;
        let nodes = || graph.nodes.node_indices();
        let mut resources = nodes().filter_map(|node| graph.resource(node));
        let has_triggers = resources.any(|it| !it.lifecycle.replace_triggered_by.is_empty());
        let changed = has_triggers.then(triggers::Changed::default);
        let earlier = || options.earlier.iter().flat_map(|plan| plan.shown_changes());
        changed.iter().for_each(|changed| changed.note(earlier()));
        Self {
            permits: Semaphore::new(options.parallelism.min(Semaphore::MAX_PERMITS)),
            cancel: CancellationToken::new(),
            unclaimed: Mutex::new(unclaimed),
            moves,
            origins,
            interrupted: state.intents.into_iter().map(|intent| intent.key).collect(),
            requested: options.replace.iter().cloned().collect(),
            settled: earlier().filter(|it| it.writes()).map(|it| it.key.address.clone()).collect(),
            changed,
            obstacles: Mutex::default(),
            pending: nodes().map(|_| OnceLock::new()).collect(),
            pending_before: nodes().map(|_| AtomicBool::new(false)).collect(),
            doubts_before: nodes().map(|_| AtomicBool::new(false)).collect(),
            notebook: Notebook::default(),
            findings: Mutex::default(),
            walk: Arc::new(walk),
            scope,
            options,
            offline,
        }
    }

    async fn run(
        self: &Arc<Self>,
        stored: &State,
        time: SystemTime,
        variables: BTreeMap<Text, Variable>,
    ) -> Option<Plan> {
        self.note_stored_blocks();
        walk::run(self, self.options.parallelism).await.then_some(())?;
        self.walk.keep(self.plan_unclaimed().await)?;
        let findings =
            std::mem::take(&mut *self.findings.lock().unwrap_or_else(PoisonError::into_inner));
        let (mut plan, waiting) =
            self.walk.keep(self.assemble(findings, stored, time, variables))?;

        let (walk, setting) = (&self.walk, &self.walk.setting);
        if let Some(base) = self.offline.as_ref().and_then(Offline::base) {
            crate::offline::finish(&mut plan, base, &self.notebook.open().open_blocks);
            walk.report(changed_providers(walk, base));
        }
        destruction::spread_last(setting, &mut plan);
        walk.report(destruction::protected(walk, &plan));
        walk.keep(walk.check(self.finish_deferrals(&mut plan, &waiting)))?;
        plan.suggestions = suggestions::moves(&setting.config, &plan);
        let imported = plan.changes.iter().filter(|it| it.import_id.is_some());
        let imported: Vec<&Address> = imported.map(|it| &it.key.address).collect();
        if !imported.is_empty() {
            walk.report(import::twins(&plan.prior.objects, &imported));
        }
        walk.report(self.scope.warnings());
        walk.report(warnings::about_changes(&setting.config, &plan));
        walk.report(warnings::not_replaced(&plan, &self.options, &self.settled));
        if plan.goal == Goal::Destroy && self.options.refresh && !plan.outputs.is_empty() {
            outputs::refresh(&mut plan, setting, stored.clone()).await;
        }
        // Only destroys can leave a plan with no order in which to apply it.
        if plan.changes.iter().any(Change::destroys) {
            walk.report(walk.keep(Order::new(setting, &plan))?.warnings);
        }
        Some(plan)
    }

    /// The plan as its blocks give it, and the objects that wait for a later one.
    fn assemble(
        &self,
        findings: Findings,
        stored: &State,
        time: SystemTime,
        variables: BTreeMap<Text, Variable>,
    ) -> Visited<(Plan, Vec<ObjectKey>)> {
        let Findings {
            refreshed,
            mut drift,
            mut changes,
            mut unchanged,
            mut waiting,
            deferred,
            mut pending_triggers,
        } = findings;
        drift.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        changes.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        unchanged.sort_unstable();
        waiting.sort_unstable();
        pending_triggers.sort_unstable();
        let prior = State {
            version: stored.version.clone(),
            objects: refreshed.into_iter().collect(),
            outputs: stored.outputs.clone(),
            intents: stored.intents.clone(),
            foreign_fields: stored.foreign_fields.clone(),
        };
        let mut state_edits = stored.edits_to(&prior);
        // An intent stays open until a plan has looked at what it was about.
        let looked_at = stored.intents.iter().filter(|intent| {
            let address = &intent.key.address;
            let node = self.walk.setting.node_of(address);
            self.scope.covers(node, address)
                && !node.is_some_and(|node| self.walk.is_held_up(node, &address.module))
                && waiting.binary_search(&intent.key).is_err()
        });
        state_edits.extend(looked_at.map(|intent| Edit::End(intent.key.clone())));
        let setting = &self.walk.setting;
        let is_whole = |node| self.scope.wants(node) && !self.walk.is_held_up_anywhere(node);
        let plan = Plan {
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
            is_targeted: self.scope.is_narrowed(),
            deferred,
            pending_triggers,
            checks: self.walk.checks(is_whole),
            suggestions: Vec::new(),
            outputs: self.output_changes(stored)?,
            schemas: setting.providers.schemas(),
        };
        Ok((plan, waiting))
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
        let mut earlier = self.walk.setting.graph.before(node);
        let is_doubted = earlier.any(|it| self.doubts_before[it.index()].load(Ordering::Relaxed));
        self.doubts_before[node.index()].store(is_doubted, Ordering::Relaxed);
        self.walk.postpone_opening(node, |earlier| self.has_pending(earlier), is_pending);
        // What is held up is visited all the same, to keep its objects and to list it.
        self.walk.inherit_fallout(node);
        self.scope.wants(node)
    }

    fn leave(&self, node: NodeIndex) {
        let Node { module, kind: Kind::Expand } = &self.walk.setting.graph.nodes[node] else {
            return;
        };
        let caller = self.walk.setting.config.modules[*module].caller.as_ref();
        if let Some(((parent, call), expansion)) = caller.zip(self.walk.expansion_of(*module)) {
            self.defer_unknown(node, (*parent, &call.repetition), expansion);
        }
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Visited {
        self.plan_block(block).await
    }
}
