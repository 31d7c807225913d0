//! Signatures and encryption.

use aws_lc_rs::aead::{AES_256_GCM, Aad, Nonce, RandomizedNonceKey};
use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use k256::elliptic_curve::sec1::ToSec1Point;
use k256::{PublicKey, SecretKey};
use schnorrkel::{ExpansionMode, MiniSecretKey, Signature, signing_context};

#[derive(Clone, Copy)]
pub(crate) enum Scheme {
    Edwards,
    Ristretto,
}

impl Scheme {
    pub fn verifies(self, account: &[u8; 32], message: &[u8], signature: &[u8]) -> bool {
        match self {
            Self::Edwards => {
                UnparsedPublicKey::new(&ED25519, account).verify(message, signature).is_ok()
            }
            Self::Ristretto => {
                let both = schnorrkel::PublicKey::from_bytes(account)
                    .ok()
                    .zip(Signature::from_bytes(signature).ok());
                both.is_some_and(|(key, it)| {
                    key.verify(signing_context(b"substrate").bytes(message), &it).is_ok()
                })
            }
        }
    }
}

/// Checks a signature that starts with the letter of its scheme.
pub(crate) fn verifies_lettered(account: &[u8; 32], message: &[u8], signature: &[u8]) -> bool {
    match signature.split_first() {
        Some((b'e', rest)) => Scheme::Edwards.verifies(account, message, rest),
        Some((b's', rest)) => Scheme::Ristretto.verifies(account, message, rest),
        _ => false,
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Seed(pub [u8; 32]);

impl Seed {
    fn edwards(self) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&self.0).unwrap()
    }

    pub fn account(self, scheme: Scheme) -> [u8; 32] {
        match scheme {
            Scheme::Edwards => self.edwards().public_key().as_ref().try_into().unwrap(),
            Scheme::Ristretto => MiniSecretKey::from_bytes(&self.0)
                .unwrap()
                .expand_to_public(ExpansionMode::Ed25519)
                .to_bytes(),
        }
    }

    /// With Ed25519, as nodes sign.
    pub fn sign(self, message: &[u8]) -> Vec<u8> {
        self.edwards().sign(message).as_ref().to_vec()
    }

    pub fn encryption_key(self) -> Vec<u8> {
        SecretKey::from_slice(&self.0).unwrap().public_key().to_sec1_point(true).as_bytes().to_vec()
    }

    pub fn channel_to(self, theirs: &[u8]) -> Option<Channel> {
        let own = *SecretKey::from_slice(&self.0).ok()?.to_nonzero_scalar();
        let point = (PublicKey::from_sec1_bytes(theirs).ok()?.to_projective() * own).to_affine();
        let key = digest(&SHA256, &point.to_sec1_point(true).as_bytes()[1..]);
        RandomizedNonceKey::new(&AES_256_GCM, key.as_ref()).ok().map(Channel)
    }
}

pub(crate) struct Channel(RandomizedNonceKey);

impl Channel {
    pub fn seal(&self, mut text: Vec<u8>) -> Vec<u8> {
        let nonce = self.0.seal_in_place_append_tag(Aad::empty(), &mut text).unwrap();
        let nonce: &[u8; 12] = nonce.as_ref();
        nonce.iter().copied().chain(text).collect()
    }

    pub fn open(&self, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let (nonce, text) = sealed.split_at_mut_checked(12)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        self.0.open_in_place(nonce, Aad::empty(), text).ok().map(|text| text.to_vec())
    }
}
