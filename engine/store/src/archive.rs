//! Where Esker keeps earlier versions of a state, for a store that keeps none itself.

use esker_value::Diagnostic;

type Result<T = ()> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileVersion {
    pub id: String,
    /// When it was stored, in Unix seconds.
    pub time: i64,
    /// Who stored it, if the service records that.
    pub user: Option<String>,
}

impl FileVersion {
    /// For a service that does not say when.
    pub const UNKNOWN_TIME: i64 = 0;
}

pub trait Archive: Send + Sync {
    /// Oldest first.
    fn list(&self, workspace: &str) -> Result<Vec<FileVersion>>;

    fn get(&self, workspace: &str, id: &str) -> Result<Option<Vec<u8>>>;

    /// `id` has only letters, digits and `-`. A version that is already there stays as it is.
    fn add(&self, workspace: &str, id: &str, bytes: &[u8]) -> Result;

    fn remove(&self, workspace: &str, id: &str) -> Result;
}
