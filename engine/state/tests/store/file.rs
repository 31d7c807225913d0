//! What only the SQLite file has.

use esker_state::{Edit, Key, RowBackend, StateError};
use tempfile::TempDir;

use crate::{default, faults, impatient, key, lock, lock_all, new_file, put, run, states};

#[test]
fn each_version_of_an_object_is_a_row_with_its_serials() {
    let (_, store, folder) = new_file();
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

#[cfg(unix)]
#[test]
fn deleting_the_lock_file_lets_no_second_writer_in() {
    let ((_, store, folder), other) = (new_file(), TempDir::new().unwrap());
    run(&store, vec![put("a", 1)]);
    std::os::unix::fs::symlink(folder.path().join("esker.db"), other.path().join("esker.db"))
        .unwrap();
    let held = lock(&store);
    std::fs::remove_file(folder.path().join("esker.db-lock")).unwrap();
    for store in [&store, &default(&RowBackend::in_folder(other.path()))] {
        let second = store.lock(&impatient());
        assert!(matches!(second, Err(StateError::Locked(_))));
        assert!(store.lock_holder().unwrap().is_some());
    }
    drop(held);
    run(&store, vec![put("a", 2)]);
}

#[test]
fn format_1_reads_the_same_before_and_after_its_migration() {
    let ((rows, store, folder), fixture) =
        (new_file(), include_bytes!("../../../../fixtures/state/format-1.db"));
    let path = folder.path().join("esker.db");
    std::fs::write(&path, fixture).unwrap();
    let database = rusqlite::Connection::open(&path).unwrap();
    database.execute(r#"UPDATE workspaces SET foreign_fields = '{"novelty":1}'"#, []).unwrap();
    drop(database);
    let bytes = std::fs::read(&path).unwrap();
    let (before, current) = (states(&store), store.read().unwrap());
    assert_eq!((before.len(), &*current.foreign_fields), (2, r#"{"novelty":1}"#));
    assert_eq!(faults(&rows), [""; 0]);
    assert!(std::fs::read(&path).unwrap() == bytes, "a reader wrote");

    run(&store, vec![put("a", 1)]);
    assert_eq!(states(&store)[..2], before);
    assert_eq!(store.read().unwrap().intents, current.intents);
    assert_eq!(faults(&rows), [""; 0]);

    let (_, store, fresh) = new_file();
    run(&store, vec![put("a", 1)]);
    assert_eq!(layout(&folder), layout(&fresh));
}

fn layout(folder: &TempDir) -> String {
    let database = rusqlite::Connection::open(folder.path().join("esker.db")).unwrap();
    let query = "SELECT (SELECT user_version FROM pragma_user_version) || group_concat(
            concat_ws(' ', item.name, it.name, it.type, it.[notnull], it.dflt_value, it.pk)
            ORDER BY item.name, it.cid)
        FROM sqlite_schema AS item LEFT JOIN pragma_table_info(item.name) AS it";
    database.query_one(query, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_check_finds_rows_that_were_altered() {
    let swap = "UPDATE objects SET checksum = NULL, payload = (SELECT payload FROM objects WHERE id = 2) WHERE id = 1";
    for (key, damage, fault) in [
        (
            None,
            "UPDATE objects SET payload = CAST(replace(payload, '1', '7') AS BLOB) WHERE id = 1",
            "checksum",
        ),
        (None, "UPDATE objects SET status = 'fine' WHERE id = 1", "unknown word"),
        (None, "UPDATE objects SET until = 3 WHERE id = 1", "do not match"),
        (None, "DELETE FROM runs WHERE serial = 1", "do not match"),
        (None, "DELETE FROM runs WHERE serial = 3", "does not match its last run"),
        (None, "PRAGMA foreign_keys = OFF; DELETE FROM types", "the rows of \"types\""),
        (Some("sesame"), swap, "has been altered"),
        (Some("sesame"), "UPDATE objects SET codec = 'json' WHERE id = 1", "wrong codec"),
    ] {
        let folder = TempDir::new().unwrap();
        let rows = RowBackend::in_folder(folder.path()).with_key(key.map(|it| Key::new(it.into())));
        let store = default(&rows);
        run(&store, vec![put("a", 1), put("b", 2)]);
        run(&store, vec![put("a", 2)]);
        run(&store, vec![put("b", 3)]);
        let database = rusqlite::Connection::open(folder.path().join("esker.db")).unwrap();
        database.execute_batch(damage).unwrap();
        let faults = faults(&rows);
        assert!(faults.iter().any(|it| it.contains(fault)), "{damage}: {faults:?}");
    }
}

#[test]
fn a_change_of_key_that_fails_half_way_changes_nothing() {
    let (rows, store, folder) = new_file();
    let path = folder.path().join("esker.db");
    run(&store, (0..1500).map(|at| put(&format!("n{at}"), at)).collect());
    let damage = "UPDATE objects SET checksum = 0 WHERE id = 1400";
    rusqlite::Connection::open(&path).unwrap().execute(damage, []).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    let failure = lock_all(&rows).rekey(None, Some(&Key::new("sesame".into())));
    assert!(matches!(failure, Err(StateError::Damaged(_))));
    assert_eq!(store.snapshot().unwrap().unwrap().addresses().unwrap().len(), 1500);
    assert!(std::fs::read(&path).unwrap() == bytes);
}
