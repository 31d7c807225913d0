//! Comparing paths, and finding the way from one root module to another.

use std::path::{Path, PathBuf};

use esker_value::without_dots;

/// With the links followed, as far as the path exists.
pub(crate) fn real(path: &Path) -> PathBuf {
    let found = path.ancestors().find_map(|it| Some((it, it.canonicalize().ok()?)));
    let joined = found.and_then(|(start, real)| Some(real.join(path.strip_prefix(start).ok()?)));
    without_dots(&joined.unwrap_or_else(|| path.into()))
}

pub(crate) fn shared_depth(a: &Path, b: &Path) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The way from one absolute path to another, with `/` between the names.
pub(crate) fn way(from: &Path, to: &Path) -> String {
    let shared = shared_depth(from, to);
    let up = from.iter().skip(shared).map(|_| "..".into());
    let names = Vec::from_iter(up.chain(to.iter().skip(shared).map(|it| it.to_string_lossy())));
    if names.is_empty() { ".".into() } else { names.join("/") }
}

/// The top of the git repository that a folder is in, or else that folder. It needs no git.
pub(crate) fn repository_top(folder: &Path) -> &Path {
    folder.ancestors().find(|it| it.join(".git").exists()).unwrap_or(folder)
}
