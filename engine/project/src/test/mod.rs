//! Running a module's test files, and destroying what they create.

mod runner;
mod scratch;
mod selection;
mod suite;

pub use runner::{Ran, Status, Stopping, Verbose};
pub use selection::{TestListener, TestRequest, Tests};
pub(crate) use suite::Suite;
