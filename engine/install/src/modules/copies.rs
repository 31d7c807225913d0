//! One download of each module's package, which every call of it copies.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::fetch::subfolder;
use super::source::{Package, Source};
use crate::files::{self, failed};
use crate::memo::Memo;
use crate::{Installer, Result};

const CONTENT: &str = "package";

/// A package and its version, with the variables that may lead git or a bucket's client elsewhere.
type Key = (Package, Option<String>, Vec<(OsString, OsString)>);

/// Each download is in a temporary folder, since a run may write into an installed module. It comes
/// with the subfolder that its registry names.
#[derive(Default)]
pub(crate) struct ModuleCopies(Memo<Key, (Arc<TempDir>, PathBuf)>);

impl Installer<'_> {
    /// Makes `folder` with the whole package, and gives the module's subfolder in it. `announce` is
    /// called if that takes a download.
    pub(super) fn copy_package(
        &self,
        source: &Source,
        version: Option<&str>,
        folder: &Path,
        announce: impl FnOnce(),
    ) -> Result<PathBuf> {
        let variables = self.environment.variables_for_tools().map(|(a, b)| (a.into(), b.into()));
        let key = (source.package.clone(), version.map(Into::into), variables.collect());
        let (download, inner) = self.fetched.modules.0.get(key, || {
            announce();
            let download = private_folder()?;
            let whole = Source { package: source.package.clone(), subfolder: PathBuf::new() };
            let inner = self.fetch_module(&whole, version, &download.path().join(CONTENT))?;
            Result::<_>::Ok((Arc::new(download), inner))
        })?;
        files::copy_folder(&download.path().join(CONTENT), folder)
            .map_err(failed("write", folder))?;
        subfolder(folder, &inner.join(&source.subfolder))
    }
}

/// A repository's address may hold a password, which git writes into the checkout.
fn private_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("esker-module").tempdir().map_err(failed("write in", &std::env::temp_dir()))
}
