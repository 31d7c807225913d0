//! What every command does with the graph: evaluating all but the resources, and keeping each
//! node's values for the nodes that come after it. A command's [`Visitor`] handles the resources.

mod blocked;
mod conditions;
mod ephemeral;
mod evaluation;
mod expansion;
mod imports;
mod lists;
mod modules;
mod nodes;
mod policy;
mod providers;
mod repetition;
mod replay;
mod scope;
mod secrets;
mod stored;
mod values;
mod visitor;

pub(crate) use conditions::{FALSE_LABEL, judge};
pub(crate) use evaluation::Walk;
pub(crate) use expansion::{Expansion, Instance, ModuleInstanceId};
pub(crate) use imports::{ImportTarget, import_targets};
pub(crate) use lists::list_settings;
pub(crate) use nodes::evaluate_node;
pub(crate) use policy::ErrorPolicy;
pub(crate) use providers::{ProviderSetup, block_for};
pub(crate) use replay::Replay;
pub(crate) use scope::EvalScope;
pub(crate) use stored::StateWalk;
pub(crate) use visitor::{Visitor, run};
