//! The outputs of another project, for `data "terraform_remote_state"`. It writes nothing there.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use esker_lang::{Backend, BackendSettings, read_regular, unreadable};
use esker_state::{
    DEFAULT_WORKSPACE, Key, Origin, Output, Postgres, Reader, StateError, Store, tfstate,
};
use esker_value::{Diagnostic, Environment, Text, Value};

use crate::peer::{STATE_FILE, WORKSPACE_FOLDER, has_content};
use crate::{key, selection};

type Outputs = BTreeMap<Text, Output>;

/// Esker's own setting, for a state that has another key than this one.
const KEY_FILE: &str = "key_file";

/// Gives the outputs with their marks. `config` is an object, a map or null.
#[doc(hidden)]
pub fn read_remote_state(
    _: &Environment,
    backend: &str,
    config: &Value,
    workspace: &str,
) -> Result<BTreeMap<String, Value>, Diagnostic> {
    selection::check_name(workspace)?;
    let key = match text_of(config, KEY_FILE)? {
        Some(path) => Some(key::from_file(Path::new(path), "`key_file`")?),
        None => key::current()?,
    };
    let mut settings = config.as_fields().unwrap_or_default().iter().filter(|it| it.0 != KEY_FILE);
    let (outputs, place) = if backend == Backend::PG {
        let mut all = BackendSettings::new();
        for (name, value) in settings {
            all.extend(Backend::pg_setting(name, value)?.map(|text| (name.to_string(), text)));
        }
        let server = Postgres::new(&all)?;
        (on_server(&server, workspace, key)?, server.location().to_owned())
    } else {
        const NAMES: [&str; 2] = ["path", "workspace_dir"];
        if let Some((name, _)) = settings.find(|it| !NAMES.contains(&it.0.as_str())) {
            let error = Diagnostic::error(format!("The backend `local` has no setting `{name}`"));
            return Err(error.suggest(name, NAMES));
        }
        let path = Path::new(text_of(config, "path")?.unwrap_or(STATE_FILE));
        let folder = Path::new(text_of(config, "workspace_dir")?.unwrap_or(WORKSPACE_FOLDER));
        let file = match workspace == DEFAULT_WORKSPACE || is_eskers(path) {
            true => path.to_owned(),
            false => folder.join(workspace).join(STATE_FILE),
        };
        (on_disk(&file, workspace, key)?, format!("`{}`", file.display()))
    };
    let outputs = outputs.ok_or_else(|| {
        Diagnostic::error("Unable to find remote state")
            .detail(format!("There is no state of the workspace {workspace:?} in {place}."))
    })?;
    outputs.into_iter().map(|(name, output)| Ok((name.to_string(), output.value()?))).collect()
}

fn text_of<'a>(config: &'a Value, name: &str) -> Result<Option<&'a str>, Diagnostic> {
    let value = config.get(name).filter(|value| !value.is_null());
    let misfit = || Diagnostic::error(format!("`{name}` in `config` must be a string"));
    value.map(|value| value.as_str().ok_or_else(misfit)).transpose()
}

/// A reader of a workspace that exists. Another's state need not be encrypted.
fn open(store: &Store, key: Option<Key>) -> Result<Option<Reader>, Diagnostic> {
    let reader = match store.with_key(key).reader() {
        Err(StateError::NotEncrypted) => store.reader(),
        Err(StateError::NoTables(_)) => Ok(None),
        Err(error @ StateError::Key(_)) => {
            return Err(Diagnostic::from(error)
                .help("name the file with its passphrase as `key_file` in `config`"));
        }
        reader => reader,
    };
    let Some(reader) = reader? else { return Ok(None) };
    Ok((!reader.version()?.lineage.is_empty()).then_some(reader))
}

fn terraforms(text: &str, place: &str) -> Result<Outputs, Diagnostic> {
    let refusal = |error| Diagnostic::error(format!("Cannot use the state in {place}: {error}"));
    Ok(tfstate::read(text).map_err(refusal)?.outputs)
}

fn on_server(
    server: &Postgres,
    workspace: &str,
    key: Option<Key>,
) -> Result<Option<Outputs>, Diagnostic> {
    if let Some(reader) = open(&server.store().in_workspace(workspace), key)? {
        return Ok(Some(reader.outputs()?));
    }
    let text = server.terraform_state(workspace)?;
    text.map(|text| terraforms(&text, &server.terraform_table())).transpose()
}

fn is_eskers(path: &Path) -> bool {
    let mut start = [0; 6];
    let mut read = || std::fs::File::open(path)?.read_exact(&mut start);
    path.is_dir() || (path.is_file() && read().is_ok() && start == *b"SQLite")
}

/// A project that has moved to Esker leaves its state file behind, and that goes out of date. So
/// the `esker.db` that adopted the file is read in its place, until Terraform writes it again.
fn on_disk(path: &Path, workspace: &str, key: Option<Key>) -> Result<Option<Outputs>, Diagnostic> {
    let outputs = |reader: Option<Reader>| Ok(reader.map(|it| it.outputs()).transpose()?);
    if is_eskers(path) {
        let store = if path.is_dir() { Store::in_folder(path) } else { Store::in_file(path) };
        return outputs(open(&store.in_workspace(workspace), key)?);
    }
    let successor = open(&store_beside(path), key)?;
    if !has_content(path) {
        return outputs(successor.filter(|_| path.ends_with(STATE_FILE)));
    }
    let name = path.to_string_lossy();
    let text = read_regular(path).map_err(|error| unreadable(&name, &error))?;
    let adopted = successor.as_ref().map(Reader::origin).transpose()?.flatten();
    let is_superseded = |(file, adopted): (Origin, Origin)| {
        file.lineage == adopted.lineage && file.serial <= adopted.serial
    };
    match tfstate::origin(&text).ok().zip(adopted).is_some_and(is_superseded) {
        true => outputs(successor),
        false => terraforms(&text, &format!("`{name}`")).map(Some),
    }
}

/// Where Esker would keep the state that Terraform has in this file.
fn store_beside(file: &Path) -> Store {
    let folder = file.parent().unwrap_or(file);
    let workspaces = folder.parent().filter(|it| it.ends_with(WORKSPACE_FOLDER));
    match workspaces.and_then(Path::parent).zip(folder.file_name().and_then(OsStr::to_str)) {
        Some((project, workspace)) => Store::in_folder(project).in_workspace(workspace),
        None => Store::in_folder(folder),
    }
}
