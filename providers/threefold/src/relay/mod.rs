//! The RMB relay, which carries signed and encrypted calls to nodes.
//!
//! Nodes answer by the twin's record on the chain. Changing that record costs a fee, so only
//! [`Relay::register`] does it, and only an apply calls that.

pub(crate) mod envelope;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use envelope::{Envelope, Party, Payload, Purpose, Request};
use esker_provider::{Diagnostic, Result};
use prost::Message as _;
use serde_json::Value as Json;
use tokio::sync::Mutex;

use crate::chain::Chain;
use crate::chain::records::{self, Call, Twin};
use crate::identity::{Account, verifies_tagged};
use crate::socket::{Address, Message, Silence, Socket, first_working};

const TOKEN_SECONDS: u64 = 60;

pub(crate) struct Relay {
    addresses: Vec<Address>,
    timeout: Duration,
    /// A second connection with the same twin and session would evict the first.
    session: String,
    link: Mutex<Option<Link>>,
}

#[derive(Clone)]
struct Link {
    socket: Arc<Socket<Envelope>>,
    host: String,
    gap: Option<Gap>,
}

/// What the twin's record lacks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Gap {
    /// No node can be asked. With another key, its answer cannot be decrypted. With no key, it would
    /// answer in the clear, and the relay could read the secrets in a deployment.
    Key,
    /// A node on the same relay answers all the same. Any other node's answer is lost.
    Relay,
}

impl Gap {
    fn find(record: Option<&Twin>, host: &str, key: &[u8]) -> Option<Self> {
        match record.filter(|it| it.key == key) {
            Some(record) if record.relays.split('_').any(|it| it == host) => None,
            Some(_) => Some(Self::Relay),
            None => Some(Self::Key),
        }
    }

    pub fn error(self) -> Diagnostic {
        let missing = match self {
            Self::Key => "the mnemonic's encryption key",
            Self::Relay => "the relay in use",
        };
        Diagnostic::error(format!("The twin's record on the chain is missing {missing}")).help(
            "only an apply updates the record; apply any change to a ThreeFold resource, such as a new `threefold_scheduler`",
        )
    }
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
        Self { addresses, timeout, session, link: Mutex::default() }
    }

    async fn link(&self, chain: &Chain) -> Result<Link> {
        let mut current = self.link.lock().await;
        if let Some(link) = current.as_ref().filter(|it| it.socket.is_open()) {
            return Ok(link.clone());
        }
        let (identity, twin) = (chain.identity()?, chain.twin().await?);
        let (socket, host) = first_working(&self.addresses, |address| async move {
            let token =
                envelope::token(identity, twin, &self.session, [now()?, now()? + TOKEN_SECONDS]);
            let socket = Socket::open(
                &chain.environment,
                "the RMB relay",
                address,
                Some(&token),
                |message| Envelope::decode(message).ok().map(|it| (it.uid.clone(), it)),
            );
            Ok((socket.await?, &address.host))
        })
        .await?;
        let record = chain.read(records::twin(twin)).await?;
        let gap = Gap::find(record.as_ref(), host, &identity.encryption_key());
        Ok(current.insert(Link { socket: Arc::new(socket), host: host.clone(), gap }).clone())
    }

    pub async fn gap(&self, chain: &Chain) -> Result<Option<Gap>> {
        Ok(self.link(chain).await?.gap)
    }

    /// Puts the relay and the key in the twin's record if it lacks one. Its other relays stay.
    pub async fn register(&self, chain: &Chain) -> Result<()> {
        self.link(chain).await?;
        let mut current = self.link.lock().await;
        let Some(link) = current.as_mut().filter(|it| it.gap.is_some()) else { return Ok(()) };
        let record = chain.read(records::twin(chain.twin().await?)).await?;
        let key = chain.identity()?.encryption_key();
        if Gap::find(record.as_ref(), &link.host, &key).is_some() {
            let listed = record.map(|it| it.relays).unwrap_or_default();
            let mut relays = Vec::from_iter(listed.split('_').filter(|it| !it.is_empty()));
            if !relays.contains(&link.host.as_str()) {
                relays.push(&link.host);
            }
            chain.submit(&Call::UpdateTwin { relay: relays.join("_"), key }).await?;
        }
        link.gap = None;
        Ok(())
    }

    /// An error means that nothing was sent.
    pub async fn call(
        &self,
        chain: &Chain,
        peer: &Peer,
        command: &str,
        input: &Json,
    ) -> Result<Reply> {
        let Link { socket, gap, .. } = self.link(chain).await?;
        if gap == Some(Gap::Key) {
            return Err(Gap::Key.error());
        }
        let input = input.to_string().into_bytes();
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
            Err(Silence::Closed) => Reply::Lost("the connection to the relay was lost".into()),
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
            return Reply::Lost("a response was not signed by the node".into());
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
        json.map_or_else(|| Reply::Lost("the response cannot be read".into()), Reply::Answer)
    }
}
