//! Telling the folders of root modules from those of other modules, and from Terragrunt's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use esker_lang::{
    ModuleFolder, ModuleFolders, Partial, is_hcl_file, is_terraform_file, terragrunt_source,
};
use esker_state::RowBackend;
use esker_store::local::{STATE_FILE, WORKSPACE_FOLDER};
use esker_value::{Diagnostic, Diagnostics};

use super::threads;
use crate::paths::real;

const UNIT: &str = "terragrunt.hcl";
const SKIPPED: [&str; 2] = ["node_modules", WORKSPACE_FOLDER];

/// All paths are absolute.
#[derive(Default)]
pub(super) struct Scan {
    /// Each folder with configuration files.
    pub modules: BTreeSet<PathBuf>,
    pub roots: Vec<RootFolder>,
    pub warnings: Diagnostics,
}

pub(super) struct RootFolder {
    pub path: PathBuf,
    /// Whether it has a backend or a state, and so is a root even if another folder calls it.
    pub is_certain: bool,
}

#[derive(Default)]
struct Listing {
    /// Those that may have configuration, each with whether it has Terraform's files.
    folders: Vec<(PathBuf, bool)>,
    units: BTreeSet<PathBuf>,
    hcl_files: Vec<PathBuf>,
    /// The folders to which links from other folders' configuration files lead.
    linked: BTreeSet<PathBuf>,
    test_folders: BTreeSet<PathBuf>,
    warnings: Diagnostics,
}

impl Scan {
    /// It follows no link to a folder, and passes over hidden and `ignored` folders.
    pub fn of(top: &Path, ignored: &BTreeSet<PathBuf>, parsed: &ModuleFolders) -> Self {
        let listing = Listing::of(top, ignored);
        let read = threads::map(&listing.folders, |(path, _)| parsed.get(path));
        // Other tools have `.hcl` files too.
        let modules = listing
            .folders
            .iter()
            .zip(&read)
            .filter(|((_, is_terraforms), it)| *is_terraforms || has_blocks(it));
        let modules = Vec::from_iter(modules.map(|((path, _), folder)| (path, folder)));
        let calls = modules
            .iter()
            .flat_map(|(path, it)| it.local_sources().map(|source| path.join(source)));
        let called = BTreeSet::from_iter(calls.map(|path| real(&path)));
        let terragrunts = listing.terragrunts();
        let roots = modules.iter().filter_map(|&(path, folder)| {
            let backend = folder.module.backend.as_ref();
            let names = [RowBackend::FILE_NAME, STATE_FILE, WORKSPACE_FOLDER];
            let has_state = names.iter().any(|it| path.join(it).symlink_metadata().is_ok());
            let says_where = backend.is_some_and(|it| !it.settings.is_empty());
            let below_top = path.strip_prefix(top).unwrap_or(path);
            let is_among_modules = below_top.iter().any(|it| it == "modules");
            // Terragrunt fills in an empty `backend` block.
            let is_terragrunts =
                terragrunts.iter().any(|it| it.may_equal(&(&*path.to_string_lossy()).into()))
                    || (is_among_modules && !listing.units.is_empty());
            let is_helper = is_among_modules
                || called.contains(path)
                || listing.linked.contains(path)
                || path.ancestors().any(|it| listing.test_folders.contains(it));
            let is_root = match () {
                () if listing.units.contains(path) => false,
                () if has_state => true,
                () if listing.linked.contains(path) && !has_blocks(folder) => false,
                () if says_where => true,
                () if is_terragrunts => false,
                () => backend.is_some() || (!is_helper && (has_blocks(folder) || !folder.is_whole)),
            };
            is_root.then(|| RootFolder {
                path: path.clone(),
                is_certain: has_state || backend.is_some(),
            })
        });
        let roots = roots.collect();
        Self {
            roots,
            modules: modules.iter().map(|it| it.0.clone()).collect(),
            warnings: listing.warnings,
        }
    }
}

fn has_blocks(ModuleFolder { module, .. }: &ModuleFolder) -> bool {
    !(module.resources.is_empty() && module.calls.is_empty() && module.outputs.is_empty())
}

impl Listing {
    fn of(top: &Path, ignored: &BTreeSet<PathBuf>) -> Self {
        let (mut listing, mut pending) = (Self::default(), vec![top.to_owned()]);
        while let Some(folder) = pending.pop() {
            match listing.add(&folder) {
                Ok(inner) => pending.extend(inner.into_iter().filter(|it| !ignored.contains(it))),
                Err(error) => listing.warnings.push(Diagnostic::warning(format!(
                    "Cannot look for root modules in `{}`: {error}",
                    folder.strip_prefix(top).unwrap_or(&folder).display()
                ))),
            }
        }
        listing.folders.sort();
        listing
    }

    /// Gives the folders inside it.
    fn add(&mut self, folder: &Path) -> std::io::Result<Vec<PathBuf>> {
        let (mut inner, mut has_terraforms, mut has_hcl) = (Vec::new(), false, false);
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            let (kind, path, name) = (entry.file_type()?, entry.path(), entry.file_name());
            let name = &*name.to_string_lossy();
            if kind.is_dir() {
                inner.extend((!name.starts_with('.') && !SKIPPED.contains(&name)).then_some(path));
            } else if is_terraform_file(name) {
                has_terraforms = true;
                let target = kind.is_symlink().then(|| path.canonicalize().ok()).flatten();
                self.linked.extend(
                    target.and_then(|it| Some(it.parent()?.to_owned())).filter(|it| it != folder),
                );
            } else if name.contains(".tftest.") || name.contains(".tofutest.") {
                self.test_folders.extend(folder.ends_with("tests").then(|| folder.into()));
            } else if name.starts_with(UNIT) || is_hcl_file(name) {
                has_hcl |= is_hcl_file(name);
                self.units
                    .extend([UNIT, "terragrunt.hcl.json"].contains(&name).then(|| folder.into()));
                self.hcl_files.push(path);
            }
        }
        self.folders.extend((has_terraforms || has_hcl).then(|| (folder.into(), has_terraforms)));
        Ok(inner)
    }

    /// The folders that Terragrunt's units name as their source.
    fn terragrunts(&self) -> Vec<Partial> {
        let files = self.hcl_files.iter().filter(|_| !self.units.is_empty());
        let folder_of = |file: &PathBuf| {
            let source = terragrunt_source(file)?;
            if let Some(path) = source.known() {
                return Some((&*real(&file.parent()?.join(path)).to_string_lossy()).into());
            }
            let names = source.end().split('/').filter(|it| !matches!(*it, "" | "." | ".."));
            let end =
                String::from_iter(names.map(|it| format!("{}{it}", std::path::MAIN_SEPARATOR)));
            (!end.is_empty()).then(|| Partial::ANY.then(&*end))
        };
        files.filter_map(folder_of).collect()
    }
}
