//! Evaluating a saved plan's configuration again. It asks no provider anything but schemas.

use std::sync::Arc;

use esker_lang::Config;
use esker_plan::Plan;
use esker_state::ObjectKey;
use esker_value::function::Phase;
use esker_value::{Diagnostics, Value};
use petgraph::graph::NodeIndex;

use super::Evaluated;
use crate::Engine;
use crate::graph::Kind;
use crate::plan::load;
use crate::walk::{self, Block, Manner, Setting, Visited, Visitor, Walk};

struct Replay {
    walk: Arc<Walk>,
    plan: Plan,
}

impl Engine {
    /// What no longer evaluates, as when a file is gone, is unknown.
    pub async fn replay(&self, config: Arc<Config>, plan: Plan) -> Result<Evaluated, Diagnostics> {
        let (setting, problems) = Setting::new(self, config, &plan.prior).await;
        problems.or_ok(())?;
        let walk =
            Walk::new(setting, (Phase::Plan, plan.time), Manner::Tolerant, plan.variables.clone());
        let replay = Arc::new(Replay { walk: Arc::new(walk), plan });
        walk::run(&replay, 0).await;
        let Replay { walk, plan } = &*replay;
        Ok(Evaluated { plan: plan.clone(), walk: walk.clone(), assumptions: Default::default() })
    }
}

impl Visitor for Replay {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        !matches!(self.walk.setting.graph.nodes[node].kind, Kind::Provider(_))
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Visited {
        let (expansion, plan) = (self.walk.expand(&block)?, &self.plan);
        let mut objects = Vec::new();
        for member in &expansion.members {
            let key = ObjectKey::from(self.walk.address(&block, member));
            objects.push(match (plan.position(&key), plan.prior.objects.get(&key)) {
                (Some(at), _) => plan.changes[at].after.clone(),
                (None, Some(object)) => load(&block.ty, object).await?.value,
                (None, None) => Value::UNKNOWN,
            });
        }
        self.walk.publish_block(&block, &expansion, &objects);
        Ok(())
    }
}
