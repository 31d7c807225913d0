//! Finding the fewest arguments with which an imported object plans no change.

mod arguments;
mod differences;
mod draft;
mod json_text;
mod search;
mod trial;

pub(crate) use arguments::route_of;
pub(crate) use draft::Draft;
pub use draft::Drafts;
pub(crate) use json_text::JsonText;
pub(crate) use search::draft;
