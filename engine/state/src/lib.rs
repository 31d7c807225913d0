//! State: what Esker has created, as versioned rows in SQLite, and as Terraform's state file.
//!
//! Internal. `docs/state.md` describes the format.

mod error;
mod journal;
mod lock;
mod model;
mod payload;
mod relocate;
mod sqlite;
pub mod tfstate;

pub use error::StateError;
pub use journal::{Journal, Outcome};
pub use lock::Lock;
pub use model::{Edit, Intent, Object, ObjectKey, Operation, State, Status, Version};
pub use payload::{Contents, Output, Payload};
pub use sqlite::{Reader, Store};
