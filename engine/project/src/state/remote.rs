//! The outputs of another root module, for `data "terraform_remote_state"`. It writes nothing there.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use esker_lang::{read_regular, unreadable};
use esker_state::{
    DEFAULT_WORKSPACE, Key, Origin, Output, PgSettings, Postgres, RowBackend, Snapshot, StateError,
    pg_setting, tfstate,
};
use esker_value::{Diagnostic, Environment, Text, Value};

use super::declared::{LOCAL_SETTING_NAMES, PG};
use super::terraform::{STATE_FILE, WORKSPACE_FOLDER};
use super::workspace;
use crate::files::has_content;
use crate::keys::{KeyCache, Keys};

type Outputs = BTreeMap<Text, Output>;

/// Esker's own setting, for a state that has another key than this one.
const KEY_FILE: &str = "key_file";

#[derive(Clone)]
pub struct RemoteStates {
    keys: KeyCache,
}

impl RemoteStates {
    pub(crate) fn new(keys: KeyCache) -> Self {
        Self { keys }
    }

    /// Gives the outputs with their marks. `config` is an object, a map or null.
    pub fn outputs(
        &self,
        environment: &Environment,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<BTreeMap<String, Value>, Diagnostic> {
        workspace::check_name(workspace)?;
        let keys = Keys::new(environment, &self.keys);
        let key = match text_of(config, KEY_FILE)? {
            Some(path) => Some(keys.in_file(Path::new(path), "`key_file`")?),
            None => keys.current()?,
        };
        let mut settings =
            config.as_fields().unwrap_or_default().iter().filter(|it| it.0 != KEY_FILE);
        let (outputs, place) = if backend == PG {
            let mut all = PgSettings::new();
            for (name, value) in settings {
                all.extend(pg_setting(name, value)?.map(|text| (name.to_string(), text)));
            }
            let server = Postgres::new(&all, environment)?;
            (on_server(&server, workspace, key)?, server.location().to_owned())
        } else {
            if let Some((name, _)) =
                settings.find(|it| !LOCAL_SETTING_NAMES.contains(&it.0.as_str()))
            {
                let error =
                    Diagnostic::error(format!("The backend `local` has no setting `{name}`"));
                return Err(error.suggest(name, LOCAL_SETTING_NAMES));
            }
            let path = Path::new(text_of(config, "path")?.unwrap_or(STATE_FILE));
            let folder = Path::new(text_of(config, "workspace_dir")?.unwrap_or(WORKSPACE_FOLDER));
            let file = match workspace == DEFAULT_WORKSPACE || is_eskers(&environment.resolve(path))
            {
                true => path.to_owned(),
                false => folder.join(workspace).join(STATE_FILE),
            };
            (on_disk(environment, &file, workspace, key)?, format!("`{}`", file.display()))
        };
        let outputs = outputs.ok_or_else(|| {
            Diagnostic::error("Unable to find remote state")
                .detail(format!("There is no state of the workspace {workspace:?} in {place}."))
        })?;
        outputs.into_iter().map(|(name, output)| Ok((name.to_string(), output.value()?))).collect()
    }
}

fn text_of<'a>(config: &'a Value, name: &str) -> Result<Option<&'a str>, Diagnostic> {
    let value = config.get(name).filter(|value| !value.is_null());
    let misfit = || Diagnostic::error(format!("`{name}` in `config` must be a string"));
    value.map(|value| value.as_str().ok_or_else(misfit)).transpose()
}

/// A snapshot of a workspace that exists. Another's state need not be encrypted.
fn open(
    backend: &RowBackend,
    workspace: &str,
    key: Option<Key>,
) -> Result<Option<Box<dyn Snapshot>>, Diagnostic> {
    let snapshot = match backend.with_key(key).store(workspace).snapshot() {
        Err(StateError::NotEncrypted) => backend.store(workspace).snapshot(),
        Err(StateError::NoTables(_)) => Ok(None),
        Err(error @ StateError::Key(_)) => {
            return Err(Diagnostic::from(error)
                .help("name the file with its passphrase as `key_file` in `config`"));
        }
        snapshot => snapshot,
    };
    let Some(snapshot) = snapshot? else { return Ok(None) };
    Ok((!snapshot.version()?.lineage.is_empty()).then_some(snapshot))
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
    if let Some(snapshot) = open(&RowBackend::on_server(server), workspace, key)? {
        return Ok(Some(snapshot.outputs()?));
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
fn on_disk(
    environment: &Environment,
    name: &Path,
    workspace: &str,
    key: Option<Key>,
) -> Result<Option<Outputs>, Diagnostic> {
    let (path, name) = (&environment.resolve(name), name.to_string_lossy());
    let outputs =
        |snapshot: Option<Box<dyn Snapshot>>| Ok(snapshot.map(|it| it.outputs()).transpose()?);
    if is_eskers(path) {
        let backend =
            if path.is_dir() { RowBackend::in_folder(path) } else { RowBackend::in_file(path) };
        return outputs(open(&backend, workspace, key)?);
    }
    let (folder, workspace) = owner_of(path);
    let successor = open(&RowBackend::in_folder(folder), workspace, key)?;
    if !has_content(path) {
        return outputs(successor.filter(|_| path.ends_with(STATE_FILE)));
    }
    let text = read_regular(path).map_err(|error| unreadable(&name, &error))?;
    let adopted = successor.as_ref().map(|it| it.origin()).transpose()?.flatten();
    let is_superseded = |(file, adopted): (Origin, Origin)| {
        file.lineage == adopted.lineage && file.serial <= adopted.serial
    };
    match tfstate::origin(&text).ok().zip(adopted).is_some_and(is_superseded) {
        true => outputs(successor),
        false => terraforms(&text, &format!("`{name}`")).map(Some),
    }
}

/// The folder and the workspace in which Esker would keep the state that Terraform has in a file.
fn owner_of(file: &Path) -> (&Path, &str) {
    let folder = file.parent().unwrap_or(file);
    let workspaces = folder.parent().filter(|it| it.ends_with(WORKSPACE_FOLDER));
    let named = workspaces.and_then(Path::parent).zip(folder.file_name().and_then(OsStr::to_str));
    named.unwrap_or((folder, DEFAULT_WORKSPACE))
}
