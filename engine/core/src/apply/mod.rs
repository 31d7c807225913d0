//! The applier: does what a plan shows, and nothing else, recording each step as it goes.

mod block;
mod event;
mod operation;
mod order;
pub(crate) mod provisioner;
mod recorder;
mod rehearsal;

use std::sync::{Arc, OnceLock};

use esker_lang::Config;
use esker_plan::{Counts, Goal, Plan};
use esker_provider::protocol::CancellationToken;
use esker_state::{Edit, Lock, Output, State, Store};
use esker_value::function::Phase;
use esker_value::{BlockAddress, Diagnostic, Diagnostics, Mode, Value};
pub use event::{Event, Observer, Step};
pub(crate) use order::Order;
use order::Task;
use petgraph::graph::{DiGraph, NodeIndex};
use recorder::Recorder;
use tokio::sync::Semaphore;

use crate::Engine;
use crate::graph::Kind;
use crate::resource::refuse_infinite;
use crate::schedule::{self, Job};
use crate::walk::{Expansion, Manner, Setting, Visited, Walk};

pub struct ApplyOptions {
    /// The most operations at once. At least 1.
    pub parallelism: usize,
    /// The command's name, for the record of the run.
    pub command: String,
    /// Whether time has passed since the plan was made, in which files that it read may have changed.
    pub is_delayed: bool,
    /// Once set, nothing new starts.
    pub cancel: CancellationToken,
    pub observer: Arc<dyn Observer>,
}

#[derive(Default)]
pub struct Applied {
    pub counts: Counts,
    /// The apply is complete unless there is an error here.
    pub problems: Diagnostics,
    /// The true state, if it could not be written. It is the only record of the latest work.
    pub unsaved: Option<State>,
}

struct Applier {
    walk: Walk,
    plan: Arc<Plan>,
    order: Order,
    recorder: Recorder,
    permits: Semaphore,
    cancel: CancellationToken,
    /// For each resource's node, once it has been opened.
    opened: Vec<OnceLock<Opened>>,
    /// For each change that has been written: which member of its block it is, and its object.
    members: Vec<OnceLock<usize>>,
    results: Vec<OnceLock<Value>>,
}

struct Opened {
    expansion: Expansion,
    dependencies: Arc<[BlockAddress]>,
}

impl Engine {
    /// `config` is the one that was planned. A plan made on any other state than the stored one
    /// is refused.
    pub async fn apply(
        &self,
        config: Arc<Config>,
        plan: Arc<Plan>,
        (store, lock): (&Store, &Lock),
        options: ApplyOptions,
    ) -> Applied {
        match self.prepare(config, plan, (store, lock), &options).await {
            Ok(applier) => Arc::new(applier).run(options.parallelism).await,
            Err(problems) => Applied { problems, ..Applied::default() },
        }
    }

    async fn prepare(
        &self,
        config: Arc<Config>,
        plan: Arc<Plan>,
        (store, lock): (&Store, &Lock),
        options: &ApplyOptions,
    ) -> Visited<Applier> {
        let version = store.version()?;
        if version != plan.prior.version {
            let detail = match version.lineage == plan.prior.version.lineage
                || plan.prior.version.lineage.is_empty()
            {
                true => "The state has changed since the plan was made.",
                false => "It was made for another state.",
            };
            return Err(Diagnostic::error("The saved plan is stale")
                .detail(detail)
                .help("plan again")
                .into());
        }
        let (setting, problems) = Setting::new(self, config, &plan.prior).await;
        problems.or_ok(())?;
        if setting
            .providers
            .schemas()
            .iter()
            .any(|(name, schema)| plan.schemas.get(name).is_some_and(|it| it != schema))
        {
            return Err(Diagnostic::error("A provider has changed since the plan was made")
                .help("plan again")
                .into());
        }
        let order = Order::new(&setting, &plan)?;
        if options.is_delayed {
            rehearsal::check(&setting, &plan, options.parallelism).await?;
        }
        let journal = store.journal(lock, &version, &options.command);
        Ok(Applier {
            recorder: Recorder::new(journal, options.observer.clone()),
            permits: Semaphore::new(options.parallelism.min(Semaphore::MAX_PERMITS)),
            cancel: options.cancel.clone(),
            opened: setting.graph.nodes.node_indices().map(|_| OnceLock::new()).collect(),
            members: plan.changes.iter().map(|_| OnceLock::new()).collect(),
            results: plan.changes.iter().map(|_| OnceLock::new()).collect(),
            walk: Walk::new(
                setting,
                (Phase::Apply, plan.time),
                Manner::Exact,
                plan.variables.clone(),
            ),
            plan,
            order,
        })
    }
}

impl Applier {
    async fn run(self: Arc<Self>, parallelism: usize) -> Applied {
        let plan = &self.plan;
        self.recorder.record_refresh(plan.state_edits.clone());
        let dropped =
            plan.outputs.iter().filter(|(_, change)| change.action == esker_plan::Action::Delete);
        self.recorder.record(dropped.map(|(name, _)| Edit::Output(name.clone(), None)).collect());

        let is_complete = schedule::run(&self, parallelism).await && !self.walk.has_failures();
        if is_complete && plan.goal == Goal::Destroy {
            let data =
                plan.prior.objects.keys().filter(|key| key.address.resource.mode == Mode::Data);
            self.recorder.record(data.cloned().map(Edit::Remove).collect());
        }
        let mut problems = self.walk.take_problems();
        let mut applied = self.recorder.finish(&plan.prior, is_complete);
        problems.append(&mut applied.problems);
        if !is_complete && (self.cancel.is_cancelled() || !problems.has_errors()) {
            problems.push(
                Diagnostic::error("The apply was stopped before it was complete")
                    .detail("All that finished is recorded.")
                    .help("apply again to do the rest"),
            );
        }
        Applied { problems, ..applied }
    }

    async fn evaluate(&self, node: NodeIndex) -> Visited {
        self.walk.visit(node).await?;
        let crate::graph::Node { module: 0, kind: Kind::Output(output) } =
            &self.walk.setting.graph.nodes[node]
        else {
            return Ok(());
        };
        let Some([value]) = self.walk.values(node) else { return Ok(()) };
        refuse_infinite(value).map_err(|error| error.at(output.value.span()))?;
        let stored = (!value.is_null()).then(|| Output::new(value)).transpose();
        let stored = stored.map_err(|error| Diagnostic::from(error).at(output.value.span()))?;
        if stored.as_ref() != self.plan.prior.outputs.get(&output.name) {
            self.recorder.record(vec![Edit::Output(output.name.clone(), stored)]);
        }
        Ok(())
    }

    /// Runs an operation when its turn comes, unless the run is ending by then.
    async fn in_turn(&self, operation: impl Future<Output = Visited>) -> Visited {
        let _permit = self.permits.acquire().await;
        if self.cancel.is_cancelled() || self.recorder.has_failed() {
            return Err(Diagnostics::new());
        }
        operation.await
    }
}

impl Job for Applier {
    type Node = Task;
    type Edge = ();

    fn graph(&self) -> &DiGraph<Task, ()> {
        &self.order.tasks
    }

    fn is_barrier(&self, node: NodeIndex) -> bool {
        matches!(self.order.tasks[node], Task::Barrier)
    }

    async fn visit(self: Arc<Self>, node: NodeIndex) -> bool {
        self.walk.conclude(match &self.order.tasks[node] {
            Task::Barrier => Ok(()),
            Task::Evaluate(node) if !self.walk.inherit_fallout(*node) => return false,
            Task::Open(block, _) if !self.walk.inherit_fallout(block.node) => return false,
            Task::Evaluate(node) => self.evaluate(*node).await,
            Task::Open(block, writes) => self.open(block, writes),
            Task::Close(block) => self.close(block).await,
            Task::Write(block, change) => {
                if self
                    .walk
                    .keep(self.in_turn(Box::pin(self.write(block, *change))).await)
                    .is_none()
                {
                    self.walk.hold_up(
                        block.node,
                        [self.plan.changes[*change].key.address.module.clone()],
                    );
                }
                Ok(())
            }
            Task::Destroy(ty, change) => self.in_turn(Box::pin(self.destroy(ty, *change))).await,
        })
    }

    fn report(&self, crash: Diagnostic) {
        self.walk.report(crash);
    }
}

/// Where a plan has the change to an object.
fn change_at(plan: &Plan, key: &esker_state::ObjectKey) -> Option<usize> {
    plan.changes.binary_search_by(|change| change.key.cmp(key)).ok()
}

/// An error for a configuration that no longer gives what the plan showed.
fn departure(summary: String) -> Diagnostic {
    Diagnostic::error(summary)
        .detail("An apply does only what its plan showed. A file that the configuration reads may have changed.")
        .help("plan again")
}
