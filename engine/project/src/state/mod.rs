//! Finding a root module's state, and making sure that it is the only record of its objects.

mod access;
mod catalog;
pub(crate) mod declared;
pub(crate) mod divergence;
mod file_keys;
mod held;
pub(crate) mod overrides;
pub(crate) mod provenance;
pub(crate) mod record;
mod remote;
pub(crate) mod root_backend;
mod root_values;
pub(crate) mod terraform;
pub(crate) mod unfinished_move;
pub(crate) mod unsaved;
pub(crate) mod workspace;

pub(crate) use access::{LockedState, StateAccess};
pub(crate) use catalog::{Catalog, LOCAL, PG};
pub(crate) use file_keys::FileKeys;
pub(crate) use held::Held;
pub use held::LockOptions;
pub use remote::RemoteStates;
pub(crate) use root_values::RootValues;

/// How the name begins of a folder that holds a test's state. The line for `esker.db-*` in
/// `.gitignore` covers it.
pub(crate) const TEST_FOLDER_PREFIX: &str = "esker.db-test-";
