//! The calls that the provider makes, and the records that it reads.

use esker_provider::Result;
use scale_value::{At, Value};
use serde::{Deserialize, Serialize};

use super::runtime::{Runtime, Slot, bytes, field, misfit, number, parts, variant};
use crate::identity::Account;

const CONTRACTS: &str = "SmartContractModule";
const GRID: &str = "TfgridModule";

/// What only one contract can hold, and so finds a contract whose id was never heard.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Claim {
    Node { node: u32, hash: String },
    Name(String),
}

pub(crate) enum Call {
    CreateNode { node: u32, hash: String, data: String, public_ips: u32, provider: Option<u64> },
    CreateName(String),
    Update { contract: u64, hash: String, data: String },
    Cancel(u64),
    UpdateTwin { relay: String, key: Vec<u8> },
}

fn whole(number: impl Into<u128>) -> Value {
    Value::u128(number.into())
}

fn optional(value: Option<Value>) -> Value {
    Value::unnamed_variant(if value.is_some() { "Some" } else { "None" }, value)
}

impl Call {
    pub fn claim(&self) -> Option<Claim> {
        match self {
            Self::CreateNode { node, hash, .. } => {
                Some(Claim::Node { node: *node, hash: hash.clone() })
            }
            Self::CreateName(name) => Some(Claim::Name(name.clone())),
            _ => None,
        }
    }

    /// Follows "refused to".
    pub fn purpose(&self) -> String {
        match self {
            Self::CreateNode { node, .. } => format!("create a contract for node {node}"),
            Self::CreateName(name) => format!("create a contract for the name `{name}`"),
            Self::Update { contract, .. } => format!("update contract {contract}"),
            Self::Cancel(contract) => format!("cancel contract {contract}"),
            Self::UpdateTwin { .. } => "record the twin's relay and encryption key".into(),
        }
    }

    pub fn encode(&self, runtime: &Runtime) -> Result<Vec<u8>> {
        let deployment = |hash: &String, data: &String| {
            [
                ("deployment_hash", Value::from_bytes(hash)),
                ("deployment_data", Value::from_bytes(data)),
            ]
        };
        let (pallet, name, arguments) = match self {
            Self::CreateNode { node, hash, data, public_ips, provider } => {
                let own = [
                    ("node_id", whole(*node)),
                    ("public_ips", whole(*public_ips)),
                    ("solution_provider_id", optional(provider.map(whole))),
                ];
                (CONTRACTS, "create_node_contract", [&own[..], &deployment(hash, data)].concat())
            }
            Self::CreateName(name) => {
                (CONTRACTS, "create_name_contract", vec![("name", Value::from_bytes(name))])
            }
            Self::Update { contract, hash, data } => {
                let own = [("contract_id", whole(*contract))];
                (CONTRACTS, "update_node_contract", [&own[..], &deployment(hash, data)].concat())
            }
            Self::Cancel(id) => (CONTRACTS, "cancel_contract", vec![("contract_id", whole(*id))]),
            Self::UpdateTwin { relay, key } => {
                let some = |bytes: &[u8]| optional(Some(Value::from_bytes(bytes)));
                (GRID, "update_twin", vec![("relay", some(relay.as_bytes())), ("pk", some(key))])
            }
        };
        runtime.call(pallet, &Value::named_variant(name, arguments))
    }
}

/// A slot, and how to read what is in it.
pub(crate) struct Query<T> {
    pub slot: Slot,
    pub read: fn(&Value) -> Result<T>,
}

fn query<T>(
    (pallet, item): (&'static str, &'static str),
    keys: impl Into<Vec<Value>>,
    read: fn(&Value) -> Result<T>,
) -> Query<T> {
    Query { slot: Slot { pallet, item, keys: keys.into() }, read }
}

#[derive(Default)]
pub(crate) struct Funds {
    /// How many of the account's extrinsics are in blocks.
    pub nonce: u32,
    pub free: u128,
}

pub(crate) struct Twin {
    pub account: Account,
    /// Host names, joined by `_`.
    pub relays: String,
    /// Empty if it takes only plain messages.
    pub key: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Standing {
    Created,
    GracePeriod,
    Deleted,
}

/// Only a node contract has data and addresses, and a rent contract has no claim.
pub(crate) struct Contract {
    pub standing: Standing,
    pub twin: u32,
    pub claim: Option<Claim>,
    pub data: String,
    pub public_ips: u32,
    pub solution_provider: Option<u64>,
}

impl Contract {
    pub fn hash(&self) -> Option<&String> {
        if let Some(Claim::Node { hash, .. }) = &self.claim { Some(hash) } else { None }
    }
}

fn text(value: &Value) -> String {
    String::from_utf8_lossy(&bytes(value)).into_owned()
}

pub(crate) fn funds(account: &Account) -> Query<Funds> {
    query(("System", "Account"), [Value::from_bytes(account)], |it| {
        let free = number(field(field(it, "data")?, "free")?)?;
        Ok(Funds { nonce: number(field(it, "nonce")?)?, free })
    })
}

pub(crate) fn events() -> Query<Value> {
    query(("System", "Events"), [], |it| Ok(it.clone()))
}

pub(crate) fn twin_id(account: &Account) -> Query<u32> {
    query((GRID, "TwinIdByAccountID"), [Value::from_bytes(account)], number)
}

pub(crate) fn twin(id: u32) -> Query<Twin> {
    query((GRID, "Twins"), [whole(id)], |it| {
        let account = bytes(field(it, "account_id")?).try_into();
        Ok(Twin {
            account: account.map_err(|_| misfit("an account is not 32 bytes long"))?,
            relays: text(field(it, "relay")?),
            key: bytes(field(it, "pk")?),
        })
    })
}

pub(crate) fn twin_of_node(id: u32) -> Query<u32> {
    query((GRID, "Nodes"), [whole(id)], |it| number(field(it, "twin_id")?))
}

pub(crate) fn contract(id: u64) -> Query<Contract> {
    query((CONTRACTS, "Contracts"), [whole(id)], |it| {
        let standing = match variant(field(it, "state")?) {
            "Created" => Standing::Created,
            "GracePeriod" => Standing::GracePeriod,
            "Deleted" => Standing::Deleted,
            other => return Err(misfit(format_args!("a contract is in the state {other}"))),
        };
        let terms = field(it, "contract_type")?.at(0);
        Ok(Contract {
            standing,
            twin: number(field(it, "twin_id")?)?,
            claim: match terms.at("node_id").zip(terms.at("deployment_hash")) {
                Some((node, hash)) => Some(Claim::Node { node: number(node)?, hash: text(hash) }),
                None => terms.at("name").map(text).map(Claim::Name),
            },
            data: terms.at("deployment_data").map(text).unwrap_or_default(),
            public_ips: terms.at("public_ips").map_or(Ok(0), number)?,
            solution_provider: it.at("solution_provider_id").at(0).map(number).transpose()?,
        })
    })
}

/// Every twin's live contracts on a node.
pub(crate) fn contracts_on(node: u32) -> Query<Vec<u64>> {
    query((CONTRACTS, "ActiveNodeContracts"), [whole(node)], |it| {
        parts(it).into_iter().map(number).collect()
    })
}

pub(crate) fn holder(claim: &Claim) -> Query<u64> {
    let (item, keys) = match claim {
        Claim::Node { node, hash } => {
            ("ContractIDByNodeIDAndHash", vec![whole(*node), Value::from_bytes(hash)])
        }
        Claim::Name(name) => ("ContractIDByNameRegistration", vec![Value::from_bytes(name)]),
    };
    query((CONTRACTS, item), keys, number)
}
