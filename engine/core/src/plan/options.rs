//! What the user asks of a plan.

use std::sync::Arc;

use esker_plan::{Change, Goal, Plan};
use esker_value::Address;

use super::foresight::Foresight;
use super::selection::Selection;
use crate::drafting::Drafts;
use crate::event::Observer;

/// Which stored objects a plan reads through their providers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refresh {
    All,
    /// Those that would change, and those that they read.
    Changed,
    Off,
}

#[derive(Clone)]
pub struct PlanOptions {
    pub goal: Goal,
    pub refresh: Refresh,
    /// The most objects that providers work on at once. At least 1.
    pub parallelism: usize,
    pub selection: Selection,
    /// The instances to replace, whether or not they need it.
    pub replace: Vec<Address>,
    /// The earlier rounds of the same apply, each of which deferred something. What they wrote is
    /// left as it is, so that a change which shows in every plan is made only once.
    pub earlier: Vec<Arc<Plan>>,
    /// Whether to give what was found by a plan that fails, as a plan with `is_errored`.
    pub keeps_errored: bool,
    /// Is told of each object and data source that is read.
    pub observer: Option<Arc<dyn Observer>>,
    /// Set if the plan is one of several, and is to start from what the others will output.
    pub foresight: Option<Arc<dyn Foresight>>,
    /// Set if the plan serves only to find the arguments of unwritten blocks.
    pub drafts: Option<Arc<Drafts>>,
}

impl PlanOptions {
    /// For all objects, with a refresh.
    pub fn new(goal: Goal, parallelism: usize) -> Self {
        let (selection, replace, earlier, observer) = Default::default();
        Self {
            goal,
            refresh: Refresh::All,
            parallelism,
            selection,
            replace,
            earlier,
            keeps_errored: false,
            observer,
            foresight: None,
            drafts: None,
        }
    }

    /// See [`Plan::address_flags`].
    pub fn address_flags(&self) -> Vec<String> {
        let mut flags = Vec::from_iter(self.replace.iter().map(|it| format!("-replace={it}")));
        match &self.selection {
            Selection::All => {}
            Selection::Only(patterns) => {
                flags.extend(patterns.texts().map(|it| format!("-target={it}")))
            }
            Selection::Except(patterns) => {
                flags.extend(patterns.texts().map(|it| format!("-exclude={it}")))
            }
        }
        flags.sort_unstable();
        flags.dedup();
        flags
    }

    pub(super) fn earlier_changes(&self) -> impl Iterator<Item = &Change> {
        self.earlier.iter().flat_map(|plan| plan.shown_changes())
    }
}
