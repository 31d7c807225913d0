//! What the installers of one session have looked up, downloaded and checked, so that many root
//! modules do each once. It is as fresh as the command, and each root module still holds a package
//! to its own lock file.

use std::sync::Arc;

use crate::modules::ModuleCopies;
use crate::network::Answers;
use crate::providers::Packages;

/// Its clones share all.
#[derive(Clone, Default)]
pub struct Fetched {
    pub(crate) answers: Arc<Answers>,
    pub(crate) packages: Arc<Packages>,
    pub(crate) modules: Arc<ModuleCopies>,
}
