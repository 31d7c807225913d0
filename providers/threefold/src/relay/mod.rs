//! The RMB relay, which carries signed and encrypted calls to nodes.

pub(crate) mod envelope;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use envelope::{Envelope, Party, Payload, Purpose, Request};
use esker_provider::{Diagnostic, Result};
use prost::Message as _;
use serde_json::Value as Json;
use tokio::sync::Mutex;

use crate::chain::Chain;
use crate::chain::records::{self, Call};
use crate::identity::{Account, verifies_tagged};
use crate::socket::{Address, Message, Silence, Socket, first_working};

const TOKEN_SECONDS: u64 = 60;

pub(crate) struct Relay {
    addresses: Vec<Address>,
    timeout: Duration,
    /// A second connection with the same twin and session would evict the first.
    session: String,
    socket: Mutex<Option<Arc<Socket<Envelope>>>>,
}

/// A twin to call.
#[derive(Clone)]
pub(crate) struct Peer {
    pub twin: u32,
    pub account: Account,
    pub shared_key: Option<[u8; 32]>,
}

pub(crate) enum Reply {
    Answer(Json),
    /// The peer's own error.
    Refusal(String),
    /// The call or its answer went astray, for this reason. Another try may well work.
    Lost(String),
    /// Nothing came in this time, which is how an offline node shows.
    Silence(Duration),
}

fn now() -> Result<u64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs())
}

impl Relay {
    pub fn new(addresses: Vec<Address>, timeout: Duration) -> Self {
        let session = format!("esker-{:012x}", rand::random::<u64>() >> 16);
        Self { addresses, timeout, session, socket: Mutex::default() }
    }

    async fn socket(&self, chain: &Chain) -> Result<Arc<Socket<Envelope>>> {
        let mut current = self.socket.lock().await;
        if let Some(socket) = current.as_ref().filter(|it| it.is_open()) {
            return Ok(socket.clone());
        }
        let (identity, twin) = (chain.identity()?, chain.twin().await?);
        let (socket, host) = first_working(&self.addresses, |address| async move {
            let token =
                envelope::token(identity, twin, &self.session, [now()?, now()? + TOKEN_SECONDS]);
            let socket = Socket::open("the RMB relay", address, Some(&token), |message| {
                Envelope::decode(message).ok().map(|it| (it.uid.clone(), it))
            });
            Ok((socket.await?, &address.host))
        })
        .await?;
        // Nodes route and encrypt their answers by the twin's record.
        let (record, key) = (chain.read(records::twin(twin)).await?, identity.encryption_key());
        if !record.is_some_and(|it| it.key == key && it.relays.split('_').any(|it| it == host)) {
            chain.submit(&Call::UpdateTwin { relay: host.clone(), key }).await?;
        }
        Ok(current.insert(Arc::new(socket)).clone())
    }

    /// An error means that nothing was sent.
    pub async fn call(
        &self,
        chain: &Chain,
        peer: &Peer,
        command: &str,
        input: &Json,
    ) -> Result<Reply> {
        let (socket, input) = (self.socket(chain).await?, input.to_string().into_bytes());
        let payload = match &peer.shared_key {
            None => Payload::Plain(input),
            Some(key) => Payload::Cipher(
                envelope::encrypt(key, rand::random(), &input)
                    .ok_or_else(|| Diagnostic::error("A message cannot be encrypted"))?,
            ),
        };
        let mut request = Envelope {
            uid: uuid::Uuid::new_v4().to_string(),
            timestamp: now()?,
            expiration: self.timeout.as_secs(),
            source: Some(Party {
                twin: chain.twin().await?,
                connection: Some(self.session.clone()),
            }),
            destination: Some(Party { twin: peer.twin, connection: None }),
            purpose: Some(Purpose::Request(Request { command: command.into() })),
            schema: Some("application/json".into()),
            payload: Some(payload),
            ..Envelope::default()
        };
        request.signature = Some(chain.identity()?.sign_tagged(&request.challenge()));
        let message = Message::binary(request.encode_to_vec());
        Ok(match socket.exchange(request.uid, message, self.timeout).await {
            Ok(answer) => peer.read(answer),
            Err(Silence::Closed) => Reply::Lost("the connection to the relay broke".into()),
            Err(Silence::TimedOut) => Reply::Silence(self.timeout),
        })
    }
}

impl Peer {
    fn read(&self, answer: Envelope) -> Reply {
        let source = answer.source.as_ref().map_or(0, |it| it.twin);
        if let (0, Some(Purpose::Error(error))) = (source, &answer.purpose) {
            return Reply::Lost(format!("the relay says: {}", error.message));
        }
        let signature = answer.signature.as_deref().unwrap_or_default();
        if source != self.twin || !verifies_tagged(&self.account, &answer.challenge(), signature) {
            return Reply::Lost("an answer came that the node had not signed".into());
        }
        let text = match (answer.purpose, answer.payload) {
            (Some(Purpose::Error(error)), _) => return Reply::Refusal(error.message),
            (_, None) => return Reply::Answer(Json::Null),
            (_, Some(Payload::Plain(text))) => Some(text),
            (_, Some(Payload::Cipher(sealed))) => {
                self.shared_key.and_then(|key| envelope::decrypt(&key, &sealed))
            }
        };
        let json = text.and_then(|text| serde_json::from_slice(&text).ok());
        json.map_or_else(|| Reply::Lost("its answer cannot be read".into()), Reply::Answer)
    }
}
