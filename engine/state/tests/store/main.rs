//! The store, below the command line. Under `.ci/postgres`, `suite` and `history` run on PostgreSQL.

mod damage;
mod dependency_sets;
mod file;
mod history;
mod suite;

use std::sync::Arc;
use std::time::Duration;

use esker_state::{
    DEFAULT_WORKSPACE, Edit, Journal, Lineage, Lock, LockRequest, Object, ObjectKey, Outcome,
    Output, Payload, Postgres, Provenance, RowBackend, RowLock, Run, State, StateError, Status,
    Store, Version,
};
use esker_store::Settings;
use esker_value::schema::{Attribute, Block, Shape};
use esker_value::{Address, Environment, Schema, Type, Value};
use tempfile::TempDir;

/// An empty backend, which lasts as long as the folder, and its default workspace.
fn new_store() -> (RowBackend, Store, TempDir) {
    let folder = TempDir::new().unwrap();
    let environment = Environment::new(folder.path(), variables());
    let rows = match environment.variable("ESKER_TEST_POSTGRES") {
        None => RowBackend::in_folder(folder.path()),
        Some(_) => {
            let schema = folder.path().file_name().unwrap().to_string_lossy().into_owned();
            let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/own-tables");
            assert!(environment.command(script).arg(&schema).status().unwrap().success());
            let settings = Value::object([("schema_name", schema.into())]);
            let server = Postgres::new(Settings::new("the test", &settings, &environment)).unwrap();
            RowBackend::on_server(&server)
        }
    };
    (rows.clone(), default(&rows), folder)
}

#[expect(clippy::disallowed_methods, reason = "the caller of the tests names their server")]
fn variables() -> std::env::VarsOs {
    std::env::vars_os()
}

fn new_file() -> (RowBackend, Store, TempDir) {
    let folder = TempDir::new().unwrap();
    let rows = RowBackend::in_folder(folder.path());
    (rows.clone(), default(&rows), folder)
}

fn default(rows: &RowBackend) -> Store {
    rows.store(DEFAULT_WORKSPACE)
}

fn key(name: &str) -> ObjectKey {
    format!("box.{name}").parse::<Address>().unwrap().into()
}

fn put(name: &str, size: i64) -> Edit {
    let schema =
        Schema::new(Block::new([("size".into(), Attribute::new(Shape::Plain(Type::NUMBER)))]));
    let object = Object {
        provider: Arc::new(r#"provider["acme/box"]"#.parse().unwrap()),
        status: Status::Ready,
        dependencies: Default::default(),
        create_before_destroy: false,
        prevent_destroy: false,
        ty: Some(schema.ty()),
        payload: Payload::new(&Value::object([("size", size.into())]), &schema, &[], None, None)
            .unwrap(),
    };
    Edit::Put(key(name), Arc::new(object))
}

fn output(name: &str, value: Option<i64>) -> Edit {
    Edit::Output(name.into(), value.map(|value| Output::new(&value.into()).unwrap()))
}

/// It waits, as a server takes a moment to see that the last holder has left.
fn patient() -> LockRequest {
    let provenance = Provenance { user: Some("ada".into()), ..Provenance::default() };
    LockRequest::new("test", provenance, Duration::from_secs(30))
}

fn impatient() -> LockRequest {
    LockRequest::new("other", Provenance::default(), Duration::ZERO)
}

fn lock(store: &Store) -> Box<dyn Lock> {
    store.lock(&patient()).unwrap()
}

fn lock_all(rows: &RowBackend) -> RowLock {
    rows.lock(None, &patient()).unwrap()
}

fn start(store: &Store, base: &Version) -> Journal {
    Journal::new(lock(store).writer(base, Lineage::Keep), usize::MAX)
}

fn faults(rows: &RowBackend) -> Vec<String> {
    rows.check().unwrap().unwrap()
}

fn runs(store: &Store) -> Vec<Run> {
    store.snapshot().unwrap().unwrap().history().runs().unwrap()
}

fn commit(journal: &Journal, edits: Vec<Edit>) -> Result<(), StateError> {
    let (sender, receiver) = std::sync::mpsc::channel();
    journal.submit(edits, move |result| sender.send(result).unwrap());
    receiver.recv().unwrap()
}

fn run(store: &Store, edits: Vec<Edit>) {
    let journal = start(store, &store.version().unwrap());
    journal.submit(edits, drop);
    journal.finish(Outcome::Succeeded).unwrap();
}

/// What history gives for each run.
fn states(store: &Store) -> Vec<State> {
    let snapshot = store.snapshot().unwrap().unwrap();
    let after = |run: Run| snapshot.history().after(run.serial).unwrap().state().unwrap();
    runs(store).into_iter().map(after).collect()
}
