//! The provider's client: the chain, the relay and the proxy. Each connects when it is first used.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use esker_http::Poll;
use esker_provider::{Diagnostic, Environment, Object, Result};

use crate::chain::{Chain, records};
use crate::node::Node;
use crate::proxy::Proxy;
use crate::relay::{Peer, Relay};
use crate::settings::Settings;
use crate::socket::lock;

/// How often a call is tried when its connection fails.
pub(crate) const TRIES: u32 = 3;

pub(crate) struct Grid {
    pub chain: Chain,
    pub relay: Relay,
    pub proxy: Proxy,
    /// The networks that this run plans to create or replace, each as its node and its name.
    pub new_networks: Mutex<BTreeSet<(u32, String)>>,
    peers: Mutex<HashMap<u32, Peer>>,
}

/// The error of a call that changes something.
pub(crate) struct Failure {
    pub error: Diagnostic,
    pub may_have_acted: bool,
}

impl Failure {
    pub fn uncertain(error: Diagnostic) -> Self {
        Self { error, may_have_acted: true }
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self { error, may_have_acted: false }
    }
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// The wait before another try.
pub(crate) async fn pause(environment: &Environment) -> Result<()> {
    let mut poll = Poll::every(environment, Duration::from_secs(1), Duration::MAX)?;
    tokio::time::sleep(poll.pause().unwrap_or_default()).await;
    Ok(())
}

impl Grid {
    pub fn new(settings: &Object, environment: &Environment) -> Result<Self> {
        let Settings { identity, chains, relays, proxies, timeout } =
            Settings::new(settings, environment)?;
        Ok(Self {
            chain: Chain::new(environment, chains, identity),
            relay: Relay::new(relays, timeout),
            proxy: Proxy::new(environment, proxies),
            new_networks: Mutex::default(),
            peers: Mutex::default(),
        })
    }

    pub fn node(&self, id: u32) -> Node<'_> {
        Node { grid: self, id }
    }

    /// A node's twin and keys.
    pub async fn peer(&self, node: u32) -> Result<Peer> {
        if let Some(peer) = lock(&self.peers).get(&node) {
            return Ok(peer.clone());
        }
        let identity = self.chain.identity()?;
        let missing = || {
            Diagnostic::error(format!("NodeNotExists: this chain has no node {node}"))
                .help("check the node id, and the provider's `network`")
        };
        let twin = self.chain.read(records::twin_of_node(node)).await?.ok_or_else(missing)?;
        let record = self.chain.read(records::twin(twin)).await?.ok_or_else(missing)?;
        let shared_key = identity.shared_key(&record.key);
        if shared_key.is_none() && !record.key.is_empty() {
            return Err(Diagnostic::error(format!("Node {node} has an invalid encryption key")));
        }
        let peer = Peer { twin, account: record.account, shared_key };
        lock(&self.peers).insert(node, peer.clone());
        Ok(peer)
    }
}
