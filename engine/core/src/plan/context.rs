//! The parts of one planning run that every object's task shares.

use std::sync::Arc;

use esker_plan::Goal;
use esker_state::ObjectKey;
use esker_value::Address;
use petgraph::graph::NodeIndex;

use super::deferrals::Deferrals;
use super::finding::Coverage;
use super::options::{PlanOptions, Refresh};
use super::prior::PriorState;
use super::read_ahead::ReadAhead;
use super::refresh::Refresher;
use super::selection::Targeting;
use super::triggers::Triggers;
use super::upstream::Upstream;
use crate::walk::Walk;

/// Each part keeps its own data, and changes it only through its own methods.
pub(crate) struct Context {
    pub walk: Arc<Walk>,
    pub prior: PriorState,
    pub refresher: Refresher,
    pub upstream: Upstream,
    pub triggers: Triggers,
    pub(super) deferrals: Deferrals,
    pub(super) targeting: Arc<Targeting>,
    pub(super) options: PlanOptions,
}

impl Context {
    pub(super) fn new(
        walk: Walk,
        prior: PriorState,
        targeting: Arc<Targeting>,
        options: PlanOptions,
    ) -> Self {
        let walk = Arc::new(walk);
        // A plan to destroy reads all objects side by side anyway.
        let reads_ahead = options.refresh != Refresh::Off
            && options.goal != Goal::Destroy
            && options.parallelism > 1;
        let ahead = match reads_ahead {
            true => ReadAhead::new(&walk.prepared, &prior, &targeting),
            false => ReadAhead::default(),
        };
        Self {
            refresher: Refresher::new(walk.clone(), options.observer.clone(), ahead),
            upstream: Upstream::new(&walk.prepared.graph),
            triggers: Triggers::new(&walk.prepared.graph, &options),
            deferrals: Deferrals::new(walk.clone(), &options),
            walk,
            prior,
            targeting,
            options,
        }
    }

    pub(super) fn note_failure(&self, key: &ObjectKey) {
        self.prior.pass().into_iter().for_each(|pass| pass.note_failed_object(key));
    }

    /// `None` if the plan covers the address. `node` is that of its block, unless that is gone.
    pub(super) fn reason_to_skip(
        &self,
        node: Option<NodeIndex>,
        address: &Address,
    ) -> Option<Coverage> {
        if !self.targeting.covers(node, address) {
            return Some(Coverage::LeftOut);
        }
        self.walk.blocked().contains(node?, &address.module).then_some(Coverage::Deferred(None))
    }
}
