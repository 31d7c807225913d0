//! The JSON in which OpenTofu stores an encrypted file.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) const VERSION: &str = "v0";

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lineage: Option<String>,
    /// What each key provider needs in order to give the key again.
    #[serde(default)]
    pub meta: Option<BTreeMap<String, Bytes>>,
    /// A nonce, the ciphertext and its tag.
    pub encrypted_data: Bytes,
    pub encryption_version: String,
}

/// Go writes bytes as Base64, and no bytes as null.
#[derive(Clone, Default)]
pub(crate) struct Bytes(pub Vec<u8>);

pub fn is_encrypted(file: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Sign {
        encryption_version: String,
    }
    serde_json::from_slice::<Sign>(file).is_ok_and(|it| !it.encryption_version.is_empty())
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
        BASE64_STANDARD.decode(text).map(Self).map_err(|_| serde::de::Error::custom("not Base64"))
    }
}
