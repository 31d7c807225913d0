//! Files, locks, versions and faults.

use esker_simulator::{Fault, Response};
use esker_store::Attempt;
use serde_json::{Value, json};

use crate::simulator::refusal;
use crate::{World, assert_fails, info, lock, put, text};

const DIGEST: &str = "states/app-md5";

fn both_locks() -> Value {
    json!({ "use_lockfile": true, "dynamodb_table": "locks" })
}

#[test]
fn each_kind_of_lock_keeps_others_out_until_it_ends() {
    for settings in
        [json!({ "use_lockfile": true }), json!({ "dynamodb_table": "locks" }), both_locks()]
    {
        let world = World::new();
        let store = world.open(settings);
        let first = lock(&*store, "default", "1");
        let Attempt::HeldBy(holder) = store.try_lock("default", &info("2")).unwrap() else {
            panic!()
        };
        assert_eq!(holder, info("1").at("states/app"));
        assert_fails(store.force_unlock("default", "2"), "has the ID `1`");
        store.force_unlock("default", "1").unwrap();
        let second = lock(&*store, "default", "2");
        first.unlock().unwrap();
        assert_eq!(store.lock_holder("default").unwrap().unwrap().id, "2");
        second.unlock().unwrap();
        assert_fails(store.force_unlock("default", "2"), "is not locked");
    }
}

#[test]
fn the_lock_file_is_given_back_if_dynamodb_gives_no_lock() {
    let world = World::new();
    let _held = lock(&*world.open(json!({ "dynamodb_table": "locks" })), "default", "1");
    let attempt = world.open(both_locks()).try_lock("default", &info("2"));
    assert!(matches!(attempt, Ok(Attempt::HeldBy(_))));
    let store = world.open(json!({ "use_lockfile": true, "dynamodb_table": "absent" }));
    assert_fails(store.try_lock("default", &info("3")), "the table `absent`");
    assert!(world.server.with(|aws| aws.objects.is_empty()));
}

#[test]
fn the_digest_is_absent_while_the_file_changes() {
    let world = World::new();
    let store = world.open(both_locks());
    let digest =
        || world.server.with(|aws| aws.items.get(DIGEST).map(|it| it["Digest"]["S"].clone()));
    let mut held = lock(&*store, "default", "1");
    let tag = put(&mut *held, "a", &None).unwrap();
    held.unlock().unwrap();
    assert_eq!(digest().unwrap(), "0cc175b9c0f1b6a831c399e269772661");

    let mut held = lock(&*store, "default", "2");
    put(&mut *held, "b", &tag).unwrap();
    assert_eq!((digest(), text(&*store, "default").unwrap().as_str()), (None, "b"));
    // The next holder may be about to write, so a run that has lost its lock adds no digest.
    store.force_unlock("default", "2").unwrap();
    held.unlock().unwrap();
    assert_eq!(digest(), None);
}

#[test]
fn a_missing_file_with_a_digest_is_not_an_empty_state() {
    let world = World::new();
    let item = json!({ "LockID": { "S": DIGEST }, "Digest": { "S": "0".repeat(32) } });
    world.server.with(|aws| aws.items.insert(DIGEST.into(), item));
    assert_fails(world.open(both_locks()).get("default"), "does not match its digest");
    assert!(world.server.take_requests().len() > 4);
}

#[test]
fn a_failure_is_neither_an_empty_state_nor_a_free_lock() {
    let world = World::new();
    let store = world.open(json!({ "use_lockfile": true, "max_retries": 1 }));
    for answer in
        [refusal(403, "AccessDenied"), refusal(500, "InternalError"), Response::text(404, "proxy")]
    {
        let status = answer.status.to_string();
        world.server.inject("*", usize::MAX, Fault::Refuse(answer));
        assert_fails(store.get("default"), &status);
        assert_fails(store.lock_holder("default"), &status);
        assert_fails(store.try_lock("default", &info("1")), &status);
        assert_fails(store.workspaces(), &status);
        world.server.clear_faults();
    }
    assert_fails(world.open(json!({ "bucket": "absent" })).get("default"), "NoSuchBucket");
    assert_eq!(text(&*store, "default"), None);
}

#[test]
fn lost_answers_are_made_good() {
    for fault in [Fault::DropAnswer, Fault::DropRequest, Fault::Garble(Response::empty(502))] {
        let world = World::new();
        let store = world.open(both_locks());
        world.server.with(|aws| aws.keeps_versions = true);
        world.server.inject("PUT tflock", 1, fault.clone());
        world.server.inject("POST", 1, fault.clone());
        let mut held = lock(&*store, "default", "1");
        let mut tag = None;
        for (content, times) in [("a", 1), ("b", 4)] {
            world.server.inject("PUT", times, fault.clone());
            tag = put(&mut *held, content, &tag).unwrap();
        }
        world.server.inject("DELETE", 1, fault);
        held.unlock().unwrap();
        assert_eq!(world.server.clear_faults(), 0);
        assert_eq!(store.lock_holder("default").unwrap(), None);
        assert_eq!(store.get("default").unwrap().unwrap().tag, tag);
        assert_eq!(world.server.with(|aws| aws.objects["app"].len()), 2);
    }
}

#[test]
fn a_write_that_seemed_to_fail_does_not_block_the_next() {
    let world = World::new();
    let store = world.open(json!({}));
    let mut held = lock(&*store, "default", "1");
    world.server.inject("PUT", 1, Fault::Garble(Response::empty(403)));
    assert_fails(put(&mut *held, "a", &None), "403");
    put(&mut *held, "b", &None).unwrap();
    assert_eq!(text(&*store, "default").unwrap(), "b");
}

#[test]
fn the_write_of_another_is_kept_whether_or_not_the_server_takes_conditions() {
    for status in [None, Some(501), Some(412)] {
        let world = World::new();
        world.server.with(|aws| aws.refuses_conditions = status);
        let store = world.open(json!({}));
        let mut held = lock(&*store, "default", "1");
        let tag = put(&mut *held, "a", &None).unwrap();
        let tag = put(&mut *held, "b", &tag).unwrap();
        world.server.with(|aws| aws.objects.insert("app".into(), vec![b"theirs".into()]));
        assert_fails(put(&mut *held, "c", &tag), "Another program has changed");
        assert_fails(put(&mut *held, "c", &None), "Another program has changed");
        assert_eq!(text(&*store, "default").unwrap(), "theirs");
    }
}

#[test]
fn workspaces_are_where_terraform_keeps_them() {
    for (prefix, key) in
        [(json!(null), "env:/a b&c/app"), (json!("x/y"), "x/y/a b&c/app"), (json!(""), "a b&c/app")]
    {
        let world = World::new();
        let store = world.open(json!({ "workspace_key_prefix": prefix, "use_lockfile": true }));
        let mut held = ["a b&c", "default", "dev", "old"].map(|name| lock(&*store, name, "1"));
        for lock in &mut held {
            put(&mut **lock, "{}", &None).unwrap();
        }
        held[3].delete().unwrap();
        assert_eq!(Vec::from_iter(store.workspaces().unwrap()), ["a b&c", "dev"]);
        assert!(world.server.with(|aws| aws.objects.contains_key(key)));
        assert_fails(store.get(".."), "cannot use the key");
    }
}

#[test]
fn versions_come_oldest_first_if_the_bucket_shows_them() {
    let world = World::new();
    let store = world.open(json!({ "use_lockfile": true }));
    let mut held = lock(&*store, "default", "1");
    let mut tag = put(&mut *held, "a", &None).unwrap();
    assert_eq!(store.versions("default").unwrap(), None);
    world.server.with(|aws| aws.keeps_versions = true);
    for content in ["b", "c"] {
        tag = put(&mut *held, content, &tag).unwrap();
    }
    let versions = store.versions("default").unwrap().unwrap();
    let read = versions
        .iter()
        .map(|it| (it.time, store.get_version("default", &it.id).unwrap().unwrap()[0]));
    assert_eq!(Vec::from_iter(read), [(0, b'a'), (1, b'b'), (2, b'c')]);
    assert_eq!(store.get_version("default", "9").unwrap(), None);
    world.server.inject("GET versions", 1, Fault::Refuse(refusal(403, "AccessDenied")));
    assert_eq!(store.versions("default").unwrap(), None);
}

#[test]
fn a_bucket_in_another_region_is_found_once() {
    let world = World::new();
    world.server.with(|aws| aws.region = Some("eu-west-1"));
    let store = world.open(json!({}));
    assert_eq!([text(&*store, "default"), text(&*store, "default")], [None, None]);
    assert_eq!(world.server.take_requests().len(), 3);
}

#[test]
fn writes_carry_encryption_acl_and_tags() {
    let world = World::new();
    let store = world.open(json!({
        "use_lockfile": true, "encrypt": true, "kms_key_id": "alias/k", "acl": "private",
        "state_tags": { "a b": "c&d" }, "lock_tags": { "kind": "lock" },
    }));
    put(&mut *lock(&*store, "default", "1"), "{}", &None).unwrap();
    let requests = world.server.take_requests();
    let sent = |name| Vec::from_iter(requests.iter().filter_map(|it| it.header(name)));
    assert_eq!(sent("x-amz-tagging"), ["kind=lock", "a%20b=c%26d"]);
    assert_eq!(sent("x-amz-server-side-encryption-aws-kms-key-id"), ["alias/k"; 2]);
    assert_eq!(sent("x-amz-acl"), ["private"; 2]);

    let key = format!("{}=", "A".repeat(43));
    text(&*world.open(json!({ "encrypt": true, "sse_customer_key": key })), "default");
    let request = world.server.take_requests().remove(0);
    let hash = request.header("x-amz-server-side-encryption-customer-key-md5");
    assert_eq!(hash, Some("cLyPS3KoaSFGi/joRB3OUQ=="));
}

#[test]
fn bad_settings_are_refused() {
    let world = World::new();
    for (settings, words) in [
        (json!({ "key": "/app" }), "`key`"),
        (json!({ "region": "a.b/" }), "`region`"),
        (json!({ "sse_customer_key": "short" }), "32 bytes"),
        (json!({ "access_key": "alone" }), "only one of"),
        (json!({ "endpoints": { "s4": "x" } }), "no setting `s4`"),
        (json!({ "assume_role": { "role_arn": "r", "duration": "1s" } }), "`duration`"),
        (json!({ "use_lockfiles": true }), "use_lockfile"),
    ] {
        assert_fails(world.try_open(settings), words);
    }
    assert!(world.server.take_requests().is_empty());
}

#[test]
fn kms_keys_have_the_metadata_of_opentofu() {
    let world = World::new();
    let values =
        json!({ "kms_key_id": "k", "key_spec": "AES_256", "encryption_context": { "a": "b" } });
    let kms = esker_backend_aws::open_kms(world.settings(&values)).unwrap();
    let key = kms.new_key().unwrap();
    assert_eq!(
        key.metadata,
        br#"{"ciphertext_blob":"d3JhcHBlZA==","encryption_context":{"a":"b"}}"#
    );
    assert_eq!(kms.key_for(&key.metadata).unwrap(), key.key);
    assert_eq!(world.server.take_requests()[1].json().unwrap()["EncryptionContext"]["a"], "b");
    assert_fails(kms.key_for(br#"{"ciphertext_blob":"AA=="}"#), "InvalidCiphertextException");
}
