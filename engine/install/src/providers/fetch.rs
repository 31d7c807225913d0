//! Choosing a provider's version, and getting its package.

use std::path::Path;
use url::Url;

use esker_value::Diagnostic;
use semver::Version;

use super::cache::Shelf;
use super::lock::Entry;
use super::origin::{Location, Offer};
use super::package::Package;
use super::{Origin, Release, Wanted, parse_version};
use crate::files::ShownPath;
use crate::network::Caller;
use crate::{Installer, Result, files};

fn searched(origins: &[Origin]) -> String {
    let names: Vec<String> = origins.iter().map(ToString::to_string).collect();
    match names[..] {
        [] => "No method in `provider_installation` includes this provider.".into(),
        _ => format!("Esker looked in {}.", names.join(", and in ")),
    }
}

impl Installer<'_> {
    /// The newest version that is allowed.
    pub(super) fn choose(&self, wanted: &Wanted, origins: &[Origin]) -> Result<Version> {
        let mut versions = Vec::new();
        for origin in origins {
            let owner = format!("{} in {origin}", wanted.source);
            for name in origin.versions(self.network()?, &wanted.source, self.reporter)? {
                versions.extend(self.valid_version(parse_version(&name), &name, &owner));
            }
        }
        let allowed = versions.iter().filter(|&version| wanted.constraints.allows(&version.into()));
        let error = match (allowed.max(), versions.iter().max()) {
            (Some(version), _) => return Ok(version.clone()),
            (None, Some(newest)) => Diagnostic::error(format!(
                "No release matches the version constraint \"{}\"; the newest is {newest}",
                wanted.constraints
            )),
            (None, None) => Diagnostic::error("There is no such provider").help(
                "check its name, and its `source` in the `required_providers` of each module",
            ),
        };
        Err(error.detail(searched(origins)))
    }

    /// A package that an earlier run has unpacked, and that a lock file's entry knows.
    pub(super) fn cached(&self, release: Release<'_>, entry: &Entry) -> Result<Option<Package>> {
        let cache = self.network()?.settings.cache()?;
        let is_worth_a_look = cache.join(release.source.to_string()).is_dir();
        Ok(is_worth_a_look
            .then(|| Shelf::open(&cache, &self.fetched.packages, release))
            .transpose()?
            .and_then(|it| it.find(&entry.hashes)))
    }

    /// From the first origin that has it, checked against all that the origin says of it.
    pub(super) fn fetch(
        &self,
        release: Release<'_>,
        origins: &[Origin],
    ) -> Result<(Package, Offer)> {
        let (network, Release { source, version, platform }) = (self.network()?, release);
        let mut offers = origins
            .iter()
            .filter_map(|it| Some((it, it.offer(network, release, self.reporter).transpose()?)));
        let (origin, offer) = offers.next().ok_or_else(|| {
            Diagnostic::error(format!("There is no package of {version} for {platform}"))
                .detail(searched(origins))
        })?;
        let offer = offer?;
        if matches!(origin, Origin::Registry) && offer.signer.is_none() {
            let warning = Diagnostic::warning(format!("{source} {version} is not signed"));
            self.reporter
                .warn(warning.detail("The registry has no signing key for this provider."));
        }
        let known = &*self.fetched.packages;
        let shelf = || Shelf::open(&network.settings.cache()?, known, release);
        let mismatch =
            || Diagnostic::error(format!("The download does not match the checksum from {origin}"));
        let package = match &offer.location {
            Location::Unpacked(folder) => known.in_folder(&folder.absolute)?,
            Location::Zip(zip) => {
                shelf()?.add(&zip.absolute, &known.zip_sum(zip)?, &source.name)?
            }
            Location::Remote(url) => {
                let key = (network.settings.cache()?, url.clone(), offer.hashes.clone());
                known.downloads.get(key, || {
                    let shelf = shelf()?;
                    if let Some(package) = shelf.find(&offer.hashes) {
                        return Ok(package);
                    }
                    let scratch = shelf.scratch()?;
                    self.download(release, (url, &offer), &shelf, &scratch.path().join("zip"))?
                        .ok_or_else(mismatch)
                })?
            }
        };
        if offer.hashes.is_empty() || !offer.hashes.is_disjoint(&package.hashes) {
            Ok((package, offer))
        } else {
            Err(mismatch())
        }
    }

    /// Saves a package's zip at `zip`, and unpacks it. `None` if it is not what was offered.
    pub(super) fn download(
        &self,
        release: Release<'_>,
        (url, offer): (&Url, &Offer),
        shelf: &Shelf<'_>,
        zip: &Path,
    ) -> Result<Option<Package>> {
        let Release { source, version, platform } = release;
        self.reporter.note(&format!("- downloading {source} {version} for {platform}"));
        self.network()?.download(&Caller::default(), url.clone(), zip, self.reporter)?;
        let sum = files::sha256(&ShownPath::of_absolute(zip))?;
        // Where the zip's own hash is known, a wrong one is not even opened.
        let mut zip_sums = offer.hashes.iter().map(|hash| hash.strip_prefix("zh:"));
        let is_wrong =
            !offer.hashes.is_empty() && zip_sums.all(|it| it.is_some_and(|it| it != sum));
        (!is_wrong).then(|| shelf.add(zip, &sum, &source.name)).transpose()
    }
}
