//! The three kinds of place that providers come from.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use esker_value::{Diagnostic, ProviderSource};
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::{Host, Url};

use super::{Release, folder, registry};
use crate::files::ShownPath;
use crate::network::{Network, resolve};
use crate::{Reporter, Result};

#[derive(Clone)]
pub enum Origin {
    /// A filesystem mirror, with zips or unpacked packages.
    Folder(PathBuf),
    Mirror(Url),
    /// The one that a provider's address names.
    Registry,
}

pub enum Location {
    Unpacked(ShownPath),
    Zip(ShownPath),
    Remote(Url),
}

/// One package, as its origin describes it.
pub struct Offer {
    pub location: Location,
    /// It has to match one of these, if there are any.
    pub hashes: BTreeSet<String>,
    /// Those of the release on every platform.
    pub siblings: BTreeSet<String>,
    /// The id of the key that signed the hashes.
    pub signer: Option<String>,
}

impl Offer {
    pub fn new(location: Location) -> Self {
        Self { location, hashes: BTreeSet::new(), siblings: BTreeSet::new(), signer: None }
    }
}

#[derive(Deserialize)]
struct Index {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Archives {
    archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize)]
struct Archive {
    url: String,
    hashes: Option<BTreeSet<String>>,
}

impl Origin {
    /// Nothing signs what a mirror says, so only https will do, unless it is on this machine.
    pub fn mirror(address: &str) -> Result<Self> {
        let is_safe = |url: &Url| match (url.scheme(), url.host()) {
            ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
            ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
            (scheme, _) => scheme == "https",
        };
        let url = Url::parse(address).ok().filter(is_safe);
        url.map(Self::Mirror)
            .ok_or_else(|| Diagnostic::error("A network mirror needs an https address"))
    }

    /// As they are spelled there.
    pub(super) fn versions(
        &self,
        network: &Network,
        source: &ProviderSource,
        reporter: &dyn Reporter,
    ) -> Result<Vec<String>> {
        let ProviderSource { host, namespace, name } = source;
        Ok(match self {
            Self::Registry => registry::versions(network, source, reporter)?,
            Self::Mirror(url) => {
                let index =
                    network.json(&network.api_at(url)?, &[host, namespace, name, "index.json"])?;
                index
                    .into_iter()
                    .flat_map(|(_, index): (_, Index)| index.versions.into_keys())
                    .collect()
            }
            Self::Folder(mirror) => {
                folder::versions(&ShownPath::new(&network.settings.environment, mirror), source)
            }
        })
    }

    pub(super) fn offer(
        &self,
        network: &Network,
        release: Release<'_>,
        reporter: &dyn Reporter,
    ) -> Result<Option<Offer>> {
        let Release { source: ProviderSource { host, namespace, name }, version, platform } =
            release;
        match self {
            Self::Registry => registry::offer(network, release, reporter),
            Self::Mirror(url) => {
                let path = [&**host, namespace, name, &format!("{version}.json")];
                let listing = network.json::<Archives>(&network.api_at(url)?, &path)?;
                let Some((document, mut listing)) = listing else { return Ok(None) };
                let Some(archive) = listing.archives.remove(platform) else { return Ok(None) };
                let offer = Offer::new(Location::Remote(resolve(&document, &archive.url)?));
                Ok(Some(Offer { hashes: archive.hashes.unwrap_or_default(), ..offer }))
            }
            Self::Folder(mirror) => {
                let mirror = ShownPath::new(&network.settings.environment, mirror);
                Ok(folder::find(&mirror, release).map(Offer::new))
            }
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => write!(f, "`{}`", folder.display()),
            Self::Mirror(url) => write!(f, "the mirror at {}", url.host_str().unwrap_or_default()),
            Self::Registry => f.write_str("its registry"),
        }
    }
}
