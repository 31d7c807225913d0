//! Objects, locks, versions and faults.

use std::time::{Duration, Instant};

use esker_simulator::{Fault, Response};
use esker_store::Attempt;
use serde_json::json;

use crate::simulator::refusal;
use crate::{World, assert_fails, info, lock, put, text};

#[test]
fn a_lock_is_known_by_its_generation() {
    let world = World::new();
    let store = world.open(json!({}));
    let first = lock(&*store, "default", "first");
    let Attempt::HeldBy(holder) = store.try_lock("default", &info("second")).unwrap() else {
        panic!()
    };
    assert_eq!(
        (first.id().as_str(), holder),
        ("1", info("1").at("gs://states/app/default.tflock"))
    );
    assert_fails(store.force_unlock("default", "first"), "has the ID `1`");
    store.force_unlock("default", "1").unwrap();
    let second = lock(&*store, "default", "second");
    first.unlock().unwrap();
    assert_eq!(store.lock_holder("default").unwrap().unwrap().id, "2");
    second.unlock().unwrap();
    assert_fails(store.force_unlock("default", "2"), "is not locked");
}

#[test]
fn a_failure_is_neither_an_empty_state_nor_a_free_lock() {
    let world = World::new();
    let store = world.open(json!({}));
    for answer in
        [refusal(403, "Forbidden"), refusal(501, "Not Implemented"), Response::text(404, "proxy")]
    {
        let status = answer.status.to_string();
        world.server.inject("* /storage", usize::MAX, Fault::Refuse(answer));
        assert_fails(store.get("default"), &status);
        assert_fails(store.lock_holder("default"), &status);
        assert_fails(store.try_lock("default", &info("1")), &status);
        assert_fails(store.workspaces(), &status);
        world.server.clear_faults();
    }
    assert_fails(world.open(json!({ "bucket": "absent" })).get("default"), "create the bucket");
    assert_eq!(text(&*store, "default"), None);
    put(&mut *lock(&*store, "default", "1"), "a", &None).unwrap();
    world.server.inject("GET alt=media", 1, Fault::Refuse(Response::text(404, "proxy")));
    assert_fails(store.get("default"), "404");
}

#[test]
fn lost_answers_are_made_good() {
    for fault in [Fault::DropAnswer, Fault::DropRequest, Fault::Garble(Response::empty(502))] {
        let world = World::new();
        let store = world.open(json!({}));
        world.server.inject("POST tflock", 1, fault.clone());
        let mut held = lock(&*store, "default", "lock");
        world.server.inject("POST tfstate", 4, fault.clone());
        let tag = put(&mut *held, "a", &None).unwrap();
        world.server.inject("DELETE", 1, fault);
        held.unlock().unwrap();
        assert_eq!(world.server.clear_faults(), 0);
        assert_eq!((store.lock_holder("default").unwrap(), tag), (None, Some("2".into())));
    }
}

#[test]
fn the_write_of_another_is_kept() {
    let world = World::new();
    let store = world.open(json!({}));
    let mut held = lock(&*store, "default", "1");
    let tag = put(&mut *held, "a", &None).unwrap();
    world.server.with(|google| {
        google.objects.insert("app/default.tfstate".into(), [(9, "theirs".into())].into())
    });
    assert_fails(put(&mut *held, "b", &tag), "Another program has changed");
    assert_eq!(text(&*store, "default").unwrap(), "theirs");
}

#[test]
fn versions_come_oldest_first_and_a_second_apart() {
    let (world, start) = (World::new(), Instant::now());
    world.server.with(|google| google.keeps_versions = true);
    let store = world.open(json!({}));
    let mut held = lock(&*store, "default", "1");
    let tag = put(&mut *held, "a", &None).unwrap();
    assert_eq!(store.versions("default").unwrap(), None);
    put(&mut *held, "b", &tag).unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));
    let versions = store.versions("default").unwrap().unwrap();
    let read = versions
        .iter()
        .map(|it| (it.time, store.get_version("default", &it.id).unwrap().unwrap()[0]));
    assert_eq!(Vec::from_iter(read), [(2, b'a'), (3, b'b')]);
    assert_eq!(store.get_version("default", "9").unwrap(), None);
}

#[test]
fn workspaces_are_where_terraform_keeps_them() {
    let world = World::new();
    let store = world.open(json!({}));
    let mut held = ["a b", "dev", "old"].map(|name| lock(&*store, name, "1"));
    for lock in &mut held {
        put(&mut **lock, "{}", &None).unwrap();
    }
    held[2].delete().unwrap();
    assert_eq!(Vec::from_iter(store.workspaces().unwrap()), ["a b", "dev"]);
    assert!(world.server.with(|google| google.objects.contains_key("app/dev.tfstate")));
}

#[test]
fn a_key_is_for_the_state_and_not_for_the_lock() {
    let (world, key) = (World::new(), format!("{}=", "A".repeat(43)));
    world.write("key", &key);
    for (workspace, settings) in
        [("a", json!({ "encryption_key": "key" })), ("b", json!({ "kms_encryption_key": "kms" }))]
    {
        put(&mut *lock(&*world.open(settings), workspace, "1"), "{}", &None).unwrap();
    }
    let uploads = world.server.take_requests().into_iter().filter(|it| it.method == "POST");
    let keys = uploads.map(|it| {
        it.header("x-goog-encryption-key").map(String::from).or(it.parameter("kmsKeyName"))
    });
    assert_eq!(Vec::from_iter(keys), [None, Some(key), None, Some("kms".into())]);
    assert_fails(world.try_open(json!({ "encryption_key": "short" })), "32 bytes");
}

#[test]
fn kms_keys_have_the_metadata_of_opentofu() {
    let world = World::new();
    let values = json!({ "kms_encryption_key": "projects/p/cryptoKeys/k", "key_length": 32, "additional_authenticated_data": "YQ==" });
    let kms = esker_backend_google::open_kms(world.settings(&values)).unwrap();
    let key = kms.new_key().unwrap();
    assert!(key.key.len() == 32 && key.metadata.starts_with(br#"{"ciphertext":""#));
    assert_eq!(kms.key_for(&key.metadata).unwrap(), key.key);
    let request = world.server.take_requests().pop().unwrap();
    assert_eq!(request.json().unwrap()["additionalAuthenticatedData"], "YQ==");
}
