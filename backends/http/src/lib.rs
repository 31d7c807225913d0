//! The backend `http`, which is also how GitLab keeps state. Internal.

mod client;
mod store;

pub use store::open;
