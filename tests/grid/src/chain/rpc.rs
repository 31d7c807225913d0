//! The chain's JSON-RPC, and its pool of extrinsics.

use blake2::digest::consts::U32;
use blake2::{Blake2b, Blake2b512, Digest};
use parity_scale_codec::{DecodeAll, Encode};
use serde_json::{Value as Json, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio_tungstenite::tungstenite::Message;

use super::types::{
    self, AccountId32, ContractCall, Extrinsic, MultiAddress, MultiSignature, RuntimeCall,
};
use super::{Chain, storage};
use crate::keys::Scheme;
use crate::sockets::Reaction;
use crate::world::{Fault, World};

const SPEC_VERSION: u32 = 153;
const TRANSACTION_VERSION: u32 = 3;
const LONGEST_METADATA: usize = 512;

/// A code, and its words.
type Refusal = (i32, &'static str);

const BAD_PARAMETERS: Refusal = (-32602, "Invalid params");

pub(crate) struct Pooled {
    pub account: [u8; 32],
    pub call: RuntimeCall,
    pub bytes: Vec<u8>,
    pub is_doomed: bool,
    /// A connection, and the id of its subscription.
    watcher: Option<(UnboundedSender<Message>, String)>,
}

impl Pooled {
    fn tell(&self, status: Json) {
        if let Some((connection, subscription)) = &self.watcher {
            let params = json!({"subscription": subscription, "result": status});
            let notification =
                json!({"jsonrpc": "2.0", "method": "author_extrinsicUpdate", "params": params});
            // The client may have gone.
            let _ = connection.send(Message::text(notification.to_string()));
        }
    }

    pub(super) fn announce(&self, block: &[u8; 32]) {
        self.tell(json!({"inBlock": prefixed(block)}));
        self.tell(json!({"finalized": prefixed(block)}));
    }
}

fn prefixed(bytes: impl AsRef<[u8]>) -> String {
    ["0x", &hex::encode(bytes)].concat()
}

fn unhex(text: &Json) -> Result<Vec<u8>, Refusal> {
    text.as_str().and_then(|it| hex::decode(it.strip_prefix("0x")?).ok()).ok_or(BAD_PARAMETERS)
}

fn account_of(address: &Json) -> Option<[u8; 32]> {
    let bytes = bs58::decode(address.as_str()?).into_vec().ok()?;
    let (body, checksum) = bytes.split_at_checked(33)?;
    let is_sound =
        body[0] == 42 && Blake2b512::digest([b"SS58PRE", body].concat())[..2] == *checksum;
    body[1..].try_into().ok().filter(|_| is_sound)
}

fn decode(bytes: &[u8]) -> Option<Extrinsic> {
    let inner = Vec::<u8>::decode_all(&mut &*bytes).ok()?;
    Extrinsic::decode_all(&mut &*inner).ok().filter(|it| it.version == 0b1000_0100)
}

/// The call's name, and how long its deployment's metadata is.
fn describe(call: &RuntimeCall) -> (&'static str, usize) {
    let RuntimeCall::SmartContractModule(call) = call else { return ("update_twin", 0) };
    match call {
        ContractCall::cancel_contract { .. } => ("cancel_contract", 0),
        ContractCall::create_name_contract { .. } => ("create_name_contract", 0),
        ContractCall::create_node_contract { deployment_data: it, .. } => {
            ("create_node_contract", it.0.len())
        }
        ContractCall::update_node_contract { deployment_data: it, .. } => {
            ("update_node_contract", it.0.len())
        }
    }
}

impl Chain {
    fn nonce(&self, account: &[u8; 32]) -> u32 {
        self.nonces.get(account).copied().unwrap_or(0)
    }

    pub fn next_nonce(&self, account: &[u8; 32]) -> u32 {
        self.nonce(account) + self.pool.iter().filter(|it| it.account == *account).count() as u32
    }

    pub fn signed_message(&self, Extrinsic { call, era, nonce, tip, .. }: &Extrinsic) -> Vec<u8> {
        let whole =
            (call, era, nonce, tip, SPEC_VERSION, TRANSACTION_VERSION, self.genesis, self.genesis)
                .encode();
        if whole.len() <= 256 { whole } else { Blake2b::<U32>::digest(whole).to_vec() }
    }
}

impl World {
    pub(crate) fn rpc(&mut self, text: &str, connection: &UnboundedSender<Message>) -> Reaction {
        let request: Json = serde_json::from_str(text).unwrap_or_default();
        let (Some(method), Some("2.0")) = (request["method"].as_str(), request["jsonrpc"].as_str())
        else {
            return Reaction::Close;
        };
        let (params, is_extrinsic) =
            (&request["params"], method == "author_submitAndWatchExtrinsic");
        let extrinsic = unhex(&params[0]).ok().filter(|_| is_extrinsic).and_then(|it| decode(&it));
        let fault = self.step(extrinsic.map_or(method, |it| describe(&it.call).0));
        let outcome = match fault {
            Some(Fault::DropRequest) => return Reaction::Close,
            _ if is_extrinsic => unhex(&params[0]).and_then(|it| self.pool(it, fault, connection)),
            Some(Fault::Refuse) => Err((-32000, "The database is busy")),
            _ => self.query(method, params),
        };
        let mut answer = json!({"jsonrpc": "2.0", "id": request["id"]});
        match outcome {
            Ok(result) => answer["result"] = result,
            Err((code, message)) => answer["error"] = json!({"code": code, "message": message}),
        }
        Reaction::despite(fault, Message::text(answer.to_string()))
    }

    fn query(&self, method: &str, params: &Json) -> Result<Json, Refusal> {
        Ok(match method {
            "state_getMetadata" => prefixed(types::metadata()).into(),
            "state_getRuntimeVersion" => {
                json!({"specVersion": SPEC_VERSION, "transactionVersion": TRANSACTION_VERSION})
            }
            "chain_getBlockHash" if params[0] == 0 => prefixed(self.chain.genesis).into(),
            "system_accountNextIndex" => {
                self.chain.next_nonce(&account_of(&params[0]).ok_or(BAD_PARAMETERS)?).into()
            }
            "state_getStorage" => {
                let block = params.get(1).map(unhex).transpose()?;
                storage::look_up(self, &unhex(&params[0])?, block.as_deref()).map(prefixed).into()
            }
            "chain_getBlock" => {
                let block = self.chain.blocks.get(&unhex(&params[0])?[..]);
                let extrinsics = block.map(|it| Vec::from_iter(it.extrinsics.iter().map(prefixed)));
                extrinsics.map(|it| json!({"block": {"extrinsics": it}})).into()
            }
            _ => return Err((-32601, "Method not found")),
        })
    }

    /// Gives the id of a subscription.
    pub(crate) fn pool(
        &mut self,
        bytes: Vec<u8>,
        fault: Option<Fault>,
        connection: &UnboundedSender<Message>,
    ) -> Result<Json, Refusal> {
        let mut mistake = |code, words: &'static str| {
            self.mistakes.push(words.into());
            Err((code, words))
        };
        let Some(extrinsic) = decode(&bytes).filter(|it| describe(&it.call).1 <= LONGEST_METADATA)
        else {
            return mistake(1002, "The extrinsic cannot be decoded");
        };
        let (MultiAddress::Id(AccountId32(account)), chain) =
            (extrinsic.signer.clone(), &mut self.chain);
        let (scheme, signature) = match &extrinsic.signature {
            MultiSignature::Ed25519(signature) => (Scheme::Edwards, signature),
            MultiSignature::Sr25519(signature) => (Scheme::Ristretto, signature),
        };
        if !scheme.verifies(&account, &chain.signed_message(&extrinsic), signature) {
            return mistake(1010, "Transaction has a bad signature");
        }
        if fault == Some(Fault::Outrun) {
            *chain.nonces.entry(account).or_default() += 1;
            return Err((1010, "Transaction is outdated"));
        }
        if chain.pool.iter().any(|it| it.bytes == bytes) {
            return Err((1013, "Transaction Already Imported"));
        }
        if chain.blocks.values().any(|it| it.extrinsics.contains(&bytes)) {
            return Err((1012, "Transaction is temporarily banned"));
        }
        match extrinsic.nonce.0 {
            nonce if nonce < chain.nonce(&account) => {
                return mistake(1010, "Transaction is outdated");
            }
            nonce if nonce < chain.next_nonce(&account) => {
                return mistake(1014, "Priority is too low");
            }
            nonce if nonce > chain.next_nonce(&account) => {
                return mistake(1010, "Transaction will be valid in the future");
            }
            _ => {}
        }
        let subscription = hex::encode(rand::random::<[u8; 8]>());
        let watcher =
            (fault != Some(Fault::Withhold)).then(|| (connection.clone(), subscription.clone()));
        let pooled = Pooled {
            account,
            call: extrinsic.call,
            bytes,
            is_doomed: fault == Some(Fault::Refuse),
            watcher,
        };
        pooled.tell("ready".into());
        chain.pool.push(pooled);
        Ok(subscription.into())
    }
}
