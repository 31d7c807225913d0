//! The order in which a plan is applied. The planner builds it too, to refuse a plan that has none.

mod dependencies;
mod extent;
mod tasks;

pub(crate) use dependencies::Dependencies;
pub(crate) use extent::{block_deferred, nodes_in_use};
pub(crate) use tasks::{Order, Task};
