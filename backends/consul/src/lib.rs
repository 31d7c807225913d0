//! The backend `consul`. Internal.

mod agent;
mod session_lock;
mod state_key;
mod store;

pub use store::open;
