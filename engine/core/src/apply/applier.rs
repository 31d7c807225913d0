//! Runs the tasks of the apply graph.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_plan::{Action, Change, Counts, Goal, Plan};
use esker_state::{Edit, ObjectKey, Output, State};
use esker_value::function::Phase;
use esker_value::{Diagnostic, Mode, Text, Value};
use foldhash::HashSet;
use petgraph::graph::{DiGraph, NodeIndex};
use tokio::sync::Semaphore;

use super::blocks::BlockProgress;
use super::failure::Failure;
use super::fields::StateFields;
use super::operation::{Interrupts, ObjectOperation};
use super::options::{Applied, ApplyOptions};
use super::record::ObjectRecord;
use super::recorder::Recorder;
use super::replan::PendingChange;
use crate::graph::{Kind, Node};
use crate::order::{Order, Task, block_deferred};
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::providers::ResourceType;
use crate::resource::{Block, refuse_infinite, storable};
use crate::schedule::{self, Job};
use crate::walk::{ErrorPolicy, Walk, block_for, evaluate_node};

pub(super) struct Applier {
    walk: Arc<Walk>,
    plan: Arc<Plan>,
    order: Order,
    blocks: BlockProgress,
    recorder: Recorder,
    permits: Semaphore,
    interrupts: Interrupts,
    /// For the objects that this run deposes.
    deposed_key: Text,
}

impl Applier {
    pub fn new(
        prepared: Arc<PreparedConfig>,
        plan: Arc<Plan>,
        order: Order,
        recorder: Recorder,
        options: &ApplyOptions,
    ) -> Self {
        let runtime = prepared.engine.runtime(Phase::Apply, plan.time);
        let policy = ErrorPolicy::for_goal(plan.goal);
        let walk = Arc::new(Walk::new(prepared, runtime, policy, plan.variables.clone()));
        Self {
            blocks: BlockProgress::new(walk.clone(), plan.clone()),
            permits: Semaphore::new(options.parallelism.min(Semaphore::MAX_PERMITS)),
            interrupts: Interrupts { stop: options.stop.clone(), abort: options.abort.clone() },
            deposed_key: free_deposed_key(&plan.prior),
            walk,
            plan,
            order,
            recorder,
        }
    }

    pub async fn run(
        self: Arc<Self>,
        ApplyOptions { parallelism, sanction, .. }: ApplyOptions,
    ) -> Applied {
        let plan = &self.plan;
        let mut fields =
            self.walk.keep(StateFields::start(&self.walk, plan, sanction, &self.recorder));
        self.recorder.record_refresh(plan);
        self.walk.keep(self.record_what_needs_no_work());
        block_deferred(&self.walk, plan);

        let is_complete = schedule::run(&self, parallelism).await && !self.blocks.has_failed();
        if is_complete && plan.goal == Goal::Destroy && plan.is_complete() {
            let data =
                plan.prior.objects.keys().filter(|key| key.address.resource.mode == Mode::Data);
            self.recorder.record(data.cloned().map(Edit::Remove).collect());
        }
        if let Some(fields) = &mut fields {
            self.walk.keep(match is_complete {
                true => fields.forget_reviewed_changes(&self.recorder),
                false => fields.keep_to_what_began(plan, &self.recorder),
            });
        }
        let last_edit =
            fields.and_then(|it| self.walk.keep(it.finish(&self.walk, plan, is_complete)));
        self.recorder.record(Vec::from_iter(last_edit.flatten()));
        self.walk.close_ephemerals().await;
        let mut problems = self.walk.take_problems();
        let mut applied = self.recorder.finish(&plan.prior, is_complete);
        problems.append(&mut applied.problems);
        if !is_complete && (self.interrupts.stop.is_cancelled() || !problems.has_errors()) {
            problems.push(
                Diagnostic::error("The apply was stopped before it was complete")
                    .detail("Every operation that finished is recorded in the state.")
                    .help("run `esker apply` again to make the remaining changes"),
            );
        }
        let Counts { import, forget, .. } = plan.counts();
        schedule::dispose(self);
        Applied { problems, counts: Counts { import, forget, ..applied.counts }, ..applied }
    }

    fn record_what_needs_no_work(&self) -> Result {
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

    async fn evaluate(&self, node: NodeIndex) -> Result {
        evaluate_node(&self.walk, node).await?;
        let Node { module: 0, kind: Kind::Output(output) } = &self.walk.prepared.graph.nodes[node]
        else {
            return Ok(());
        };
        let Some([value]) = self.walk.values(node) else { return Ok(()) };
        let recorded =
            refuse_infinite(value).and_then(|()| self.record_output(&output.name, value));
        Ok(recorded.map_err(|error| error.at(output.value.span()))?)
    }

    /// Runs an operation when its turn comes, unless the run is ending by then.
    async fn in_turn(
        &self,
        operation: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        let _permit = self.permits.acquire().await;
        if self.interrupts.stop.is_cancelled() || self.recorder.has_failed() {
            return Err(Failure::Skipped);
        }
        operation.await
    }

    async fn write(&self, block: &Block, at: usize) -> Result<(), Failure> {
        let (walk, change) = (&*self.walk, &self.plan.changes[at]);
        let (instance, lifecycle) = self.blocks.instance_of(block, at).ok_or(Failure::Skipped)?;
        let block = &*block_for(walk, block, instance, &change.key.address)?;
        walk.require_preconditions(block, instance, &change.key.address)?;
        let stored = self.plan.prior.objects.get(&change.key);
        let pending = PendingChange::new(walk, block, instance, change, stored).await?;
        let configured = pending.configured();
        if configured.config.has_unknown() {
            let error = Diagnostic::error(
                "An argument is still unknown after all its dependencies were applied",
            );
            let error = match self.plan.is_targeted {
                true => error
                    .help("the argument refers to a resource instance that this plan leaves out"),
                false => error,
            };
            return Err(configured.locate(error.into(), &Value::NULL).into());
        }
        let deposed = self.deposed(change);
        let record =
            ObjectRecord::to_write(&self.recorder, change, configured, stored, deposed, lifecycle);
        let operation = ObjectOperation::new(walk, &self.interrupts, record);
        let object = match (change.action, pending.prior()) {
            (Action::Read, _) => operation.read(block, configured).await?,
            (_, Some(prior)) => operation.update(&pending, prior).await?,
            (_, None) => operation.create(&pending, block, instance).await?,
        };
        walk.require_postconditions(block, instance, &change.key.address, &object)?;
        self.blocks.succeed(at, object);
        Ok(())
    }

    async fn destroy(&self, ty: &ResourceType, at: usize) -> Result<(), Failure> {
        let change = &self.plan.changes[at];
        let stored = self.plan.prior.objects.get(&change.key).ok_or(Failure::Skipped)?;
        let deposed = self.deposed(change);
        let key = deposed.as_ref().unwrap_or(&change.key);
        let record = ObjectRecord::to_delete(&self.recorder, ty, key, stored, &change.before);
        ObjectOperation::new(&self.walk, &self.interrupts, record)
            .delete(stored, change.action == Action::Replace)
            .await
    }

    /// The key that the old object gets, if the change is a replacement that creates first.
    fn deposed(&self, change: &Change) -> Option<ObjectKey> {
        change.creates_first().then(|| ObjectKey {
            address: change.key.address.clone(),
            deposed: Some(self.deposed_key.clone()),
        })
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
            Task::Evaluate(node) if !self.walk.blocked().inherit(*node) => return false,
            Task::Open(block, _) if !self.walk.blocked().inherit(block.node) => return false,
            Task::Evaluate(node) => self.evaluate(*node).await,
            Task::Open(block, writes) => self.blocks.open(block, writes),
            Task::Close(block) => {
                self.blocks.close(block).await.map(|edits| self.recorder.record(edits))
            }
            Task::Write(block, change) => {
                if let Err(failure) = self.in_turn(Box::pin(self.write(block, *change))).await {
                    let address = &self.plan.changes[*change].key.address;
                    self.blocks.fail(block, address, failure.into_problems());
                }
                Ok(())
            }
            Task::Confirm(change) => return self.blocks.has_succeeded(*change),
            Task::Destroy(ty, change) => self
                .in_turn(Box::pin(self.destroy(ty, *change)))
                .await
                .map_err(Failure::into_problems),
        })
    }

    fn report(&self, crash: Diagnostic) {
        self.walk.report(crash);
    }
}

/// Eight hexadecimal digits, as Terraform needs.
fn free_deposed_key(state: &State) -> Text {
    let taken: HashSet<&str> =
        state.objects.keys().filter_map(|key| key.deposed.as_deref()).collect();
    let mut keys = (state.version.serial + 1..).map(|serial| format!("{:08x}", serial as u32));
    keys.find(|key| !taken.contains(key.as_str())).unwrap_or_default().into()
}
