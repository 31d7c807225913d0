//! Finding the copies of a state that stay unencrypted after `esker state rekey`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use esker_state::{StateError, Store};
use esker_value::Diagnostic;

use crate::commands::rescue;
use crate::peer::Places;
use crate::table::printable;
use crate::{backend, peer};

/// Enough for the fields that come before the values in a state file.
const START_BYTES: u64 = 1024;

/// Names each one that it finds, and changes none.
pub(super) fn warning(store: &Store) -> Option<Diagnostic> {
    let mut files = files_in(Path::new("."));
    // The states of tests that were not cleaned up are in folders of their own.
    let folders = files.iter().filter(|path| path.to_string_lossy().starts_with("esker.db-test-"));
    files.extend(Vec::from_iter(folders.map(|folder| folder.join(Store::FILE_NAME))));
    let declared = esker_lang::load_root(crate::environment()).backend;
    let places = Places::new(declared.as_ref()).unwrap_or_default();
    files.extend(places.folders().iter().flat_map(|folder| files_in(folder)));
    for name in store.workspaces().unwrap_or_default() {
        files.extend(rescue::files(&store.in_workspace(&name)));
    }
    let mut copies: Vec<String> = files
        .iter()
        .filter(|path| is_clear_copy(path))
        .map(|path| path.display().to_string())
        .collect();
    if let Ok(Some(server)) = backend::server()
        && server.terraform_workspaces().is_ok_and(|names| !names.is_empty())
    {
        copies.push(format!("{}, which is Terraform's", server.terraform_table()));
    }
    let lines: Vec<String> = copies.iter().map(|copy| format!("  - {}", printable(copy))).collect();
    (!lines.is_empty()).then(|| {
        Diagnostic::warning("Some copies of the state are not encrypted")
            .detail(format!("These may hold the same secrets in the clear:\n{}", lines.join("\n")))
            .help("delete those that you no longer need, and look for copies that you have put elsewhere")
    })
}

fn files_in(folder: &Path) -> BTreeSet<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.map(|path| path.strip_prefix(".").unwrap_or(&path).to_owned()).collect()
}

/// It goes by the contents, since backups, pulled states and saved plans can have any name.
fn is_clear_copy(path: &Path) -> bool {
    let mut start = Vec::new();
    let mut read = || File::open(path)?.take(START_BYTES).read_to_end(&mut start);
    if !path.is_file() || read().is_err() {
        return false;
    }
    if Store::is_database(&start) {
        return !matches!(Store::in_file(path).version(), Err(StateError::Key(_)));
    }
    let text = String::from_utf8_lossy(&start);
    let is_state_file = text.contains("\"lineage\"")
        && text.contains("\"serial\"")
        && text.trim_start_matches(['\u{feff}', ' ', '\r', '\n']).starts_with('{');
    let is_named_so = path.to_string_lossy().contains(peer::STATE_FILE) && text.contains('{');
    ((is_state_file || is_named_so) && !text.contains("\"encrypted_data\""))
        || text.starts_with("esker plan ")
}
