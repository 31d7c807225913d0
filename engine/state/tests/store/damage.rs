//! A damaged file is refused, or reads as it did. So is a file with a log that is not its own.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use esker_state::{
    Edit, Intent, Key, Operation, RowBackend, Snapshot, State, StateError, Status, Store,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use crate::{commit, default, faults, key, lock, lock_all, new_file, output, put, run, start};

const PAGE: usize = 4096;

type Question = fn(&Store, &dyn Snapshot) -> Result<String, StateError>;

/// A state with something in every table, and with indexes of several pages.
fn fill(store: &Store) {
    let mut pushed = State { foreign_fields: r#"{"novelty":1}"#.into(), ..State::default() };
    (0..120).for_each(|at| pushed.apply(put(&format!("server[{at}]"), at)));
    lock(store).replace(&State::default(), &pushed).unwrap();
    let Edit::Put(mut deposed, mut object) = put("server[7]", 70) else { unreachable!() };
    deposed.deposed = Some("00ff00ff".into());
    let changed = Arc::make_mut(&mut object);
    (changed.status, changed.prevent_destroy) = (Status::Tainted, true);
    changed.dependencies = ["box.network".parse().unwrap()].into_iter().collect();
    run(store, vec![Edit::Put(deposed, object), put("server[7]", 8), output("o", Some(1))]);
    run(&store.in_workspace("other"), vec![put("a", 1), output("o", Some(3))]);
    let intent = Edit::Begin(Intent { key: key("new"), operation: Operation::Create });
    run(store, vec![Edit::Remove(key("server[9]")), output("o", Some(2)), intent]);
}

/// The answer to each kind of question, or `None` where it is refused.
fn answers(store: &Store) -> Vec<Option<String>> {
    fn exactly(state: &State) -> String {
        serde_json::to_string(state).unwrap()
    }
    fn objects(objects: esker_state::Objects) -> String {
        serde_json::to_string(&Vec::from_iter(objects)).unwrap()
    }
    fn whole(mut state: State) -> String {
        objects(std::mem::take(&mut state.objects)) + &exactly(&state)
    }
    let questions: [Question; 12] = [
        |_, it| it.state().map(whole),
        |_, it| Ok(format!("{:?}", it.addresses()?)),
        |_, it| it.objects_at(&key("server[7]").address).map(objects),
        |_, it| it.objects_at(&key("server[100]").address).map(objects),
        |_, it| it.objects_at(&key("server[9]").address).map(objects),
        |_, it| it.unsettled_objects().map(objects),
        |_, it| Ok(serde_json::to_string(&it.outputs()?).unwrap()),
        |store, _| store.in_workspace("other").read().map(whole),
        |store, _| Ok(format!("{:?}", store.workspaces()?)),
        |_, it| Ok(format!("{:?}", it.history().runs()?)),
        |_, it| Ok(format!("{:?}", it.history().changes()?)),
        |_, it| it.history().after(1)?.state().map(whole),
    ];
    let reader = store.snapshot().ok().map(|reader| reader.expect("the file exists"));
    questions.iter().map(|ask| ask(store, reader.as_deref()?).ok()).collect()
}

/// Most of a small file is free space, so this aims at the headers of pages and at bytes in use.
fn damage(bytes: &mut Vec<u8>, random: &mut StdRng) {
    let page = random.random_range(0..bytes.len() / PAGE) * PAGE;
    let used: Vec<usize> = (page..page + PAGE).filter(|at| bytes[*at] != 0).collect();
    let at = match random.random_range(0..4) {
        0 => page + random.random_range(0..if page == 0 { 120 } else { 24 }),
        1 if !used.is_empty() => used[random.random_range(0..used.len())],
        _ => loop {
            let at = random.random_range(0..bytes.len());
            if bytes[at] != 0 {
                break at;
            }
        },
    };
    let end = bytes.len().min(at + random.random_range(1..64));
    match random.random_range(0..16) {
        0 => bytes.truncate(at),
        1 => bytes[page..page + PAGE].fill(0),
        2 => {
            let other = random.random_range(0..bytes.len() / PAGE) * PAGE;
            bytes.copy_within(other..other + PAGE, page);
        }
        3 | 4 => bytes[at..end].fill(0),
        5 | 6 => bytes[at] = random.random(),
        _ => bytes[at] ^= 1 << random.random_range(0..8),
    }
}

/// `ESKER_TEST_DAMAGED_FILES=100000` tries more of them.
#[test]
fn each_damaged_file_is_refused_or_reads_the_same() {
    let count = crate::variables().find(|(name, _)| name == "ESKER_TEST_DAMAGED_FILES");
    let count = count.map_or(300, |(_, it)| it.to_string_lossy().parse().unwrap());
    let originals = [None, Some(Key::new("sesame".into()))].map(|key| {
        let folder = TempDir::new().unwrap();
        let store = default(&RowBackend::in_folder(folder.path()).with_key(key.clone()));
        fill(&store);
        let expected = answers(&store);
        assert!(expected.iter().all(Option::is_some));
        (key, fs::read(folder.path().join("esker.db")).unwrap(), expected)
    });
    let mut refused = 0;
    for seed in 0..count {
        let (key, whole, expected) = &originals[usize::from(seed % 10 == 0)];
        let (folder, mut bytes) = (TempDir::new().unwrap(), whole.clone());
        damage(&mut bytes, &mut StdRng::seed_from_u64(seed));
        let path = folder.path().join("esker.db");
        fs::write(&path, &bytes).unwrap();
        let found = answers(&default(&RowBackend::in_file(&path).with_key(key.clone())));
        for (question, (found, expected)) in found.iter().zip(expected).enumerate() {
            assert!(
                found.is_none() || found == expected,
                "seed {seed} misreads question {question}"
            );
        }
        assert!(fs::read(&path).unwrap() == bytes, "seed {seed} changed the file");
        refused += u64::from(found.contains(&None));
    }
    assert!(refused > count / 2, "only {refused} were refused, so the damage misses the rows");
}

fn alter(folder: &Path, statement: &str) {
    rusqlite::Connection::open(folder.join("esker.db")).unwrap().execute_batch(statement).unwrap();
}

#[test]
fn a_write_does_not_hide_damage_and_a_salvage_gives_what_is_left() {
    let (rows, store, folder) = new_file();
    run(&store, vec![put("a", 1), put("b", 1), put("c", 1)]);
    alter(folder.path(), "DELETE FROM objects WHERE address = 'box.b'");
    run(&store, vec![put("a", 2)]);
    assert!(matches!(store.read(), Err(StateError::Damaged(_))));
    assert!(matches!(lock_all(&rows).prune("default", 2), Err(StateError::Damaged(_))));
    let (reader, (copy, _, _other)) = (store.snapshot().unwrap().unwrap(), new_file());
    assert!(matches!(lock_all(&copy).copy_from(&rows), Err(StateError::Damaged(_))));
    assert!(faults(&rows).iter().any(|fault| fault.contains("box.b")));
    assert_eq!(reader.objects_at(&key("c").address).unwrap().len(), 1);
    assert_eq!(store.salvage().unwrap().objects.len(), 2);
}

#[test]
fn a_damaged_index_is_refused_in_an_earlier_format_too() {
    let (_, store, folder) = new_file();
    let path = folder.path().join("esker.db");
    let mut bytes = include_bytes!("../../../../fixtures/state/format-2.db").to_vec();
    fs::write(&path, &bytes).unwrap();
    let (base, query) = (
        store.read().unwrap(),
        "SELECT rootpage FROM sqlite_schema WHERE name = 'current_objects'",
    );
    let page: u32 =
        rusqlite::Connection::open(&path).unwrap().query_one(query, [], |row| row.get(0)).unwrap();
    // The number of its entries.
    bytes[(page as usize - 1) * PAGE + 4] -= 1;
    fs::write(&path, &bytes).unwrap();
    assert!(matches!(store.read(), Err(StateError::Damaged(_))));
    let written = commit(&start(&store, &base.version), vec![put("a", 1)]);
    assert!(matches!(written, Err(StateError::Damaged(_))));
    assert_eq!(store.salvage().unwrap(), base);
}

/// The main file and the log that a crash would leave after each commit of a run.
fn crashes(folder: &Path, commits: i64) -> Vec<[Vec<u8>; 2]> {
    let store = default(&RowBackend::in_folder(folder));
    let journal = start(&store, &store.version().unwrap());
    let after = |at| {
        commit(&journal, vec![put(&format!("late[{at}]"), at)]).unwrap();
        ["esker.db", "esker.db-wal"].map(|name| fs::read(folder.join(name)).unwrap())
    };
    (0..commits).map(after).collect()
}

/// Reads the two files, and asserts that a refusal leaves both as they were.
fn read_pair(file: &[u8], log: &[u8]) -> Result<State, StateError> {
    let folder = TempDir::new().unwrap();
    let files = [("esker.db", file), ("esker.db-wal", log)]
        .map(|(name, bytes)| (folder.path().join(name), bytes));
    files.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    default(&RowBackend::in_folder(folder.path())).read().inspect_err(|_| {
        assert!(files.iter().all(|(path, bytes)| fs::read(path).unwrap() == *bytes));
    })
}

#[test]
fn a_log_is_read_only_with_its_own_file() {
    let [(rows, store, folder), (backup, _, other)] = [(); 2].map(|()| new_file());
    let bytes = |folder: &TempDir| fs::read(folder.path().join("esker.db")).unwrap();
    let mut copies = vec![include_bytes!("../../../../fixtures/state/format-2.db").to_vec()];
    for size in 0..3 {
        run(&store, vec![put("a", size)]);
        copies.push(bytes(&folder));
    }
    lock_all(&backup).copy_from(&rows).unwrap();
    copies.push(bytes(&other));
    let crashes = crashes(folder.path(), 36);
    for at in [0, 5, 31, 32, 35] {
        let [file, log] = &crashes[at];
        assert_eq!(read_pair(file, log).unwrap().objects.len(), at + 2);
        // The log starts afresh after 32 commits.
        for copy in copies.iter().chain((at >= 32).then_some(&crashes[0][0])) {
            assert!(
                matches!(read_pair(copy, log), Err(StateError::ForeignLog)),
                "after commit {at}"
            );
        }
    }
}

#[test]
fn a_damaged_log_is_refused_and_a_torn_last_commit_is_dropped() {
    let folder = TempDir::new().unwrap();
    let crashes = crashes(folder.path(), 6);
    let [file, log] = &crashes[5];
    let differs = |(a, b): (&u8, &u8)| a != b;
    let last_commit =
        log.iter().zip(&crashes[4][1]).position(differs).unwrap_or(crashes[4][1].len());
    let random = &mut StdRng::seed_from_u64(0);
    for at in (0..56).chain((0..40).map(|_| random.random_range(56..last_commit - PAGE - 24))) {
        let mut log = log.clone();
        log[at] ^= 4;
        assert!(read_pair(file, &log).is_err(), "byte {at}");
    }
    assert_eq!(read_pair(file, &log[..last_commit + 100]).unwrap().objects.len(), 5);
}
