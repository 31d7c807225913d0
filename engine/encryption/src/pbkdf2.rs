//! `key_provider "pbkdf2"`: a key from a passphrase, or from another key provider's key.

use std::num::NonZeroU32;

use aws_lc_rs::pbkdf2::{PBKDF2_HMAC_SHA256, PBKDF2_HMAC_SHA512, derive};
use esker_store::{DataKey, Result, Settings};
use esker_value::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::envelope::Bytes;

const SHORTEST_PASSPHRASE: usize = 16;
const FEWEST_ITERATIONS: u64 = 200_000;
/// A stored file names these, and must not be able to keep a reader busy for hours.
const MOST_ITERATIONS: u64 = 100_000_000;
const MOST_BYTES: u64 = 1024;

pub(crate) struct Pbkdf2 {
    iterations: u64,
    hash_function: String,
    key_length: u64,
    salt_length: u64,
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    salt: Bytes,
    iterations: u64,
    hash_function: String,
    key_length: u64,
}

pub(crate) fn passphrase(settings: &mut Settings) -> Result<String> {
    let passphrase = settings.text("passphrase", &[])?.filter(|it| it.len() >= SHORTEST_PASSPHRASE);
    passphrase.ok_or_else(|| {
        settings.invalid(
            "passphrase",
            &format!("it must have at least {SHORTEST_PASSPHRASE} characters"),
        )
    })
}

impl Pbkdf2 {
    pub fn new(mut settings: Settings) -> Result<Self> {
        let mut number =
            |name, usual, least, most| match settings.number(name, &[])?.unwrap_or(usual) {
                number if (least..=most).contains(&number) => Ok(number),
                _ => Err(settings.invalid(name, &format!("it must be from {least} to {most}"))),
            };
        let iterations = number("iterations", 600_000, FEWEST_ITERATIONS, MOST_ITERATIONS)?;
        let (key_length, salt_length) =
            (number("key_length", 32, 1, MOST_BYTES)?, number("salt_length", 32, 1, MOST_BYTES)?);
        let hash_function = settings.text("hash_function", &[])?.unwrap_or("sha512".into());
        if !["sha256", "sha512"].contains(&hash_function.as_str()) {
            return Err(settings.invalid("hash_function", "it must be sha256 or sha512"));
        }
        settings.finish()?;
        Ok(Self { iterations, hash_function, key_length, salt_length })
    }

    pub fn new_key(&self, secret: &[u8]) -> Result<DataKey> {
        if secret.len() < SHORTEST_PASSPHRASE {
            return Err(Diagnostic::error(format!(
                "The `chain` of `pbkdf2` must give a key of at least {SHORTEST_PASSPHRASE} bytes"
            )));
        }
        let mut salt = vec![0; self.salt_length as usize];
        aws_lc_rs::rand::fill(&mut salt)?;
        let (iterations, hash_function, key_length) =
            (self.iterations, self.hash_function.clone(), self.key_length);
        let metadata = serde_json::to_vec(&Metadata {
            salt: Bytes(salt),
            iterations,
            hash_function,
            key_length,
        })?;
        Ok(DataKey { key: Self::key_for(secret, &metadata)?, metadata })
    }

    pub fn key_for(secret: &[u8], metadata: &[u8]) -> Result<Vec<u8>> {
        let key = || {
            let Metadata { salt, iterations, hash_function, key_length } =
                serde_json::from_slice(metadata).ok()?;
            let algorithm = match hash_function.as_str() {
                "sha256" => PBKDF2_HMAC_SHA256,
                "sha512" => PBKDF2_HMAC_SHA512,
                _ => return None,
            };
            let is_sane = iterations <= MOST_ITERATIONS && (1..=MOST_BYTES).contains(&key_length);
            let iterations = NonZeroU32::new(iterations.try_into().ok()?).filter(|_| is_sane)?;
            let mut key = vec![0; key_length as usize];
            derive(algorithm, iterations, &salt.0, secret, &mut key);
            Some(key)
        };
        key().ok_or_else(|| Diagnostic::error("The stored `pbkdf2` parameters are damaged"))
    }
}
