//! Text for a terminal, in the layout that Terraform's users and their tools know.

pub(crate) mod page;
mod plan;
mod state;
mod tree;
mod value;

pub use plan::write_plan;
pub use state::{write_object, write_outputs};
pub use value::value_text;
