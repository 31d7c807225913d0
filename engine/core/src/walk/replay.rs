//! Evaluating a plan's configuration again. It asks no provider anything but schemas.

use std::sync::{Arc, OnceLock};

use esker_plan::Plan;
use esker_state::ObjectKey;
use esker_value::function::Phase;
use esker_value::{Address, Value};
use petgraph::graph::NodeIndex;

use super::evaluation::Walk;
use super::expansion::{Expansion, Instance};
use super::policy::ErrorPolicy;
use super::visitor::{self, Visitor};
use crate::graph::Kind;
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::resource::{Block, load};

/// What no longer evaluates, as when a file is gone, is unknown. So is each ephemeral value.
pub(crate) struct Replay {
    walk: Arc<Walk>,
    plan: Plan,
    /// For each resource's node.
    expansions: Vec<OnceLock<Expansion>>,
    /// The only nodes to evaluate, if not all.
    wanted: Option<Vec<bool>>,
}

impl Replay {
    pub async fn run(
        prepared: Arc<PreparedConfig>,
        plan: Plan,
        wanted: Option<Vec<bool>>,
    ) -> Arc<Self> {
        let expansions = prepared.graph.nodes.node_indices().map(|_| OnceLock::new()).collect();
        let mut variables = plan.variables.clone();
        variables.retain(|_, variable| !variable.value.marks().is_ephemeral());
        let runtime = prepared.engine.runtime(Phase::Plan, plan.time);
        let walk = Walk::new(prepared, runtime, ErrorPolicy::KeepGoing, variables);
        let replay = Arc::new(Self { walk: Arc::new(walk), plan, expansions, wanted });
        visitor::run(&replay, 0).await;
        replay
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn shared_walk(&self) -> Arc<Walk> {
        self.walk.clone()
    }

    /// The instance of a block at an address, if the configuration has it.
    pub fn instance(&self, block: &Block, address: &Address) -> Option<&Instance> {
        let expansion = self.expansions[block.node.index()].get()?;
        let module_instance = self.walk.modules().find(&address.module)?;
        Some(&expansion.instances[expansion.position(module_instance, &address.key)?])
    }
}

impl Visitor for Replay {
    fn walk(&self) -> &Walk {
        &self.walk
    }

    fn enter(&self, node: NodeIndex) -> bool {
        !matches!(self.walk.prepared.graph.nodes[node].kind, Kind::Provider(_))
            && self.wanted.as_ref().is_none_or(|wanted| wanted[node.index()])
    }

    async fn visit_block(self: &Arc<Self>, block: Block) -> Result {
        let (expansion, plan) = (self.walk.expand(&block)?, &self.plan);
        let mut objects = Vec::new();
        for instance in &expansion.instances {
            let key = ObjectKey::from(self.walk.address(&block, instance));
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
