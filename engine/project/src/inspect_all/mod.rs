//! The questions of [`inspect`](crate::inspect) that can be asked of all roots at once.

mod impact;
mod objects;
mod overview;
mod page;
mod reading;
mod sql;
mod upstream_secrets;

pub use impact::impact;
pub(crate) use objects::stored_objects;
pub use overview::overviews;
pub use page::page;
pub use sql::query;
