//! State: what Esker has created, where that is kept, and Terraform's state file. Internal.
//!
//! A [`Backend`] gives [`Snapshot`]s, and a [`Lock`] under which a [`Writer`] takes [`Edit`]s.
//! [`SharedBackend`] works in place on the file that Terraform uses. [`RowBackend`] is the one that keeps versioned rows. `rows` holds all its SQL, which runs on any
//! `database`. `docs/reference/state.md` describes the format.

mod backend;
mod change;
mod database;
mod dependencies;
mod encryption;
mod error;
mod fields;
mod forget;
mod handover;
mod holder;
mod journal;
mod lock;
mod model;
mod origin;
mod payload;
mod postgres;
mod query;
mod relocate;
mod row_backend;
mod rows;
mod run;
mod shared;
mod snapshot;
mod sqlite;
mod store;
pub mod tfstate;
mod work;

pub use backend::Backend;
pub use change::{Action, Change, ObjectVersion, Subject, Superseded};
pub use dependencies::{Dependencies, SetId, packed};
pub use encryption::{Key, KeyError};
pub use error::StateError;
pub use fields::{CheckResult, CheckedObject};
pub use handover::{Handover, Receipt};
pub use journal::Journal;
pub use lock::{Lineage, Lock, LockInfo, LockRequest, Writer};
pub use model::{
    DEFAULT_WORKSPACE, Edit, Intent, Object, ObjectKey, Objects, Operation, State, Status, Version,
};
pub use origin::Origin;
pub use payload::{Contents, Output, Payload, decode_outputs};
pub use postgres::{PgStore, Postgres};
pub use query::{Answer, Query, QueryError};
pub use row_backend::{RowBackend, RowLock};
pub use rows::Pruned;
pub use run::{Outcome, Provenance, Run};
pub use shared::SharedBackend;
pub use snapshot::{History, Snapshot};
pub use store::Store;
pub use work::{Effect, Sanction, Work};
