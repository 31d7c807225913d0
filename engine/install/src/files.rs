//! Files and folders that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use esker_value::{Diagnostic, Environment};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::Result;

/// The error for `map_err`, as in `failed("read", path)`.
pub fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Diagnostic {
    move |error| Diagnostic::error(format!("Cannot {verb} `{}`: {error}", path.display()))
}

/// A path that is opened by its absolute form, and that errors show as it was given.
#[derive(Clone)]
pub struct ShownPath {
    pub absolute: PathBuf,
    pub shown: PathBuf,
}

impl ShownPath {
    pub fn new(environment: &Environment, path: impl Into<PathBuf>) -> Self {
        let shown = path.into();
        Self { absolute: environment.working_folder().join(&shown), shown }
    }

    pub fn of_absolute(path: impl Into<PathBuf>) -> Self {
        let shown = path.into();
        Self { absolute: shown.clone(), shown }
    }

    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        Self { absolute: self.absolute.join(&name), shown: self.shown.join(&name) }
    }
}

/// The path in an environment variable, as it is written there.
pub fn path_in(environment: &Environment, variable: &str) -> Option<PathBuf> {
    environment.variable(variable).map(Into::into)
}

/// Esker's folder among the user's caches.
pub fn user_cache(environment: &Environment) -> Option<PathBuf> {
    let usual = || Some(environment.home()?.join(".cache"));
    let caches = path_in(environment, "XDG_CACHE_HOME").or_else(usual)?;
    Some(environment.resolve_setting(caches.join("esker")))
}

pub fn replace(path: &ShownPath, text: &str) -> Result<()> {
    let folder = draft_folder(path)?;
    let draft = folder.path().join("file");
    let written = File::create(&draft).and_then(|mut file| {
        file.write_all(text.as_bytes())?;
        file.sync_all()
    });
    written.and_then(|()| fs::rename(&draft, &path.absolute)).map_err(failed("write", &path.shown))
}

/// A folder beside `path`, from which something can be renamed to it.
pub fn draft_folder(path: &ShownPath) -> Result<TempDir> {
    let [parent, shown] = [&path.absolute, &path.shown].map(|it| it.parent().unwrap_or(it));
    let folder =
        fs::create_dir_all(parent).and_then(|()| TempDir::with_prefix_in(".draft", parent));
    folder.map_err(failed("write in", shown))
}

/// Puts a folder in the place of whatever is at `path`.
pub fn replace_folder(path: &ShownPath, new: &Path) -> Result<()> {
    match fs::remove_dir_all(&path.absolute) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => fs::rename(new, &path.absolute),
    }
    .map_err(failed("replace", &path.shown))
}

/// Links stay links.
pub fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, from, to) = (entry.file_type()?, entry.path(), to.join(entry.file_name()));
        if kind.is_symlink() {
            link(&fs::read_link(from)?, &to)?;
        } else if kind.is_dir() {
            copy_folder(&from, &to)?;
        } else {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}

pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, path);
}

pub fn link_folder(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return link(target, path);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, path);
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has such a permission"))]
pub fn make_executable(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}

/// A record of what is installed. One that is missing or damaged says that nothing is.
pub fn read_record<T: DeserializeOwned + Default>(path: &Path) -> T {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn write_record(path: &ShownPath, record: &impl Serialize) -> Result<()> {
    replace(path, &serde_json::to_string_pretty(record)?)
}

/// The names in a folder, or none if it cannot be read.
pub fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

/// In hexadecimal digits.
pub fn sha256(path: &ShownPath) -> Result<String> {
    struct Hashing(Sha256);

    impl Write for Hashing {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut hashing = Hashing(Sha256::new());
    let file = File::open(&path.absolute).map(|file| BufReader::with_capacity(1 << 18, file));
    file.and_then(|mut file| io::copy(&mut file, &mut hashing))
        .map_err(failed("read", &path.shown))?;
    Ok(hex::encode(hashing.0.finalize()))
}
