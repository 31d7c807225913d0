//! State: what Esker has created, as versioned rows in a database, and as Terraform's state file.
//!
//! `rows` holds all the SQL, which runs on any `database`. Internal. `docs/state.md` describes the
//! format.

mod database;
mod encryption;
mod error;
mod forget;
mod impact;
mod journal;
mod lock;
mod model;
mod origin;
mod payload;
mod postgres;
mod query;
mod relocate;
mod rows;
mod run;
mod sqlite;
mod store;
pub mod tfstate;

pub use encryption::{Key, KeyError};
pub use error::StateError;
pub use impact::{Direction, impact};
pub use journal::Journal;
pub use lock::{Holder, Lock};
pub use model::{Edit, Intent, Object, ObjectKey, Objects, Operation, State, Status, Version};
pub use origin::Origin;
pub use payload::{Contents, Output, Payload};
pub use postgres::Postgres;
pub use query::{Answer, Query, QueryError};
pub use rows::{Action, Change, ObjectVersion, Pruned, Reader, Subject};
pub use run::{Outcome, Provenance, Run};
pub use store::Store;

/// The workspace that always exists.
pub const DEFAULT_WORKSPACE: &str = "default";
