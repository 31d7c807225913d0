//! TFChain: its state, and what extrinsics do to it.

pub(crate) mod rpc;
mod storage;
pub(crate) mod types;

use std::collections::BTreeMap;

use parity_scale_codec::Encode;
use types::*;

use crate::world::World;

const APPROVED_SOLUTION_PROVIDER: u64 = 3;

pub(crate) struct Chain {
    pub genesis: [u8; 32],
    pub balance: u128,
    pub twins: BTreeMap<u32, Twin>,
    pub contracts: BTreeMap<u64, Contract>,
    pub pool: Vec<rpc::Pooled>,
    nonces: BTreeMap<[u8; 32], u32>,
    last_contract: u64,
    blocks: BTreeMap<[u8; 32], Block>,
}

#[derive(Default)]
struct Block {
    extrinsics: Vec<Vec<u8>>,
    events: Vec<EventRecord>,
}

impl Block {
    fn add(&mut self, extrinsic: Vec<u8>, outcome: Result<Option<Contract>, Error>) {
        let phase = Phase::ApplyExtrinsic(self.extrinsics.len() as u32);
        let (created, verdict) = match outcome {
            Ok(created) => (created, SystemEvent::ExtrinsicSuccess),
            Err(error) => {
                let error =
                    ModuleError { index: CONTRACTS_INDEX, error: [error.encode()[0], 0, 0, 0] };
                (
                    None,
                    SystemEvent::ExtrinsicFailed { dispatch_error: DispatchError::Module(error) },
                )
            }
        };
        let created =
            created.map(ContractEvent::ContractCreated).map(RuntimeEvent::SmartContractModule);
        let events = created.into_iter().chain([RuntimeEvent::System(verdict)]);
        self.events.extend(events.map(|event| EventRecord { phase: phase.clone(), event }));
        self.extrinsics.push(extrinsic);
    }
}

impl Default for Chain {
    fn default() -> Self {
        Self {
            genesis: rand::random(),
            balance: 1_000_000_000,
            twins: BTreeMap::new(),
            contracts: BTreeMap::new(),
            pool: Vec::new(),
            nonces: BTreeMap::new(),
            last_contract: 1000,
            blocks: BTreeMap::new(),
        }
    }
}

impl Chain {
    pub fn add_twin(&mut self, id: u32, account: [u8; 32], key: Option<Vec<u8>>) {
        self.twins.insert(
            id,
            Twin { id, account_id: AccountId32(account), relay: None, pk: key.map(BoundedVec) },
        );
        // Past 63, a nonce takes a second byte.
        self.nonces.insert(account, 62);
    }

    fn twin_of(&self, account: &[u8; 32]) -> Option<u32> {
        self.twins.values().find(|twin| twin.account_id.0 == *account).map(|twin| twin.id)
    }

    pub fn node_contracts(&self) -> impl Iterator<Item = (&Contract, &NodeContract)> {
        self.contracts.values().filter_map(|contract| match &contract.contract_type {
            ContractData::NodeContract(terms) => Some((contract, terms)),
            ContractData::NameContract(_) => None,
        })
    }

    pub fn name_contract(&self, name: &[u8]) -> Option<&Contract> {
        let wanted = ContractData::NameContract(NameContract { name: BoundedVec(name.into()) });
        self.contracts.values().find(|contract| contract.contract_type == wanted)
    }

    fn draft(&mut self, twin_id: u32, contract_type: ContractData) -> Contract {
        self.last_contract += 1;
        let (state, contract_id) = (ContractState::Created, self.last_contract);
        Contract { state, contract_id, twin_id, contract_type, solution_provider_id: None }
    }
}

fn require(holds: bool, error: Error) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(error) }
}

impl World {
    /// Other twins' successes and failures surround ours.
    pub(crate) fn make_block(&mut self) {
        if self.chain.pool.is_empty() {
            return;
        }
        let (hash, mut block) = (rand::random(), Block::default());
        let billed = RuntimeEvent::SmartContractModule(ContractEvent::ContractBilled(7));
        block.events.push(EventRecord { phase: Phase::Initialization, event: billed });
        let strangers = |chain: &mut Chain, block: &mut Block| {
            let name =
                ContractData::NameContract(NameContract { name: BoundedVec(b"theirs".into()) });
            block.add(vec![4, 1], Ok(Some(chain.draft(7, name))));
            block.add(vec![4, 2], Err(Error::NameExists));
        };
        for pooled in std::mem::take(&mut self.chain.pool) {
            strangers(&mut self.chain, &mut block);
            *self.chain.nonces.entry(pooled.account).or_default() += 1;
            let outcome = match self.chain.twin_of(&pooled.account).filter(|_| !pooled.is_doomed) {
                Some(twin) => self.dispatch(twin, pooled.call.clone()),
                None => Err(Error::NodeNotAvailableToDeploy),
            };
            pooled.announce(&hash);
            block.add(pooled.bytes, outcome);
        }
        strangers(&mut self.chain, &mut block);
        self.chain.blocks.insert(hash, block);
    }

    /// Gives the contract that it creates, if any.
    pub(crate) fn dispatch(
        &mut self,
        twin: u32,
        call: RuntimeCall,
    ) -> Result<Option<Contract>, Error> {
        let call = match call {
            RuntimeCall::SmartContractModule(call) => call,
            RuntimeCall::TfgridModule(GridCall::update_twin { relay, pk }) => {
                let is_host = |byte: &u8| byte.is_ascii_alphanumeric() || b".-_".contains(byte);
                require(
                    relay.iter().flat_map(|it| &it.0).all(is_host),
                    Error::InvalidRelayAddress,
                )?;
                self.chain.twins.entry(twin).and_modify(|twin| (twin.relay, twin.pk) = (relay, pk));
                return Ok(None);
            }
        };
        if let ContractCall::create_node_contract { deployment_hash, .. }
        | ContractCall::update_node_contract { deployment_hash, .. } = &call
        {
            self.traffic.hashes.push(String::from_utf8_lossy(deployment_hash).into());
        }
        let contract = match call {
            ContractCall::cancel_contract { contract_id } => {
                let contract =
                    self.chain.contracts.get(&contract_id).ok_or(Error::ContractNotExists)?;
                require(contract.twin_id == twin, Error::TwinNotAuthorizedToCancelContract)?;
                self.cancel(contract_id);
                return Ok(None);
            }
            ContractCall::update_node_contract {
                contract_id,
                deployment_hash,
                deployment_data,
            } => {
                let contract =
                    self.chain.contracts.get_mut(&contract_id).ok_or(Error::ContractNotExists)?;
                require(contract.twin_id == twin, Error::TwinNotAuthorizedToUpdateContract)?;
                require(
                    contract.state == ContractState::Created,
                    Error::CannotUpdateContractInGraceState,
                )?;
                let ContractData::NodeContract(terms) = &mut contract.contract_type else {
                    return Err(Error::InvalidContractType);
                };
                (terms.deployment_hash, terms.deployment_data) = (deployment_hash, deployment_data);
                return Ok(None);
            }
            ContractCall::create_name_contract { name } => {
                let is_allowed =
                    |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
                require(name.len() >= 3 && name.iter().all(is_allowed), Error::NameNotValid)?;
                require(self.chain.name_contract(&name).is_none(), Error::NameExists)?;
                self.chain.draft(
                    twin,
                    ContractData::NameContract(NameContract { name: BoundedVec(name) }),
                )
            }
            ContractCall::create_node_contract {
                node_id,
                deployment_hash,
                deployment_data,
                public_ips,
                solution_provider_id,
            } => {
                let node = self.nodes.get(&node_id).ok_or(Error::NodeNotExists)?;
                require(!node.is_dedicated, Error::NodeNotAvailableToDeploy)?;
                let same = |it: &NodeContract| {
                    (it.node_id, it.deployment_hash) == (node_id, deployment_hash)
                };
                require(
                    !self.chain.node_contracts().any(|(_, it)| same(it)),
                    Error::ContractIsNotUnique,
                )?;
                require(
                    public_ips <= node.free_ips(&self.chain),
                    Error::FarmHasNotEnoughPublicIPs,
                )?;
                let is_approved =
                    solution_provider_id.is_none_or(|id| id == APPROVED_SOLUTION_PROVIDER);
                require(is_approved, Error::NoSuchSolutionProvider)?;
                let terms = NodeContract { node_id, deployment_hash, deployment_data, public_ips };
                Contract {
                    solution_provider_id,
                    ..self.chain.draft(twin, ContractData::NodeContract(terms))
                }
            }
        };
        self.chain.contracts.insert(contract.contract_id, contract.clone());
        Ok(Some(contract))
    }
}
