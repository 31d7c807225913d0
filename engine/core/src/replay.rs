//! Evaluating a plan's configuration again. It asks no provider anything but schemas.

use std::sync::{Arc, OnceLock};

use esker_plan::Plan;
use esker_state::ObjectKey;
use esker_value::Value;
use esker_value::function::Phase;
use petgraph::graph::NodeIndex;

use crate::graph::Kind;
use crate::plan::load;
use crate::walk::{self, Block, Expansion, Manner, Setting, Visited, Visitor, Walk};

/// What no longer evaluates, as when a file is gone, is unknown. So is each ephemeral value.
pub(crate) struct Replay {
    pub walk: Arc<Walk>,
    pub plan: Plan,
    /// For each resource's node.
    pub expansions: Vec<OnceLock<Expansion>>,
    /// The only nodes to evaluate, if not all.
    wanted: Option<Vec<bool>>,
}

impl Replay {
    pub async fn run(setting: Arc<Setting>, plan: Plan, wanted: Option<Vec<bool>>) -> Arc<Self> {
        let expansions = setting.graph.nodes.node_indices().map(|_| OnceLock::new()).collect();
        let mut variables = plan.variables.clone();
        variables.retain(|_, variable| !variable.value.marks().is_ephemeral());
        let walk = Walk::new(setting, (Phase::Plan, plan.time), Manner::Tolerant, variables);
        let replay = Arc::new(Self { walk: Arc::new(walk), plan, expansions, wanted });
        walk::run(&replay, 0).await;
        replay
    }
}

impl Visitor for Replay {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        !matches!(self.walk.setting.graph.nodes[node].kind, Kind::Provider(_))
            && self.wanted.as_ref().is_none_or(|wanted| wanted[node.index()])
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Visited {
        let (expansion, plan) = (self.walk.expand(&block)?, &self.plan);
        let mut objects = Vec::new();
        for member in &expansion.members {
            let key = ObjectKey::from(self.walk.address(&block, member));
            let planned = plan.position(&key).map(|at| &plan.changes[at].after);
            // What a plan destroys is still there for providers' settings to use.
            objects.push(
                match (planned.filter(|it| !it.is_null()), plan.prior.objects.get(&key)) {
                    (Some(after), _) => after.clone(),
                    (None, Some(object)) => load(&block.ty, object).await?.value,
                    (None, None) => Value::UNKNOWN,
                },
            );
        }
        self.walk.publish_block(&block, &expansion, &objects);
        self.expansions[block.node.index()].get_or_init(|| expansion);
        Ok(())
    }
}
