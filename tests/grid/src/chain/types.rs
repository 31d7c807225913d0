//! The chain's types, and the metadata that describes them.
//!
//! Names are TFChain's. The numbers of pallets, calls and errors are deliberately not, so a client
//! that does not read the metadata fails.

use frame_metadata::RuntimeMetadataPrefixed;
use frame_metadata::v14::{
    ExtrinsicMetadata, PalletMetadata, PalletStorageMetadata, RuntimeMetadataV14,
    SignedExtensionMetadata, StorageEntryMetadata, StorageEntryModifier, StorageEntryType,
    StorageHasher,
};
use parity_scale_codec::{Compact, Decode, Encode};
use scale_info::{MetaType, TypeInfo, meta_type};

pub(crate) const CONTRACTS_INDEX: u8 = 2;

/// Gives each type the three traits of SCALE.
macro_rules! scale {
    ($($item:item)*) => {$(
        #[derive(Clone, PartialEq, Decode, Encode, TypeInfo)]
        #[allow(non_camel_case_types, clippy::enum_variant_names)]
        $item
    )*};
}

scale! {
    pub(crate) struct AccountId32(pub [u8; 32]);

    pub(crate) struct BoundedVec(pub Vec<u8>);

    pub(crate) struct AccountInfo {
        pub nonce: u32,
        pub providers: u32,
        pub data: AccountData,
    }

    pub(crate) struct AccountData {
        pub free: u128,
        pub reserved: u128,
    }

    pub(crate) struct Twin {
        pub id: u32,
        pub account_id: AccountId32,
        pub relay: Option<BoundedVec>,
        pub pk: Option<BoundedVec>,
    }

    pub(crate) struct NodeRecord {
        pub id: u32,
        pub farm_id: u32,
        pub twin_id: u32,
    }

    pub(crate) struct Contract {
        pub state: ContractState,
        pub contract_id: u64,
        pub twin_id: u32,
        pub contract_type: ContractData,
        pub solution_provider_id: Option<u64>,
    }

    pub(crate) enum ContractState {
        Created,
        Deleted(u8),
        GracePeriod(u64),
    }

    pub(crate) enum ContractData {
        NodeContract(NodeContract),
        NameContract(NameContract),
    }

    pub(crate) struct NodeContract {
        pub node_id: u32,
        pub deployment_hash: [u8; 32],
        pub deployment_data: BoundedVec,
        pub public_ips: u32,
    }

    pub(crate) struct NameContract {
        pub name: BoundedVec,
    }

    pub(crate) enum RuntimeCall {
        #[codec(index = 1)]
        TfgridModule(GridCall),
        #[codec(index = 2)]
        SmartContractModule(ContractCall),
    }

    pub(crate) enum GridCall {
        update_twin { relay: Option<BoundedVec>, pk: Option<BoundedVec> },
    }

    pub(crate) enum ContractCall {
        cancel_contract { contract_id: u64 },
        create_name_contract { name: Vec<u8> },
        create_node_contract {
            node_id: u32,
            deployment_hash: [u8; 32],
            deployment_data: BoundedVec,
            public_ips: u32,
            solution_provider_id: Option<u64>,
        },
        update_node_contract { contract_id: u64, deployment_hash: [u8; 32], deployment_data: BoundedVec },
    }

    pub(crate) enum Error {
        ContractIsNotUnique,
        ContractNotExists,
        NodeNotExists,
        NodeNotAvailableToDeploy,
        FarmHasNotEnoughPublicIPs,
        NameExists,
        NameNotValid,
        NoSuchSolutionProvider,
        CannotUpdateContractInGraceState,
        TwinNotAuthorizedToUpdateContract,
        TwinNotAuthorizedToCancelContract,
        InvalidContractType,
        InvalidRelayAddress,
    }

    pub(crate) struct EventRecord {
        pub phase: Phase,
        pub event: RuntimeEvent,
    }

    pub(crate) enum Phase {
        ApplyExtrinsic(u32),
        Initialization,
    }

    pub(crate) enum RuntimeEvent {
        System(SystemEvent),
        SmartContractModule(ContractEvent),
    }

    pub(crate) enum SystemEvent {
        ExtrinsicSuccess,
        ExtrinsicFailed { dispatch_error: DispatchError },
    }

    pub(crate) enum DispatchError {
        Module(ModuleError),
    }

    pub(crate) struct ModuleError {
        pub index: u8,
        pub error: [u8; 4],
    }

    pub(crate) enum ContractEvent {
        ContractCreated(Contract),
        ContractBilled(u64),
    }

    pub(crate) enum MultiSignature {
        Ed25519([u8; 64]),
        Sr25519([u8; 64]),
    }

    pub(crate) enum MultiAddress {
        Id(AccountId32),
    }

    pub(crate) enum Era {
        Immortal,
    }

    pub(crate) struct Extrinsic {
        pub version: u8,
        pub signer: MultiAddress,
        pub signature: MultiSignature,
        pub era: Era,
        pub nonce: Compact<u32>,
        pub tip: Compact<u128>,
        pub call: RuntimeCall,
    }
}

/// An entry with `parts` keys, which are a tuple if there are several.
fn entry<K: TypeInfo + 'static, V: TypeInfo + 'static>(
    name: &'static str,
    parts: usize,
) -> StorageEntryMetadata {
    let (hashers, value) = (vec![StorageHasher::Blake2_128Concat; parts], meta_type::<V>());
    let ty = match parts {
        0 => StorageEntryType::Plain(value),
        _ => StorageEntryType::Map { hashers, key: meta_type::<K>(), value },
    };
    StorageEntryMetadata {
        name,
        modifier: StorageEntryModifier::Optional,
        ty,
        default: vec![0],
        docs: vec![],
    }
}

fn pallet(
    name: &'static str,
    index: u8,
    calls: Option<MetaType>,
    entries: Vec<StorageEntryMetadata>,
) -> PalletMetadata {
    PalletMetadata {
        name,
        index,
        storage: Some(PalletStorageMetadata { prefix: name, entries }),
        calls: calls.map(Into::into),
        event: None,
        constants: vec![],
        error: (index == CONTRACTS_INDEX).then(|| meta_type::<Error>().into()),
    }
}

fn extension<Sent: TypeInfo + 'static, Implied: TypeInfo + 'static>(
    identifier: &'static str,
) -> SignedExtensionMetadata {
    SignedExtensionMetadata {
        identifier,
        ty: meta_type::<Sent>(),
        additional_signed: meta_type::<Implied>(),
    }
}

pub(crate) fn metadata() -> Vec<u8> {
    let system = vec![
        entry::<AccountId32, AccountInfo>("Account", 1),
        entry::<(), Vec<EventRecord>>("Events", 0),
    ];
    let grid = vec![
        entry::<AccountId32, u32>("TwinIdByAccountID", 1),
        entry::<u32, Twin>("Twins", 1),
        entry::<u32, NodeRecord>("Nodes", 1),
    ];
    let contracts = vec![
        entry::<u64, Contract>("Contracts", 1),
        entry::<(u32, [u8; 32]), u64>("ContractIDByNodeIDAndHash", 2),
        entry::<BoundedVec, u64>("ContractIDByNameRegistration", 1),
        entry::<u32, Vec<u64>>("ActiveNodeContracts", 1),
    ];
    let pallets = vec![
        pallet("System", 0, None, system),
        pallet("TfgridModule", 1, Some(meta_type::<GridCall>()), grid),
        pallet(
            "SmartContractModule",
            CONTRACTS_INDEX,
            Some(meta_type::<ContractCall>()),
            contracts,
        ),
    ];
    let signed_extensions = vec![
        extension::<(), ()>("CheckNonZeroSender"),
        extension::<(), u32>("CheckSpecVersion"),
        extension::<(), u32>("CheckTxVersion"),
        extension::<(), [u8; 32]>("CheckGenesis"),
        extension::<Era, [u8; 32]>("CheckMortality"),
        extension::<Compact<u32>, ()>("CheckNonce"),
        extension::<(), ()>("CheckWeight"),
        extension::<Compact<u128>, ()>("ChargeTransactionPayment"),
    ];
    let extrinsic =
        ExtrinsicMetadata { ty: meta_type::<Extrinsic>(), version: 4, signed_extensions };
    RuntimeMetadataPrefixed::from(RuntimeMetadataV14::new(pallets, extrinsic, meta_type::<()>()))
        .encode()
}
