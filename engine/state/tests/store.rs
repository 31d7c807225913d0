//! The store, below the command line.

use std::sync::Arc;
use std::time::Duration;

use esker_state::{Edit, Object, ObjectKey, Outcome, Payload, StateError, Status, Store};
use esker_value::schema::{Attribute, Block, Shape};
use esker_value::{Address, Schema, Type, Value};
use tempfile::TempDir;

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

fn run(store: &Store, edits: Vec<Edit>) {
    let lock = store.lock("test", Duration::ZERO).unwrap();
    let journal = store.journal(&lock, &store.version().unwrap(), "test");
    journal.submit(edits, drop);
    journal.finish(Outcome::Succeeded).unwrap();
}

#[test]
fn each_version_of_an_object_is_a_row_with_its_serials() {
    let folder = TempDir::new().unwrap();
    let store = Store::in_folder(folder.path());
    run(&store, vec![put("a", 0), put("a", 1), put("b", 1)]);
    run(&store, vec![put("a", 2)]);
    run(&store, vec![Edit::Remove(key("a"))]);

    let database = rusqlite::Connection::open(folder.path().join("esker.db")).unwrap();
    let query = "SELECT address, since, until, CAST(payload AS TEXT) ->> '$.attributes.size' FROM objects ORDER BY 1, 2";
    let mut statement = database.prepare(query).unwrap();
    let rows = statement.query_map([], |row| row.try_into()).unwrap();
    let rows: Vec<(String, i64, Option<i64>, i64)> = rows.map(Result::unwrap).collect();
    assert_eq!(
        rows,
        [
            ("box.a".into(), 1, Some(2), 1),
            ("box.a".into(), 2, Some(3), 2),
            ("box.b".into(), 1, None, 1)
        ]
    );
}

#[test]
fn a_reader_keeps_its_snapshot_while_a_run_commits() {
    let folder = TempDir::new().unwrap();
    let store = Store::in_folder(folder.path());
    run(&store, vec![put("a", 1)]);
    let reader = store.reader().unwrap().unwrap();
    let before = reader.state().unwrap();

    let lock = store.lock("test", Duration::ZERO).unwrap();
    let journal = store.journal(&lock, &before.version, "test");
    let (sender, receiver) = std::sync::mpsc::channel();
    journal.submit(vec![put("b", 1)], move |result| sender.send(result).unwrap());
    receiver.recv().unwrap().unwrap();
    assert_eq!(reader.state().unwrap(), before);
    assert_eq!(store.read().unwrap().objects.len(), 2);
    drop(reader);
    journal.finish(Outcome::Succeeded).unwrap();
}

#[test]
fn a_writer_whose_lock_was_deleted_overwrites_nothing() {
    let folder = TempDir::new().unwrap();
    let store = Store::in_folder(folder.path());
    let lock = store.lock("test", Duration::ZERO).unwrap();
    assert!(matches!(store.lock("other", Duration::ZERO), Err(StateError::Locked(_))));
    let journal = store.journal(&lock, &store.version().unwrap(), "test");

    std::fs::remove_file(folder.path().join("esker.db-lock")).unwrap();
    run(&store, vec![put("a", 1)]);
    journal.submit(vec![put("a", 2)], drop);
    assert!(matches!(journal.finish(Outcome::Succeeded), Err(StateError::LockLost)));
    assert_eq!(store.read().unwrap().objects[&key("a")].value().unwrap().to_string(), "{size = 1}");
}
