//! The passphrase that encrypts state, and the files that hold the same secrets.

use std::path::Path;
use std::sync::OnceLock;

use esker_state::Key;
use esker_value::{Diagnostic, read_text};

pub(crate) const NEW_KEY: &str = "ESKER_NEW_STATE_KEY";

/// It is read only once, as its file may be a pipe.
pub(crate) fn current() -> Result<Option<Key>, Diagnostic> {
    static KEY: OnceLock<Result<Option<Key>, Diagnostic>> = OnceLock::new();
    KEY.get_or_init(|| from_environment("ESKER_STATE_KEY")).clone()
}

/// The key in a variable, or in the file that the same name with `_FILE` gives.
pub(crate) fn from_environment(name: &str) -> Result<Option<Key>, Diagnostic> {
    let file_name = format!("{name}_FILE");
    match (std::env::var_os(name), std::env::var_os(&file_name)) {
        (None, None) => Ok(None),
        (Some(text), None) => non_empty(text.into_encoded_bytes(), name).map(Some),
        (None, Some(path)) => from_file(Path::new(&path), &file_name).map(Some),
        (Some(_), Some(_)) => {
            Err(Diagnostic::error(format!("Both {name} and {file_name} are set")).help("unset one"))
        }
    }
}

/// No error quotes the path, in case that is the passphrase itself.
pub(crate) fn from_file(path: &Path, setting: &str) -> Result<Key, Diagnostic> {
    let file = format!("The file that {setting} names");
    let text = read_text(path)
        .map_err(|error| Diagnostic::error(format!("{file} cannot be read: {error}")))?;
    non_empty(text.trim_end_matches(['\r', '\n']).into(), &file)
}

/// A secret that a CI job lacks is empty, which must not turn encryption off.
fn non_empty(passphrase: Vec<u8>, source: &str) -> Result<Key, Diagnostic> {
    match passphrase.is_empty() {
        true => Err(Diagnostic::error(format!("{source} is empty"))
            .help("give it the passphrase, or unset the variable if there is none")),
        false => Ok(Key::new(passphrase)),
    }
}

/// Encrypts the contents of a file, if there is a key.
pub(crate) fn seal(contents: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
    let Some(key) = current()? else { return Ok(contents) };
    key.seal_file(&contents).map_err(|error| Diagnostic::error(format!("The file {error}")))
}

/// Decrypts what was read from a file, if that is encrypted.
pub(crate) fn open(path: &Path, bytes: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
    Key::open_file(current()?.as_ref(), bytes)
        .map_err(|error| Diagnostic::error(format!("`{}` {error}", path.display())))
}
