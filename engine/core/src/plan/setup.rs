//! All that comes before the first object is planned: moves, validation and targeting.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::{Config, Runtime};
use esker_plan::{Goal, Plan, Variable};
use esker_state::State;
use esker_value::{Diagnostics, Text};

use super::context::Context;
use super::decider::Decider;
use super::options::{PlanOptions, Refresh};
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
    /// With `-refresh=changed`: the state after the moves, from which each pass starts.
    moved: Option<State>,
    prior: PriorState,
    targeting: Arc<Targeting>,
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
        let moved = (options.refresh == Refresh::Changed).then(|| state.clone());
        let prior = PriorState::new(state, Arc::new(moves), Arc::new(origins), &options);
        Ok(Self {
            prepared,
            stored,
            moved,
            prior,
            targeting: Arc::new(targeting),
            options,
            warnings: problems,
        })
    }

    pub fn prior(&self) -> &PriorState {
        &self.prior
    }

    /// There is a plan unless there is an error. See also [`PlanOptions::keeps_errored`].
    pub async fn plan<D: Decider>(
        self,
        runtime: impl Fn() -> Runtime,
        variables: BTreeMap<Text, Variable>,
        decider: Arc<D>,
    ) -> (Option<Evaluated>, Diagnostics) {
        let Self { prepared, stored, moved, mut prior, targeting, options, warnings: mut problems } =
            self;
        let (planner, plan) = loop {
            let walk = Walk::new(
                prepared.clone(),
                runtime(),
                ErrorPolicy::for_goal(options.goal),
                variables.clone(),
            );
            let cx = Context::new(walk, prior, targeting.clone(), options.clone());
            let planner = Arc::new(Planner::new(cx, decider.clone()));
            let (plan, cx) = (planner.run(&stored).await, planner.context());
            cx.walk.close_ephemerals().await;
            let next = cx.prior.pass().zip(moved.as_ref()).and_then(|(pass, state)| {
                Some(cx.prior.for_pass(
                    pass.next(&cx.walk, state, plan.as_ref())?,
                    state.clone(),
                    &options,
                ))
            });
            match next {
                Some(next) => prior = next,
                None => break (planner, plan),
            }
            schedule::dispose((planner, plan));
        };
        let walk = planner.context().walk.clone();
        problems.extend(walk.take_problems());
        let plan =
            plan.map(|plan| Plan { is_errored: plan.is_errored || problems.has_errors(), ..plan });
        let plan = plan.filter(|plan| options.keeps_errored || !plan.is_errored);
        schedule::dispose((planner, stored, moved));
        (plan.map(|plan| Evaluated::new(plan, walk)), problems)
    }
}
