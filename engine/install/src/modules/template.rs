//! `init -from-module`: a copy of a module as the start of a new root module.

use std::path::Path;

use esker_lang::Constraints;
use esker_value::Diagnostic;

use super::fetch::subfolder;
use super::source::{Package, Source};
use crate::files::{self, failed};
use crate::{Installer, Result};

/// They belong to the checkout or the installation, and not to the module.
const LEFT_OUT: [&str; 3] = [".git", ".hg", ".terraform"];

impl Installer<'_> {
    /// Copies a module into the root module's folder, and overwrites nothing.
    pub fn copy_module(&self, written: &str) -> Result<()> {
        if written.starts_with("./") || written.starts_with("../") {
            return self.copy_files(&self.environment.resolve(written));
        }
        let (source, scratch) = (Source::parse(written)?, tempfile::tempdir()?);
        let package = scratch.path().join("package");
        let version = match &source.package {
            Package::Folder(folder) => {
                return self.copy_files(&folder.join(subfolder(folder, &source.subfolder)?));
            }
            Package::Registry { host, name } => {
                Some(self.choose_module(host, name, &Constraints::default()))
            }
            _ => None,
        };
        let fetched = version
            .transpose()
            .and_then(|version| self.fetch_module(&source, version.as_deref(), &package));
        let inner = fetched.map_err(|error| {
            crate::caused(format!("Cannot copy the module from {}", source.package), error)
        })?;
        self.copy_files(&package.join(inner))
    }

    fn copy_files(&self, from: &Path) -> Result<()> {
        let (from, to) = (
            from.canonicalize().map_err(failed("read", from))?,
            self.environment.folder().canonicalize()?,
        );
        // The new root module may lie inside the module that it copies.
        let is_wanted =
            |name: &String| !LEFT_OUT.contains(&name.as_str()) && !to.starts_with(from.join(name));
        let names = Vec::from_iter(files::names_in(&from).filter(is_wanted));
        if let Some(taken) = names.iter().find(|name| to.join(name).symlink_metadata().is_ok()) {
            return Err(Diagnostic::error(format!(
                "The module has `{taken}`, which already exists in this folder"
            ))
            .help("use an empty folder"));
        }
        names.iter().try_for_each(|name| {
            let (from, to) = (from.join(name), to.join(name));
            let copied = if from.is_dir() {
                files::copy_folder(&from, &to)
            } else {
                std::fs::copy(&from, &to).map(drop)
            };
            copied.map_err(failed("copy", Path::new(name)))
        })
    }
}
