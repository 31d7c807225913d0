//! What holds for every kind of store.

use std::time::Duration;

use esker_state::{Edit, Intent, Key, KeyError, Operation, Outcome, Provenance, StateError, Store};
use tempfile::TempDir;

use crate::{commit, key, lock, new_store, output, put, run, states};

fn outcomes(store: &Store) -> Vec<Outcome> {
    let runs = store.runs(&store.reader().unwrap().unwrap()).unwrap();
    runs.into_iter().map(|run| run.outcome).collect()
}

#[test]
fn a_reader_keeps_its_snapshot_while_a_run_commits() {
    let (store, _folder) = new_store();
    run(&store, vec![put("a", 1)]);
    let reader = store.reader().unwrap().unwrap();
    let before = reader.state().unwrap();

    let journal = store.journal(&lock(&store), &before.version);
    commit(&journal, vec![put("b", 1)]).unwrap();
    assert_eq!(reader.state().unwrap(), before);
    assert_eq!(store.read().unwrap().objects.len(), 2);
    drop(reader);
    journal.finish(Outcome::Succeeded).unwrap();
}

#[test]
fn a_lock_names_its_holder_and_keeps_others_out() {
    let (store, _folder) = new_store();
    let held = lock(&store);
    let name = format!("`esker test` (process {}) of ada", std::process::id());
    for other in [store.clone(), store.as_a_whole()] {
        assert!(other.lock_holder().unwrap().unwrap().to_string().starts_with(&name));
        let refusal = other.lock("other", Provenance::default(), Duration::ZERO).err().unwrap();
        assert!(refusal.to_string().contains(&name), "{refusal}");
    }
    lock(&new_store().0);
    drop(held);
    let _whole = lock(&store.as_a_whole());
    let other = store.in_workspace("other").lock("other", Provenance::default(), Duration::ZERO);
    assert!(matches!(other, Err(StateError::Locked(_))));
}

#[test]
fn a_run_is_running_only_while_its_own_lock_is_held() {
    let (store, _folder) = new_store();
    let journal = store.journal(&lock(&store), &store.version().unwrap());
    let intent = Intent { key: key("a"), operation: Operation::Create };
    commit(&journal, vec![Edit::Begin(intent.clone())]).unwrap();
    assert_eq!(outcomes(&store), [Outcome::Running]);
    drop(journal);
    let next = lock(&store);
    assert_eq!(outcomes(&store), [Outcome::Interrupted]);
    assert_eq!(store.reader().unwrap().unwrap().intents().unwrap(), [(intent, 1)]);
    drop(next);
    run(&store, vec![Edit::End(key("a"))]);
    assert_eq!(outcomes(&store), [Outcome::Interrupted, Outcome::Succeeded]);
    assert_eq!(store.read().unwrap().intents, []);
}

#[test]
fn a_run_on_an_outdated_reading_writes_nothing() {
    let (store, _folder) = new_store();
    let outdated = store.version().unwrap();
    run(&store, vec![put("a", 1)]);
    let (before, journal) = (store.read().unwrap(), store.journal(&lock(&store), &outdated));
    assert!(matches!(commit(&journal, vec![put("a", 2)]), Err(StateError::LockLost)));
    assert_eq!(store.read().unwrap(), before);
}

#[test]
fn names_may_be_long() {
    let (store, _folder) = new_store();
    // Random text, which the server cannot compress. All begin alike.
    let random =
        |count| (0..count).map(|_| uuid::Uuid::new_v4().simple().to_string()).collect::<String>();
    let (store, start) = (store.in_workspace(&random(6)), "é".repeat(500) + &random(200));
    let [a, b] = ["a", "b"].map(|end| format!("long[\"{start}{end}\"]"));
    let begin = |name| Edit::Begin(Intent { key: key(name), operation: Operation::Update });
    run(&store, vec![begin(&a), begin(&b), put(&a, 1), put(&b, 1), output(&start, Some(1))]);
    run(&store, vec![begin(&a), put(&a, 2), Edit::End(key(&b)), output(&start, Some(2))]);
    let (state, reader) = (store.read().unwrap(), store.reader().unwrap().unwrap());
    assert_eq!((state.objects.len(), state.outputs.len(), state.intents.len()), (2, 1, 1));
    let found = reader.objects_at(&key(&a).address).unwrap();
    assert_eq!(
        Vec::from_iter(found.values().map(|it| it.value().unwrap().to_string())),
        ["{size = 2}"]
    );
    assert_eq!(reader.check().unwrap(), [""; 0]);
}

#[test]
fn a_rescue_note_is_of_one_workspace_and_needs_no_lock() {
    let (store, _folder) = new_store();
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
    let (plain, _folder) = new_store();
    let [old, new] = ["old", "new"].map(|text| Key::new(text.into()));
    let [with_old, with_new] = [&old, &new].map(|key| plain.with_key(Some(key.clone())));
    run(&with_old, vec![put("a", 1), output("o", Some(1))]);
    run(&with_old, vec![put("a", 2)]);
    let (history, base) = (states(&with_old), with_old.version().unwrap());
    assert!(matches!(plain.read(), Err(StateError::Key(KeyError::Missing))));
    assert!(matches!(with_new.in_workspace("other").read(), Err(StateError::Key(KeyError::Wrong))));
    let written = commit(&plain.journal(&lock(&plain), &base), vec![put("b", 1)]);
    assert!(matches!(written, Err(StateError::Key(KeyError::Missing))));

    with_old.rekey(&lock(&plain.as_a_whole()), Some(&new)).unwrap();
    assert!(matches!(with_old.read(), Err(StateError::Key(KeyError::Wrong))));
    assert_eq!(states(&with_new), history);
    with_new.rekey(&lock(&plain.as_a_whole()), None).unwrap();
    assert!(matches!(with_new.read(), Err(StateError::NotEncrypted)));
    assert_eq!(states(&plain), history);
}

#[test]
fn pruning_keeps_the_serials_after_it_and_the_other_workspaces() {
    let (store, _folder) = new_store();
    let other = store.in_workspace("other");
    for size in 1..=3 {
        [&store, &other].into_iter().for_each(|it| run(it, vec![put("a", size)]));
    }
    let found = store.reader().unwrap().unwrap().prunable(3).unwrap();
    assert_eq!((found.runs, found.versions), (2, 2));
    store.prune(&lock(&store), 3).unwrap();
    assert_eq!([&store, &other].map(|it| states(it).len()), [1, 3]);
    let mut reader = store.reader().unwrap().unwrap();
    assert_eq!(reader.changes().unwrap(), []);
    assert!(matches!(reader.rewind(2), Err(StateError::Pruned { serial: 2, oldest: 3 })));
    assert!(matches!(reader.rewind(4), Err(StateError::NoSuchRun(4))));
}

#[test]
fn a_copy_goes_to_a_file_and_back_with_its_history() {
    let ((store, _folder), folder) = (new_store(), TempDir::new().unwrap());
    let key = || Some(Key::new("sesame".into()));
    let (store, file) = (store.with_key(key()), Store::in_folder(folder.path()).with_key(key()));
    let reader = |store: &Store| store.reader().unwrap().unwrap();
    let copy =
        |from: &Store, to: &Store| to.copy_from(&lock(&to.as_a_whole()), &reader(from)).unwrap();
    run(&store, vec![put("a", 1), output("o", Some(1))]);
    run(
        &store,
        vec![
            put("a", 2),
            Edit::Begin(Intent { key: crate::key("b"), operation: Operation::Create }),
        ],
    );
    run(&store.in_workspace("other"), vec![put("c", 1)]);
    copy(&store, &file);
    assert_eq!(file.read().unwrap(), store.read().unwrap());
    assert_eq!(file.runs(&reader(&file)).unwrap(), store.runs(&reader(&store)).unwrap());

    run(&file, vec![put("a", 3)]);
    assert_eq!(reader(&store).diverged_from(&reader(&file)).unwrap(), [""; 0]);
    assert_eq!(reader(&file).diverged_from(&reader(&store)).unwrap(), ["default"]);
    copy(&file, &store);
    for name in ["default", "other"] {
        assert_eq!(states(&store.in_workspace(name)), states(&file.in_workspace(name)));
    }
    assert_eq!(reader(&store).check().unwrap(), [""; 0]);
}
