//! What reads what, among the objects and outputs of one root or several.
//!
//! A state has the dependencies between its objects. Only the configuration says what an output
//! reads, and which outputs of a `terraform_remote_state` are used, and where.

mod graph;
mod layout;
mod remote_reads;
mod wiring;

pub(crate) use graph::{Doubts, Links, NodeId};
pub(crate) use layout::Layout;
