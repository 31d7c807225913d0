//! Which executable `init` has checked for each provider, so that no other command has to hash one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use esker_value::{Diagnostic, Environment, ProviderSource};
use semver::Version;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::lock::{Entry, LockFile};
use super::package::Package;
use crate::files::ShownPath;
use crate::{Result, files};

const NAME: &str = "esker-providers.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Installed(pub(super) BTreeMap<String, Executable>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Executable {
    pub path: PathBuf,
    pub version: Version,
    pub(super) hashes: BTreeSet<String>,
    /// Stands for the path, the size and the time of the last change.
    stamp: String,
}

fn stamp(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let changed = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let facts = format!("{} {} {}", path.display(), metadata.len(), changed.as_nanos());
    Some(hex::encode(Sha256::digest(facts)))
}

impl Executable {
    pub(super) fn new(package: Package, provider: &str, version: Version) -> Result<Self> {
        let path = package.executable(provider)?;
        Ok(Self { stamp: stamp(&path).unwrap_or_default(), path, version, hashes: package.hashes })
    }

    /// The file for its schemas, under a name that changes whenever it does.
    pub fn schema_cache(&self, environment: &Environment) -> Option<PathBuf> {
        Some(files::user_cache(environment)?.join("schemas").join(&self.stamp))
    }

    /// Why it is not what a lock file's entry asks for.
    pub(super) fn objection(&self, entry: &Entry) -> Option<String> {
        if self.version != entry.version {
            Some(format!("The lock file has {}, but {} is installed.", entry.version, self.version))
        } else if !entry.admits(&self.hashes) {
            Some("The installed package matches none of the lock file's checksums.".into())
        } else if stamp(&self.path).is_none_or(|stamp| stamp != self.stamp) {
            Some(format!(
                "`{}` has been changed or deleted since it was verified.",
                self.path.display()
            ))
        } else {
            None
        }
    }
}

impl Installed {
    pub fn read(environment: &Environment, data_folder: &Path) -> Self {
        files::read_record(&environment.resolve_setting(data_folder.join(NAME)))
    }

    pub(super) fn write(&self, environment: &Environment, data_folder: &Path) -> Result<()> {
        files::write_record(&ShownPath::new(environment, data_folder.join(NAME)), self)
    }

    /// The provider under the address that it is locked by, and its executable.
    pub fn find(
        &self,
        lock: &LockFile,
        source: &ProviderSource,
    ) -> Result<(ProviderSource, &Executable)> {
        let error = Diagnostic::error(format!("The provider {source} is not installed"))
            .help("run `esker init`");
        let mut entries = lock.entries.iter().filter(|(locked, _)| locked.is_same_provider(source));
        let found = entries.find_map(|(it, entry)| Some((it, entry, self.0.get(&it.to_string())?)));
        let Some((locked, entry, executable)) = found else { return Err(error) };
        match executable.objection(entry) {
            Some(objection) => Err(error.detail(objection)),
            None => Ok((locked.clone(), executable)),
        }
    }
}
