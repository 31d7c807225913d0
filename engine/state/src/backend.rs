//! What a place must do to keep state: give snapshots, and take edits under a lock.

use std::collections::BTreeSet;

use esker_value::Text;

use crate::error::Result;
use crate::lock::{Lock, LockInfo, LockRequest};
use crate::model::State;
use crate::snapshot::Snapshot;

/// Keeps the state of all workspaces of one root module.
pub trait Backend: Send + Sync {
    /// The same text for everyone on this machine who uses this backend, whatever their folder.
    /// It holds no credentials.
    fn identity(&self) -> String;

    /// The workspaces that have been written, and not deleted since.
    fn workspaces(&self) -> Result<BTreeSet<Text>>;

    /// A consistent view that takes no lock, or `None` if nothing was ever stored.
    fn snapshot(&self, workspace: &str) -> Result<Option<Box<dyn Snapshot>>>;

    /// Reads what is left of a state that `snapshot` refuses as damaged or incomplete.
    fn salvage(&self, workspace: &str) -> Result<Option<State>>;

    /// Tries once. If another run has the lock, the error names that run.
    fn try_lock(&self, workspace: &str, request: &LockRequest) -> Result<Box<dyn Lock>>;

    /// Who would keep a writer of this workspace waiting.
    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>>;

    /// Whether the holder of the lock, if there is one, may be writing this very workspace.
    /// It is false for a lock that may have outlived its process.
    fn has_writer(&self, workspace: &str) -> Result<bool>;

    /// Whether Terraform uses the same state, and the same lock.
    fn is_shared(&self) -> bool;

    /// False if only the end of its process ends a lock.
    fn can_force_unlock(&self) -> bool;

    /// Ends the lock with this id, if it is still held.
    fn force_unlock(&self, workspace: &str, id: &str) -> Result;

    /// Where a run has put work that it could not store, if that has not come back yet. The note
    /// is empty if there was no room for its text.
    fn rescue_note(&self, workspace: &str) -> Result<Option<String>>;

    /// It needs no lock, since the run that leaves a note may have lost its lock.
    fn set_rescue_note(&self, workspace: &str, note: Option<&str>) -> Result;
}
