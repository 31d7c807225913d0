//! The planner: refresh each object, and decide what to do with it.
//!
//! `setup` checks the configuration and moves the stored objects. `planner` then walks the graph:
//! `block` pairs each block's instances with the stored objects, `instance` and `orphan` plan them
//! through a [`Decider`], and `builder` assembles the results. With `-refresh=changed`, `passes` repeats that walk.

mod block;
mod builder;
mod causes;
mod context;
mod decider;
mod decision;
mod deferrals;
mod destruction;
mod finding;
mod foresight;
mod inputs;
mod instance;
mod options;
mod ordinary;
mod orphan;
mod outputs;
mod passes;
mod planner;
mod prior;
mod read_ahead;
mod recollection;
mod refresh;
mod selection;
mod setup;
mod suggestions;
mod triggers;
mod twins;
mod upstream;
mod usage;
mod warnings;

pub(crate) use context::Context;
pub(crate) use decider::{DataRead, Decider, InstanceToPlan, Request};
pub(crate) use decision::{Decision, plan_new, plan_update};
pub(crate) use destruction::Protected;
pub use foresight::{Foreseen, Foresight};
pub use options::{PlanOptions, Refresh};
pub(crate) use prior::PriorState;
pub(crate) use refresh::{Current, Refreshed};
pub use selection::Selection;
pub(crate) use setup::PlanSetup;
pub(crate) use triggers::{Fired, ForcedReplacement, TriggerUse};
pub use twins::twins;
