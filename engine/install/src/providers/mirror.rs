//! Filling a folder that serves as a filesystem mirror and, behind a web server, as a network mirror.

use std::path::Path;

use esker_value::{Diagnostic, Diagnostics};
use serde_json::{Value as Json, json};

use super::cache::Shelf;
use super::lock::Entry;
use super::origin::{Location, Offer};
use super::{LockFile, Origin, ProviderOptions, Release, Wanted};
use crate::files::{self, ShownPath, failed};
use crate::{Installer, Result};

impl Installer<'_> {
    /// The packages come from their registries. What the folder has already stays listed.
    pub fn mirror_providers(
        &self,
        all: &[Wanted],
        lock: &LockFile,
        platforms: &[String],
        folder: &Path,
    ) -> Result<(), Diagnostics> {
        let options =
            ProviderOptions { origins: &[Origin::Registry], upgrades: false, may_write_lock: true };
        let mirror = |wanted: &Wanted| {
            let (source, (entry, _)) = (&wanted.source, self.entry_for(wanted, lock, &options)?);
            let folder = ShownPath::new(&self.environment, folder).join(source.to_string());
            for platform in platforms {
                self.mirror_package(
                    Release { source, version: &entry.version, platform },
                    &entry,
                    &folder,
                )?;
            }
            list(&folder.join("index.json"), ["versions", &entry.version.to_string()], json!({}))
        };
        let errors =
            all.iter().filter_map(|wanted| Some(wanted.explain("mirror", mirror(wanted).err()?)));
        errors.collect::<Diagnostics>().or_ok(())
    }

    fn mirror_package(
        &self,
        release: Release<'_>,
        locked: &Entry,
        folder: &ShownPath,
    ) -> Result<()> {
        let (Release { source, version, platform }, network) = (release, self.network()?);
        let offer = Origin::Registry.offer(network, release, self.reporter)?;
        let Some(offer @ Offer { location: Location::Remote(url), .. }) = &offer else {
            return Err(Diagnostic::error(format!(
                "There is no package of {version} for {platform}"
            )));
        };
        let name = format!("terraform-provider-{}_{version}_{platform}.zip", source.name);
        let (target, shelf) = (
            folder.join(&name),
            Shelf::open(&network.settings.cache()?, &self.fetched.packages, release)?,
        );
        let scratch = files::draft_folder(&target)?;
        let draft = scratch.path().join("zip");
        let package = self.download(release, (url, offer), &shelf, &draft)?;
        let package = package.ok_or_else(|| {
            Diagnostic::error("The download does not match the checksum from its registry")
        })?;
        // A lock file that was made from a mirror has checksums only for the platform that made it.
        if locked.hashes.iter().any(|it| it.starts_with("zh:")) && !locked.admits(&package.hashes) {
            return Err(Diagnostic::error(format!(
                "The package of {version} matches none of the lock file's checksums"
            )));
        }
        std::fs::rename(&draft, &target.absolute).map_err(failed("write", &target.shown))?;
        let hashes = Vec::from_iter(package.hashes.iter().filter(|it| it.starts_with("h1:")));
        list(
            &folder.join(format!("{version}.json")),
            ["archives", platform],
            json!({ "url": name, "hashes": hashes }),
        )
    }
}

/// Adds an entry to one of the network mirror protocol's documents.
fn list(path: &ShownPath, [table, key]: [&str; 2], entry: Json) -> Result<()> {
    let earlier: Json = files::read_record(&path.absolute);
    let mut entries = earlier[table].as_object().cloned().unwrap_or_default();
    entries.insert(key.into(), entry);
    files::write_record(path, &json!({ table: entries }))
}
