//! The parts of one planning run that every object's task shares.

use std::sync::Arc;

use esker_value::Address;
use petgraph::graph::NodeIndex;

use super::deferrals::Deferrals;
use super::finding::Coverage;
use super::options::PlanOptions;
use super::prior::PriorState;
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
    pub(super) targeting: Targeting,
    pub(super) options: PlanOptions,
}

impl Context {
    pub(super) fn new(
        walk: Walk,
        prior: PriorState,
        targeting: Targeting,
        options: PlanOptions,
    ) -> Self {
        let walk = Arc::new(walk);
        Self {
            refresher: Refresher::new(walk.clone(), options.observer.clone()),
            upstream: Upstream::new(&walk.prepared.graph),
            triggers: Triggers::new(&walk.prepared.graph, &options),
            deferrals: Deferrals::new(walk.clone(), &options),
            walk,
            prior,
            targeting,
            options,
        }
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
