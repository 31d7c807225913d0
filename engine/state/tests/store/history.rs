//! Whatever runs there were, each serial gives what was current after it.

use std::sync::Arc;

use esker_state::{Action, Change, Edit, Key, Outcome, State, Status, Store, Subject};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::{commit, key, lock, new_store, output, put, run, states};

#[derive(Clone, Debug)]
enum Step {
    /// Its commits, and whether it comes to an end.
    Apply(Vec<Vec<Edit>>, bool),
    /// With how far the serial jumps.
    Push(Vec<Edit>, u64),
    Restore(prop::sample::Index),
    Prune(prop::sample::Index),
    Delete,
    InAnotherWorkspace(Vec<Edit>),
    Rekey(bool),
}

fn edit() -> impl Strategy<Value = Edit> {
    let name = || prop::sample::select(vec!["a", "b[0]", "b[1]", "c[\"é'?#\"]"]);
    let variant = |(name, size, is_deposed, is_tainted): (&str, i64, bool, bool)| {
        let Edit::Put(mut key, mut object) = put(name, size) else { unreachable!() };
        key.deposed = is_deposed.then(|| "00000001".into());
        if is_tainted {
            let object = Arc::make_mut(&mut object);
            (object.status, object.ty, object.prevent_destroy) = (Status::Tainted, None, true);
            object.dependencies = ["box.z".parse().unwrap()].into();
        }
        Edit::Put(key, object)
    };
    prop_oneof![
        4 => (name(), 0..3i64, prop::bool::weighted(0.1), prop::bool::weighted(0.2)).prop_map(variant),
        2 => name().prop_map(|name| Edit::Remove(key(name))),
        2 => prop::option::of(0..3i64).prop_map(|value| output("o", value)),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let edits = || vec(edit(), 1..5);
    prop_oneof![
        8 => (vec(edits(), 1..4), prop::bool::weighted(0.8)).prop_map(|(a, b)| Step::Apply(a, b)),
        2 => (edits(), 0..4u64).prop_map(|(a, b)| Step::Push(a, b)),
        2 => any::<prop::sample::Index>().prop_map(Step::Restore),
        1 => any::<prop::sample::Index>().prop_map(Step::Prune),
        1 => Just(Step::Delete),
        2 => edits().prop_map(Step::InAnotherWorkspace),
        1 => any::<bool>().prop_map(Step::Rekey),
    ]
}

/// Does it to the store, and to `seen`, which is what was current after each run that is kept.
fn take(step: Step, store: &mut Store, seen: &mut Vec<State>, key: &Key) {
    let current = store.read().unwrap();
    let mut expected = current.clone();
    match step {
        Step::Apply(commits, is_finished) => {
            let journal = store.journal(&lock(store), &current.version);
            for edits in commits {
                edits.iter().for_each(|edit| expected.apply(edit.clone()));
                commit(&journal, edits).unwrap();
            }
            is_finished.then(|| journal.finish(Outcome::Failed).unwrap());
        }
        Step::Push(edits, jump) => {
            expected = State { foreign_fields: format!("{{\"jump\":{jump}}}"), ..State::default() };
            expected.version.lineage = format!("pushed-{jump}");
            expected.version.serial = current.version.serial + jump;
            edits.into_iter().for_each(|edit| expected.apply(edit));
            store.replace(&lock(store), &current, &expected).unwrap();
        }
        Step::Restore(which) => {
            expected = which.get(seen).clone();
            store.replace(&lock(store), &current, &expected).unwrap();
        }
        Step::Delete => {
            expected = State { foreign_fields: expected.foreign_fields, ..State::default() };
            store.delete(&lock(store), &current).unwrap();
        }
        Step::Prune(which) => {
            seen.drain(..which.index(seen.len()));
            return store.prune(&lock(store), seen[0].version.serial).unwrap();
        }
        Step::InAnotherWorkspace(edits) => return run(&store.in_workspace("other"), edits),
        Step::Rekey(is_on) => {
            let key = is_on.then(|| key.clone());
            store.rekey(&lock(&store.as_a_whole()), key.as_ref()).unwrap();
            return *store = store.with_key(key);
        }
    }
    let now = store.read().unwrap();
    expected.version = now.version.clone();
    assert_eq!(now, expected);
    assert!(now.version.serial > current.version.serial);
    // Revisions are not history.
    expected.version.revision = 0;
    seen.push(expected);
}

#[test]
fn each_serial_gives_what_was_current_after_its_run() {
    let config = Config { cases: 24, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let key = Key::new("sesame".into());
    let verdict = runner.run(&vec(step(), 4..14), |steps| {
        let ((mut store, _folder), mut seen) = (new_store(), Vec::new());
        let first = Step::Apply(vec![vec![put("a", 0)]], true);
        std::iter::once(first).chain(steps).for_each(|it| take(it, &mut store, &mut seen, &key));
        assert_eq!(states(&store), seen);

        let reader = store.reader().unwrap().unwrap();
        assert_eq!(reader.check().unwrap(), [""; 0]);
        let changes = reader.changes().unwrap();
        for [before, after] in seen.array_windows() {
            for change in differences(before, after) {
                assert!(changes.contains(&change), "{change:?} is not among {changes:?}");
            }
        }
        Ok(())
    });
    verdict.unwrap();
}

fn differences(before: &State, after: &State) -> Vec<Change> {
    let change = |edit| {
        let (was, is, subject) = match edit {
            Edit::Put(key, _) => (before.objects.contains_key(&key), true, Subject::Object(key)),
            Edit::Remove(key) => (true, false, Subject::Object(key)),
            Edit::Output(name, it) => {
                (before.outputs.contains_key(&name), it.is_some(), Subject::Output(name))
            }
            Edit::Begin(_) | Edit::End(_) => unreachable!(),
        };
        let action = match (was, is) {
            (false, _) => Action::Create,
            (true, true) => Action::Update,
            (true, false) => Action::Delete,
        };
        Change { serial: after.version.serial, subject, action }
    };
    before.edits_to(after).into_iter().map(change).collect()
}
