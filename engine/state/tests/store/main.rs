//! The store, below the command line. Under `.ci/postgres`, `suite` and `history` run on PostgreSQL.

mod damage;
mod file;
mod history;
mod suite;

use std::sync::Arc;
use std::time::Duration;

use esker_state::{
    Edit, Journal, Lock, Object, ObjectKey, Outcome, Output, Payload, Postgres, Provenance, State,
    StateError, Status, Store,
};
use esker_value::schema::{Attribute, Block, Shape};
use esker_value::{Address, Schema, Type, Value};
use tempfile::TempDir;

/// An empty store, which lasts as long as the folder.
fn new_store() -> (Store, TempDir) {
    let folder = TempDir::new().unwrap();
    if std::env::var_os("ESKER_TEST_POSTGRES").is_none() {
        return (Store::in_folder(folder.path()), folder);
    }
    let schema = folder.path().file_name().unwrap().to_string_lossy().into_owned();
    let server = Postgres::new(&[("schema_name".into(), schema)].into()).unwrap();
    server.prepare().unwrap();
    (server.store(), folder)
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
        dependencies: Arc::default(),
        create_before_destroy: false,
        prevent_destroy: false,
        ty: Some(schema.ty()),
        payload: Payload::new(&Value::object([("size", size.into())]), &schema, &[], None).unwrap(),
    };
    Edit::Put(key(name), Arc::new(object))
}

fn output(name: &str, value: Option<i64>) -> Edit {
    Edit::Output(name.into(), value.map(|value| Output::new(&value.into()).unwrap()))
}

/// It waits, as a server takes a moment to see that the last holder has left.
fn lock(store: &Store) -> Lock {
    let provenance = Provenance { user: Some("ada".into()), ..Provenance::default() };
    store.lock("test", provenance, Duration::from_secs(30)).unwrap()
}

fn commit(journal: &Journal, edits: Vec<Edit>) -> Result<(), StateError> {
    let (sender, receiver) = std::sync::mpsc::channel();
    journal.submit(edits, move |result| sender.send(result).unwrap());
    receiver.recv().unwrap()
}

fn run(store: &Store, edits: Vec<Edit>) {
    let journal = store.journal(&lock(store), &store.version().unwrap());
    journal.submit(edits, drop);
    journal.finish(Outcome::Succeeded).unwrap();
}

/// What history gives for each run.
fn states(store: &Store) -> Vec<State> {
    let mut reader = store.reader().unwrap().unwrap();
    let at = |serial| reader.rewind(serial).and_then(|()| reader.state()).unwrap();
    let serials: Vec<_> = store.runs(&store.reader().unwrap().unwrap()).unwrap();
    serials.into_iter().map(|run| run.serial).map(at).collect()
}
