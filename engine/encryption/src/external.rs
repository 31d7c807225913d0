//! `key_provider "external"`: keys from a program.

use std::sync::Arc;

use esker_store::{DataKey, KeyService, Result, Settings};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::envelope::Bytes;
use crate::program::Program;

struct External(Program);

#[derive(Deserialize)]
struct Answer {
    keys: Keys,
    #[serde(default)]
    meta: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    encryption_key: Bytes,
    decryption_key: Bytes,
}

pub(crate) fn open(mut settings: Settings) -> Result<Arc<dyn KeyService>> {
    let program = Program::new(&mut settings, "command", "OpenTofu-External-Key-Provider")?;
    settings.finish()?;
    Ok(Arc::new(External(program)))
}

impl KeyService for External {
    fn new_key(&self) -> Result<DataKey> {
        let Answer { keys, meta } = self.0.ask(b"null")?;
        let metadata = serde_json::to_vec(&json!({"external_data": meta["external_data"]}))?;
        Ok(DataKey { key: keys.encryption_key.0, metadata })
    }

    fn key_for(&self, metadata: &[u8]) -> Result<Vec<u8>> {
        Ok(self.0.ask::<Answer>(metadata)?.keys.decryption_key.0)
    }
}
