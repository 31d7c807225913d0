//! What `esker test` needs of the engine: assertions, and `expect_failures`.

mod assertions;
mod expectations;

pub use assertions::Aftermath;
pub use expectations::{is_failed_check, sift_failures, untested_checks};
