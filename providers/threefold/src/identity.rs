//! An account's keys: one signs, and one encrypts what goes through the relay.

use std::num::NonZeroU32;

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use aws_lc_rs::{digest, pbkdf2};
use bip39::{Language, Mnemonic};
use blake2::{Blake2b512, Digest};
use esker_provider::Result;
use k256::elliptic_curve::point::AffineCoordinates;
use schnorrkel::{ExpansionMode, MiniSecretKey};
use serde::{Deserialize, Serialize};

const SIGNING_CONTEXT: &[u8] = b"substrate";
const SS58_PREFIX: u8 = 42;
const ROUNDS: NonZeroU32 = NonZeroU32::new(2048).unwrap();

/// A public signing key.
pub(crate) type Account = [u8; 32];

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum KeyType {
    Sr25519,
    Ed25519,
}

enum Signer {
    Sr25519(Box<schnorrkel::Keypair>),
    Ed25519(Ed25519KeyPair),
}

pub(crate) struct Identity {
    pub key_type: KeyType,
    pub account: Account,
    seed: [u8; 32],
    signer: Signer,
    encryption: k256::SecretKey,
}

/// Substrate stretches a phrase's entropy, where BIP-39 stretches its words.
pub(crate) fn seed_of(secret: &str) -> Option<[u8; 32]> {
    if let Some(digits) = secret.trim().strip_prefix("0x") {
        return hex::FromHex::from_hex(digits).ok();
    }
    let phrase = Mnemonic::parse_in_normalized(Language::English, secret).ok()?;
    let ((entropy, length), mut seed) = (phrase.to_entropy_array(), [0; 32]);
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA512, ROUNDS, b"mnemonic", &entropy[..length], &mut seed);
    Some(seed)
}

impl Identity {
    pub fn new(seed: [u8; 32], key_type: KeyType) -> Result<Self> {
        let unusable =
            || esker_provider::Diagnostic::error("Cannot derive a valid key from the mnemonic");
        let (account, signer) = match key_type {
            KeyType::Sr25519 => {
                let secret = MiniSecretKey::from_bytes(&seed).map_err(|_| unusable())?;
                let pair = secret.expand_to_keypair(ExpansionMode::Ed25519);
                (pair.public.to_bytes(), Signer::Sr25519(Box::new(pair)))
            }
            KeyType::Ed25519 => {
                let pair = Ed25519KeyPair::from_seed_unchecked(&seed)?;
                (pair.public_key().as_ref().try_into()?, Signer::Ed25519(pair))
            }
        };
        let encryption = k256::SecretKey::from_slice(&seed).map_err(|_| unusable())?;
        Ok(Self { key_type, account, seed, signer, encryption })
    }

    /// The account that the same secret gives with the other kind of key, and that kind's name.
    pub fn counterpart(&self) -> Result<(Account, &'static str)> {
        let (other, name) = match self.key_type {
            KeyType::Sr25519 => (KeyType::Ed25519, "ed25519"),
            KeyType::Ed25519 => (KeyType::Sr25519, "sr25519"),
        };
        Ok((Self::new(self.seed, other)?.account, name))
    }

    /// The account in SS58, as wallets show it.
    pub fn address(&self) -> String {
        let body = [&[SS58_PREFIX], &self.account[..]].concat();
        let checksum = Blake2b512::new().chain_update("SS58PRE").chain_update(&body).finalize();
        bs58::encode([&body, &checksum[..2]].concat()).into_string()
    }

    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        match &self.signer {
            Signer::Sr25519(pair) => pair.sign_simple(SIGNING_CONTEXT, message).to_bytes().into(),
            Signer::Ed25519(pair) => pair.sign(message).as_ref().into(),
        }
    }

    /// The relay's form, in which a letter for the kind of key comes first.
    pub fn sign_tagged(&self, message: &[u8]) -> Vec<u8> {
        let tag = match self.key_type {
            KeyType::Sr25519 => b's',
            KeyType::Ed25519 => b'e',
        };
        [vec![tag], self.sign(message)].concat()
    }

    /// The compressed point that others encrypt to.
    pub fn encryption_key(&self) -> Vec<u8> {
        let point = *self.encryption.public_key().as_affine();
        [&[2 + point.y_is_odd().unwrap_u8()], &point.x()[..]].concat()
    }

    /// The AES key shared with the holder of `theirs`, if that is a valid public key.
    pub fn shared_key(&self, theirs: &[u8]) -> Option<[u8; 32]> {
        let theirs = k256::PublicKey::from_sec1_bytes(theirs).ok()?.to_projective();
        let shared = (theirs * *self.encryption.to_nonzero_scalar()).to_affine();
        digest::digest(&digest::SHA256, &shared.x()).as_ref().try_into().ok()
    }
}

pub(crate) fn verifies_tagged(account: &Account, message: &[u8], signature: &[u8]) -> bool {
    match signature {
        [b'e', signature @ ..] => {
            UnparsedPublicKey::new(&ED25519, account).verify(message, signature).is_ok()
        }
        [b's', signature @ ..] => schnorrkel::Signature::from_bytes(signature)
            .and_then(|signature| {
                let key = schnorrkel::PublicKey::from_bytes(account)?;
                key.verify_simple(SIGNING_CONTEXT, message, &signature)
            })
            .is_ok(),
        _ => false,
    }
}
