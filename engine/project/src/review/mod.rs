//! The plan that `review` and `why` explain, and the review that is made of it.

mod base;
mod explained;
mod reviewer;
mod source;

pub use explained::ExplainedPlan;
pub use reviewer::{Posting, Reviewed, Reviewer};
pub use source::{Comparison, Source, explained_plan};
