//! The chain's state as keys and values.

use std::hash::Hasher;

use blake2::digest::consts::U16;
use blake2::{Blake2b, Digest};
use parity_scale_codec::Encode;
use twox_hash::XxHash64;

use super::types::{AccountData, AccountInfo, ContractData, NodeRecord};
use crate::world::World;

/// The keys within an item, each encoded, with the encoded value.
type Row = (Vec<Vec<u8>>, Vec<u8>);

fn row(key: impl Encode, value: impl Encode) -> Row {
    (vec![key.encode()], value.encode())
}

fn prefix(pallet: &str, item: &str) -> Vec<u8> {
    let halves = [(pallet, 0), (pallet, 1), (item, 0), (item, 1)];
    let hash = |(name, seed): (&str, u64)| {
        let mut hasher = XxHash64::with_seed(seed);
        hasher.write(name.as_bytes());
        hasher.finish().encode()
    };
    halves.into_iter().flat_map(hash).collect()
}

/// The value at a key. Only events depend on the block, and none are kept for the newest.
pub(super) fn look_up(world: &World, key: &[u8], block: Option<&[u8]>) -> Option<Vec<u8>> {
    let (chain, (start, rest)) = (&world.chain, key.split_at_checked(32)?);
    let is = |pallet, item| prefix(pallet, item) == start;
    let rows: Vec<Row> = if is("System", "Events") {
        vec![(vec![], chain.blocks.get(block?)?.events.encode())]
    } else if is("System", "Account") {
        let info = |nonce| AccountInfo {
            nonce,
            providers: 1,
            data: AccountData { free: chain.balance, reserved: 1 << 40 },
        };
        chain.nonces.iter().map(|(account, nonce)| row(account, info(*nonce))).collect()
    } else if is("TfgridModule", "TwinIdByAccountID") {
        chain.twins.values().map(|twin| row(&twin.account_id, twin.id)).collect()
    } else if is("TfgridModule", "Twins") {
        chain.twins.values().map(|twin| row(twin.id, twin)).collect()
    } else if is("TfgridModule", "Nodes") {
        let nodes = world.nodes.values();
        nodes
            .map(|it| row(it.id, NodeRecord { id: it.id, farm_id: it.farm, twin_id: it.twin() }))
            .collect()
    } else if is("SmartContractModule", "Contracts") {
        chain.contracts.iter().map(|(id, contract)| row(id, contract)).collect()
    } else if is("SmartContractModule", "ContractIDByNodeIDAndHash") {
        let all = chain.node_contracts();
        all.map(|(it, terms)| {
            (vec![terms.node_id.encode(), terms.deployment_hash.encode()], it.contract_id.encode())
        })
        .collect()
    } else if is("SmartContractModule", "ActiveNodeContracts") {
        let on = |node: u32| {
            let here = chain.node_contracts().filter(|(_, terms)| terms.node_id == node);
            Vec::from_iter(here.map(|(it, _)| it.contract_id))
        };
        world.nodes.keys().map(|node| row(node, on(*node))).collect()
    } else if is("SmartContractModule", "ContractIDByNameRegistration") {
        let names =
            chain.contracts.iter().filter_map(|(id, contract)| match &contract.contract_type {
                ContractData::NameContract(terms) => Some(row(&terms.name, id)),
                ContractData::NodeContract(_) => None,
            });
        names.collect()
    } else {
        Vec::new()
    };
    let hashed = |part: &Vec<u8>| [&Blake2b::<U16>::digest(part)[..], part].concat();
    let mut rows = rows.into_iter();
    rows.find(|(parts, _)| parts.iter().flat_map(hashed).eq(rest.iter().copied()))
        .map(|(_, value)| value)
}
