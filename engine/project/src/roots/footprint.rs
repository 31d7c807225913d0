//! The files on which a root module's plan may depend.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use esker_lang::{InputFlag, Partial, Survey};
use esker_value::{Environment, without_dots};

use super::place::absolute;
use crate::paths::real;

/// All paths are absolute.
pub(super) struct Footprint {
    modules: BTreeSet<PathBuf>,
    /// Each may be a folder.
    paths: BTreeSet<Partial>,
    is_complete: bool,
}

impl Footprint {
    pub fn new(survey: &Survey, environment: &Environment, flags: &[InputFlag]) -> Self {
        let (folder, profile) = (environment.folder(), environment.profile());
        let flagged = flags
            .iter()
            .filter_map(|it| if let InputFlag::File(it) = it { Some(&**it) } else { None });
        let variables = profile.iter().flat_map(|it| &it.variable_files).map(PathBuf::as_path);
        let backends = profile.iter().flat_map(|it| &it.backend_settings).map(Path::new);
        let named = flagged.chain(variables).chain(backends).map(|it| folder.join(it));
        let read = survey.paths.iter().filter_map(|it| Some(folder.join(it.known()?)));
        // A change may be to a link, or to what it leads to.
        let files = named.chain(read).flat_map(|it| [real(&it), without_dots(&it)]);
        let open =
            survey.paths.iter().filter(|it| it.known().is_none()).map(|it| absolute(it, folder));
        let paths = files.map(|it| (&*it.to_string_lossy()).into()).chain(open).collect();
        Self { modules: survey.modules.clone(), paths, is_complete: survey.is_complete }
    }

    /// The first of `changes` that may matter. `all_modules` are the folders with configuration:
    /// a file belongs to the nearest of those above it.
    pub fn touched_by<'a>(
        &self,
        changes: &'a [PathBuf],
        all_modules: &BTreeSet<PathBuf>,
    ) -> Option<&'a Path> {
        let entries = self
            .modules
            .iter()
            .flat_map(|it| std::fs::read_dir(it).into_iter().flatten().flatten());
        let links = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_symlink()));
        let linked = Vec::from_iter(links.flat_map(|link| {
            let first = link
                .path()
                .read_link()
                .map(|it| without_dots(&link.path().with_file_name("").join(it)));
            first.into_iter().flat_map(|it| [real(&it), it])
        }));
        // The change may be to a submodule, or to a link, above the path.
        let overlap = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
        let touches = |change: &&PathBuf| {
            let owner = change
                .ancestors()
                .find(|it| self.modules.contains(*it) || all_modules.contains(*it));
            let may_be = |path: &Partial| match path.known() {
                Some(known) => overlap(change, Path::new(known)),
                None => {
                    Path::new(path.start()).starts_with(change)
                        || change
                            .ancestors()
                            .any(|it| path.may_equal(&(&*it.to_string_lossy()).into()))
                }
            };
            !self.is_complete
                || owner.is_some_and(|it| self.modules.contains(it))
                || self.modules.iter().any(|it| it.starts_with(real(change)))
                || linked.iter().any(|it| overlap(change, it))
                || self.paths.iter().any(may_be)
        };
        changes.iter().find(touches).map(PathBuf::as_path)
    }

    pub fn names(&self, file: &Path) -> bool {
        self.paths.contains(&(&*file.to_string_lossy()).into())
    }
}
