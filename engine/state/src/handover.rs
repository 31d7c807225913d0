//! Objects on their way from one state to another, as with `state mv -to`.
//!
//! No write covers two states, so a move takes three: the source notes a [`Handover`], the
//! destination takes the objects together with a receipt, and the source drops the objects
//! together with its note. Both records are among the state's other fields, like `esker_work`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aws_lc_rs::digest::{Context, SHA256};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use esker_value::{Address, BlockAddress};
use serde::{Deserialize, Serialize};

use crate::dependencies::Rewriter;
use crate::payload::take;
use crate::{Object, State, StateError, tfstate};

const HANDOVER_FIELD: &str = "esker_moving";
const RECEIPTS_FIELD: &str = "esker_received";
/// A receipt is needed only until its move has finished, which the destination never learns.
const MOST_RECEIPTS: usize = 16;

/// The source's note of a move that has begun. Until it is gone, both states may hold the objects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    #[serde(flatten)]
    pub receipt: Receipt,
    /// The other state, in words that are the same in every checkout.
    pub destination: String,
    /// The command that finishes the move, with no secret.
    pub command: String,
    /// The source's serial before the move.
    pub base: u64,
}

/// The destination's proof that it has taken a move's objects, whatever became of them since.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// Tells this move from an earlier one of the same addresses.
    pub id: String,
    /// The lineage of the source.
    pub source: String,
    pub from: String,
    pub to: String,
}

impl Receipt {
    /// For a move of the objects in `parcel`, out of `source` as it is now.
    pub fn new(source: &State, parcel: &State, from: String, to: String) -> Self {
        let (version, mut digest) = (&source.version, Context::new(&SHA256));
        digest.update(format!("{} {} {from} {to}", version.lineage, version.serial).as_bytes());
        parcel.objects.values().for_each(|object| digest.update(object.payload.0.as_bytes()));
        let id = BASE64_URL_SAFE_NO_PAD.encode(&digest.finish().as_ref()[..12]);
        Self { id, source: version.lineage.clone(), from, to }
    }
}

impl State {
    pub fn handover(&self) -> Result<Option<Handover>, StateError> {
        // Every plan asks, and the fields may be large.
        match self.foreign_fields.contains(HANDOVER_FIELD) {
            true => take(&mut self.fields(), HANDOVER_FIELD),
            false => Ok(None),
        }
    }

    pub fn set_handover(&mut self, handover: Option<&Handover>) -> Result<(), StateError> {
        if handover.is_some() || self.fields().contains_key(HANDOVER_FIELD) {
            self.apply(self.edit_to_field(HANDOVER_FIELD, &handover)?);
        }
        Ok(())
    }

    /// The latest first. Terraform drops them when it writes the state.
    pub fn receipts(&self) -> Vec<Receipt> {
        take(&mut self.fields(), RECEIPTS_FIELD).unwrap_or_default()
    }

    pub fn add_receipt(&mut self, receipt: &Receipt) -> Result<(), StateError> {
        let earlier = self.receipts().into_iter().filter(|it| it != receipt);
        let all = Vec::from_iter([receipt.clone()].into_iter().chain(earlier).take(MOST_RECEIPTS));
        self.apply(self.edit_to_field(RECEIPTS_FIELD, &all)?);
        Ok(())
    }

    /// The objects that move, at their new addresses, with deposed ones and open intents. They keep
    /// their order among themselves. A name that stays behind would mean something else elsewhere.
    pub fn parcel(&self, moves: &BTreeMap<Address, Address>) -> Self {
        let (objects, intents) = (self.objects.clone(), self.intents.clone());
        let mut parcel = Self { objects, intents, ..Self::default() };
        parcel.forget_where(|key| !moves.contains_key(&key.address));
        let moving = BTreeSet::from_iter(moves.keys().map(Address::block));
        let mut rewriter = Rewriter::new(|blocks: &[BlockAddress]| {
            Some(blocks.iter().filter(|it| moving.contains(it)).cloned().collect())
        });
        for object in parcel.objects.values_mut() {
            if let Some(kept) = rewriter.rewrite(&object.dependencies) {
                Arc::make_mut(object).dependencies = kept;
            }
        }
        parcel.relocate(moves);
        parcel
    }
}

impl Object {
    /// Whether both records say the same of one object, whichever program wrote them.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        tfstate::is_same_object(self, other) && !self.has_other_identity(other)
    }

    /// Whether both have one `id`. Providers that have none to give write `none` or `-`.
    pub fn shares_id_with(&self, other: &Self) -> bool {
        let id = |it: &Self| Some(it.value().ok()?.get("id")?.as_str()?.to_owned());
        let is_telling = |id: &String| id != "none" && id.contains(char::is_alphanumeric);
        id(self).filter(is_telling).is_some_and(|own| Some(own) == id(other))
            && !self.has_other_identity(other)
    }

    fn has_other_identity(&self, other: &Self) -> bool {
        let identity = |it: &Self| {
            let identity = it.payload.contents().ok()?.identity?;
            serde_json::from_str::<serde_json::Value>(&identity.json).ok()
        };
        identity(self).zip(identity(other)).is_some_and(|(own, other)| own != other)
    }
}
