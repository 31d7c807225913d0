//! Finding the copies of a state that stay unencrypted after `state rekey`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use esker_state::{DEFAULT_WORKSPACE, PgStore, RowBackend, StateError, Store};
use esker_store::FileStore;
use esker_store::local::STATE_FILE;
use esker_value::{Diagnostic, Environment, printable};

use crate::files;
use crate::project::Project;
use crate::state::TEST_FOLDER_PREFIX;
use crate::state::root_backend::RootBackend;
use crate::state::terraform::TerraformStates;

/// Enough for the fields that come before the values in a state file.
const START_BYTES: u64 = 1024;

/// Names each one that it finds, and changes none.
pub(super) fn warning(project: &Project, store: &Store) -> Option<Diagnostic> {
    let environment = project.environment();
    let mut files = BTreeSet::from_iter(files::entries(environment, Path::new(".")));
    // The states of tests that were not cleaned up are in folders of their own.
    let folders =
        files.iter().filter(|path| path.to_string_lossy().starts_with(TEST_FOLDER_PREFIX));
    files.extend(Vec::from_iter(folders.map(|folder| folder.join(RowBackend::FILE_NAME))));
    let folders = TerraformStates::folders(environment, project.state().declared());
    files.extend(folders.iter().flat_map(|folder| files::entries(environment, folder)));
    for name in store.workspaces().unwrap_or_default() {
        files.extend(project.state().unsaved_work(&store.in_workspace(&name)).files());
    }
    let mut copies: Vec<String> = files
        .iter()
        .filter(|path| is_clear_copy(environment, path))
        .map(|path| path.display().to_string())
        .collect();
    if let Ok(RootBackend::Own(_, Some(server))) = project.state().backend()
        && let table = PgStore::new(server.clone())
        && table.workspaces().is_ok_and(|names| !names.is_empty())
    {
        copies.push(format!("{}, which is Terraform's", table.table_name()));
    }
    let lines: Vec<String> = copies.iter().map(|copy| format!("  - {}", printable(copy))).collect();
    (!lines.is_empty()).then(|| {
        Diagnostic::warning("Some copies of the state are not encrypted")
            .detail(format!("These may contain the same secrets in plain text:\n{}", lines.join("\n")))
            .help("delete the copies that you no longer need, and check for copies that you have saved elsewhere")
    })
}

/// It goes by the contents, since backups, pulled states and saved plans can have any name.
fn is_clear_copy(environment: &Environment, name: &Path) -> bool {
    let (path, mut start) = (&environment.resolve(name), Vec::new());
    let mut read = || File::open(path)?.take(START_BYTES).read_to_end(&mut start);
    if !path.is_file() || read().is_err() {
        return false;
    }
    if RowBackend::is_file_header(&start) {
        return !matches!(
            RowBackend::in_file(path).store(DEFAULT_WORKSPACE).version(),
            Err(StateError::Key(_))
        );
    }
    let text = String::from_utf8_lossy(&start);
    let is_state_file = text.contains("\"lineage\"")
        && text.contains("\"serial\"")
        && text.trim_start_matches(['\u{feff}', ' ', '\r', '\n']).starts_with('{');
    let is_named_so = name.to_string_lossy().contains(STATE_FILE) && text.contains('{');
    ((is_state_file || is_named_so) && !text.contains("\"encrypted_data\""))
        || text.starts_with("esker plan ")
}
