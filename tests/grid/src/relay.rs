//! The RMB relay, and each node's end of it.

use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use md5::{Digest, Md5};
use prost::Message as _;
use serde_json::{Value as Json, json};
use tokio_tungstenite::tungstenite::Message;

use crate::keys::{Seed, verifies_lettered};
use crate::sockets::Reaction;
use crate::world::{Fault, World};

const HOST: &[u8] = b"127.0.0.1";

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Session {
    #[prost(uint32, tag = "1")]
    pub twin: u32,
    #[prost(string, tag = "2")]
    pub id: String,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Command(#[prost(string, tag = "1")] pub String);

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Problem(#[prost(uint32, tag = "1")] u32, #[prost(string, tag = "2")] String);

/// The alternatives of each `oneof` are plain fields, which are the same on the wire.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Letter {
    #[prost(string, tag = "1")]
    pub uid: String,
    #[prost(string, tag = "2")]
    pub tags: String,
    #[prost(uint64, tag = "3")]
    pub sent: u64,
    #[prost(uint64, tag = "4")]
    pub lifetime: u64,
    #[prost(message, tag = "5")]
    pub from: Option<Session>,
    #[prost(message, tag = "6")]
    pub to: Option<Session>,
    #[prost(message, tag = "7")]
    pub request: Option<Command>,
    #[prost(message, tag = "8")]
    pub response: Option<()>,
    #[prost(bytes, tag = "9")]
    pub signature: Vec<u8>,
    #[prost(string, tag = "10")]
    pub schema: String,
    #[prost(message, tag = "12")]
    pub error: Option<Problem>,
    #[prost(bytes, tag = "13")]
    pub plain: Vec<u8>,
    #[prost(bytes, tag = "14")]
    pub cipher: Vec<u8>,
    #[prost(string, repeated, tag = "17")]
    pub relays: Vec<String>,
}

impl Letter {
    pub fn digest(&self) -> Vec<u8> {
        let mut text = format!("{}{}{}{}", self.uid, self.tags, self.sent, self.lifetime);
        text.extend(self.from.iter().chain(&self.to).map(|it| format!("{}{}", it.twin, it.id)));
        text.extend(self.request.iter().map(|it| it.0.clone()));
        text.extend(self.error.iter().map(|it| format!("{}{}", it.0, it.1)));
        text.push_str(&self.schema);
        Md5::digest(
            [text.as_bytes(), &self.plain, &self.cipher, self.relays.concat().as_bytes()].concat(),
        )
        .to_vec()
    }
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

impl World {
    fn is_signed_by(&self, twin: u32, message: &[u8], signature: &[u8]) -> bool {
        self.chain
            .twins
            .get(&twin)
            .is_some_and(|it| verifies_lettered(&it.account_id.0, message, signature))
    }

    pub(crate) fn admit(&mut self, token: &str) -> Result<Session, String> {
        self.traffic.tokens.push(token.into());
        let session = || {
            let (signed, signature) = token.rsplit_once('.')?;
            let part =
                |text| serde_json::from_slice::<Json>(&URL_SAFE_NO_PAD.decode(text).ok()?).ok();
            let (header, claims) =
                signed.split_once('.').and_then(|(a, b)| part(a).zip(part(b)))?;
            let twin = claims["sub"].as_u64()?.try_into().ok()?;
            let is_valid = header == json!({"alg": "RS512", "typ": "JWT"})
                && (claims["iat"].as_u64()?..=claims["exp"].as_u64()?).contains(&now())
                && self.is_signed_by(
                    twin,
                    signed.as_bytes(),
                    &URL_SAFE_NO_PAD.decode(signature).ok()?,
                );
            is_valid
                .then(|| Session { twin, id: claims["sid"].as_str().unwrap_or_default().into() })
        };
        session().ok_or_else(|| {
            self.mistakes.push("The relay's token is invalid".into());
            "invalid jwt".into()
        })
    }

    pub(crate) fn relay(&mut self, session: &Session, bytes: &[u8]) -> Reaction {
        self.traffic.envelopes.push(hex::encode(bytes));
        self.deliver(session, bytes).unwrap_or_else(|mistake| {
            self.mistakes.push(mistake.into());
            Reaction::Close
        })
    }

    fn deliver(&mut self, session: &Session, bytes: &[u8]) -> Result<Reaction, &'static str> {
        let letter = Letter::decode(bytes).map_err(|_| "An envelope cannot be decoded")?;
        let Command(command) = letter.request.as_ref().ok_or("An envelope has no request")?;
        let to = letter.to.as_ref().filter(|it| it.id.is_empty());
        let node = self.nodes.values().find(|node| to.is_some_and(|it| it.twin == node.twin()));
        let node = node.ok_or("An envelope is for no node's twin")?;
        let (id, seed, is_online) = (node.id, node.seed(), node.is_online);
        let is_on_this_relay = node.is_on_this_relay;
        if letter.from.as_ref() != Some(session) || letter.schema != "application/json" {
            return Err("An envelope has the wrong source or schema");
        }
        if !self.is_signed_by(session.twin, &letter.digest(), &letter.signature) {
            return Err("An envelope has a bad signature");
        }
        // A relay hands a message to a session that is connected to it. Only if there is none does it
        // go by the twin's record.
        let caller = &self.chain.twins[&session.twin];
        let mut relays = caller.relay.iter().flat_map(|it| it.0.split(|byte| *byte == b'_'));
        let finds_caller = is_on_this_relay || relays.any(|host| host == HOST);
        // A node encrypts its answer if the caller's record has a key, and it has one itself.
        let has_key = self.chain.twins[&node.twin()].pk.is_some();
        let channel =
            caller.pk.as_ref().filter(|_| has_key).and_then(|key| seed.channel_to(&key.0));
        let input = match letter.cipher.is_empty() {
            true => Some(letter.plain.clone()),
            false => channel.as_ref().and_then(|it| it.open(letter.cipher.clone())),
        };
        if has_key && letter.cipher.is_empty() {
            self.mistakes.push("A call is in the clear, though its node has a key".into());
        }
        let Some(input) = input.and_then(|it| serde_json::from_slice(&it).ok()) else {
            self.mistakes.push("A payload cannot be read".into());
            return Ok(Reaction::Nothing);
        };

        let fault = self.step(command);
        let outcome = match fault {
            Some(Fault::DropRequest) => return Ok(Reaction::Close),
            _ if !is_online || letter.sent + letter.lifetime < now() => {
                return Ok(Reaction::Nothing);
            }
            Some(Fault::Refuse) => Err("the node is having a bad day".into()),
            _ => self.command(id, session.twin, command, input),
        };
        if !finds_caller {
            return Ok(Reaction::Nothing);
        }
        let mut answer = Letter {
            uid: letter.uid,
            sent: now(),
            lifetime: 60,
            from: letter.to,
            to: letter.from,
            schema: letter.schema,
            relays: vec!["relay.example.com".into()],
            ..Letter::default()
        };
        match (outcome.map(|output| output.to_string().into_bytes()), channel) {
            (Ok(output), Some(channel)) => {
                (answer.response, answer.cipher) = (Some(()), channel.seal(output))
            }
            (Ok(output), None) => (answer.response, answer.plain) = (Some(()), output),
            (Err(message), _) => answer.error = Some(Problem(0, message)),
        }
        let signer = if fault == Some(Fault::Forge) { Seed([9; 32]) } else { seed };
        answer.signature = [b"e".into(), signer.sign(&answer.digest())].concat();
        Ok(Reaction::despite(fault, Message::binary(answer.encode_to_vec())))
    }
}
