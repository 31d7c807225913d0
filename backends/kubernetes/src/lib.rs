//! The backend `kubernetes`: a state is a Secret, and its lock is a Lease. Internal.

mod lease;
mod namespace;
mod secret;
mod sign_in;
mod store;

pub use store::open;
