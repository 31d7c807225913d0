//! The passphrase that encrypts state, and the files that hold the same secrets.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use esker_state::Key;
use esker_value::{Diagnostic, Environment, read_text};

/// The keys that a session has read. A passphrase's file may be a pipe, which can be read only
/// once, and deriving a cipher from a passphrase is slow by design.
#[derive(Clone, Default)]
pub(crate) struct KeyCache(Arc<Mutex<HashMap<KeySource, Result<Key, Diagnostic>>>>);

#[derive(PartialEq, Eq, Hash)]
enum KeySource {
    Passphrase(OsString),
    File(PathBuf),
}

/// The keys that one environment names.
#[derive(Clone)]
pub(crate) struct Keys {
    environment: Environment,
    cache: KeyCache,
}

impl KeyCache {
    fn get(
        &self,
        source: KeySource,
        read: impl FnOnce() -> Result<Key, Diagnostic>,
    ) -> Result<Key, Diagnostic> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(source).or_insert_with(read).clone()
    }
}

impl Keys {
    pub const NEW: &str = "ESKER_NEW_STATE_KEY";

    pub fn new(environment: &Environment, cache: &KeyCache) -> Self {
        Self { environment: environment.clone(), cache: cache.clone() }
    }

    pub fn current(&self) -> Result<Option<Key>, Diagnostic> {
        self.in_variable("ESKER_STATE_KEY")
    }

    /// The key in a variable, or in the file that the same name with `_FILE` gives.
    pub fn in_variable(&self, name: &str) -> Result<Option<Key>, Diagnostic> {
        // Here a variable that is set to nothing counts as set.
        let get = |name: &str| Some(self.environment.variables().find(|it| it.0 == name)?.1);
        let file_name = format!("{name}_FILE");
        match (get(name), get(&file_name)) {
            (None, None) => Ok(None),
            (Some(text), None) => {
                let key = non_empty(text.as_encoded_bytes().into(), name)?;
                self.cache.get(KeySource::Passphrase(text.into()), || Ok(key)).map(Some)
            }
            (None, Some(path)) => self.in_file(Path::new(path), &file_name).map(Some),
            (Some(_), Some(_)) => {
                Err(Diagnostic::error(format!("Both {name} and {file_name} are set"))
                    .help("unset one of them"))
            }
        }
    }

    /// No error quotes the path, in case that is the passphrase itself.
    pub fn in_file(&self, path: &Path, setting: &str) -> Result<Key, Diagnostic> {
        // A base revision reads today's state, so it too takes the key from the work tree.
        let (path, file) =
            (self.environment.folder().join(path), format!("The file given in {setting}"));
        self.cache.get(KeySource::File(path.clone()), || {
            let text = read_text(&path)
                .map_err(|error| Diagnostic::error(format!("{file} cannot be read: {error}")))?;
            non_empty(text.trim_end_matches(['\r', '\n']).into(), &file)
        })
    }

    /// Encrypts the contents of a file, if there is a key.
    pub fn seal(&self, contents: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        let Some(key) = self.current()? else { return Ok(contents) };
        key.seal_file(&contents).map_err(|error| Diagnostic::error(format!("The file {error}")))
    }

    /// Decrypts what was read from a file, if that is encrypted.
    pub fn open(&self, name: &Path, bytes: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        Key::open_file(self.current()?.as_ref(), bytes)
            .map_err(|error| Diagnostic::error(format!("`{}` {error}", name.display())))
    }
}

/// A secret that a CI job lacks is empty, which must not turn encryption off.
fn non_empty(passphrase: Vec<u8>, source: &str) -> Result<Key, Diagnostic> {
    match passphrase.is_empty() {
        true => Err(Diagnostic::error(format!("{source} is empty"))
            .help("set the passphrase, or unset the variable if you do not use encryption")),
        false => Ok(Key::new(passphrase)),
    }
}
