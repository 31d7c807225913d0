//! A root module that git ignores, because a tool such as Terragrunt has copied it from elsewhere.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use esker_value::Diagnostic;

use super::program::Git;

const IN_WORK_TREE: [&str; 5] = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];

/// All paths start at the repository's root.
pub(super) struct CopiedModule {
    /// The root module, and the folder that it is a copy of.
    folder: PathBuf,
    original: PathBuf,
    /// The top of the copy, and of what was copied. They may hold other modules too.
    pub top: PathBuf,
    pub original_top: PathBuf,
}

pub(super) fn is_ignored(git: &Git, folder: &str) -> Result<bool, Diagnostic> {
    let is_matched = folder != "."
        && git.status(&["check-ignore", "--quiet", "--no-index", "--", &format!("./{folder}")])
            == Some(0);
    Ok(is_matched
        && !git.paths(&IN_WORK_TREE)?.iter().any(|it| it.parent() == Some(Path::new(folder))))
}

fn is_configuration(path: &Path) -> bool {
    super::has_extension(path, &["tf", "tofu"])
}

impl CopiedModule {
    /// The original is the folder with the most configuration files, of those whose files are all in
    /// `folder` as they are. `None` if there is no such folder, or several.
    pub fn find(git: &Git, folder: &Path) -> Result<Option<Self>, Diagnostic> {
        let mut modules = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
        for path in git
            .paths(&IN_WORK_TREE)?
            .into_iter()
            .filter(|it| is_configuration(it) && git.folder().join(it).exists())
        {
            modules.entry(path.parent().unwrap_or(&path).into()).or_default().push(path);
        }
        let read = |path: &Path| fs::read(git.folder().join(path)).ok();
        let is_copied = |path: &PathBuf| {
            path.file_name()
                .and_then(|name| read(&folder.join(name)))
                .is_some_and(|it| Some(it) == read(path))
        };
        modules.retain(|_, files| files.iter().all(is_copied));
        let most = modules.values().map(Vec::len).max();
        modules.retain(|_, files| Some(files.len()) == most);
        let Some((original, _)) = modules.pop_first().filter(|_| modules.is_empty()) else {
            return Ok(None);
        };
        let (mut top, mut original_top) = (folder.to_owned(), original.clone());
        while top.file_name() == original_top.file_name() && top.pop() && original_top.pop() {}
        Ok(Some(Self { folder: folder.into(), original, top, original_top }))
    }

    /// Whether a change to this file can have changed what the tool adds to the copy, or its inputs.
    pub fn may_steer(&self, path: &Path) -> bool {
        let parent = path.parent().unwrap_or(path);
        match is_configuration(path) {
            true => parent != self.original && self.folder.starts_with(parent),
            false => !path.starts_with(&self.original) || super::has_extension(path, &["hcl"]),
        }
    }
}
