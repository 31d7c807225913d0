//! What holds for every kind of store.

use esker_state::{Edit, Intent, Key, KeyError, Operation, Outcome, StateError, Store};

use crate::{
    commit, default, faults, impatient, key, lock, lock_all, new_file, new_store, output, patient,
    put, run, runs, start, states,
};

fn outcomes(store: &Store) -> Vec<Outcome> {
    runs(store).into_iter().map(|run| run.outcome).collect()
}

#[test]
fn a_reader_keeps_its_snapshot_while_a_run_commits() {
    let (_, store, _folder) = new_store();
    run(&store, vec![put("a", 1)]);
    let reader = store.snapshot().unwrap().unwrap();
    let before = reader.state().unwrap();

    let journal = start(&store, &before.version);
    commit(&journal, vec![put("b", 1)]).unwrap();
    assert_eq!(reader.state().unwrap(), before);
    assert_eq!(store.read().unwrap().objects.len(), 2);
    drop(reader);
    journal.finish(Outcome::Succeeded).unwrap();
}

#[test]
fn a_lock_names_its_holder_and_keeps_others_out() {
    let (rows, store, _folder) = new_store();
    let held = lock(&store);
    let name = format!("`esker test` (process {}) of ada", std::process::id());
    for holder in [store.lock_holder(), rows.holder(None)] {
        assert!(holder.unwrap().unwrap().to_string().starts_with(&name));
    }
    for refusal in [store.lock(&impatient()).err(), rows.lock(None, &impatient()).err()] {
        assert!(refusal.as_ref().unwrap().to_string().contains(&name), "{refusal:?}");
    }
    assert!(store.backend().has_writer("default").unwrap());
    assert!(!store.backend().has_writer("other").unwrap());
    lock(&new_store().1);
    drop(held);
    let _whole = lock_all(&rows);
    let other = store.in_workspace("other").lock(&impatient());
    assert!(matches!(other, Err(StateError::Locked(_))));
}

#[test]
fn a_run_is_running_only_while_its_own_lock_is_held() {
    let (_, store, _folder) = new_store();
    let journal = start(&store, &store.version().unwrap());
    let intent = Intent { key: key("a"), operation: Operation::Create };
    commit(&journal, vec![Edit::Begin(intent.clone())]).unwrap();
    assert_eq!(outcomes(&store), [Outcome::Running]);
    drop(journal);
    let next = lock(&store);
    assert_eq!(outcomes(&store), [Outcome::Interrupted]);
    assert_eq!(store.snapshot().unwrap().unwrap().intents().unwrap(), [(intent, 1)]);
    drop(next);
    run(&store, vec![Edit::End(key("a"))]);
    assert_eq!(outcomes(&store), [Outcome::Interrupted, Outcome::Succeeded]);
    assert_eq!(store.read().unwrap().intents, []);
}

#[test]
fn a_run_on_an_outdated_reading_writes_nothing() {
    let (_, store, _folder) = new_store();
    let outdated = store.version().unwrap();
    run(&store, vec![put("a", 1)]);
    let (before, journal) = (store.read().unwrap(), start(&store, &outdated));
    assert!(matches!(commit(&journal, vec![put("a", 2)]), Err(StateError::LockLost)));
    assert_eq!(store.read().unwrap(), before);
}

#[test]
fn names_may_be_long() {
    let (rows, store, _folder) = new_store();
    // Random text, which the server cannot compress. All begin alike.
    let random =
        |count| (0..count).map(|_| uuid::Uuid::new_v4().simple().to_string()).collect::<String>();
    let (store, start) = (store.in_workspace(&random(6)), "é".repeat(500) + &random(200));
    let [a, b] = ["a", "b"].map(|end| format!("long[\"{start}{end}\"]"));
    let begin = |name| Edit::Begin(Intent { key: key(name), operation: Operation::Update });
    run(&store, vec![begin(&a), begin(&b), put(&a, 1), put(&b, 1), output(&start, Some(1))]);
    run(&store, vec![begin(&a), put(&a, 2), Edit::End(key(&b)), output(&start, Some(2))]);
    let (state, reader) = (store.read().unwrap(), store.snapshot().unwrap().unwrap());
    assert_eq!((state.objects.len(), state.outputs.len(), state.intents.len()), (2, 1, 1));
    let found = reader.objects_at(&key(&a).address).unwrap();
    assert_eq!(
        Vec::from_iter(found.values().map(|it| it.value().unwrap().to_string())),
        ["{size = 2}"]
    );
    assert_eq!(faults(&rows), [""; 0]);
}

#[test]
fn a_rescue_note_is_of_one_workspace_and_needs_no_lock() {
    let (_, store, _folder) = new_store();
    run(&store, vec![put("a", 1)]);
    let (_held, before) = (lock(&store), states(&store));
    ["here", "there"].into_iter().for_each(|note| store.set_rescue_note(Some(note)).unwrap());
    assert_eq!(store.rescue_note().unwrap().unwrap(), "there");
    assert_eq!(store.in_workspace("other").rescue_note().unwrap(), None);
    assert_eq!((states(&store), store.workspaces().unwrap().len()), (before, 1));
    store.set_rescue_note(None).unwrap();
    assert_eq!(store.rescue_note().unwrap(), None);
}

#[test]
fn only_the_right_key_reads_or_writes() {
    let (rows, plain, _folder) = new_store();
    let [old, new] = ["old", "new"].map(|text| Key::new(text.into()));
    let [with_old, with_new] = [&old, &new].map(|key| default(&rows.with_key(Some(key.clone()))));
    run(&with_old, vec![put("a", 1), output("o", Some(1))]);
    run(&with_old, vec![put("a", 2)]);
    let (history, base) = (states(&with_old), with_old.version().unwrap());
    assert!(matches!(plain.read(), Err(StateError::Key(KeyError::Missing))));
    assert!(matches!(with_new.in_workspace("other").read(), Err(StateError::Key(KeyError::Wrong))));
    let written = commit(&start(&plain, &base), vec![put("b", 1)]);
    assert!(matches!(written, Err(StateError::Key(KeyError::Missing))));

    lock_all(&rows).rekey(Some(&old), Some(&new)).unwrap();
    assert!(matches!(with_old.read(), Err(StateError::Key(KeyError::Wrong))));
    assert_eq!(states(&with_new), history);
    lock_all(&rows).rekey(Some(&new), None).unwrap();
    assert!(matches!(with_new.read(), Err(StateError::NotEncrypted)));
    assert_eq!(states(&plain), history);
}

#[test]
fn pruning_keeps_the_serials_after_it_and_the_other_workspaces() {
    let (rows, store, _folder) = new_store();
    let other = store.in_workspace("other");
    for size in 1..=3 {
        [&store, &other].into_iter().for_each(|it| run(it, vec![put("a", size)]));
    }
    let found = rows.prunable("default", 3).unwrap();
    assert_eq!((found.runs, found.versions), (2, 2));
    rows.lock(Some("default"), &patient()).unwrap().prune("default", 3).unwrap();
    assert_eq!([&store, &other].map(|it| states(it).len()), [1, 3]);
    let snapshot = store.snapshot().unwrap().unwrap();
    let history = snapshot.history();
    assert_eq!(history.changes().unwrap(), []);
    assert!(matches!(history.after(2), Err(StateError::Pruned { serial: 2, oldest: 3 })));
    assert!(matches!(history.after(4), Err(StateError::NoSuchRun(4))));
}

#[test]
fn a_copy_goes_to_a_file_and_back_with_its_history() {
    let ((rows, _, _folder), (file_rows, _, _file_folder)) = (new_store(), new_file());
    let [rows, file_rows] =
        [rows, file_rows].map(|it| it.with_key(Some(Key::new("sesame".into()))));
    let (store, file) = (default(&rows), default(&file_rows));
    run(&store, vec![put("a", 1), output("o", Some(1))]);
    run(
        &store,
        vec![
            put("a", 2),
            Edit::Begin(Intent { key: crate::key("b"), operation: Operation::Create }),
        ],
    );
    run(&store.in_workspace("other"), vec![put("c", 1)]);
    assert!(lock_all(&file_rows).copy_from(&rows).unwrap());
    assert_eq!(file.read().unwrap(), store.read().unwrap());
    assert_eq!(runs(&file), runs(&store));

    run(&file, vec![put("a", 3)]);
    assert_eq!(rows.diverged_from(&file_rows).unwrap(), [""; 0]);
    assert_eq!(file_rows.diverged_from(&rows).unwrap(), ["default"]);
    assert!(lock_all(&rows).copy_from(&file_rows).unwrap());
    for name in ["default", "other"] {
        assert_eq!(states(&store.in_workspace(name)), states(&file.in_workspace(name)));
    }
    assert_eq!(faults(&rows), [""; 0]);
}
