//! The plan that `review` and `why` explain, and the review that is made of it.

mod base;
mod draft;
mod explained;
mod reviewer;
mod source;

pub(crate) use base::{Revisions, SharedBase};
pub(crate) use draft::Draft;
pub use draft::Reviewed;
pub use explained::ExplainedPlan;
pub use reviewer::{Posting, Reviewer};
pub(crate) use source::fresh;
pub use source::{Comparison, Source, explained_plan};
