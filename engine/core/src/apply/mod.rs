//! The applier: does what a plan shows, and nothing else, recording each step as it goes.

mod block;
mod extent;
mod operation;
mod order;
pub(crate) mod provisioner;
mod recorder;
mod rehearsal;
mod row;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use esker_lang::Config;
use esker_plan::{Action, Counts, Goal, Plan};
use esker_provider::protocol::CancellationToken;
use esker_state::{Edit, Lock, Output, State, Store, Version};
use esker_value::function::Phase;
use esker_value::{Address, BlockAddress, Diagnostic, Diagnostics, Mode, Text, Value};
use extent::nodes_in_use;
use foldhash::HashSet;
pub(crate) use order::Order;
use order::Task;
use petgraph::graph::{DiGraph, NodeIndex};
use recorder::Recorder;
use tokio::sync::Semaphore;

use crate::graph::Kind;
use crate::resource::{refuse_infinite, storable};
use crate::schedule::{self, Job};
use crate::walk::{Block, Expansion, Manner, Setting, Visited, Walk};
use crate::{Engine, Event, Observer, Step};

pub struct ApplyOptions {
    /// The most operations at once. At least 1.
    pub parallelism: usize,
    /// Whether time has passed since the plan was made, in which files that it read may have changed.
    pub is_delayed: bool,
    /// Once set, nothing new starts, and providers stop waiting. Commands run to their end.
    pub stop: CancellationToken,
    /// Once set, commands are killed too. Set `stop` first.
    pub abort: CancellationToken,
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
    stop: CancellationToken,
    abort: CancellationToken,
    has_failed: AtomicBool,
    /// For the objects that this run deposes.
    deposed_key: Text,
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
        refuse_stale(&plan.prior.version, &version)?;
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
        let journal = store.journal_for(options.parallelism, lock, &version);
        let (clock, manner) = ((Phase::Apply, plan.time), Manner::to_reach(plan.goal));
        Ok(Applier {
            recorder: Recorder::new(journal, options.observer.clone(), options.stop.clone()),
            permits: Semaphore::new(options.parallelism.min(Semaphore::MAX_PERMITS)),
            stop: options.stop.clone(),
            abort: options.abort.clone(),
            has_failed: AtomicBool::new(false),
            deposed_key: free_deposed_key(&plan.prior),
            opened: setting.graph.nodes.node_indices().map(|_| OnceLock::new()).collect(),
            members: plan.changes.iter().map(|_| OnceLock::new()).collect(),
            results: plan.changes.iter().map(|_| OnceLock::new()).collect(),
            walk: Walk::new(setting, clock, manner, plan.variables.clone()),
            plan,
            order,
        })
    }
}

impl Applier {
    async fn run(self: Arc<Self>, parallelism: usize) -> Applied {
        let plan = &self.plan;
        self.recorder.record_refresh(plan);
        self.walk.keep(self.record_what_needs_no_work());
        extent::hold_up_deferred(&self.walk, plan);

        let is_complete =
            schedule::run(&self, parallelism).await && !self.has_failed.load(Ordering::Relaxed);
        if is_complete && plan.goal == Goal::Destroy && plan.is_complete() {
            let data =
                plan.prior.objects.keys().filter(|key| key.address.resource.mode == Mode::Data);
            self.recorder.record(data.cloned().map(Edit::Remove).collect());
        }
        self.walk.close_ephemerals().await;
        let mut problems = self.walk.take_problems();
        let mut applied = self.recorder.finish(&plan.prior, is_complete);
        problems.append(&mut applied.problems);
        if !is_complete && (self.stop.is_cancelled() || !problems.has_errors()) {
            problems.push(
                Diagnostic::error("The apply was stopped before it was complete")
                    .detail("All that finished is recorded.")
                    .help("apply again to do the rest"),
            );
        }
        let Counts { import, forget, .. } = plan.counts();
        schedule::dispose(self);
        Applied { problems, counts: Counts { import, forget, ..applied.counts }, ..applied }
    }

    fn record_what_needs_no_work(&self) -> Visited {
        let plan = &self.plan;
        let forgotten = plan.changes.iter().filter(|change| change.action == Action::Forget);
        let forgotten: BTreeSet<_> = forgotten.map(|change| &change.key).collect();
        if !forgotten.is_empty() {
            let mut rest = plan.prior.clone();
            rest.forget_where(|key| forgotten.contains(key));
            self.recorder.record(plan.prior.edits_to(&rest));
        }
        let mut outputs = plan.outputs.iter().filter(|(_, change)| match change.action {
            Action::NoOp => false,
            action => action == Action::Delete || plan.goal == Goal::Refresh,
        });
        Ok(outputs.try_for_each(|(name, change)| self.record_output(name, &change.after))?)
    }

    /// In a plan that leaves objects out, what comes from those is unknown, and is stored as null.
    fn record_output(&self, name: &Text, value: &Value) -> Result<(), Diagnostic> {
        let value = storable(value);
        let stored = (!value.is_null()).then(|| Output::new(&value)).transpose()?;
        if stored.as_ref() != self.plan.prior.outputs.get(name) {
            self.recorder.record(vec![Edit::Output(name.clone(), stored)]);
        }
        Ok(())
    }

    /// A failure holds up what depends on the block, but only in that instance of its module.
    fn hold_up_unless(&self, result: Visited, block: &Block, address: &Address) {
        if self.walk.keep(result).is_none() {
            self.has_failed.store(true, Ordering::Relaxed);
            self.walk.hold_up(block.node, address.module.clone());
        }
    }

    async fn evaluate(&self, node: NodeIndex) -> Visited {
        self.walk.visit(node).await?;
        let crate::graph::Node { module: 0, kind: Kind::Output(output) } =
            &self.walk.setting.graph.nodes[node]
        else {
            return Ok(());
        };
        let Some([value]) = self.walk.values(node) else { return Ok(()) };
        let recorded =
            refuse_infinite(value).and_then(|()| self.record_output(&output.name, value));
        Ok(recorded.map_err(|error| error.at(output.value.span()))?)
    }

    /// Runs an operation when its turn comes, unless the run is ending by then.
    async fn in_turn(&self, operation: impl Future<Output = Visited>) -> Visited {
        let _permit = self.permits.acquire().await;
        if self.stop.is_cancelled() || self.recorder.has_failed() {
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
                let result = self.in_turn(Box::pin(self.write(block, *change))).await;
                self.hold_up_unless(result, block, &self.plan.changes[*change].key.address);
                Ok(())
            }
            Task::Confirm(change) => return self.results[*change].get().is_some(),
            Task::Destroy(ty, change) => self.in_turn(Box::pin(self.destroy(ty, *change))).await,
        })
    }

    fn report(&self, crash: Diagnostic) {
        self.walk.report(crash);
    }
}

fn refuse_stale(planned: &Version, current: &Version) -> Result<(), Diagnostic> {
    let error = || Diagnostic::error("The saved plan is stale").help("plan again");
    Err(match planned {
        _ if planned == current => return Ok(()),
        Version { workspace, .. } if *workspace != current.workspace => Diagnostic::error(format!(
            "The saved plan is for the workspace `{workspace}`, but `{}` is selected",
            current.workspace
        ))
        .help(format!("run `esker workspace select {workspace}`")),
        Version { lineage, .. } if lineage.is_empty() || *lineage == current.lineage => {
            error().detail("The state has changed since the plan was made.")
        }
        _ => error().detail("It was made for another state."),
    })
}

/// Eight hexadecimal digits, as Terraform needs.
fn free_deposed_key(state: &State) -> Text {
    let taken: HashSet<&str> =
        state.objects.keys().filter_map(|key| key.deposed.as_deref()).collect();
    let mut keys = (state.version.serial + 1..).map(|serial| format!("{:08x}", serial as u32));
    keys.find(|key| !taken.contains(key.as_str())).unwrap_or_default().into()
}

/// An error for a configuration that no longer gives what the plan showed.
fn departure(summary: String) -> Diagnostic {
    Diagnostic::error(summary)
        .detail("An apply does only what its plan showed. A file that the configuration reads may have changed.")
        .help("plan again")
}

pub(crate) fn no_longer_has(key: &esker_state::ObjectKey) -> Diagnostic {
    departure(format!("The configuration no longer has {key}"))
}
