//! Reads Secrets and ConfigMaps from a Kubernetes API server.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::Method;
use esker_provider::{Diagnostic, Environment, Result};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{Entries, Store};
use crate::api::unless_absent;

/// The provider's `kubernetes` setting. The kubeconfig is read when it is first needed.
#[derive(Deserialize)]
pub struct Cluster {
    #[serde(flatten)]
    choice: esker_kube::Cluster,
    namespace: Option<String>,
    /// What this run has read. A miss is never kept, as the same run may yet create the object.
    #[serde(skip)]
    known: Mutex<BTreeMap<(Store, String), Data>>,
}

type Data = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Stored {
    data: Option<Data>,
}

impl Cluster {
    /// The object with that one of its keys, if it has it.
    pub async fn read(
        &self,
        environment: &Environment,
        store: Store,
        name: &str,
        key: &str,
    ) -> Result<Option<Entries>> {
        let Some(mut data) = self.data(environment, store, name).await? else { return Ok(None) };
        let value = match data.remove(key) {
            Some(value) if store == Store::Secrets => Some(decoded(&value).ok_or_else(|| {
                Diagnostic::error(format!("The key {key:?} of the Secret {name:?} is not text"))
            })?),
            value => value,
        };
        Ok(Some([(key.to_owned(), value)].into()))
    }

    async fn data(
        &self,
        environment: &Environment,
        store: Store,
        name: &str,
    ) -> Result<Option<Data>> {
        let (mut known, key) = (self.known.lock().await, (store, name.to_owned()));
        if let Some(data) = known.get(&key) {
            return Ok(Some(data.clone()));
        }
        let access = self.choice.access(environment).await?;
        let namespace = self.namespace.as_ref().unwrap_or(&access.namespace);
        let path =
            ["api", "v1", "namespaces", namespace, store.either("secrets", "configmaps"), name];
        let request =
            access.server.request(Method::GET, &path).header("Accept", "application/json");
        let Some(response) = unless_absent(access.send(&request).await)? else {
            return Ok(None);
        };
        let data = response.json::<Stored>()?.data.unwrap_or_default();
        Ok(Some(known.entry(key).or_insert(data).clone()))
    }
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()
}
