//! Finding a root module's state, and making sure that it is the only record of its objects.

mod access;
pub(crate) mod adoption;
pub(crate) mod declared;
pub(crate) mod provenance;
pub(crate) mod record;
mod remote;
pub(crate) mod terraform;
pub(crate) mod unsaved;
pub(crate) mod workspace;

pub use access::LockOptions;
pub(crate) use access::{LockedState, StateAccess};
pub use remote::RemoteStates;

/// How the name begins of a folder that holds a test's state. The line for `esker.db-*` in
/// `.gitignore` covers it.
pub(crate) const TEST_FOLDER_PREFIX: &str = "esker.db-test-";
