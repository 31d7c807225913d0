//! What a filesystem mirror holds.

use esker_value::ProviderSource;

use super::origin::Location;
use super::{Release, parse_version};
use crate::files::{ShownPath, names_in};

/// The provider's folders in a mirror. As in Terraform, their names may be in any case.
pub fn folders_of(mirror: &ShownPath, source: &ProviderSource) -> Vec<ShownPath> {
    let step = |folders: Vec<ShownPath>, part: &str| {
        let matching = |folder: ShownPath| {
            let names = names_in(&folder.absolute).filter(|name| name.eq_ignore_ascii_case(part));
            names.map(move |name| folder.join(name)).filter(|it| it.absolute.is_dir())
        };
        folders.into_iter().flat_map(matching).collect()
    };
    [&*source.host, &source.namespace, &source.name].into_iter().fold(vec![mirror.clone()], step)
}

/// One release in a mirror.
struct Entry {
    version: String,
    path: ShownPath,
    /// The platform of a zip. A folder has a subfolder for each platform.
    platform: Option<String>,
}

fn entries(mirror: &ShownPath, source: &ProviderSource) -> Vec<Entry> {
    let stem = format!("terraform-provider-{}_", source.name);
    let entry = |folder: &ShownPath, name: String| {
        let path = folder.join(&name);
        if path.absolute.is_dir() {
            return Some(Entry { version: name, path, platform: None });
        }
        let rest = name.get(..stem.len()).filter(|it| it.eq_ignore_ascii_case(&stem));
        let (version, ending) = rest.and_then(|it| name[it.len()..].split_once('_'))?;
        let platform = ending.to_lowercase().strip_suffix(".zip")?.to_owned();
        Some(Entry { version: version.into(), path, platform: Some(platform) })
    };
    let in_folder =
        |folder: ShownPath| names_in(&folder.absolute).filter_map(move |it| entry(&folder, it));
    let mut entries: Vec<_> = folders_of(mirror, source).into_iter().flat_map(in_folder).collect();
    entries.sort_by(|a, b| a.path.shown.cmp(&b.path.shown));
    entries
}

/// The versions as the mirror spells them.
pub fn versions(mirror: &ShownPath, source: &ProviderSource) -> Vec<String> {
    entries(mirror, source).into_iter().map(|it| it.version).collect()
}

pub fn find(mirror: &ShownPath, release: Release<'_>) -> Option<Location> {
    let entries = entries(mirror, release.source).into_iter();
    let is_it = |it: &Entry| parse_version(&it.version).as_ref() == Some(release.version);
    entries.filter(is_it).find_map(|Entry { path, platform, .. }| match platform {
        Some(platform) => (platform == release.platform).then_some(Location::Zip(path)),
        None => Some(path.join(release.platform))
            .filter(|it| it.absolute.is_dir())
            .map(Location::Unpacked),
    })
}
