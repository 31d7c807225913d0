//! An unpacked provider, and the hashes by which a lock file knows it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_value::Diagnostic;
use sha2::{Digest, Sha256};
use url::Url;

use crate::Result;
use crate::archive::Sums;
use crate::files::{self, ShownPath, failed};
use crate::memo::Memo;

/// What this session has found out about packages, since hashing a large one takes seconds.
#[derive(Default)]
pub(crate) struct Packages {
    /// The `h1:` hash of each folder, and the SHA-256 of each zip in a filesystem mirror.
    hashes: Memo<PathBuf, String>,
    /// By the cache's folder and the address, with the hashes that the package had to match.
    pub(super) downloads: Memo<(PathBuf, Url, BTreeSet<String>), Package>,
}

impl Packages {
    pub(super) fn content_hash(&self, folder: &Path) -> Result<String> {
        self.hashes.get(real(folder), || content_hash(folder, &Sums::new()))
    }

    pub(super) fn zip_sum(&self, zip: &ShownPath) -> Result<String> {
        self.hashes.get(real(&zip.absolute), || files::sha256(zip))
    }

    /// For a folder that has just been unpacked and hashed.
    pub(super) fn note_content(&self, folder: &Path, hash: String) {
        self.hashes.set(real(folder), hash);
    }

    /// `folder` is an absolute path.
    pub(super) fn in_folder(&self, folder: &Path) -> Result<Package> {
        let folder = folder.components().collect::<PathBuf>();
        Ok(Package { hashes: [self.content_hash(&folder)?].into(), folder })
    }
}

/// Each root module may spell the way to a mirror differently.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or(path.into())
}

#[derive(Clone)]
pub struct Package {
    pub folder: PathBuf,
    /// `h1:` of its files, and `zh:` of the zip if it came in one.
    pub hashes: BTreeSet<String>,
}

impl Package {
    pub fn executable(&self, provider: &str) -> Result<PathBuf> {
        let stem = format!("terraform-provider-{provider}");
        let is_it = |name: &String| {
            name.strip_prefix(&stem).is_some_and(|it| it.is_empty() || it.starts_with(['_', '.']))
                && self.folder.join(name).is_file()
        };
        let name = files::names_in(&self.folder).filter(is_it).min();
        let missing =
            || Diagnostic::error(format!("The provider's package has no executable `{stem}`"));
        Ok(self.folder.join(name.ok_or_else(missing)?))
    }
}

/// The hash of a listing with the hash and the name of each file. Files in `known` are not read.
pub fn content_hash(folder: &Path, known: &Sums) -> Result<String> {
    let (mut sums, mut pending) = (BTreeMap::new(), vec![String::new()]);
    while let Some(prefix) = pending.pop() {
        let inner = folder.join(&prefix);
        for entry in fs::read_dir(&inner).map_err(failed("read", &inner))? {
            let entry = entry.map_err(failed("read", &inner))?;
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(format!("{name}/"));
            } else if let Some(sum) =
                entry.path().strip_prefix(folder).ok().and_then(|it| known.get(it))
            {
                sums.insert(name, sum.clone());
            } else {
                sums.insert(name, files::sha256(&ShownPath::of_absolute(entry.path()))?);
            }
        }
    }
    let listing: String = sums.iter().map(|(name, sum)| format!("{sum}  {name}\n")).collect();
    Ok(format!("h1:{}", BASE64_STANDARD.encode(Sha256::digest(listing))))
}
