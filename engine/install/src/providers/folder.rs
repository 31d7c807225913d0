//! What a filesystem mirror holds.

use std::path::{Path, PathBuf};

use esker_value::ProviderSource;

use super::origin::Location;
use super::{Release, parse_version};
use crate::files::names_in;

/// The provider's folders in a mirror. As with the peers, their names may be in any case.
pub fn folders_of(mirror: &Path, source: &ProviderSource) -> Vec<PathBuf> {
    let step = |folders: Vec<PathBuf>, part: &str| {
        let matching = |folder: PathBuf| {
            let names = names_in(&folder).filter(|name| name.eq_ignore_ascii_case(part));
            names.map(move |name| folder.join(name)).filter(|it| it.is_dir())
        };
        folders.into_iter().flat_map(matching).collect()
    };
    [&*source.host, &source.namespace, &source.name].into_iter().fold(vec![mirror.into()], step)
}

/// One release in a mirror.
struct Entry {
    version: String,
    path: PathBuf,
    /// The platform of a zip. A folder has a subfolder for each platform.
    platform: Option<String>,
}

fn entries(mirror: &Path, source: &ProviderSource) -> Vec<Entry> {
    let stem = format!("terraform-provider-{}_", source.name);
    let entry = |folder: &Path, name: String| {
        let path = folder.join(&name);
        if path.is_dir() {
            return Some(Entry { version: name, path, platform: None });
        }
        let rest = name.get(..stem.len()).filter(|it| it.eq_ignore_ascii_case(&stem));
        let (version, ending) = rest.and_then(|it| name[it.len()..].split_once('_'))?;
        let platform = ending.to_lowercase().strip_suffix(".zip")?.to_owned();
        Some(Entry { version: version.into(), path, platform: Some(platform) })
    };
    let in_folder = |folder: PathBuf| names_in(&folder).filter_map(move |it| entry(&folder, it));
    let mut entries: Vec<_> = folders_of(mirror, source).into_iter().flat_map(in_folder).collect();
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    entries
}

/// The versions as the mirror spells them.
pub fn versions(mirror: &Path, source: &ProviderSource) -> Vec<String> {
    entries(mirror, source).into_iter().map(|it| it.version).collect()
}

pub fn find(mirror: &Path, release: Release<'_>) -> Option<Location> {
    let entries = entries(mirror, release.source).into_iter();
    let is_it = |it: &Entry| parse_version(&it.version).as_ref() == Some(release.version);
    entries.filter(is_it).find_map(|Entry { path, platform, .. }| match platform {
        Some(platform) => (platform == release.platform).then_some(Location::Zip(path)),
        None => Some(path.join(release.platform)).filter(|it| it.is_dir()).map(Location::Unpacked),
    })
}
