//! The root modules as they are at the merge base.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use esker_forge::Base;
use esker_lang::ModuleFolders;
use esker_value::{Diagnostic, Diagnostics, Environment};

use super::affected::repository;
use super::root::Root;
use super::scan::Scan;
use super::settings::Settings;
use super::survey::Roots;
use crate::paths::way;
use crate::result::Result;

/// Within the checkout, an empty tree for the roots that the base does not have.
const NOWHERE: &str = ".esker-nowhere";

pub(super) struct BaseRoots {
    pub checkout: Base,
    work_tree: PathBuf,
    top: Environment,
    settings: Settings,
    /// By their paths in the work tree.
    modules: BTreeSet<PathBuf>,
    roots: Vec<PathBuf>,
}

impl BaseRoots {
    pub fn new(roots: &Roots<'_>, revision: &str) -> Result<Self> {
        let repository = repository(&roots.top)?;
        let (checkout, work_tree) = (repository.base(revision)?, repository.root().to_owned());
        if checkout.fidelity != esker_forge::Fidelity::Exact {
            return Err(Diagnostic::error(
                "Git ignores this folder, so `-all` has no base revision to compare with",
            )
            .into());
        }
        let top = roots.top.at_revision(work_tree.clone(), checkout.root().into());
        // The branch may be what mends the file.
        let settings = Settings::find(&top).or_else(|_| Settings::find(&roots.top))?;
        let scan = Scan::of(&checkout.folder(), &BTreeSet::new(), &ModuleFolders::default());
        let in_work_tree =
            |path: &Path| Some(work_tree.join(path.strip_prefix(checkout.root()).ok()?));
        let modules = scan.modules.iter().filter_map(|it| in_work_tree(it)).collect();
        let roots = scan.roots.iter().filter_map(|it| in_work_tree(&it.path)).collect();
        Ok(Self { checkout, work_tree, top, settings, modules, roots })
    }

    /// Whether the branch adds the root.
    pub fn lacks(&self, root: &Root) -> bool {
        let mut blocks =
            self.settings.roots.iter().filter(|it| it.folder == root.folder()).peekable();
        let name = root.environment.profile().and_then(|it| it.name.as_ref());
        !self.modules.contains(root.folder())
            || (blocks.peek().is_some()
                && name.is_some()
                && blocks.all(|it| it.name.as_ref() != name))
    }

    /// The root's folder in the checkout, and an environment that leads there. It has the variables
    /// and the variable files that the base gives the root.
    pub fn of(&self, root: &Root) -> Result<(Base, Environment)> {
        let folder = way(&self.work_tree, root.folder());
        let plain = self.top.started_in(root.folder());
        if self.lacks(root) {
            let nowhere =
                plain.at_revision(self.work_tree.clone(), self.checkout.root().join(NOWHERE));
            return Ok((self.checkout.for_folder(&format!("{NOWHERE}/{folder}"))?, nowhere));
        }
        let name = root.environment.profile().and_then(|it| it.name.as_ref());
        let block = self
            .settings
            .roots
            .iter()
            .find(|it| it.folder == root.folder() && it.name.as_ref() == name);
        let environment = match (block, root.environment.profile()) {
            (Some(block), _) => block.environment(&self.top),
            (None, None) => plain,
            // Until this branch, scripts will have passed the same.
            (None, Some(profile)) => {
                let mut profile = profile.clone();
                profile.variable_files.retain(|it| plain.resolve(it).exists());
                root.environment
                    .at_revision(self.work_tree.clone(), self.checkout.root().into())
                    .with_profile(profile)
            }
        };
        Ok((self.checkout.for_folder(&folder)?, environment))
    }

    /// A warning for each root that the branch takes away, since nothing plans its objects any more.
    pub fn removed(&self, roots: &Roots<'_>) -> Diagnostics {
        let top = roots.top.folder();
        let blocks = self.settings.roots.iter().filter(|it| it.folder.starts_with(top));
        let named = blocks
            .filter_map(|it| it.name.clone())
            .filter(|name| roots.all().iter().all(|it| it.name != *name));
        let is_gone = |it: &&PathBuf| {
            !roots.modules.contains(*it) && self.settings.exclusions_of(it).is_empty()
        };
        let warning = |name: String| {
            Diagnostic::warning(format!("This branch removes the root module `{name}`"))
                .detail("No apply will destroy its resources, unless another root module uses its state.")
                .help("destroy the resources first, or move them with `esker state mv -to`")
        };
        self.roots.iter().filter(is_gone).map(|it| way(top, it)).chain(named).map(warning).collect()
    }
}
