//! SCALE bytes for calls, storage and events. All goes by the names in the connected chain's
//! metadata, since its numbers change from release to release.

use std::fmt::Display;

use blake2::digest::consts::{U16, U32};
use blake2::{Blake2b, Digest};
use esker_provider::{Diagnostic, Result};
use frame_metadata::v14::{
    PalletMetadata, RuntimeMetadataV14, StorageEntryType, StorageHasher as Hasher,
};
use frame_metadata::{RuntimeMetadata, RuntimeMetadataPrefixed};
use parity_scale_codec::{Compact, Decode, Encode};
use scale_info::TypeDef;
use scale_info::form::PortableForm;
use scale_value::scale::{decode_as_type, encode_as_type};
use scale_value::{At, Value, ValueDef};
use twox_hash::XxHash64;

use crate::identity::{Identity, KeyType};

const SIGNED_VERSION_4: u8 = 0x84;
const LONGEST_SIGNED_WHOLE: usize = 256;

pub(crate) struct Runtime {
    metadata: RuntimeMetadataV14,
    pub genesis: Vec<u8>,
    spec_version: u32,
    transaction_version: u32,
}

/// A place in the chain's storage.
pub(crate) struct Slot {
    pub pallet: &'static str,
    pub item: &'static str,
    pub keys: Vec<Value>,
}

/// What the chain made of an extrinsic.
#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    /// With the contract that it created, if any.
    Done(Option<u64>),
    /// With the name of the error.
    Failed(String),
}

pub(super) fn misfit(what: impl Display) -> Diagnostic {
    Diagnostic::error(format!("Esker is not compatible with this TFChain: {what}")).help(
        "check `substrate_url`; if it is correct, the chain has changed and needs a newer version of Esker",
    )
}

impl Runtime {
    pub fn new(metadata: &[u8], genesis: Vec<u8>, [spec, transaction]: [u32; 2]) -> Result<Self> {
        let metadata = RuntimeMetadataPrefixed::decode(&mut &*metadata).map_err(misfit)?;
        let RuntimeMetadata::V14(metadata) = metadata.1 else {
            return Err(misfit("its metadata is not version 14"));
        };
        Ok(Self { metadata, genesis, spec_version: spec, transaction_version: transaction })
    }

    fn pallet(&self, name: &str) -> Result<&PalletMetadata<PortableForm>> {
        let found = self.metadata.pallets.iter().find(|pallet| pallet.name == name);
        found.ok_or_else(|| misfit(format_args!("it has no pallet {name}")))
    }

    fn definition(&self, ty: u32) -> Option<&TypeDef<PortableForm>> {
        self.metadata.types.resolve(ty).map(|ty| &ty.type_def)
    }

    fn encode(&self, value: &Value, ty: u32) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        encode_as_type(value, ty, &self.metadata.types, &mut bytes).map_err(misfit)?;
        Ok(bytes)
    }

    /// `call` is a variant, named as the pallet names it.
    pub fn call(&self, pallet: &str, call: &Value) -> Result<Vec<u8>> {
        let pallet = self.pallet(pallet)?;
        let calls = pallet.calls.as_ref().ok_or_else(|| misfit("a pallet has no calls"))?;
        Ok([vec![pallet.index], self.encode(call, calls.ty.id)?].concat())
    }

    /// What goes beside a call, and the message that is signed. It is immortal, and has no tip.
    pub fn extend(&self, call: &[u8], nonce: u32) -> Result<(Vec<u8>, Vec<u8>)> {
        let (mut extra, mut implied) = (Vec::new(), Vec::new());
        for extension in &self.metadata.extrinsic.signed_extensions {
            match extension.identifier.as_str() {
                "CheckSpecVersion" => self.spec_version.encode_to(&mut implied),
                "CheckTxVersion" => self.transaction_version.encode_to(&mut implied),
                "CheckGenesis" => implied.extend(&self.genesis),
                "CheckMortality" => {
                    extra.push(0);
                    implied.extend(&self.genesis);
                }
                "CheckNonce" => Compact(nonce).encode_to(&mut extra),
                "ChargeTransactionPayment" => Compact(0u128).encode_to(&mut extra),
                other => {
                    let is_empty = |ty| self.decode(&[], ty).is_ok();
                    if !is_empty(extension.ty.id) || !is_empty(extension.additional_signed.id) {
                        return Err(misfit(format_args!(
                            "it requires the unknown extension {other}"
                        )));
                    }
                }
            }
        }
        let mut message = [call, &extra, &implied].concat();
        if message.len() > LONGEST_SIGNED_WHOLE {
            message = Blake2b::<U32>::digest(&message).to_vec();
        }
        Ok((extra, message))
    }

    pub fn extrinsic(&self, identity: &Identity, call: &[u8], nonce: u32) -> Result<Vec<u8>> {
        let (extra, message) = self.extend(call, nonce)?;
        let scheme = match identity.key_type {
            KeyType::Ed25519 => 0,
            KeyType::Sr25519 => 1,
        };
        let signer = [&[SIGNED_VERSION_4, 0], &identity.account[..], &[scheme]].concat();
        Ok([&signer, &identity.sign(&message), &extra, call].concat().encode())
    }

    /// A slot's key, and the type of its value.
    pub fn locate(&self, Slot { pallet, item, keys }: &Slot) -> Result<(Vec<u8>, u32)> {
        let unknown = || misfit(format_args!("{pallet}.{item} is missing, or has unexpected keys"));
        let storage = self.pallet(pallet)?.storage.as_ref().ok_or_else(unknown)?;
        let entry = storage.entries.iter().find(|it| it.name == *item).ok_or_else(unknown)?;
        let twox =
            |name: &str| [0, 1].map(|it| XxHash64::oneshot(it, name.as_bytes()).to_le_bytes());
        let mut key = [twox(&storage.prefix), twox(item)].concat().concat();
        let (hashers, key_type, value) = match &entry.ty {
            StorageEntryType::Plain(value) => return Ok((key, value.id)),
            StorageEntryType::Map { hashers, key, value } => (hashers, key.id, value.id),
        };
        let types = match self.definition(key_type) {
            Some(TypeDef::Tuple(it)) if hashers.len() > 1 => {
                it.fields.iter().map(|it| it.id).collect()
            }
            _ => vec![key_type],
        };
        if types.len() != keys.len() || hashers.iter().any(|it| *it != Hasher::Blake2_128Concat) {
            return Err(unknown());
        }
        for (part, ty) in keys.iter().zip(types) {
            let part = self.encode(part, ty)?;
            key.extend(Blake2b::<U16>::digest(&part).into_iter().chain(part));
        }
        Ok((key, value))
    }

    pub fn decode(&self, mut bytes: &[u8], ty: u32) -> Result<Value> {
        Ok(decode_as_type(&mut bytes, ty, &self.metadata.types).map_err(misfit)?.remove_context())
    }

    /// Reads a block's events for the extrinsic at `index`.
    pub fn verdict(&self, events: &Value, index: usize) -> Result<Verdict> {
        let mut created = None;
        for record in parts(events) {
            let phase = field(record, "phase")?;
            if variant(phase) != "ApplyExtrinsic" || number::<usize>(phase)? != index {
                continue;
            }
            let outer = field(record, "event")?;
            let Some(event) = outer.at(0) else { continue };
            match (variant(outer), variant(event)) {
                ("SmartContractModule", "ContractCreated") => {
                    created = Some(number(field(event.at(0).unwrap_or(event), "contract_id")?)?);
                }
                ("System", "ExtrinsicSuccess") => return Ok(Verdict::Done(created)),
                ("System", "ExtrinsicFailed") => {
                    let error = field(event, "dispatch_error")?;
                    let name = self.pallet_error(error).unwrap_or_else(|| error.to_string());
                    return Ok(Verdict::Failed(name));
                }
                _ => {}
            }
        }
        Err(misfit("a block has no result for one of its extrinsics"))
    }

    fn pallet_error(&self, error: &Value) -> Option<String> {
        let module = error.at(0)?;
        let (index, code): (u8, u8) =
            (number(module.at("index")?).ok()?, number(module.at("error")?).ok()?);
        let pallet = self.metadata.pallets.iter().find(|pallet| pallet.index == index)?;
        let TypeDef::Variant(errors) = self.definition(pallet.error.as_ref()?.ty.id)? else {
            return None;
        };
        errors.variants.iter().find(|it| it.index == code).map(|it| it.name.clone())
    }
}

pub(crate) fn parts(value: &Value) -> Vec<&Value> {
    match &value.value {
        ValueDef::Composite(composite) => composite.values().collect(),
        ValueDef::Variant(variant) => variant.values.values().collect(),
        _ => Vec::new(),
    }
}

pub(crate) fn field<'a>(value: &'a Value, name: &str) -> Result<&'a Value> {
    value.at(name).ok_or_else(|| misfit(format_args!("a record has no field `{name}`")))
}

pub(crate) fn variant(value: &Value) -> &str {
    if let ValueDef::Variant(variant) = &value.value { &variant.name } else { "" }
}

/// The first number in a value, whatever wraps it.
pub(super) fn number<T: TryFrom<u128>>(value: &Value) -> Result<T> {
    let first = std::iter::successors(Some(value), |it| it.at(0)).find_map(Value::as_u128);
    first
        .and_then(|it| it.try_into().ok())
        .ok_or_else(|| misfit("a number is missing or too large"))
}

/// The bytes in a value, whatever wraps them. `None` has none.
pub(super) fn bytes(value: &Value) -> Vec<u8> {
    match value.as_u128() {
        Some(byte) => vec![byte as u8],
        None => parts(value).into_iter().flat_map(bytes).collect(),
    }
}
