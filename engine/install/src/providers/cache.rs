//! The unpacked zips that all folders share. Each is named by its zip's hash, appears by one
//! rename and never changes, so a run can use one while another run installs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::Release;
use super::package::{Package, Packages, content_hash};
use crate::Result;
use crate::archive::{self, Format};
use crate::files::{self, ShownPath, failed};

const CONTENT: &str = "package";
/// The content's hash from when it was unpacked, by which damage shows.
const RECEIPT: &str = "h1";

/// The packages of one release on one platform. A mirror may have another build than a registry.
pub struct Shelf<'a> {
    known: &'a Packages,
    folder: PathBuf,
    /// Held until it is dropped, so that two runs download a package once.
    _lock: File,
}

impl<'a> Shelf<'a> {
    pub fn open(
        cache: &Path,
        known: &'a Packages,
        Release { source, version, platform }: Release<'_>,
    ) -> Result<Self> {
        let folder = cache.join(format!("{source}/{version}/{platform}"));
        let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock")));
        let lock = lock.and_then(|lock| lock.lock().map(|()| lock));
        Ok(Self { known, _lock: lock.map_err(failed("write in", &folder))?, folder })
    }

    /// An undamaged package that has one of the hashes.
    pub fn find(&self, wanted: &BTreeSet<String>) -> Option<Package> {
        files::names_in(&self.folder).find_map(|sum| {
            let receipt = fs::read_to_string(self.folder.join(&sum).join(RECEIPT)).ok()?;
            let folder = self.folder.join(&sum).join(CONTENT);
            let hashes = BTreeSet::from([format!("zh:{sum}"), receipt.clone()]);
            let is_wanted = !sum.starts_with('.') && !hashes.is_disjoint(wanted);
            (is_wanted && self.known.content_hash(&folder).ok()? == receipt)
                .then_some(Package { folder, hashes })
        })
    }

    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        files::draft_folder(&ShownPath::of_absolute(self.folder.join(CONTENT)))
    }

    /// `sum` is the zip's SHA-256.
    pub fn add(&self, zip: &Path, sum: &str, provider: &str) -> Result<Package> {
        let zip_hash = format!("zh:{sum}");
        if let Some(known) = self.find(&[zip_hash.clone()].into()) {
            return Ok(known);
        }
        let scratch = self.scratch()?;
        let draft = scratch.path().join("entry");
        fs::create_dir(&draft).map_err(failed("write", &draft))?;
        let sums = archive::unpack_with_sums(zip, Format::Zip, &draft.join(CONTENT))?;
        let hash = content_hash(&draft.join(CONTENT), &sums)?;
        let mut package = Package { folder: draft.join(CONTENT), hashes: [hash.clone()].into() };
        let executable = package.executable(provider)?;
        files::make_executable(&executable).map_err(failed("write", &executable))?;
        files::replace(&ShownPath::of_absolute(draft.join(RECEIPT)), &hash)?;
        files::replace_folder(&ShownPath::of_absolute(self.folder.join(sum)), &draft)?;
        self.known.note_content(&self.folder.join(sum).join(CONTENT), hash);
        package.hashes.insert(zip_hash);
        Ok(Package { folder: self.folder.join(sum).join(CONTENT), ..package })
    }
}
