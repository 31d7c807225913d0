//! Planning with no state, credentials or network.
//!
//! The base revision is planned from nothing and taken as applied, with a placeholder for each
//! value that only a service could give. The branch is then planned against that. Where a
//! placeholder leaves it open whether an argument changes, the provider plans twice, as if it did
//! and as if it did not, and a verdict is certain if both agree.

mod blend;
mod comparison;
mod decider;
mod fresh;
mod samples;
mod update;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

pub use decider::Offline;
use decider::OfflineDecider;
use esker_lang::{Config, Revision};
use esker_plan::Variable;
use esker_state::State;
use esker_value::function::Phase;
use esker_value::{Diagnostics, Text};

use crate::engine::Engine;
use crate::evaluated::Evaluated;
use crate::plan::{PlanOptions, PlanSetup};

impl Engine {
    /// Plans with no credentials or network. `options` must have `Goal::Converge`, select
    /// everything, and not refresh. For a branch, `state` is the base's
    /// [`Evaluated::assumed_state`].
    pub async fn plan_offline(
        &self,
        config: Arc<Config>,
        variables: BTreeMap<Text, Variable>,
        state: State,
        options: PlanOptions,
        offline: Offline,
    ) -> (Option<Evaluated>, Diagnostics) {
        let setup = match PlanSetup::new(self, config, state, options).await {
            Ok(setup) => setup,
            Err(problems) => return (None, problems),
        };
        let (revision, time) = moment(&offline);
        let runtime = || {
            let mut runtime = self.runtime(Phase::Plan, time);
            runtime.revision = Some(revision);
            runtime
        };
        let decider = Arc::new(OfflineDecider::new(offline, setup.prior()));
        let (evaluated, problems) = setup.plan(runtime, variables, decider.clone()).await;
        (evaluated.map(|it| it.with_assumptions(decider.take_assumptions())), problems)
    }
}

fn moment(offline: &Offline) -> (Revision, SystemTime) {
    match *offline {
        // The base was applied at some other time than now.
        Offline::Base => (Revision::Base, SystemTime::UNIX_EPOCH),
        Offline::Branch { files_differ, .. } => {
            (Revision::Branch { files_differ }, SystemTime::now())
        }
    }
}
