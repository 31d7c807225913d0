//! All that the grid holds, and the handles that tests have on it.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use aws_lc_rs::pbkdf2::{PBKDF2_HMAC_SHA512, derive};
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::chain::Chain;
use crate::chain::types::{BoundedVec, ContractData, ContractState};
use crate::keys::{Scheme, Seed};
use crate::node::Node;

/// Twin 42, with an sr25519 key. It is the phrase for 16 zero bytes.
pub const MNEMONIC: &str =
    "abandon abandon abandon abandon abandon abandon abandon abandon abandon abandon abandon about";
/// Twin 43, with an Ed25519 key.
pub const ED25519_SEED: &str = "0x4343434343434343434343434343434343434343434343434343434343434343";
pub(crate) const ED25519_USER: Seed = Seed([0x43; 32]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// It is answered with an error. An extrinsic gets into a block, and fails there.
    Refuse,
    /// The connection closes before it is seen.
    DropRequest,
    /// It is carried out, and the connection closes with no answer.
    DropAnswer,
    /// It is carried out, and no answer ever comes.
    Withhold,
    /// It is carried out, and the chain and the relay go down until the faults are cleared.
    Outage,
    /// A node's answer has another's signature.
    Forge,
    /// Another program uses the account's next nonce just before an extrinsic arrives.
    Outrun,
}

struct Injection {
    step: String,
    skipped: usize,
    times: usize,
    fault: Fault,
}

/// What clients have sent, as it came.
#[derive(Default, Serialize)]
pub struct Traffic {
    /// The tokens that opened connections to the relay.
    pub tokens: Vec<String>,
    /// In hex.
    pub envelopes: Vec<String>,
    /// The hash in each call that creates or updates a node contract.
    pub hashes: Vec<String>,
}

pub struct World {
    pub(crate) chain: Chain,
    pub nodes: BTreeMap<u32, Node>,
    /// Workloads with these names fail when a node starts or changes them.
    pub failing: BTreeSet<String>,
    /// Nodes take deployments, and do not get to them.
    pub is_stalled: bool,
    /// Whether users have passed the identity check.
    pub is_verified: bool,
    /// What a client did that no correct one does, such as a wrong signature, nonce or hash.
    pub mistakes: Vec<String>,
    /// Each RPC method, extrinsic and node command, by its name, as it came.
    pub steps: Vec<String>,
    pub traffic: Traffic,
    /// Whether the chain and the relay refuse all connections.
    pub is_down: bool,
    injections: Vec<Injection>,
}

/// Nodes 11 and 20 have public IPv4 addresses, and 11 has a domain and a farm with two addresses.
/// 12 has only IPv6, 13 and 14 are hidden, 15 is light, and 16 is dedicated and has a GPU.
impl Default for World {
    fn default() -> Self {
        let (mut chain, mut seed) = (Chain::default(), [0; 32]);
        derive(
            PBKDF2_HMAC_SHA512,
            NonZeroU32::new(2048).unwrap(),
            b"mnemonic",
            &[0; 16],
            &mut seed,
        );
        chain.add_twin(42, Seed(seed).account(Scheme::Ristretto), None);
        chain.add_twin(43, ED25519_USER.account(Scheme::Edwards), None);
        let nodes = BTreeMap::from([11, 12, 13, 14, 15, 16, 20].map(|id| (id, Node::numbered(id))));
        for node in nodes.values() {
            // A node with no key on the chain is spoken to in the clear.
            let key = (node.id != 14).then(|| node.seed().encryption_key());
            chain.add_twin(node.twin(), node.seed().account(Scheme::Edwards), key);
        }
        Self {
            chain,
            nodes,
            failing: BTreeSet::new(),
            is_stalled: false,
            is_verified: true,
            mistakes: Vec::new(),
            steps: Vec::new(),
            traffic: Traffic::default(),
            is_down: false,
            injections: Vec::new(),
        }
    }
}

impl World {
    /// After `skipped` steps of this name, the next `times` meet a fault.
    pub fn inject(&mut self, step: &str, skipped: usize, times: usize, fault: Fault) {
        self.injections.push(Injection { step: step.into(), skipped, times, fault });
    }

    /// How many faults are still to come.
    pub fn faults_left(&self) -> usize {
        self.injections.iter().map(|it| it.times).sum()
    }

    pub fn clear_faults(&mut self) {
        (self.injections, self.failing) = Default::default();
        (self.is_down, self.is_stalled) = (false, false);
    }

    pub(crate) fn step(&mut self, name: &str) -> Option<Fault> {
        self.steps.push(name.into());
        let injection = self.injections.iter_mut().find(|it| it.step == name && it.times > 0)?;
        if injection.skipped > 0 {
            injection.skipped -= 1;
            return None;
        }
        injection.times -= 1;
        self.is_down |= injection.fault == Fault::Outage;
        Some(injection.fault)
    }

    /// Makes a block if there is something to put in it, and lets each node do one thing.
    pub(crate) fn tick(&mut self) {
        self.make_block();
        let Self { chain, nodes, failing, mistakes, .. } = self;
        if !self.is_stalled {
            nodes.values_mut().for_each(|node| node.work(chain, failing, mistakes));
        }
    }

    /// Whether the chain's pool is empty, and every node has done all that it was asked.
    pub fn is_idle(&self) -> bool {
        self.chain.pool.is_empty() && self.nodes.values().all(Node::is_idle)
    }

    /// The contracts that are being billed.
    pub fn contracts(&self) -> Vec<u64> {
        self.chain.contracts.keys().copied().collect()
    }

    /// A node contract's hash and metadata.
    pub fn terms(&self, contract: u64) -> Option<(String, String)> {
        let ContractData::NodeContract(terms) = &self.chain.contracts.get(&contract)?.contract_type
        else {
            return None;
        };
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Some((text(&terms.deployment_hash), text(&terms.deployment_data.0)))
    }

    /// As the dashboard does.
    pub fn cancel(&mut self, contract: u64) {
        self.chain.contracts.remove(&contract);
        self.nodes.values_mut().for_each(|node| node.release(contract));
    }

    pub fn leave_unpaid(&mut self, contract: u64) {
        self.chain.contracts.get_mut(&contract).expect("a live contract").state =
            ContractState::GracePeriod(900);
    }

    /// Sets every account's balance, in units of which a TFT has ten million.
    pub fn set_balance(&mut self, units: u128) {
        self.chain.balance = units;
    }

    /// The relays in a twin's record, joined by `_`, and its encryption key.
    pub fn record(&self, twin: u32) -> (Option<String>, Option<Vec<u8>>) {
        let twin = &self.chain.twins[&twin];
        let relays = twin.relay.as_ref().map(|it| String::from_utf8_lossy(&it.0).into());
        (relays, twin.pk.as_ref().map(|it| it.0.clone()))
    }

    /// As another client of the same account does.
    pub fn set_record(&mut self, twin: u32, relays: Option<&str>, key: Option<Vec<u8>>) {
        let twin = self.chain.twins.get_mut(&twin).expect("a twin");
        (twin.relay, twin.pk) = (relays.map(|it| BoundedVec(it.into())), key.map(BoundedVec));
    }

    /// Each twin's account and encryption key, and each node's secret, in hex and by twin.
    pub fn keys(&self) -> Json {
        let of_twin = |(id, twin): (&u32, &crate::chain::types::Twin)| {
            let node = self.nodes.values().find(|node| node.twin() == *id);
            let keys = json!({
                "account": hex::encode(twin.account_id.0),
                "key": twin.pk.as_ref().map(|it| hex::encode(&it.0)),
                "seed": node.map(|it| hex::encode(it.seed().0)),
            });
            (id.to_string(), keys)
        };
        self.chain.twins.iter().map(of_twin).collect()
    }

    pub fn node(&mut self, id: u32) -> &mut Node {
        self.nodes.get_mut(&id).expect("a simulated node")
    }

    /// A workload on a node, with its result, as `get` shows it.
    pub fn workload(&self, node: u32, name: &str) -> Json {
        let mut workloads = self.nodes[&node].workloads();
        workloads.find(|it| it.name == name).map(|it| json!(it)).unwrap_or_default()
    }
}
