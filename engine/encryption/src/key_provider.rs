//! One `key_provider` block, and the keys that it has given.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use esker_store::{DataKey, KeyService, Result};

use crate::envelope::Bytes;
use crate::pbkdf2::Pbkdf2;

/// By the name of each key provider, what it needs in order to give a key again.
pub(crate) type Meta = BTreeMap<String, Bytes>;

/// A key takes long to derive, or costs a request, so each is got only once.
pub(crate) struct KeyProvider {
    /// What a file's `meta` calls it.
    name: String,
    source: Source,
    newest: Mutex<Option<(Vec<u8>, Meta)>>,
    known: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
}

pub(crate) enum Source {
    Service(Arc<dyn KeyService>),
    Passphrase(String, Pbkdf2),
    Chain(Arc<KeyProvider>, Pbkdf2),
}

impl KeyProvider {
    pub fn new(name: String, source: Source) -> Self {
        Self { name, source, newest: Mutex::default(), known: Mutex::default() }
    }

    pub fn encryption_key(&self) -> Result<(Vec<u8>, Meta)> {
        let mut newest = self.newest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(newest) = &*newest {
            return Ok(newest.clone());
        }
        let (DataKey { key, metadata }, mut meta) = match &self.source {
            Source::Service(service) => (service.new_key()?, Meta::new()),
            Source::Passphrase(passphrase, pbkdf2) => {
                (pbkdf2.new_key(passphrase.as_bytes())?, Meta::new())
            }
            Source::Chain(first, pbkdf2) => {
                let (secret, meta) = first.encryption_key()?;
                (pbkdf2.new_key(&secret)?, meta)
            }
        };
        self.known
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(metadata.clone(), key.clone());
        meta.insert(self.name.clone(), Bytes(metadata));
        Ok(newest.insert((key, meta)).clone())
    }

    /// `None` if the file was encrypted with another key provider.
    pub fn decryption_key(&self, meta: &Meta) -> Result<Option<Vec<u8>>> {
        let Some(Bytes(metadata)) = meta.get(&self.name) else { return Ok(None) };
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(key) = known.get(metadata) {
            return Ok(Some(key.clone()));
        }
        let key = match &self.source {
            Source::Service(service) => Some(service.key_for(metadata)?),
            Source::Passphrase(passphrase, _) => {
                Some(Pbkdf2::key_for(passphrase.as_bytes(), metadata)?)
            }
            Source::Chain(first, _) => first
                .decryption_key(meta)?
                .map(|secret| Pbkdf2::key_for(&secret, metadata))
                .transpose()?,
        };
        Ok(key.inspect(|key| drop(known.insert(metadata.clone(), key.clone()))))
    }
}
