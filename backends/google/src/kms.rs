//! OpenTofu's `key_provider "gcp_kms"`. Esker makes the key, and Cloud KMS encrypts it.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::{Endpoint, Method};
use esker_store::{DataKey, KeyService, Result, Settings, block_on};
use esker_value::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::client::{Client, endpoint};
use crate::credentials::Source;

pub fn open_kms(mut settings: Settings) -> Result<Arc<dyn KeyService>> {
    let source = Source::new(&mut settings, &["GOOGLE_CREDENTIALS"])?;
    let length =
        settings.required("key_length", &[])?.parse().ok().filter(|it| (1..=1024).contains(it));
    let kms = Kms {
        length: length
            .ok_or_else(|| settings.invalid("key_length", "it must be between 1 and 1024"))?,
        name: settings.required("kms_encryption_key", &[])?,
        authenticated_data: settings.text("additional_authenticated_data", &[])?,
        endpoint: endpoint(settings.environment(), "cloudkms")?,
        client: Client::new("Cloud KMS", &mut settings, Some(source))?,
    };
    if kms.authenticated_data.as_ref().is_some_and(|it| BASE64_STANDARD.decode(it).is_err()) {
        return Err(settings.invalid("additional_authenticated_data", "it must be base64"));
    }
    settings.finish()?;
    Ok(Arc::new(kms))
}

struct Kms {
    client: Client,
    endpoint: Endpoint,
    name: String,
    length: usize,
    /// In base64.
    authenticated_data: Option<String>,
}

/// Both the answer of Cloud KMS and the metadata of OpenTofu.
#[derive(Serialize, Deserialize)]
struct Encrypted {
    ciphertext: String,
}

#[derive(Deserialize)]
struct Decrypted {
    plaintext: String,
}

impl Kms {
    fn call<T: serde::de::DeserializeOwned + Send>(
        &self,
        action: &str,
        mut body: Value,
    ) -> Result<T> {
        if let Some(data) = &self.authenticated_data {
            body["additionalAuthenticatedData"] = json!(data);
        }
        let path = format!("v1/{}:{action}", self.name);
        let request = self.endpoint.request(Method::POST, &Vec::from_iter(path.split('/')));
        let request = request.json("application/json", &body).repeatable(true);
        let request =
            body["plaintext"].as_str().into_iter().fold(request, |it, key| it.conceal(key));
        block_on(async { Ok(self.client.send(&request).await?.json()?) })
    }
}

impl KeyService for Kms {
    fn new_key(&self) -> Result<DataKey> {
        let mut key = vec![0; self.length];
        aws_lc_rs::rand::fill(&mut key)
            .map_err(|_| Diagnostic::error("Cannot generate a random key"))?;
        let encrypted: Encrypted =
            self.call("encrypt", json!({ "plaintext": BASE64_STANDARD.encode(&key) }))?;
        Ok(DataKey { key, metadata: serde_json::to_vec(&encrypted)? })
    }

    fn key_for(&self, metadata: &[u8]) -> Result<Vec<u8>> {
        let encrypted: Encrypted = serde_json::from_slice(metadata)
            .map_err(|_| Diagnostic::error("The encrypted file contains no key from Cloud KMS"))?;
        let decrypted: Decrypted = self.call("decrypt", json!(encrypted))?;
        let key = BASE64_STANDARD.decode(decrypted.plaintext);
        key.map_err(|_| Diagnostic::error("The key that Cloud KMS returned is not valid base64"))
    }
}
