//! The result of planning.

use std::sync::Arc;

use esker_lang::Config;
use esker_plan::Plan;
use esker_state::State;
use esker_value::Diagnostics;

use crate::assumptions::Assumptions;
use crate::engine::Engine;
use crate::prepared::PreparedConfig;
use crate::walk::{Replay, Walk};

/// A plan, with the value of everything in its configuration.
pub struct Evaluated {
    pub plan: Plan,
    walk: Arc<Walk>,
    /// Empty unless the plan is offline.
    assumptions: Assumptions,
}

impl Engine {
    /// Evaluates the configuration of a saved plan again.
    pub async fn replay(&self, config: Arc<Config>, plan: Plan) -> Result<Evaluated, Diagnostics> {
        let (prepared, problems) = PreparedConfig::new(self, config, &plan.prior).await;
        problems.or_ok(())?;
        let replay = Replay::run(prepared, plan, None).await;
        Ok(Evaluated::new(replay.plan().clone(), replay.shared_walk()))
    }
}

impl Evaluated {
    pub(crate) fn new(plan: Plan, walk: Arc<Walk>) -> Self {
        Self { plan, walk, assumptions: Assumptions::default() }
    }

    pub(crate) fn with_assumptions(self, assumptions: Assumptions) -> Self {
        Self { assumptions, ..self }
    }

    pub(crate) fn walk(&self) -> &Walk {
        &self.walk
    }

    pub(crate) fn assumptions(&self) -> &Assumptions {
        &self.assumptions
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.walk.prepared.config
    }

    pub fn into_plan(self) -> Plan {
        crate::schedule::dispose(self.walk);
        self.plan
    }

    /// The refreshed state, without what this plan moves or imports.
    pub fn refreshed_state(&self) -> State {
        let (mut state, changes) = (self.plan.prior.clone(), &self.plan.changes);
        changes
            .iter()
            .filter(|it| it.import_id.is_some())
            .for_each(|it| drop(state.objects.remove(&it.key)));
        let moves = changes
            .iter()
            .filter_map(|it| Some((it.key.address.clone(), it.previous_address.clone()?)));
        state.relocate(&moves.collect());
        state.intents.clear();
        state
    }

    /// The state that applying an offline plan of the base would leave.
    pub fn assumed_state(&self) -> State {
        let objects = self.assumptions.objects.iter();
        let objects = objects.map(|(address, it)| (address.clone().into(), it.stored.clone()));
        State {
            version: self.plan.prior.version.clone(),
            objects: objects.collect(),
            ..State::default()
        }
    }
}
