//! A dry run before a saved plan replaces anything.
//!
//! A plan holds the configuration, but not the files that `file` and its kin read. If one has
//! changed, a create is refused, and for a replacement that would come after the destroy.

use std::sync::Arc;

use esker_plan::{Action, Plan};
use esker_state::ObjectKey;
use esker_value::Value;
use esker_value::function::Phase;
use foldhash::HashSet;
use petgraph::graph::NodeIndex;

use super::operation::Pending;
use super::{departure, extent};
use crate::plan::load;
use crate::walk::{self, Block, Manner, Setting, Visited, Visitor, Walk};

struct Rehearsal {
    walk: Walk,
    plan: Arc<Plan>,
    wanted: Option<Vec<bool>>,
}

pub(super) async fn check(setting: &Arc<Setting>, plan: &Arc<Plan>, parallelism: usize) -> Visited {
    if !plan.changes.iter().any(|change| change.action == Action::Replace) {
        return Ok(());
    }
    let walk = Walk::new(
        setting.clone(),
        (Phase::Plan, plan.time),
        Manner::Tolerant,
        plan.variables.clone(),
    );
    extent::hold_up_deferred(&walk, plan);
    let wanted = extent::nodes_in_use(setting, plan);
    let written = plan.changes.iter().filter(|change| change.writes());
    let written: HashSet<_> = written.filter_map(|it| setting.node_of(&it.key.address)).collect();
    let follows_one = setting.graph.following(written.iter().copied());
    for node in setting.graph.nodes.node_indices() {
        walk.postpone_opening(
            node,
            |earlier| written.contains(&earlier),
            follows_one[node.index()],
        );
    }
    let rehearsal = Arc::new(Rehearsal { walk, plan: plan.clone(), wanted });
    walk::run(&rehearsal, parallelism).await;
    rehearsal.walk.close_ephemerals().await;
    rehearsal.walk.take_problems().or_ok(())
}

impl Visitor for Rehearsal {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        self.walk.inherit_fallout(node);
        self.wanted.as_ref().is_none_or(|wanted| wanted[node.index()])
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Visited {
        let (walk, plan) = (&self.walk, &self.plan);
        let expansion = walk.expand(&block)?;
        let mut objects = Vec::new();
        for member in &expansion.members {
            let key = ObjectKey::from(walk.address(&block, member));
            let change = plan
                .position(&key)
                .map(|at| &plan.changes[at])
                .filter(|it| it.action != Action::Delete);
            objects.push(match (change, plan.prior.objects.get(&key)) {
                (Some(change), stored) => {
                    if matches!(change.action, Action::Create | Action::Update | Action::Replace) {
                        Pending::new(walk, (&block, member), change, stored)
                            .await?
                            .replan()
                            .await?;
                    }
                    change.after.clone()
                }
                (None, Some(object)) => load(&block.ty, object).await?.value,
                (None, None)
                    if !plan.is_complete()
                        || member.is_stand_in
                        || !walk.is_definite(block.module, member.copy) =>
                {
                    Value::UNKNOWN
                }
                (None, None) => {
                    return Err(departure(format!(
                        "The configuration now has {key}, which the plan did not"
                    ))
                    .into());
                }
            });
        }
        walk.publish_block(&block, &expansion, &objects);
        Ok(())
    }
}
