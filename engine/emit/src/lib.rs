//! Writes HCL in the layout that `fmt` gives. Internal.

mod layout;
mod names;
mod syntax;

pub use names::Identifiers;
pub use syntax::{Arguments, Block, Expression};
