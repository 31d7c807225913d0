//! Reading files that may be absent, and writing files that only their owner may read.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use esker_lang::{read_regular, unreadable};
use esker_state::RowBackend;
use esker_value::{Diagnostic, Environment};

/// `None` if there is no such file.
pub(crate) fn read_optional(
    environment: &Environment,
    path: &Path,
) -> Result<Option<String>, Diagnostic> {
    match read_regular(&environment.resolve(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(|error| unreadable(&path.to_string_lossy(), &error)),
    }
}

/// True as well where that cannot be told, as behind a broken link: it must not pass for no state.
pub(crate) fn has_content(path: &Path) -> bool {
    match path.metadata() {
        Ok(metadata) => metadata.len() > 0,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            path.is_symlink()
        }
        Err(_) => true,
    }
}

/// The paths in a folder, spelled as the folder is. A folder that cannot be read has none.
pub(crate) fn entries(environment: &Environment, folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(environment.resolve(folder)).into_iter().flatten().flatten();
    let paths = entries.map(|entry| folder.join(entry.file_name()));
    let mut paths = Vec::from_iter(paths.map(|it| it.strip_prefix(".").unwrap_or(&it).to_owned()));
    paths.sort();
    paths
}

/// Replaces a private file in one step, so that it is never seen cut short. It creates the folder too.
pub(crate) fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|error| error.error)
}

/// The file that `-out` names. It will hold secrets.
pub struct OutputFile {
    name: PathBuf,
    path: PathBuf,
}

impl OutputFile {
    /// One slip of the shell's completion must not cost the state or the configuration.
    pub fn new(environment: &Environment, name: &Path) -> Result<Self, Diagnostic> {
        let (path, last) =
            (environment.resolve(name), name.file_name().unwrap_or_default().to_string_lossy());
        let native = last.strip_suffix(".json").unwrap_or(&last);
        let is_input = [".tf", ".tofu", ".hcl", ".tfvars", ".tfstate"]
            .iter()
            .any(|ending| native.ends_with(ending));
        if last.starts_with(RowBackend::FILE_NAME) || (is_input && path.exists()) {
            let error = Diagnostic::error(format!("`-out` would overwrite `{}`", name.display()));
            return Err(error.help("choose another name, such as `change.plan`"));
        }
        Ok(Self { name: name.into(), path })
    }

    /// As the user wrote it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.create()?.write_all(bytes)
    }

    pub(crate) fn create(&self) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create(true).truncate(true).open(&self.path)?;
        // A file that was there keeps its mode, and a device such as /dev/null has to.
        #[cfg(unix)]
        if file.metadata()?.is_file() {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        Ok(file)
    }
}
