//! The key that holds a state. The state may be compressed, and a large one is in chunks below the key.

use std::io::{Read, Write};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::{Error, Method};
use esker_store::{Result, StoredFile};
use esker_value::Diagnostic;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::agent::Agent;

/// Consul's limit for a value, and for the body of a transaction.
const CHUNK: usize = 512 << 10;
/// What fits into a transaction once it is in base64.
const LARGEST_WHOLE: usize = CHUNK / 4 * 3 - 4096;
/// A writer deletes the old chunks, so a reader may have to start again.
const READINGS: usize = 3;

pub struct StateKey {
    agent: Arc<Agent>,
    key: String,
    compresses: bool,
}

/// What the key holds in place of a large state.
#[derive(Serialize, Deserialize)]
struct Chunks {
    #[serde(rename = "current-hash")]
    hash: String,
    chunks: Vec<String>,
}

impl StateKey {
    pub fn new(agent: Arc<Agent>, key: &str, compresses: bool) -> Self {
        Self { agent, key: key.into(), compresses }
    }

    pub fn location(&self) -> String {
        self.agent.location(&self.key)
    }

    /// The tag is the key's modify index.
    pub async fn get(&self) -> Result<Option<StoredFile>> {
        for _ in 0..READINGS {
            let Some(entry) = self.agent.get(&self.key).await? else { return Ok(None) };
            if let Some(bytes) = self.assemble(entry.bytes()?).await? {
                return Ok(Some(StoredFile { bytes, tag: Some(entry.modify_index.to_string()) }));
            }
        }
        Err(Diagnostic::error(format!("The state in {} is damaged or incomplete", self.location())))
    }

    /// Gives the new tag. Consul answers 409 if the key is no longer the one that `replaces` names.
    pub async fn put(&self, bytes: &[u8], replaces: Option<&str>) -> Result<String, Error> {
        let (old, hash) = (self.current_hash().await?, hash_of(bytes));
        let mut value = if self.compresses { compress(bytes)? } else { bytes.to_vec() };
        if value.len() > LARGEST_WHOLE {
            let mut chunks = Vec::new();
            for chunk in value.chunks(CHUNK) {
                let key = format!("{}{}", self.chunk_folder(&hash), chunks.len());
                self.agent.send(self.agent.on_key(Method::PUT, &key).bytes(chunk.into())).await?;
                chunks.push(key);
            }
            value = json!(Chunks { hash: hash.clone(), chunks }).to_string().into();
        }
        let index: u64 = replaces.and_then(|it| it.parse().ok()).unwrap_or(0);
        let operations = json!([{"KV": {"Verb": "cas", "Key": self.key, "Value": BASE64_STANDARD.encode(value), "Index": index}}]);
        let answer: Json = self
            .agent
            .send(self.agent.request(Method::PUT, "txn").json("application/json", &operations))
            .await?
            .json()?;
        // The state is stored, and chunks that stay behind do no harm.
        let _ = self.delete_chunks(old.filter(|old| *old != hash)).await;
        Ok(answer["Results"][0]["KV"]["ModifyIndex"].to_string())
    }

    pub async fn delete(&self) -> Result {
        let hash = self.current_hash().await?;
        self.agent.send(self.agent.on_key(Method::DELETE, &self.key)).await?;
        self.delete_chunks(hash).await
    }

    /// `None` if the parts do not make a whole.
    async fn assemble(&self, mut value: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let list = serde_json::from_slice::<Chunks>(&value).ok();
        if let Some(list) = &list {
            value.clear();
            for key in &list.chunks {
                let Some(chunk) = self.agent.get(key).await? else { return Ok(None) };
                value.extend(chunk.bytes()?);
            }
        }
        if value.first() == Some(&0x1f) {
            let compressed = std::mem::take(&mut value);
            if GzDecoder::new(&compressed[..]).read_to_end(&mut value).is_err() {
                return Ok(None);
            }
        }
        Ok(list.is_none_or(|it| it.hash == hash_of(&value)).then_some(value))
    }

    /// `None` unless the state is in chunks.
    async fn current_hash(&self) -> Result<Option<String>> {
        let value = self.agent.get(&self.key).await?.map(|it| it.bytes()).transpose()?;
        Ok(serde_json::from_slice::<Chunks>(&value.unwrap_or_default()).ok().map(|it| it.hash))
    }

    async fn delete_chunks(&self, hash: Option<String>) -> Result {
        let Some(hash) = hash else { return Ok(()) };
        let request =
            self.agent.on_key(Method::DELETE, &self.chunk_folder(&hash)).query("recurse", "");
        Ok(self.agent.send(request).await.map(drop)?)
    }

    fn chunk_folder(&self, hash: &str) -> String {
        format!("{}/tfstate.{hash}/", self.key.trim_end_matches('/'))
    }
}

fn hash_of(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
