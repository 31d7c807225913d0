//! The backend `azurerm`, against a simulator on loopback.

mod credentials;
mod simulator;
mod storage;

use std::sync::Arc;

use esker_simulator::Server;
use esker_store::{Attempt, FileLock, FileStore, LockInfo, Result, Settings, Upload};
use esker_value::Environment;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::simulator::Azure;

/// A home folder, and an environment in which every address leads to the simulator.
struct World {
    server: Server<Azure>,
    home: TempDir,
    environment: Environment,
}

impl World {
    fn new() -> Self {
        let (server, home) = (Server::start(Azure::default()), TempDir::new().unwrap());
        let environment = Environment::new(home.path(), [])
            .with_variable("HOME", home.path())
            .with_variable("HTTPS_PROXY", server.url())
            .with_variable("PATH", home.path())
            .with_variable("ARM_METADATA_HOST", server.url())
            .with_variable("ARM_USE_DNS_ZONE_ENDPOINT", "true")
            .with_variable("ARM_MSI_ENDPOINT", format!("{}/managed", server.url()));
        Self { server, home, environment }
    }

    fn set(self, name: &str, value: &str) -> Self {
        Self { environment: self.environment.with_variable(name, value), ..self }
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.home.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn settings(&self, values: &Value) -> Settings {
        let values = esker_value::json::decode_untyped(&values.to_string()).unwrap();
        Settings::new("the backend `azurerm`", &values, &self.environment)
    }

    fn try_open(&self, mut values: Value) -> Result<Arc<dyn FileStore>> {
        for (name, default) in [
            ("storage_account_name", "account"),
            ("container_name", "states"),
            ("key", "app"),
            ("resource_group_name", "group"),
            ("subscription_id", "sub"),
            ("tenant_id", "tenant"),
            ("client_id", "client"),
        ] {
            values.as_object_mut().unwrap().entry(name).or_insert(json!(default));
        }
        esker_backend_azure::open(self.settings(&values))
    }

    fn open(&self, values: Value) -> Arc<dyn FileStore> {
        self.try_open(values).unwrap()
    }
}

fn info(id: &str) -> LockInfo {
    LockInfo { id: id.into(), who: "ada@pc".into(), ..LockInfo::default() }
}

fn lock(store: &dyn FileStore, workspace: &str, id: &str) -> Box<dyn FileLock> {
    match store.try_lock(workspace, &info(id)).unwrap() {
        Attempt::Locked(lock) => lock,
        Attempt::HeldBy(holder) => panic!("held by {holder:?}"),
    }
}

fn put(lock: &mut dyn FileLock, text: &str, replaces: &Option<String>) -> Result<Option<String>> {
    let (bytes, replaces) = (text.as_bytes(), replaces.as_deref());
    lock.put(&Upload { bytes, serial: 1, replaces, ..Upload::default() })
}

fn text(store: &dyn FileStore, workspace: &str) -> Option<String> {
    store.get(workspace).unwrap().map(|file| String::from_utf8(file.bytes).unwrap())
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, words: &str) {
    let error = outcome.err().expect("an error").to_string();
    assert!(error.contains(words), "{error}");
}
