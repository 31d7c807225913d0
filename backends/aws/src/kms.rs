//! OpenTofu's `key_provider "aws_kms"`.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_store::{DataKey, KeyService, Result, Settings, block_on};
use esker_value::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::client::{Api, Client};

pub fn open_kms(mut settings: Settings) -> Result<Arc<dyn KeyService>> {
    let kms = Kms {
        key_id: settings.required("kms_key_id", &[])?,
        key_spec: settings.required("key_spec", &[])?,
        context: settings.map("encryption_context")?,
        client: Client::new(&mut settings)?,
    };
    if !matches!(kms.key_spec.as_str(), "AES_128" | "AES_256") {
        return Err(settings.invalid("key_spec", "it must be `AES_128` or `AES_256`"));
    }
    settings.finish()?;
    Ok(Arc::new(kms))
}

struct Kms {
    client: Client,
    key_id: String,
    key_spec: String,
    context: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    /// In base64.
    ciphertext_blob: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    encryption_context: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    plaintext: String,
    #[serde(default)]
    ciphertext_blob: String,
}

impl Kms {
    /// Gives the key, and its encrypted form if the action makes one.
    fn call(
        &self,
        action: &str,
        mut body: Value,
        context: &BTreeMap<String, String>,
    ) -> Result<(Vec<u8>, String)> {
        body["KeyId"] = json!(self.key_id);
        if !context.is_empty() {
            body["EncryptionContext"] = json!(context);
        }
        let answer: Answer =
            block_on(async { Ok(self.client.call(Api::Kms, action, body).await?.json()?) })?;
        let key = BASE64_STANDARD.decode(answer.plaintext);
        let key = key
            .map_err(|_| Diagnostic::error("The key that AWS KMS returned is not valid base64"))?;
        Ok((key, answer.ciphertext_blob))
    }
}

impl KeyService for Kms {
    fn new_key(&self) -> Result<DataKey> {
        let body = json!({ "KeySpec": self.key_spec });
        let (key, ciphertext_blob) = self.call("GenerateDataKey", body, &self.context)?;
        if ciphertext_blob.is_empty() {
            return Err(Diagnostic::error(
                "AWS KMS returned a data key without its encrypted copy",
            ));
        }
        let metadata = Metadata { ciphertext_blob, encryption_context: self.context.clone() };
        Ok(DataKey { key, metadata: serde_json::to_vec(&metadata)? })
    }

    fn key_for(&self, metadata: &[u8]) -> Result<Vec<u8>> {
        let metadata: Metadata = serde_json::from_slice(metadata)
            .map_err(|_| Diagnostic::error("The encrypted file contains no key from AWS KMS"))?;
        let body = json!({ "CiphertextBlob": metadata.ciphertext_blob });
        Ok(self.call("Decrypt", body, &metadata.encryption_context)?.0)
    }
}
