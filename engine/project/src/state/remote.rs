//! The outputs of another root module, for `data "terraform_remote_state"`. It writes nothing there.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use esker_state::{
    DEFAULT_WORKSPACE, Key, PgStore, Postgres, RowBackend, SharedBackend, Snapshot, StateError,
    Store,
};
use esker_store::local::{STATE_FILE, WORKSPACE_FOLDER};
use esker_value::{Diagnostic, Environment, Value};

use super::catalog::{self, Catalog, LOCAL, PG};
use super::file_keys::FileKeys;
use super::{record, workspace};

/// Esker's own setting, for an `esker.db` that has another key than this root module's.
const KEY_FILE: &str = "key_file";

type Found = Result<Option<Box<dyn Snapshot>>, Diagnostic>;

/// It knows each open project by its folder, since a provider is given only the environment.
#[derive(Clone, Default)]
pub struct RemoteStates(Arc<Mutex<Vec<Reader>>>);

#[derive(Clone)]
struct Reader {
    folder: PathBuf,
    keys: Weak<FileKeys>,
    catalog: Arc<Catalog>,
}

impl RemoteStates {
    pub(crate) fn add_reader(&self, folder: &Path, keys: &Arc<FileKeys>, catalog: &Arc<Catalog>) {
        let mut readers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        readers.retain(|it| it.keys.strong_count() > 0);
        readers.push(Reader {
            folder: folder.into(),
            keys: Arc::downgrade(keys),
            catalog: catalog.clone(),
        });
    }

    /// Gives the outputs with their marks. `config` is an object, a map or null.
    pub fn outputs(
        &self,
        environment: &Environment,
        kind: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<BTreeMap<String, Value>, Diagnostic> {
        let (found, place) = self.find(environment, kind, config, workspace)?;
        let outputs = found.map(|it| it.outputs()).transpose()?.ok_or_else(|| {
            Diagnostic::error("Unable to find remote state")
                .detail(format!("There is no state of the workspace {workspace:?} in {place}."))
        })?;
        outputs.into_iter().map(|(name, output)| Ok((name.to_string(), output.value()?))).collect()
    }

    /// Empty if there is no such state.
    pub(crate) fn lineage(
        &self,
        environment: &Environment,
        kind: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<String, Diagnostic> {
        let (found, _) = self.find(environment, kind, config, workspace)?;
        Ok(found.map(|it| it.version()).transpose()?.map(|it| it.lineage).unwrap_or_default())
    }

    /// The state, if there is one, and where it was looked for.
    fn find(
        &self,
        environment: &Environment,
        kind: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<(Option<Box<dyn Snapshot>>, String), Diagnostic> {
        workspace::check_name(workspace)?;
        let (keys, catalog) = self.reader(environment)?;
        let key = match text_of(config, KEY_FILE)? {
            Some(path) => Some(keys.own().in_file(Path::new(path), "`key_file`")?),
            None => keys.own().current()?,
        };
        let settings = config.as_fields().unwrap_or_default().iter().filter(|it| it.0 != KEY_FILE);
        let settings = Value::object(settings.map(|(name, value)| (name.clone(), value.clone())));
        let store = catalog.store(kind, &settings, environment)?;
        let (name, encryption) =
            (store.resolve_workspace(workspace)?, keys.encryption().map_err(|it| it[0].clone())?);
        let place = store.location(&name);
        let cipher = encryption.and_then(|it| it.remote_states());
        // No run of this root module writes that state, so it has no journal here.
        let shared =
            SharedBackend::new(store, cipher, record::work_folder(environment).join("others"));
        let shared = || Ok(Store::new(Arc::new(shared), &name).snapshot()?);
        let found = match kind {
            PG => on_server(
                &Postgres::new(catalog::settings(PG, &settings, environment))?,
                workspace,
                key,
                shared,
            ),
            LOCAL => on_disk(environment, &settings, workspace, key, shared),
            _ => shared(),
        };
        Ok((found?, place))
    }

    fn reader(
        &self,
        environment: &Environment,
    ) -> Result<(Arc<FileKeys>, Arc<Catalog>), Diagnostic> {
        let readers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let own = readers.iter().rev().filter(|it| it.folder == environment.folder());
        let mut live = own.filter_map(|it| Some((it.keys.upgrade()?, it.catalog.clone())));
        live.next().ok_or_else(|| {
            Diagnostic::error(
                "Cannot read remote state, because no root module is open in this folder",
            )
        })
    }
}

fn text_of<'a>(config: &'a Value, name: &str) -> Result<Option<&'a str>, Diagnostic> {
    let value = config.get(name).filter(|value| !value.is_null());
    let misfit = || Diagnostic::error(format!("`{name}` in `config` must be a string"));
    value.map(|value| value.as_str().ok_or_else(misfit)).transpose()
}

/// A snapshot of a workspace that exists. Another's state need not be encrypted.
fn open(backend: &RowBackend, workspace: &str, key: Option<Key>) -> Found {
    let snapshot = match backend.with_key(key).store(workspace).snapshot() {
        Err(StateError::NotEncrypted) => backend.store(workspace).snapshot(),
        Err(error @ StateError::Key(_)) => {
            return Err(Diagnostic::from(error).help(
                "set `key_file` in `config` to the file that contains the state's passphrase",
            ));
        }
        snapshot => snapshot,
    };
    let Some(snapshot) = snapshot? else { return Ok(None) };
    Ok((!snapshot.version()?.lineage.is_empty()).then_some(snapshot))
}

fn on_server(
    server: &Postgres,
    workspace: &str,
    key: Option<Key>,
    shared: impl FnOnce() -> Found,
) -> Found {
    if server.has_own_tables()?
        && let Some(own) = open(&RowBackend::on_server(server), workspace, key)?
    {
        return Ok(Some(own));
    }
    if PgStore::new(server.clone()).has_table()? { shared() } else { Ok(None) }
}

fn is_eskers(path: &Path) -> bool {
    let mut start = [0; 6];
    let mut read = || std::fs::File::open(path)?.read_exact(&mut start);
    path.is_dir() || (path.is_file() && read().is_ok() && start == *b"SQLite")
}

/// A root module that keeps its state in `esker.db` may have left a state file behind, which is out
/// of date. So the `esker.db` that came from the file is read in its place, until Terraform writes it again.
fn on_disk(
    environment: &Environment,
    settings: &Value,
    workspace: &str,
    key: Option<Key>,
    shared: impl FnOnce() -> Found,
) -> Found {
    let mut path = environment.resolve(text_of(settings, "path")?.unwrap_or(STATE_FILE));
    if is_eskers(&path) {
        let rows =
            if path.is_dir() { RowBackend::in_folder(&path) } else { RowBackend::in_file(&path) };
        return open(&rows, workspace, key);
    }
    if workspace != DEFAULT_WORKSPACE {
        let folder =
            environment.resolve(text_of(settings, "workspace_dir")?.unwrap_or(WORKSPACE_FOLDER));
        path = folder.join(workspace).join(STATE_FILE);
    }
    let (folder, workspace) = owner_of(&path);
    let successor = open(&RowBackend::in_folder(folder), workspace, key)?;
    let Some(file) = shared()? else { return Ok(successor.filter(|_| path.ends_with(STATE_FILE))) };
    let (version, origin) =
        (file.version()?, successor.as_ref().map(|it| it.origin()).transpose()?);
    let is_superseded = origin
        .flatten()
        .is_some_and(|it| it.lineage == version.lineage && version.serial <= it.serial);
    Ok(if is_superseded { successor } else { Some(file) })
}

/// The folder and the workspace in which Esker would keep the state that Terraform has in a file.
fn owner_of(file: &Path) -> (&Path, &str) {
    let folder = file.parent().unwrap_or(file);
    let workspaces = folder.parent().filter(|it| it.ends_with(WORKSPACE_FOLDER));
    let named = workspaces.and_then(Path::parent).zip(folder.file_name().and_then(OsStr::to_str));
    named.unwrap_or((folder, DEFAULT_WORKSPACE))
}
