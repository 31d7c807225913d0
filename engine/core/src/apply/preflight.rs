//! A dry run before a saved plan replaces anything.
//!
//! A plan holds the configuration, but not the files that functions like `file` read. If one has
//! changed, a create is refused, and for a replacement that would come after the destroy.

use std::sync::Arc;

use esker_plan::{Action, Plan};
use esker_state::ObjectKey;
use esker_value::Value;
use foldhash::HashSet;
use petgraph::graph::NodeIndex;

use super::departure::now_has;
use super::replan::PendingChange;
use crate::order::{block_deferred, nodes_in_use};
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::resource::{Block, load};
use crate::walk::{self, Visitor, Walk, block_for};

struct Preflight {
    walk: Walk,
    plan: Arc<Plan>,
    wanted: Option<Vec<bool>>,
}

pub(super) async fn check(
    prepared: &Arc<PreparedConfig>,
    plan: &Arc<Plan>,
    parallelism: usize,
) -> Result {
    if !plan.changes.iter().any(|change| change.action == Action::Replace) {
        return Ok(());
    }
    prepared.providers.start_afresh().await;
    let walk = Walk::of_plan(prepared.clone(), plan);
    block_deferred(&walk, plan);
    let wanted = nodes_in_use(prepared, plan);
    let written = plan.changes.iter().filter(|change| change.writes());
    let written: HashSet<_> = written.filter_map(|it| prepared.node_of(&it.key.address)).collect();
    let follows_one = prepared.graph.following(written.iter().copied());
    for node in prepared.graph.nodes.node_indices() {
        walk.ephemerals().postpone_if_waiting(
            &prepared.graph,
            node,
            |earlier| written.contains(&earlier),
            follows_one[node.index()],
        );
    }
    let preflight = Arc::new(Preflight { walk, plan: plan.clone(), wanted });
    walk::run(&preflight, parallelism).await;
    preflight.walk.close_ephemerals().await;
    preflight.walk.take_problems().or_ok(())
}

impl Visitor for Preflight {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        self.walk.blocked().inherit(node);
        self.wanted.as_ref().is_none_or(|wanted| wanted[node.index()])
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Result {
        let (walk, plan) = (&self.walk, &self.plan);
        let expansion = walk.expand(&block)?;
        let mut objects = Vec::new();
        for instance in &expansion.instances {
            let key = ObjectKey::from(walk.address(&block, instance));
            let change = plan
                .position(&key)
                .map(|at| &plan.changes[at])
                .filter(|it| it.action != Action::Delete);
            objects.push(match (change, plan.prior.objects.get(&key)) {
                (Some(change), stored) => {
                    if matches!(change.action, Action::Create | Action::Update | Action::Replace) {
                        let block = block_for(walk, &block, instance, &key.address)?;
                        PendingChange::new(walk, &block, instance, change, stored)
                            .await?
                            .replan()
                            .await?;
                    }
                    change.after.clone()
                }
                (None, Some(object)) => load(&block.ty, object).await?.value,
                (None, None)
                    if !plan.is_complete() || !walk.modules().is_real(block.module, instance) =>
                {
                    Value::UNKNOWN
                }
                (None, None) => return Err(now_has(&key).into()),
            });
        }
        walk.publish_block(&block, &expansion, &objects);
        Ok(())
    }
}
