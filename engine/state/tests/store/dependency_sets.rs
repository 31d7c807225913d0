//! Large sets of dependencies are stored once, and come back as they were.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_state::{Dependencies, Edit, State, StateError, tfstate};
use esker_value::BlockAddress;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use crate::{faults, key, lock_all, new_file, new_store, put, run};

fn block(number: usize) -> BlockAddress {
    key(&format!("b{number}")).address.block()
}

fn depending(number: usize, dependencies: Dependencies) -> Edit {
    let Edit::Put(key, mut object) = put(&format!("b{number}"), 1) else { unreachable!() };
    Arc::make_mut(&mut object).dependencies = dependencies;
    Edit::Put(key, object)
}

/// Each object depends on all before it.
fn chain(length: usize) -> Vec<Edit> {
    let mut earlier = Dependencies::default();
    let link = |number| {
        let next = Dependencies::union([block(number)], [earlier.clone()]);
        depending(number, std::mem::replace(&mut earlier, next))
    };
    (0..length).map(link).collect()
}

fn listed(state: &State) -> Vec<Vec<&BlockAddress>> {
    state.objects.values().map(|it| it.dependencies.blocks()).collect()
}

fn state_of(edits: Vec<Edit>) -> State {
    let mut state = State::default();
    edits.into_iter().for_each(|edit| state.apply(edit));
    state
}

fn database(folder: &TempDir) -> rusqlite::Connection {
    rusqlite::Connection::open(folder.path().join("esker.db")).unwrap()
}

fn stored_sets(folder: &TempDir) -> i64 {
    database(folder)
        .query_one("SELECT count(*) FROM dependency_sets", [], |row| row.get(0))
        .unwrap()
}

#[test]
fn a_chain_comes_back_from_the_rows_and_from_a_copy() {
    let ((rows, store, _folder), (copy, copied, _other)) = (new_store(), new_file());
    run(&store, chain(60));
    assert!(lock_all(&copy).copy_from(&rows).unwrap());
    for store in [store, copied] {
        assert_eq!(listed(&store.read().unwrap()), listed(&state_of(chain(60))));
    }
    assert_eq!((faults(&rows), faults(&copy)), (vec![], vec![]));
}

#[test]
fn a_chain_takes_room_in_proportion_to_its_length() {
    let [small, large] = [200, 2000].map(|length| {
        let (_, store, folder) = new_file();
        run(&store, chain(length));
        folder.path().join("esker.db").metadata().unwrap().len()
    });
    assert!(large < small * 10, "{small} and {large} bytes");
}

#[test]
fn pruning_drops_the_sets_that_no_version_needs() {
    let (rows, store, folder) = new_file();
    run(&store, chain(60));
    run(&store, (30..60).map(|number| Edit::Remove(key(&format!("b{number}")))).collect());
    assert_eq!(stored_sets(&folder), 43);
    lock_all(&rows).prune("default", 2).unwrap();
    assert_eq!(stored_sets(&folder), 13);
    assert_eq!(listed(&store.read().unwrap()), listed(&state_of(chain(30))));
}

#[test]
fn a_set_that_is_altered_or_missing_is_damage() {
    for damage in [
        "UPDATE dependency_sets SET parts = replace(parts, 'box.b3\"', 'box.c3\"')",
        "DELETE FROM dependency_sets WHERE parts LIKE '%box.b20\"%'",
    ] {
        let (rows, store, folder) = new_file();
        run(&store, chain(30));
        database(&folder).execute_batch(damage).unwrap();
        assert!(matches!(store.read(), Err(StateError::Damaged(_))), "{damage}");
        assert!(!faults(&rows).is_empty(), "{damage}");
    }
}

#[test]
fn terraforms_file_lists_all_that_an_object_reaches() {
    const BLOCKS: usize = 50;
    for seed in 0..20 {
        let (mut rng, mut sets) = (StdRng::seed_from_u64(seed), Vec::<Dependencies>::new());
        for at in 0..BLOCKS {
            // A state can have cycles, and can name blocks that it lacks.
            let end = if seed % 2 == 0 { at + 1 } else { BLOCKS + 5 };
            let most = if rng.random_bool(0.1) { 30 } else { 2 };
            let own = Vec::from_iter(
                (0..rng.random_range(0..most)).map(|_| block(rng.random_range(0..end))),
            );
            sets.push(Dependencies::union(own, sets.get(rng.random_range(0..BLOCKS)).cloned()));
        }
        let state = state_of(
            sets.iter().cloned().enumerate().map(|(at, set)| depending(at, set)).collect(),
        );
        let file: serde_json::Value =
            serde_json::from_str(&tfstate::write(&state).unwrap()).unwrap();
        for resource in file["resources"].as_array().unwrap() {
            let own = key(resource["name"].as_str().unwrap()).address.block();
            let (mut reached, mut pending) = (BTreeSet::new(), vec![&own]);
            while let Some(next) = pending.pop() {
                let set = (0..BLOCKS).find(|at| block(*at) == *next).map(|at| &sets[at]);
                pending.extend(
                    set.into_iter()
                        .flat_map(Dependencies::blocks)
                        .filter(|it| reached.insert(it.to_string())),
                );
            }
            reached.remove(&own.to_string());
            let written =
                resource["instances"][0]["dependencies"].as_array().cloned().unwrap_or_default();
            assert_eq!(written, Vec::from_iter(reached), "seed {seed}, {own}");
        }
    }
}
