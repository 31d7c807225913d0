//! The backend `http`, against a server on loopback that has GitLab's rules.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_simulator::{Fault, Request, Response, Server, Service};
use esker_store::{Attempt, FileLock, FileStore, LockInfo, Result, Settings, Upload};
use esker_value::Environment;
use serde_json::{Value, json};

const PATH: &str = "/api/v4/projects/1/terraform/state/app";

#[derive(Default)]
struct GitLab {
    versions: BTreeMap<u64, Vec<u8>>,
    holder: Option<Value>,
}

impl Service for GitLab {
    fn handle(&mut self, request: &Request) -> Response {
        // `ada:s3cr3t`
        if request.header("Authorization") != Some("Basic YWRhOnMzY3IzdA==") {
            return Response::json(401, &json!({"message": "401 Unauthorized"}));
        }
        let Some(rest) = request.path().strip_prefix(PATH) else {
            return Response::json(404, &json!({"message": "404 Project Not Found"}));
        };
        let file = |bytes: Option<&Vec<u8>>| {
            bytes.map_or(Response::empty(404), |it| Response {
                body: it.clone(),
                ..Response::empty(200)
            })
        };
        let (body, holder) = (request.json().unwrap_or_default(), self.holder.clone());
        match (request.method.as_str(), rest, holder) {
            ("GET", "", _) => return file(self.versions.values().last()),
            ("GET", _, _) => {
                return file(
                    rest.strip_prefix("/versions/")
                        .and_then(|it| self.versions.get(&it.parse().ok()?)),
                );
            }
            ("POST", "", Some(holder))
                if request.parameter("ID").as_deref() != holder["ID"].as_str() =>
            {
                return Response::empty(409);
            }
            ("POST", "", _) => {
                drop(self.versions.insert(body["serial"].as_u64().unwrap(), request.body.clone()))
            }
            ("POST", "/lock", Some(holder)) => return Response::json(409, &holder),
            ("POST", "/lock", None) if body.as_object().unwrap().len() == 7 => {
                self.holder = Some(body)
            }
            ("DELETE", "/lock", Some(holder)) if holder["ID"] == body["ID"] => self.holder = None,
            ("DELETE", "/lock", _) => return Response::empty(409),
            _ => return Response::empty(400),
        }
        Response::empty(200)
    }
}

fn try_open(server: &Server<GitLab>, changes: Value) -> Result<Arc<dyn FileStore>> {
    let (state, lock) = (format!("{}{PATH}", server.url()), format!("{}{PATH}/lock", server.url()));
    let mut values = json!({
        "address": state, "lock_address": lock, "unlock_address": lock,
        "lock_method": "POST", "unlock_method": "DELETE", "username": "ada", "retry_wait_min": 0,
    });
    values.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let values = esker_value::json::decode_untyped(&values.to_string()).unwrap();
    let environment = Environment::new("/", []).with_variable("TF_HTTP_PASSWORD", "s3cr3t");
    esker_backend_http::open(Settings::new("the backend `http`", &values, &environment))
}

fn start() -> (Server<GitLab>, Arc<dyn FileStore>) {
    let server = Server::start(GitLab::default());
    let store = try_open(&server, json!({})).unwrap();
    (server, store)
}

fn attempt(store: &dyn FileStore, id: &str) -> Result<Box<dyn FileLock>, String> {
    match store.try_lock("default", &LockInfo { id: id.into(), ..LockInfo::default() }).unwrap() {
        Attempt::Locked(lock) => Ok(lock),
        Attempt::HeldBy(holder) => Err(holder.id),
    }
}

fn put(lock: &mut dyn FileLock, serial: u64) -> Result {
    let text = json!({ "serial": serial }).to_string();
    lock.put(&Upload { bytes: text.as_bytes(), serial, ..Upload::default() }).map(drop)
}

#[test]
fn a_lock_keeps_others_out_until_it_ends() {
    let (_server, store) = start();
    let mut lock = attempt(&*store, "one").unwrap();
    assert_eq!(attempt(&*store, "two").err().unwrap(), "one");
    put(&mut *lock, 1).unwrap();
    lock.unlock().unwrap();
    let mut second = attempt(&*store, "two").unwrap();
    assert!(store.force_unlock("default", "one").is_err());
    store.force_unlock("default", "two").unwrap();
    let _third = attempt(&*store, "three").unwrap();
    assert!(put(&mut *second, 2).is_err());
    assert_eq!(store.get("default").unwrap().unwrap().bytes, br#"{"serial":1}"#);
}

#[test]
fn a_lost_answer_loses_neither_the_lock_nor_the_upload() {
    let (server, store) = start();
    server.inject("POST /lock", 1, Fault::DropAnswer);
    let mut lock = attempt(&*store, "one").unwrap();
    server.inject("POST ID=", usize::MAX, Fault::DropAnswer);
    put(&mut *lock, 1).unwrap();
    server.clear_faults();
    server.inject("POST ID=", usize::MAX, Fault::DropRequest);
    assert!(put(&mut *lock, 2).is_err());
}

#[test]
fn only_the_servers_own_word_means_no_state() {
    let (server, store) = start();
    assert!(store.get("default").unwrap().is_none());
    for status in [202, 302, 403, 500] {
        server.inject("GET ", usize::MAX, Fault::Refuse(Response::empty(status)));
        assert!(store.get("default").is_err(), "{status}");
        server.clear_faults();
    }
    let hidden = format!("{}/api/v4/projects/2/terraform/state/app", server.url());
    assert!(try_open(&server, json!({ "address": hidden })).unwrap().get("default").is_err());
}

#[test]
fn retry_max_counts() {
    let (server, _) = start();
    server.inject("GET ", usize::MAX, Fault::Refuse(Response::empty(502)));
    assert!(try_open(&server, json!({"retry_max": 4})).unwrap().get("default").is_err());
    assert_eq!(server.take_requests().len(), 5);
}

#[test]
fn gitlab_has_a_version_for_each_serial() {
    let (_server, store) = start();
    let mut lock = attempt(&*store, "one").unwrap();
    [1, 3].into_iter().for_each(|serial| put(&mut *lock, serial).unwrap());
    let versions = store.versions("default").unwrap().unwrap();
    let files = versions.iter().filter_map(|it| store.get_version("default", &it.id).unwrap());
    assert_eq!(Vec::from_iter(files), [br#"{"serial":1}"#, br#"{"serial":3}"#]);
}

#[test]
fn a_login_in_the_address_is_used_and_never_shown() {
    let (server, _) = start();
    let address = format!("{}{PATH}?token=hunter2", server.url().replace("//", "//ada:s3cr3t@"));
    let store = try_open(&server, json!({"address": address, "username": null})).unwrap();
    assert!(store.get("default").unwrap().is_none());
    server.inject("GET ", 1, Fault::Refuse(Response::empty(403)));
    let shown = format!("{} {}", store.location("default"), store.get("default").err().unwrap());
    assert!(!shown.contains("s3cr3t") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn bad_settings_are_refused() {
    let (server, store) = start();
    for changes in [
        json!({"address": "ftp://x"}),
        json!({"adress": "x"}),
        json!({"headers": {"Authorization": "x"}}),
        json!({"client_certificate_pem": "x"}),
    ] {
        assert!(try_open(&server, changes.clone()).is_err(), "{changes}");
    }
    assert!(store.resolve_workspace("blue").is_err());
}
