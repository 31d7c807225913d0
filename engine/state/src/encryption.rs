//! AES-256-GCM, under a key that Argon2id derives from a passphrase and a salt.

use std::sync::{Arc, Mutex, PoisonError};

use argon2::{Algorithm, Argon2, Block, Params, Version};
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// Part of the format, so they never follow a library's defaults.
const MEMORY_KIB: u32 = 19 * 1024;
const PASSES: u32 = 2;
const KEY_LENGTH: usize = 32;

/// The first line of an encrypted file. The rest is Base64.
const FILE_HEADING: &str = "esker encrypted 1";

type Salt = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("is encrypted, and neither ESKER_STATE_KEY nor ESKER_STATE_KEY_FILE is set")]
    Missing,
    #[error("is encrypted with a different key from the one given")]
    Wrong,
    #[error("is encrypted, and is damaged or truncated")]
    Damaged,
    #[error("cannot be encrypted or decrypted, because the cryptographic library failed")]
    Failed,
}

/// A passphrase, and the ciphers that were derived from it, since that is slow by design.
#[derive(Clone)]
pub struct Key {
    passphrase: Arc<[u8]>,
    derived: Arc<Mutex<Vec<Arc<Cipher>>>>,
}

pub(crate) struct Cipher {
    salt: Salt,
    key: RandomizedNonceKey,
}

impl Key {
    pub fn new(passphrase: Vec<u8>) -> Self {
        Self { passphrase: passphrase.into(), derived: Arc::default() }
    }

    /// Encrypts a whole file, as text.
    pub fn seal_file(&self, contents: &[u8]) -> Result<Vec<u8>, KeyError> {
        let cipher = self.cipher(None)?;
        let parts = [cipher.header()?, cipher.seal(FILE_HEADING.as_bytes(), contents)?];
        let [header, body] = parts.map(|part| BASE64_STANDARD.encode(part));
        Ok(format!("{FILE_HEADING}\n{header}\n{body}\n").into())
    }

    /// The contents of a file, whether or not it is encrypted.
    pub fn open_file(key: Option<&Self>, file: Vec<u8>) -> Result<Vec<u8>, KeyError> {
        let Some(rest) = file.strip_prefix(FILE_HEADING.as_bytes()) else { return Ok(file) };
        let mut lines = rest.trim_ascii().splitn(2, |byte| *byte == b'\n');
        let mut part = || BASE64_STANDARD.decode(lines.next()?.trim_ascii()).ok();
        let (header, body) = part().zip(part()).ok_or(KeyError::Damaged)?;
        key.ok_or(KeyError::Missing)?.unlock(&header)?.open(FILE_HEADING.as_bytes(), &body)
    }

    /// The cipher that gave this [`Cipher::header`].
    pub(crate) fn unlock(&self, header: &[u8]) -> Result<Arc<Cipher>, KeyError> {
        let (salt, proof) = header.split_first_chunk().ok_or(KeyError::Damaged)?;
        let cipher = self.cipher(Some(*salt))?;
        cipher.open(salt, proof).map_err(|_| KeyError::Wrong)?;
        Ok(cipher)
    }

    /// With no salt, any cipher will do.
    pub(crate) fn cipher(&self, salt: Option<Salt>) -> Result<Arc<Cipher>, KeyError> {
        let Self { passphrase, derived } = self;
        let mut derived = derived.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = derived.iter().find(|it| salt.is_none_or(|salt| it.salt == salt)) {
            return Ok(known.clone());
        }
        let cipher = Arc::new(Cipher::derive(passphrase, salt).ok_or(KeyError::Failed)?);
        derived.push(cipher.clone());
        Ok(cipher)
    }
}

impl Cipher {
    fn derive(passphrase: &[u8], salt: Option<Salt>) -> Option<Self> {
        let salt = match salt {
            Some(salt) => salt,
            None => aws_lc_rs::rand::generate(&aws_lc_rs::rand::SystemRandom::new()).ok()?.expose(),
        };
        let parameters = Params::new(MEMORY_KIB, PASSES, 1, Some(KEY_LENGTH)).ok()?;
        let (mut key, memory) = ([0; KEY_LENGTH], vec![Block::new(); parameters.block_count()]);
        Argon2::new(Algorithm::Argon2id, Version::V0x13, parameters)
            .hash_password_into_with_memory(passphrase, &salt, &mut key, memory)
            .ok()?;
        Some(Self { salt, key: RandomizedNonceKey::new(&AES_256_GCM, &key).ok()? })
    }

    /// The salt, and an empty message by which a wrong key is told from damage.
    pub fn header(&self) -> Result<Vec<u8>, KeyError> {
        Ok([&self.salt[..], &self.seal(&self.salt, &[])?].concat())
    }

    /// The result opens only with the same `context`.
    pub fn seal(&self, context: &[u8], message: &[u8]) -> Result<Vec<u8>, KeyError> {
        let mut sealed = message.to_vec();
        let nonce = self.key.seal_in_place_append_tag(Aad::from(context), &mut sealed);
        sealed.extend(nonce.map_err(|_| KeyError::Failed)?.as_ref());
        Ok(sealed)
    }

    pub fn open(&self, context: &[u8], sealed: &[u8]) -> Result<Vec<u8>, KeyError> {
        let (body, nonce) = sealed.split_last_chunk::<NONCE_LEN>().ok_or(KeyError::Damaged)?;
        let mut message = body.to_vec();
        let opened = self.key.open_in_place(Nonce::from(nonce), Aad::from(context), &mut message);
        let length = opened.map_err(|_| KeyError::Damaged)?.len();
        message.truncate(length);
        Ok(message)
    }
}
