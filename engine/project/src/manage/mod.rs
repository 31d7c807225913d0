//! Changing the state with no plan: edits, workspaces, history, keys and locks.

mod clear_copies;
pub mod encryption;
pub mod handover;
pub mod moving;
pub mod objects;
pub mod restore;
pub mod transfer;
pub mod unlock;
pub mod upkeep;
pub mod workspaces;
