//! State: what Esker has created, as versioned rows in SQLite, and as Terraform's state file.
//!
//! Internal. `docs/state.md` describes the format.

mod error;
mod forget;
mod journal;
mod lock;
mod model;
mod origin;
mod payload;
mod relocate;
mod sqlite;
pub mod tfstate;

pub use error::StateError;
pub use journal::{Journal, Outcome};
pub use lock::Lock;
pub use model::{Edit, Intent, Object, ObjectKey, Operation, State, Status, Version};
pub use origin::Origin;
pub use payload::{Contents, Output, Payload};
pub use sqlite::{Reader, Store};

/// The workspace that always exists.
pub const DEFAULT_WORKSPACE: &str = "default";
