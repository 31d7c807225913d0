//! Loading a configuration, and finding the values of its variables.

mod loader;
mod prepared;
mod variables;

pub(crate) use loader::{Loader, Purpose};
pub(crate) use prepared::Prepared;
pub use variables::Variables;
pub(crate) use variables::ask_for_missing;
