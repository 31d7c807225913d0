//! Whatever runs there were, each serial gives what was current after it.

use std::sync::Arc;

use esker_state::{Action, Change, Edit, Key, Outcome, RowBackend, State, Status, Subject};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::{
    commit, default, faults, key, lock, lock_all, new_store, output, put, run, start, states,
};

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
            object.dependencies = ["box.z".parse().unwrap()].into_iter().collect();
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
fn take(
    step: Step,
    (plain, in_use): (&RowBackend, &mut Option<Key>),
    seen: &mut Vec<State>,
    key: &Key,
) {
    let rows = plain.with_key(in_use.clone());
    let store = &default(&rows);
    let current = store.read().unwrap();
    let mut expected = current.clone();
    match step {
        Step::Apply(commits, is_finished) => {
            let journal = start(store, &current.version);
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
            lock(store).replace(&current, &expected).unwrap();
        }
        Step::Restore(which) => {
            expected = which.get(seen).clone();
            lock(store).replace(&current, &expected).unwrap();
        }
        Step::Delete => {
            expected = State { foreign_fields: expected.foreign_fields, ..State::default() };
            lock(store).delete(&current).unwrap();
        }
        Step::Prune(which) => {
            seen.drain(..which.index(seen.len()));
            return lock_all(&rows).prune("default", seen[0].version.serial).unwrap();
        }
        Step::InAnotherWorkspace(edits) => return run(&store.in_workspace("other"), edits),
        Step::Rekey(is_on) => {
            let key = is_on.then(|| key.clone());
            lock_all(&rows).rekey(in_use.as_ref(), key.as_ref()).unwrap();
            return *in_use = key;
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
        let ((rows, _, _folder), mut in_use, mut seen) = (new_store(), None, Vec::new());
        let first = Step::Apply(vec![vec![put("a", 0)]], true);
        std::iter::once(first)
            .chain(steps)
            .for_each(|it| take(it, (&rows, &mut in_use), &mut seen, &key));
        let rows = rows.with_key(in_use);
        let store = default(&rows);
        assert_eq!(states(&store), seen);

        assert_eq!(faults(&rows), [""; 0]);
        let changes = store.snapshot().unwrap().unwrap().history().changes().unwrap();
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
            Edit::Begin(_) | Edit::End(_) | Edit::Fields(_) => unreachable!(),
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
