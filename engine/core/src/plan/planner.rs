//! Walks the graph, plans the objects of each block side by side, and then checks the whole plan.

use std::sync::{Arc, Mutex, PoisonError};

use esker_plan::{Change, Goal, Plan};
use esker_state::{ObjectKey, State};
use esker_value::{Address, Diagnostics};
use petgraph::graph::NodeIndex;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::block::BlockPlanner;
use super::builder::{Draft, PlanBuilder};
use super::context::Context;
use super::decider::Decider;
use super::finding::Finding;
use super::options::Refresh;
use super::orphan::OrphanPlanner;
use super::prior::StoredObject;
use super::{destruction, outputs, suggestions, warnings};
use crate::graph::{Kind, Node, ProviderId};
use crate::order::Order;
use crate::problems::Result;
use crate::refactor::duplicate_imports;
use crate::resource::Block;
use crate::schedule;
use crate::walk::{self, Visitor, Walk};

pub(super) struct Planner<D> {
    cx: Context,
    decider: Arc<D>,
    /// Holds all blocks together to `-parallelism`.
    permits: Semaphore,
    builder: Mutex<PlanBuilder>,
    /// The tasks that read ahead.
    readers: Mutex<JoinSet<()>>,
}

impl<D: Decider> Planner<D> {
    pub fn new(cx: Context, decider: Arc<D>) -> Self {
        let permits = Semaphore::new(cx.options.parallelism.min(Semaphore::MAX_PERMITS));
        Self { cx, decider, permits, builder: Mutex::default(), readers: Mutex::default() }
    }

    pub fn context(&self) -> &Context {
        &self.cx
    }

    /// Problems go to the walk. After an error, the plan has what was found by then.
    pub async fn run(self: &Arc<Self>, stored: &State) -> Option<Plan> {
        let walk = &self.cx.walk;
        // A block that was not reached has claimed no objects, which would all look like orphans.
        let is_whole = walk::run(self, self.cx.options.parallelism).await
            && walk.keep(self.plan_unclaimed().await).is_some();
        // What is still being read is of no use, as the walk has failed or has deferred its block.
        let mut readers =
            std::mem::take(&mut *self.readers.lock().unwrap_or_else(PoisonError::into_inner));
        readers.shutdown().await;
        let builder =
            std::mem::take(&mut *self.builder.lock().unwrap_or_else(PoisonError::into_inner));
        let Draft { mut plan, waiting } = walk.keep(builder.build(&self.cx, stored, is_whole))?;
        plan.is_errored =
            !is_whole || self.check_whole(&mut plan, &waiting, stored).await.is_none();
        Some(plan)
    }

    /// Applies the rules that need all of the plan.
    async fn check_whole(
        &self,
        plan: &mut Plan,
        waiting: &[ObjectKey],
        stored: &State,
    ) -> Option<()> {
        let Self { cx, decider, .. } = self;
        let (walk, prepared) = (&cx.walk, &cx.walk.prepared);
        decider.finish(cx, plan);
        destruction::spread_create_before_destroy(prepared, plan);
        walk.report(destruction::protected(walk, plan, |it| decider.judge_protected(it)));
        walk.keep(walk.problems().check(cx.deferrals.finish(&cx.targeting, plan, waiting)))?;
        plan.suggestions = suggestions::moves(&prepared.config, plan);
        let imported = plan.changes.iter().filter(|it| it.import_id.is_some());
        let imported: Vec<&Address> = imported.map(|it| &it.key.address).collect();
        if !imported.is_empty() {
            walk.report(duplicate_imports(&plan.prior.objects, &imported));
        }
        walk.report(cx.targeting.warnings());
        walk.report(warnings::about_changes(&prepared.config, plan));
        walk.report(warnings::not_replaced(plan, &cx.options, &cx.prior));
        if plan.goal == Goal::Destroy
            && cx.options.refresh != Refresh::Off
            && !plan.outputs.is_empty()
        {
            outputs::refresh(plan, prepared, stored.clone()).await;
        }
        // Only destroys can leave a plan with no order in which to apply it.
        if plan.changes.iter().any(Change::destroys) {
            match Order::new(prepared, plan) {
                Ok(order) => walk.report(order.warnings),
                Err(cycle) => {
                    let verdict = decider.judge_cycle(plan, cycle);
                    let is_refused = verdict.is_error();
                    walk.report(verdict);
                    return (!is_refused).then_some(());
                }
            }
        }
        Some(())
    }

    /// Plans each object that no block has claimed.
    async fn plan_unclaimed(self: &Arc<Self>) -> Result {
        let objects: Arc<[StoredObject]> = self.cx.prior.claim_rest().collect();
        let planner = self.clone();
        let findings = self.find_each(objects.len(), move |at| {
            let (planner, objects) = (planner.clone(), objects.clone());
            async move {
                let _permit = planner.permits.acquire().await;
                let (cx, StoredObject { key, object }) = (&planner.cx, &objects[at]);
                let prepared = &cx.walk.prepared;
                let ty = prepared.providers.of_object(&prepared.config, key, object);
                let orphan = OrphanPlanner::new(cx, &*planner.decider, key, object);
                orphan
                    .plan(prepared.node_of(&key.address), ty.as_deref())
                    .await
                    .inspect_err(|_| cx.note_failure(key))
            }
        });
        self.record(findings.await?);
        Ok(())
    }

    /// Runs `find` for each of `0..count`, side by side, and gives the findings in order. If one
    /// fails, the others are recorded.
    async fn find_each<F>(
        self: &Arc<Self>,
        count: usize,
        find: impl Fn(usize) -> F + Send + Sync + 'static,
    ) -> Result<Vec<Finding>>
    where
        F: Future<Output = Result<Finding>> + Send + 'static,
    {
        let results = schedule::for_each(count, self.cx.options.parallelism, find);
        let mut problems = Diagnostics::new();
        let findings: Vec<Finding> =
            results.await?.into_iter().filter_map(|result| problems.keep(result)).collect();
        if findings.len() == count {
            return Ok(findings);
        }
        self.record(findings);
        Err(problems)
    }

    /// Reads a provider's objects in the slots that the walk leaves free.
    fn read_ahead(self: &Arc<Self>, provider: ProviderId) {
        let Context { walk, refresher, options, .. } = &self.cx;
        let settings = walk.prepared.providers.resolved()[provider].settings();
        let is_ready = !settings.is_null()
            && !settings.has_unknown()
            && !walk.blocked().contains_node(walk.prepared.graph.provider(provider));
        if !is_ready {
            return;
        }
        let mut readers = self.readers.lock().unwrap_or_else(PoisonError::into_inner);
        for _ in 0..refresher.ahead().jobs_left(provider).min(options.parallelism) {
            let planner = self.clone();
            readers.spawn(async move {
                while let Ok(_permit) = planner.permits.acquire().await
                    && planner.cx.refresher.read_ahead(provider).await
                {}
            });
        }
    }

    fn record(&self, findings: Vec<Finding>) {
        self.builder.lock().unwrap_or_else(PoisonError::into_inner).add(findings);
    }
}

impl<D: Decider> Visitor for Planner<D> {
    fn walk(&self) -> &Walk {
        &self.cx.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        let Context { walk, upstream, targeting, .. } = &self.cx;
        let graph = &walk.prepared.graph;
        upstream.enter(graph, node);
        let has_change = |earlier| upstream.has_change(earlier);
        walk.ephemerals().postpone_if_waiting(
            graph,
            node,
            has_change,
            upstream.follows_change(node),
        );
        // A blocked node is still visited, to keep its objects and to list it as deferred.
        walk.blocked().inherit(node);
        targeting.wants(node)
    }

    fn leave(self: &Arc<Self>, node: NodeIndex) {
        let Context { walk, deferrals, .. } = &self.cx;
        if let Kind::Provider(provider) = walk.prepared.graph.nodes[node].kind {
            self.read_ahead(provider);
        }
        let Node { module, kind: Kind::Expand } = &walk.prepared.graph.nodes[node] else { return };
        let caller = walk.prepared.config.modules[*module].caller.as_ref();
        if let Some(((parent, call), expansion)) = caller.zip(walk.modules().expansion(*module)) {
            deferrals.defer_unknown(node, *parent, &call.repetition, expansion);
        }
    }

    fn fail(&self, node: NodeIndex) {
        self.cx.prior.pass().into_iter().for_each(|pass| pass.note_failed_node(node));
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Result {
        let block = Arc::new(BlockPlanner::new(&self.cx, &*self.decider, block)?);
        let (planner, shared) = (self.clone(), block.clone());
        let findings = self.find_each(block.object_count(), move |at| {
            let (planner, block) = (planner.clone(), shared.clone());
            async move {
                planner.cx.refresher.ahead().claim(block.key(at)).await;
                let _permit = planner.permits.acquire().await;
                block.plan_object(&planner.cx, &*planner.decider, at).await
            }
        });
        let mut findings = findings.await?;
        block.withdraw_deferred(&self.cx, &mut findings);
        block.publish(&self.cx, &findings);
        self.record(findings);
        Ok(())
    }
}
