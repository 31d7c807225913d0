//! A private copy of the repository as it was at one commit.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use esker_value::Diagnostic;
use tempfile::TempDir;

use super::copied::{self, CopiedModule};
use super::program::Git;
use super::{Repository, has_extension};

pub(super) const UNTRACKED: [&str; 4] = ["ls-files", "-z", "--others", "--exclude-standard"];

/// The copy is removed when this drops.
///
/// What git ignores, and untracked variable files, belong to neither side of a change. So the copy
/// has links to the work tree's, and must only be read.
#[derive(Clone, Debug)]
pub struct Base {
    /// The full id of the merge base.
    pub commit: String,
    /// Whether the copy and the work tree differ in a file that is neither configuration nor
    /// Markdown, such as a template. A new file counts unless git ignores it.
    pub other_files_differ: bool,
    pub fidelity: Fidelity,
    root: PathBuf,
    folder: PathBuf,
    _scratch: Arc<TempDir>,
}

/// How much is known of the root module at the base. Git knows less of a folder that it ignores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fidelity {
    Exact,
    /// Its files are the base's, but the tool that copied them may have given it other inputs.
    InputsUnknown,
    /// Its files are the work tree's, since the repository does not have their original.
    Unknown,
}

impl Base {
    /// The top of the copy, as a canonical path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The repository's folder within the copy. It exists even if the commit lacks it.
    pub fn folder(&self) -> PathBuf {
        self.folder.clone()
    }

    /// The same copy, for another root module that git tracks. `folder` starts at the top.
    pub fn for_folder(&self, folder: &str) -> Result<Self, Diagnostic> {
        Ok(Self { folder: make_folder(&self.root, folder).map_err(cannot_write)?, ..self.clone() })
    }

    pub(super) fn write(repository: &Repository, commit: String) -> Result<Self, Diagnostic> {
        let scratch = private_folder().map_err(cannot_write)?;
        let place = scratch.path().canonicalize().map_err(cannot_write)?;
        let mut copy =
            Checkout { index: place.join("index"), shared: Vec::new(), differing: Vec::new() };
        let root = place.join("tree");
        fs::create_dir(&root).map_err(cannot_write)?;
        copy.check_out(&repository.git, &commit, &root)?;
        let folder = make_folder(&root, repository.folder()).map_err(cannot_write)?;
        let is_ignored = copied::is_ignored(&repository.git, repository.folder())?;
        let copied = is_ignored
            .then(|| CopiedModule::find(&repository.git, repository.folder().as_ref()))
            .transpose()?
            .flatten();
        copied.iter().try_for_each(|it| link_original(&root, it)).map_err(cannot_write)?;
        for path in &copy.shared {
            let path = path.strip_prefix(repository.root())?;
            link(repository.root(), &root, path).map_err(cannot_write)?;
        }
        copied
            .iter()
            .try_for_each(|it| unlink_new_files(&root, it, &copy.differing))
            .map_err(cannot_write)?;
        let fidelity = match copied {
            None if is_ignored => Fidelity::Unknown,
            Some(module)
                if copy.differing.iter().any(|it| !is_prose(it) && module.may_steer(it)) =>
            {
                Fidelity::InputsUnknown
            }
            _ => Fidelity::Exact,
        };
        let other_files_differ = !copy.differing.iter().all(|path| is_configuration_or_prose(path));
        Ok(Self { commit, other_files_differ, fidelity, root, folder, _scratch: Arc::new(scratch) })
    }
}

/// What is learnt while the repository and its submodules are written out.
struct Checkout {
    index: PathBuf,
    /// Entries of the work tree that both sides see.
    shared: Vec<PathBuf>,
    differing: Vec<PathBuf>,
}

impl Checkout {
    fn check_out(&mut self, git: &Git, commit: &str, target: &Path) -> Result<(), Diagnostic> {
        let base = git.with_index(self.index.clone());
        base.output(&["read-tree", "--no-recurse-submodules", commit])?;
        base.output(&["checkout-index", "--all", &format!("--prefix={}/", target.display())])?;

        let names = ["-z", "--name-only", "--no-renames"];
        let edited = [&["diff", "--ignore-submodules=all"], &names[..]].concat();
        let added = [&["diff-index", "--cached", "--diff-filter=A"], &names[..], &[commit, "--"]];
        let (variables, new): (Vec<_>, _) =
            git.paths(&UNTRACKED)?.into_iter().partition(|path| has_extension(path, &["tfvars"]));
        self.differing.extend([base.paths(&edited)?, git.paths(&added.concat())?, new].concat());
        let ignored = git.paths(&[&UNTRACKED[..], &["--ignored", "--directory"]].concat())?;
        self.shared.extend(ignored.iter().chain(&variables).map(|path| git.folder().join(path)));

        let submodules = base.submodules()?;
        fs::remove_file(&self.index).map_err(cannot_write)?;
        for (path, commit) in submodules {
            let Some(submodule) = git.submodule(&path) else { continue };
            if submodule.commit(&commit).is_none() {
                return Err(lacks_commit(submodule.folder(), &commit));
            }
            self.check_out(&submodule, &commit, &target.join(path))?;
        }
        Ok(())
    }
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("esker-base-").tempdir()
}

/// Whatever stands in the way goes, unless it leads to a folder of the copy.
fn make_folder(root: &Path, folder: &str) -> io::Result<PathBuf> {
    let mut place = root.to_owned();
    for name in folder.split('/') {
        place.push(name);
        match place.canonicalize() {
            Ok(real) if real.is_dir() && real.starts_with(root) => place = real,
            _ => {
                if place.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
                    fs::remove_file(&place)?;
                }
                // Another root module's review may be making it too.
                fs::create_dir_all(&place)?;
            }
        }
    }
    Ok(place)
}

/// Gives a copied module the files that its original has in the base.
fn link_original(root: &Path, module: &CopiedModule) -> io::Result<()> {
    let (original, top) = (root.join(&module.original_top), root.join(&module.top));
    let entries = Vec::from_iter(fs::read_dir(&original).into_iter().flatten());
    entries.into_iter().try_for_each(|entry| link(&original, &top, entry?.file_name().as_ref()))
}

/// What only the branch has in the original has come along with the files that the tool adds.
fn unlink_new_files(root: &Path, module: &CopiedModule, differing: &[PathBuf]) -> io::Result<()> {
    for path in differing.iter().filter(|it| root.join(it).symlink_metadata().is_err()) {
        let Ok(inner) = path.strip_prefix(&module.original_top) else { continue };
        let link = root.join(&module.top).join(inner);
        // Behind a link to a folder lies the work tree, which must stay as it is.
        let is_own = link.parent().is_some_and(|it| it.canonicalize().is_ok_and(|real| real == it));
        if is_own && link.symlink_metadata().is_ok() {
            fs::remove_file(link)?;
        }
    }
    Ok(())
}

/// Links to an entry of the work tree. What the copy has already stays, and no link is followed.
fn link(work_tree: &Path, copy: &Path, path: &Path) -> io::Result<()> {
    let mut target = copy.to_owned();
    for name in path.parent().into_iter().flatten() {
        target.push(name);
        match target.symlink_metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => return Ok(()),
            Err(_) => fs::create_dir(&target)?,
        }
    }
    target.extend(path.file_name());
    let source: PathBuf = work_tree.join(path).components().collect();
    match target.symlink_metadata() {
        Ok(found) if found.is_dir() && source.is_dir() => fs::read_dir(source)?
            .try_for_each(|entry| link(work_tree, copy, &path.join(entry?.file_name()))),
        Ok(_) => Ok(()),
        Err(_) => symlink(&source, &target),
    }
}

fn symlink(source: &Path, target: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(source, target);
    // Windows keeps links for the privileged.
    #[cfg(not(unix))]
    if source.is_dir() {
        fs::create_dir(target)?;
        fs::read_dir(source)?.try_for_each(|entry| {
            let name = entry?.file_name();
            symlink(&source.join(&name), &target.join(&name))
        })
    } else {
        fs::copy(source, target).map(drop)
    }
}

fn is_configuration_or_prose(path: &Path) -> bool {
    has_extension(path, &["tf", "tofu", "hcl", "tfvars"]) || is_prose(path)
}

fn is_prose(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md" || extension == "markdown")
}

fn lacks_commit(submodule: &Path, commit: &str) -> Diagnostic {
    let folder = submodule.to_string_lossy();
    let quoted = shlex::try_quote(&folder).unwrap_or_default();
    Diagnostic::error(format!(
        "The submodule {folder} is missing the commit that the base revision uses"
    ))
    .help(format!("run `git -C {quoted} fetch origin {commit}`"))
}

fn cannot_write(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot write a temporary copy of the base revision: {error}"))
}
