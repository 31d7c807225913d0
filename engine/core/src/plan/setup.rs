//! All that comes before the first object is planned: moves, validation and targeting.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::{Config, Runtime};
use esker_plan::{Goal, Plan, Variable};
use esker_state::State;
use esker_value::{Diagnostics, Text};

use super::context::Context;
use super::decider::Decider;
use super::options::PlanOptions;
use super::planner::Planner;
use super::prior::{PriorState, change_types};
use super::selection::Targeting;
use super::warnings;
use crate::engine::Engine;
use crate::evaluated::Evaluated;
use crate::prepared::PreparedConfig;
use crate::problems::Result;
use crate::refactor::{Moves, Origins, undeclared_imports};
use crate::walk::{ErrorPolicy, Walk};
use crate::{schedule, validate};

/// A valid configuration with its state, ready to be planned.
pub(crate) struct PlanSetup {
    prepared: Arc<PreparedConfig>,
    /// The state as it is stored, before any move.
    stored: State,
    prior: PriorState,
    targeting: Targeting,
    options: PlanOptions,
    warnings: Diagnostics,
}

impl PlanSetup {
    pub async fn new(
        engine: &Engine,
        config: Arc<Config>,
        stored: State,
        options: PlanOptions,
    ) -> Result<Self> {
        let (mut state, mut problems) = (stored.clone(), Diagnostics::new());
        let moves = Moves::new(&config, &mut problems);
        let origins = match problems.has_errors() {
            true => Origins::default(),
            false => moves.apply(&config, &mut state, &mut problems),
        };
        let addresses = stored.objects.keys().chain(state.objects.keys()).map(|key| &key.address);
        config.refuse_ignored_blocks(addresses).or_ok(())?;
        let (prepared, more) = PreparedConfig::new(engine, config, &state).await;
        problems.extend(more);
        prepared.providers.start_afresh().await;
        if options.goal == Goal::Converge {
            problems.extend(undeclared_imports(&prepared.config));
        }
        problems.extend(stored.intents.iter().map(|intent| warnings::interrupted(&stored, intent)));
        problems.extend(prepared.config.unconfigured_aliases());
        problems.extend(validate::check(&prepared).await);
        problems.extend(change_types(&prepared, &mut state, &origins).await);
        let targeting = Targeting::new(&prepared, &state, options.selection.clone(), options.goal);
        problems.keep(targeting.refuse_moves_outside(&origins));
        if problems.has_errors() {
            return Err(problems);
        }
        let prior = PriorState::new(state, moves, origins, &options);
        Ok(Self { prepared, stored, prior, targeting, options, warnings: problems })
    }

    pub fn prior(&self) -> &PriorState {
        &self.prior
    }

    /// There is a plan unless there is an error. See also [`PlanOptions::keeps_errored`].
    pub async fn plan<D: Decider>(
        self,
        runtime: Runtime,
        variables: BTreeMap<Text, Variable>,
        decider: Arc<D>,
    ) -> (Option<Evaluated>, Diagnostics) {
        let Self { prepared, stored, prior, targeting, options, warnings: mut problems } = self;
        let walk = Walk::new(prepared, runtime, ErrorPolicy::for_goal(options.goal), variables);
        let keeps_errored = options.keeps_errored;
        let cx = Context::new(walk, prior, targeting, options);
        let walk = cx.walk.clone();
        let planner = Arc::new(Planner::new(cx, decider));
        let plan = planner.run(&stored).await;
        walk.close_ephemerals().await;
        problems.extend(walk.take_problems());
        let plan =
            plan.map(|plan| Plan { is_errored: plan.is_errored || problems.has_errors(), ..plan });
        let plan = plan.filter(|plan| keeps_errored || !plan.is_errored);
        schedule::dispose((planner, stored));
        (plan.map(|plan| Evaluated::new(plan, walk)), problems)
    }
}
