//! Blobs, leases, versions and faults.

use esker_simulator::{Fault, Response};
use esker_store::Attempt;
use serde_json::json;

use crate::simulator::refusal;
use crate::{World, assert_fails, info, lock, put, text};

fn world() -> World {
    World::new().set("ARM_CLIENT_SECRET", "secret")
}

#[test]
fn a_lease_keeps_others_out_until_it_ends() {
    let world = world();
    let store = world.open(json!({}));
    let mut first = lock(&*store, "default", "1");
    assert_eq!(text(&*store, "default").unwrap(), "");
    let tag = put(&mut *first, "a", &None).unwrap();
    let Attempt::HeldBy(holder) = store.try_lock("default", &info("2")).unwrap() else { panic!() };
    assert_eq!(holder, info("1").at("states/app"));
    assert_fails(store.force_unlock("default", "2"), "has the ID `1`");
    store.force_unlock("default", "1").unwrap();
    let second = lock(&*store, "default", "2");
    assert_fails(put(&mut *first, "b", &tag), "released the state lock that this run held");
    first.unlock().unwrap();
    assert_eq!(store.lock_holder("default").unwrap().unwrap().id, "2");
    second.unlock().unwrap();
    assert_fails(store.force_unlock("default", "2"), "is not locked");
}

#[test]
fn a_lease_with_no_info_is_held_and_ends_only_by_its_id() {
    let world = world();
    let store = world.open(json!({}));
    let _killed = lock(&*store, "default", "1");
    world.server.with(|azure| azure.blobs.get_mut("app").unwrap().metadata.clear());
    assert!(matches!(store.try_lock("default", &info("2")), Ok(Attempt::HeldBy(_))));
    assert_fails(store.force_unlock("default", "2"), "lease break");
    store.force_unlock("default", "1").unwrap();
    assert_eq!(store.lock_holder("default").unwrap(), None);
}

#[test]
fn a_run_keeps_other_metadata_and_takes_one_snapshot() {
    let world = world();
    let store = world.open(json!({ "snapshot": true }));
    lock(&*store, "default", "1").unlock().unwrap();
    world.server.with(|azure| {
        azure.blobs.get_mut("app").unwrap().metadata.insert("team".into(), "net".into())
    });
    let mut held = lock(&*store, "default", "2");
    let tag = put(&mut *held, "a", &None).unwrap();
    put(&mut *held, "b", &tag).unwrap();
    held.unlock().unwrap();
    let blob = world.server.with(|azure| azure.blobs.remove("app").unwrap());
    assert_eq!((blob.metadata, blob.snapshots), ([("team".into(), "net".into())].into(), 1));
}

#[test]
fn a_failure_is_neither_an_empty_state_nor_a_free_lock() {
    let world = world();
    let store = world.open(json!({}));
    for answer in [
        refusal(403, "AuthorizationFailure"),
        refusal(501, "NotImplemented"),
        Response::text(404, "proxy"),
    ] {
        let status = answer.status.to_string();
        world.server.inject("* /states", usize::MAX, Fault::Refuse(answer));
        assert_fails(store.get("default"), &status);
        assert_fails(store.lock_holder("default"), &status);
        assert_fails(store.try_lock("default", &info("1")), &status);
        assert_fails(store.workspaces(), &status);
        world.server.clear_faults();
    }
    assert_fails(
        world.open(json!({ "container_name": "absent" })).get("default"),
        "ContainerNotFound: No.",
    );
    assert_eq!(text(&*store, "default"), None);
}

#[test]
fn lost_answers_are_made_good() {
    for fault in [Fault::DropAnswer, Fault::DropRequest, Fault::Garble(Response::empty(502))] {
        let world = world();
        let store = world.open(json!({}));
        world.server.inject("PUT", 3, fault.clone());
        lock(&*store, "default", "1").unlock().unwrap();
        world.server.inject("PUT comp=lease", 1, fault.clone());
        let mut held = lock(&*store, "default", "2");
        let tag = store.get("default").unwrap().unwrap().tag;
        world.server.inject("PUT", 4, fault.clone());
        let tag = put(&mut *held, "a", &tag).unwrap();
        put(&mut *held, "b", &tag).unwrap();
        world.server.inject("PUT comp=lease", 1, fault);
        held.unlock().unwrap();
        assert_eq!(world.server.clear_faults(), 0);
        assert_eq!(
            (store.lock_holder("default").unwrap(), text(&*store, "default")),
            (None, Some("b".into()))
        );
    }
}

#[test]
fn workspaces_are_where_terraform_keeps_them() {
    let world = world();
    let store = world.open(json!({}));
    let [.., mut old] = ["default", "dev", "prod", "old"].map(|name| lock(&*store, name, "1"));
    world.server.inject("DELETE", 1, Fault::DropAnswer);
    old.delete().unwrap();
    old.unlock().unwrap();
    assert_eq!(Vec::from_iter(store.workspaces().unwrap()), ["dev", "prod"]);
    assert!(world.server.with(|azure| azure.blobs.contains_key("appenv:dev")));
}

#[test]
fn versions_leave_out_those_that_locking_makes() {
    let world = world();
    let store = world.open(json!({}));
    for content in ["a", "b"] {
        let mut held = lock(&*store, "default", "1");
        put(&mut *held, content, &None).unwrap();
        held.unlock().unwrap();
    }
    assert_eq!(store.versions("default").unwrap(), None);
    world.server.with(|azure| azure.keeps_versions = true);
    let versions = store.versions("default").unwrap().unwrap();
    let read = versions
        .iter()
        .map(|it| (it.time, store.get_version("default", &it.id).unwrap().unwrap()[0]));
    assert_eq!(Vec::from_iter(read), [(2, b'a'), (5, b'b')]);
}

#[test]
fn encryption_settings_go_with_the_data() {
    let (world, key) = (world(), format!("{}=", "A".repeat(43)));
    let last = |name| world.server.take_requests().pop().unwrap().header(name).map(String::from);
    text(&*world.open(json!({ "customer_provided_key": key })), "default");
    assert_eq!(last("x-ms-encryption-key"), Some(key));
    put(&mut *lock(&*world.open(json!({ "encryption_scope": "s" })), "default", "1"), "a", &None)
        .unwrap();
    assert_eq!(last("x-ms-encryption-scope").unwrap(), "s");
}

#[test]
fn bad_settings_are_refused() {
    let world = world();
    assert_fails(
        world.try_open(json!({ "storage_account_name": "a.invalid/" })),
        "letters and digits",
    );
    assert_fails(world.try_open(json!({ "resource_group_name": "" })), "`resource_group_name`");
    assert_fails(
        world.set("ARM_METADATA_HOST", "").try_open(json!({ "environment": "mars" })),
        "`environment`",
    );
}
