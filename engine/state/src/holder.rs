//! Who has the lock on a database. Its signature is the text that the database keeps of it.

use crate::lock::{LockInfo, LockRequest};

const ID_LENGTH: usize = 8;
const IN_WORKSPACE: &str = " in the workspace ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Holder {
    /// The id of its lock, or empty if it has not signed yet.
    pub id: String,
    name: String,
}

impl Holder {
    /// PostgreSQL keeps only 63 bytes of a signature, so the id is cut short.
    pub fn new(LockRequest { command, info, provenance, .. }: &LockRequest) -> Self {
        let mut name = format!("`esker {command}` (process {})", std::process::id());
        name.extend(provenance.user.iter().map(|user| format!(" of {user}")));
        Self { id: info.id.chars().take(ID_LENGTH).collect(), name }
    }

    pub fn into_info(self) -> LockInfo {
        LockInfo { id: self.id, info: self.name, ..LockInfo::default() }
    }

    /// A lock that covers all workspaces may still be held for the sake of one.
    pub fn may_write(&self, workspace: &str) -> bool {
        self.name.rsplit_once(IN_WORKSPACE).is_none_or(|(_, name)| name == workspace)
    }

    pub fn working_in(&self, workspace: Option<&str>) -> Self {
        let mut holder = self.clone();
        holder.name.extend(workspace.into_iter().flat_map(|name| [IN_WORKSPACE, name]));
        holder
    }

    pub fn signature(&self) -> String {
        format!("{} {}", self.id, self.name)
    }

    pub fn from_signature(text: &str) -> Self {
        match text.split_once(' ').filter(|(id, _)| id.len() == ID_LENGTH) {
            Some((id, name)) => Self { id: id.into(), name: name.into() },
            None => Self { id: String::new(), name: "another process".into() },
        }
    }
}
