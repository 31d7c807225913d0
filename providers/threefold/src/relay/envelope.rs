//! The relay's one message, its encryption, and the token that opens a connection.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use md5::{Digest, Md5};

use crate::identity::Identity;

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Envelope {
    #[prost(string, tag = "1")]
    pub uid: String,
    #[prost(string, optional, tag = "2")]
    pub tags: Option<String>,
    #[prost(uint64, tag = "3")]
    pub timestamp: u64,
    /// Seconds to live.
    #[prost(uint64, tag = "4")]
    pub expiration: u64,
    #[prost(message, optional, tag = "5")]
    pub source: Option<Party>,
    #[prost(message, optional, tag = "6")]
    pub destination: Option<Party>,
    #[prost(oneof = "Purpose", tags = "7, 8, 12")]
    pub purpose: Option<Purpose>,
    #[prost(bytes = "vec", optional, tag = "9")]
    pub signature: Option<Vec<u8>>,
    #[prost(string, optional, tag = "10")]
    pub schema: Option<String>,
    #[prost(string, optional, tag = "11")]
    pub federation: Option<String>,
    #[prost(oneof = "Payload", tags = "13, 14")]
    pub payload: Option<Payload>,
    #[prost(string, repeated, tag = "17")]
    pub relays: Vec<String>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Party {
    #[prost(uint32, tag = "1")]
    pub twin: u32,
    #[prost(string, optional, tag = "2")]
    pub connection: Option<String>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
pub(crate) enum Purpose {
    #[prost(message, tag = "7")]
    Request(Request),
    #[prost(message, tag = "8")]
    Response(()),
    #[prost(message, tag = "12")]
    Error(Complaint),
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Request {
    #[prost(string, tag = "1")]
    pub command: String,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Complaint {
    #[prost(uint32, tag = "1")]
    pub code: u32,
    #[prost(string, tag = "2")]
    pub message: String,
}

#[derive(Clone, PartialEq, prost::Oneof)]
pub(crate) enum Payload {
    #[prost(bytes, tag = "13")]
    Plain(Vec<u8>),
    #[prost(bytes, tag = "14")]
    Cipher(Vec<u8>),
}

impl Envelope {
    /// What its signature is over.
    pub fn challenge(&self) -> Vec<u8> {
        let or_empty = |text: &Option<String>| text.clone().unwrap_or_default();
        let party = |party: &Option<Party>| {
            let Party { twin, connection } = party.clone().unwrap_or_default();
            format!("{twin}{}", or_empty(&connection))
        };
        let purpose = match &self.purpose {
            Some(Purpose::Request(request)) => request.command.clone(),
            Some(Purpose::Error(Complaint { code, message })) => format!("{code}{message}"),
            Some(Purpose::Response(())) | None => String::new(),
        };
        let head = [
            self.uid.clone(),
            or_empty(&self.tags),
            self.timestamp.to_string(),
            self.expiration.to_string(),
            party(&self.source),
            party(&self.destination),
            purpose,
            or_empty(&self.schema),
            or_empty(&self.federation),
        ];
        let mut hash = Md5::new_with_prefix(head.concat());
        if let Some(Payload::Plain(bytes) | Payload::Cipher(bytes)) = &self.payload {
            hash.update(bytes);
        }
        hash.chain_update(self.relays.concat()).finalize().to_vec()
    }
}

fn cipher(key: &[u8; 32]) -> Option<LessSafeKey> {
    UnboundKey::new(&AES_256_GCM, key).ok().map(LessSafeKey::new)
}

pub(crate) fn encrypt(key: &[u8; 32], nonce: [u8; NONCE_LEN], text: &[u8]) -> Option<Vec<u8>> {
    let (unique, mut sealed) = (Nonce::assume_unique_for_key(nonce), text.to_vec());
    cipher(key)?.seal_in_place_append_tag(unique, Aad::empty(), &mut sealed).ok()?;
    Some([&nonce[..], &sealed].concat())
}

pub(crate) fn decrypt(key: &[u8; 32], sealed: &[u8]) -> Option<Vec<u8>> {
    let (nonce, rest) = sealed.split_first_chunk()?;
    let (nonce, mut rest) = (Nonce::assume_unique_for_key(*nonce), rest.to_vec());
    Some(cipher(key)?.open_in_place(nonce, Aad::empty(), &mut rest).ok()?.to_vec())
}

/// A JWT. Its header names RSA, as the relay expects, though the account's own key signs it.
pub(crate) fn token(identity: &Identity, twin: u32, session: &str, [from, to]: [u64; 2]) -> String {
    let claims = format!(r#"{{"sub":{twin},"iat":{from},"exp":{to},"sid":"{session}"}}"#);
    let parts = [r#"{"alg":"RS512","typ":"JWT"}"#, &claims];
    let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".");
    let signature = BASE64_URL_SAFE_NO_PAD.encode(identity.sign_tagged(signed.as_bytes()));
    format!("{signed}.{signature}")
}
