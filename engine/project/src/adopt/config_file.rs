//! The file that `-generate-config-out` names.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use esker_value::{Diagnostic, Environment, Source};

const HEADING: &str =
    "# Esker generated this file from the objects that it imports. Review it before you apply.\n";

pub struct ConfigFile {
    name: PathBuf,
    path: PathBuf,
}

impl ConfigFile {
    /// Fails if the file exists, or if its name would change which of the folder's files are read.
    pub fn new(environment: &Environment, name: &Path) -> Result<Self, Diagnostic> {
        let this = Self { name: name.into(), path: environment.resolve(name) };
        if this.path.symlink_metadata().is_ok() {
            let error = Diagnostic::error(format!("`{}` already exists", name.display()));
            return Err(error.help("`-generate-config-out` never overwrites a file, so choose another name or remove this file"));
        }
        if !this.path.with_file_name("").is_dir() {
            return Err(this.unwritable("its folder does not exist"));
        }
        esker_lang::check_new_file(&this.path).map(|()| this)
    }

    /// As the user wrote it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The file as it will be with these blocks.
    pub(super) fn with<'a>(&self, blocks: impl IntoIterator<Item = &'a String>) -> &'static Source {
        let parts =
            Vec::from_iter([HEADING].into_iter().chain(blocks.into_iter().map(String::as_str)));
        let name = self.name.strip_prefix(".").unwrap_or(&self.name);
        Source::new(name.to_string_lossy(), parts.join("\n"))
    }

    /// It leaves no part of a file behind.
    pub(super) fn write(&self, source: &Source) -> Result<(), Diagnostic> {
        let mut file = File::create_new(&self.path).map_err(|error| self.unwritable(error))?;
        file.write_all(source.text().as_bytes()).and_then(|()| file.sync_all()).map_err(|error| {
            let _ = std::fs::remove_file(&self.path);
            self.unwritable(error)
        })
    }

    fn unwritable(&self, cause: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(format!("Cannot write `{}`: {cause}", self.name.display()))
    }
}
