//! One `method` block: how bytes are encrypted with a key.

use std::sync::Arc;

use aws_lc_rs::aead::{
    AES_128_GCM, AES_192_GCM, AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey,
};
use esker_store::{Result, Settings};
use esker_value::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::envelope::Bytes;
use crate::key_provider::{KeyProvider, Meta};
use crate::program::Program;

#[derive(Clone)]
pub(crate) enum Method {
    Unencrypted,
    AesGcm { keys: Arc<KeyProvider>, aad: Vec<u8> },
    External { keys: Option<Arc<KeyProvider>>, encrypt: Arc<Program>, decrypt: Arc<Program> },
}

/// What an external method reads, and what it prints.
#[derive(Serialize, Deserialize)]
struct Message {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<Bytes>,
    payload: Bytes,
}

impl Method {
    pub fn external(keys: Option<Arc<KeyProvider>>, mut settings: Settings) -> Result<Self> {
        let mut program = |name| {
            Program::new(&mut settings, name, "OpenTofu-External-Encryption-Method").map(Arc::new)
        };
        let (encrypt, decrypt) = (program("encrypt_command")?, program("decrypt_command")?);
        settings.finish().map(|()| Self::External { keys, encrypt, decrypt })
    }

    /// There is no `Meta` if it does not encrypt.
    pub fn seal(&self, mut contents: Vec<u8>) -> Result<(Vec<u8>, Option<Meta>)> {
        match self {
            Self::Unencrypted => Ok((contents, None)),
            Self::AesGcm { keys, aad } => {
                let ((key, meta), mut nonce) = (keys.encryption_key()?, [0; NONCE_LEN]);
                aws_lc_rs::rand::fill(&mut nonce)?;
                aes(&key)?.seal_in_place_append_tag(
                    Nonce::assume_unique_for_key(nonce),
                    Aad::from(aad),
                    &mut contents,
                )?;
                Ok(([&nonce, &contents[..]].concat(), Some(meta)))
            }
            Self::External { keys, encrypt, .. } => {
                let (key, meta) = keys.as_ref().map(|it| it.encryption_key()).transpose()?.unzip();
                Ok((exchange(encrypt, key, contents)?, Some(meta.unwrap_or_default())))
            }
        }
    }

    /// `None` if it has another key.
    pub fn open(&self, sealed: &[u8], meta: &Meta) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Unencrypted => Ok(None),
            Self::AesGcm { keys, aad } => {
                let Some((key, (nonce, sealed))) =
                    keys.decryption_key(meta)?.zip(sealed.split_first_chunk())
                else {
                    return Ok(None);
                };
                let mut contents = sealed.to_vec();
                let opened = aes(&key)?.open_in_place(
                    Nonce::assume_unique_for_key(*nonce),
                    Aad::from(aad),
                    &mut contents,
                );
                Ok(opened.ok().map(|opened| opened.to_vec()))
            }
            Self::External { keys: None, decrypt, .. } => {
                exchange(decrypt, None, sealed.into()).map(Some)
            }
            Self::External { keys: Some(keys), decrypt, .. } => keys
                .decryption_key(meta)?
                .map(|key| exchange(decrypt, Some(key), sealed.into()))
                .transpose(),
        }
    }
}

fn exchange(program: &Program, key: Option<Vec<u8>>, payload: Vec<u8>) -> Result<Vec<u8>> {
    let input = serde_json::to_vec(&Message { key: key.map(Bytes), payload: Bytes(payload) })?;
    // An empty answer would pass for a file with no state.
    let answer = Some(program.ask::<Message>(&input)?.payload.0).filter(|it| !it.is_empty());
    answer.ok_or_else(|| Diagnostic::error("The encryption program returned an empty payload"))
}

fn aes(key: &[u8]) -> Result<LessSafeKey> {
    let algorithm =
        [&AES_128_GCM, &AES_192_GCM, &AES_256_GCM].into_iter().find(|it| it.key_len() == key.len());
    let misfit = || {
        Diagnostic::error(format!(
            "The method `aes_gcm` needs a key of 16, 24 or 32 bytes, and got {}",
            key.len()
        ))
    };
    Ok(LessSafeKey::new(UnboundKey::new(algorithm.ok_or_else(misfit)?, key)?))
}
