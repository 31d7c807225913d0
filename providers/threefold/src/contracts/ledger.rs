//! What a resource has on the grid. Contracts are in its attributes, and the rest is its private
//! data.

use std::collections::BTreeMap;

use esker_provider::{Diagnostic, Object, Op, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::wait::Awaited;
use crate::chain::Chain;
use crate::chain::records::{Claim, Standing};
use crate::values::parse;
use crate::wire::{Deployment, Workload};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    #[default]
    Done,
    Creating,
    Updating,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Condition {
    Intact,
    Altered,
    Missing,
    /// It is in error, or has lost something that it needs. The next apply makes it again.
    Failed,
}

/// A workload that Esker has sent, and how its node had it at the last look.
#[derive(Clone, Deserialize, Serialize)]
struct Sent {
    fingerprint: String,
    condition: Condition,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Ledger {
    #[serde(skip_serializing, rename = "node_deployment_id")]
    pub contracts: BTreeMap<u32, u64>,
    #[serde(skip_serializing, rename = "name_contract_id")]
    pub name_contract: Option<u64>,
    /// The chain's genesis hash, and the twin.
    owner: Option<(String, u32)>,
    pub(super) stage: Stage,
    /// A contract that has been asked for, with no answer yet.
    pub(super) pending: Option<Claim>,
    /// A version that a node may still be working on.
    pub(super) awaited: Option<Awaited>,
    /// The IPv4 addresses that each node's contract reserves, which no update can change.
    pub public_ips: BTreeMap<u32, u32>,
    workloads: BTreeMap<u32, BTreeMap<String, Sent>>,
    /// On each node, the contract of the network that its machines or its gateway were started in.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) networks: BTreeMap<u32, u64>,
    /// Whether the twin's record kept the last refresh from reading the nodes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_unread: bool,
}

/// What the chain says of a resource's contracts.
#[derive(Default)]
pub(super) struct Audit {
    pub cancelled: Vec<u64>,
    pub unpaid: Vec<u64>,
}

impl Ledger {
    pub(super) fn of(object: &Object, private: &[u8]) -> Result<Self> {
        let Self { contracts, name_contract, .. } = parse(object)?;
        let rest =
            if private.is_empty() { Self::default() } else { serde_json::from_slice(private)? };
        Ok(Self { contracts, name_contract, ..rest })
    }

    /// Writes itself into the private data, and into those attributes that the type has.
    pub(super) fn store(&self, op: &mut Op<'_>, object: Object) -> Result<Object> {
        op.set_private(serde_json::to_vec(self)?);
        object.fill_from(&json!({
            "node_deployment_id": self.contracts,
            "contract_id": self.contracts.values().next(),
            "name_contract_id": self.name_contract,
        }))
    }

    /// In the order in which to cancel them.
    pub(super) fn ids(&self) -> Vec<u64> {
        self.contracts.values().copied().chain(self.name_contract).collect()
    }

    /// Ends the wait for the pending contract.
    pub(super) fn settle(&mut self, created: Option<u64>) {
        match self.pending.take().zip(created) {
            Some((Claim::Node { node, .. }, id)) => drop(self.contracts.insert(node, id)),
            Some((Claim::Name(_), id)) => self.name_contract = Some(id),
            None => {}
        }
    }

    pub(super) fn forget(&mut self, id: u64) {
        self.contracts.retain(|_, other| *other != id);
        self.public_ips.retain(|node, _| self.contracts.contains_key(node));
        self.networks.retain(|node, _| self.contracts.contains_key(node));
        self.name_contract.take_if(|other| *other == id);
    }

    /// On another chain its contracts would seem cancelled, while they go on being billed.
    pub(super) async fn require_owner(&mut self, chain: &Chain) -> Result<()> {
        let twin = chain.twin().await?;
        let now = (chain.genesis().await?, twin);
        let (genesis, twin) = self.owner.get_or_insert_with(|| now.clone());
        let summary = match now {
            (other, _) if other != *genesis => {
                "The resource's contracts are on another chain".to_owned()
            }
            (_, other) if other != *twin => {
                format!("The resource's contracts belong to twin {twin}, not to twin {other}")
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::error(summary).help(
            "configure the provider with the `network`, `mnemonic` and `key_type` that created the contracts; if that chain was reset, use `esker state rm`",
        ))
    }

    pub(super) async fn resolve_pending(&mut self, chain: &Chain) -> Result<()> {
        if let Some(claim) = &self.pending {
            let created = chain.resolve(claim).await?;
            self.settle(created);
        }
        Ok(())
    }

    /// Brings its contracts into line with the chain.
    pub(super) async fn audit(&mut self, chain: &Chain) -> Result<Audit> {
        self.require_owner(chain).await?;
        self.resolve_pending(chain).await?;
        let mut audit = Audit::default();
        for id in self.ids() {
            let Some(contract) = chain.contract(id).await? else {
                self.forget(id);
                audit.cancelled.push(id);
                continue;
            };
            audit.unpaid.extend((contract.standing == Standing::GracePeriod).then_some(id));
            let node = self.contracts.iter().find(|(_, other)| **other == id);
            self.public_ips.extend(node.map(|(node, _)| (*node, contract.public_ips)));
        }
        Ok(audit)
    }

    pub fn condition(&self, node: u32, name: &str) -> Condition {
        let sent = self.workloads.get(&node).and_then(|it| it.get(name));
        sent.filter(|_| self.contracts.contains_key(&node))
            .map_or(Condition::Missing, |it| it.condition)
    }

    /// Whether the node has the workload, and the next apply leaves it there.
    pub fn has(&self, node: u32, name: &str) -> bool {
        matches!(self.condition(node, name), Condition::Intact | Condition::Altered)
    }

    pub fn has_failed(&self, node: u32, name: &str) -> bool {
        self.condition(node, name) == Condition::Failed
    }

    /// Has the next apply make a workload again, if its node has it.
    pub(super) fn mark_failed(&mut self, node: u32, name: &str) {
        let sent = self.workloads.get_mut(&node).and_then(|it| it.get_mut(name));
        if let Some(sent) = sent.filter(|it| it.condition != Condition::Missing) {
            sent.condition = Condition::Failed;
        }
    }

    pub(super) fn has_sent(&self, node: u32, name: &str) -> bool {
        self.workloads.get(&node).is_some_and(|it| it.contains_key(name))
    }

    /// Whether the grid had all as the last apply left it.
    pub fn is_settled(&self) -> bool {
        self.stage == Stage::Done
            && self.workloads.keys().eq(self.contracts.keys())
            && self.workloads.values().flatten().all(|(_, it)| it.condition == Condition::Intact)
    }

    /// Notes workloads that are about to be sent.
    pub(super) fn expect(&mut self, node: u32, workloads: &[Workload]) {
        let known = self.workloads.entry(node).or_default();
        for workload in workloads {
            let sent = Sent { fingerprint: workload.fingerprint(), condition: Condition::Missing };
            known.entry(workload.name.clone()).or_insert(sent);
        }
    }

    /// Notes how a node has them, and gives those that are not intact.
    pub(super) fn compare(&mut self, node: u32, held: &Deployment) -> Vec<(String, Condition)> {
        let (mut strays, failed) = (Vec::new(), held.with_dependents(Workload::has_failed));
        for (name, sent) in self.workloads.entry(node).or_default() {
            sent.condition = match held.workload(name) {
                Some(_) if failed.contains(name) => Condition::Failed,
                Some(it) if it.fingerprint() == sent.fingerprint => Condition::Intact,
                Some(_) => Condition::Altered,
                None => Condition::Missing,
            };
            strays.extend(
                (sent.condition != Condition::Intact).then(|| (name.clone(), sent.condition)),
            );
        }
        strays
    }

    /// Notes that an apply has ended with the nodes holding all that they should.
    pub(super) fn finish(&mut self, held: &super::Held) {
        (self.stage, self.awaited, self.workloads) = (Stage::Done, None, BTreeMap::new());
        self.is_unread = false;
        for (node, deployment) in held {
            self.expect(*node, &deployment.workloads);
            self.compare(*node, deployment);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// States hold this form, so every later release must read it.
    #[test]
    fn the_stored_form_is_read_whole() {
        let stored = json!({
            "owner": ["0x01", 42],
            "stage": "updating",
            "pending": {"node": {"node": 12, "hash": "ab"}},
            "awaited": {"contract": 7, "version": 1, "added": ["a"], "changed": [], "removed": ["b"]},
            "public_ips": {"11": 1},
            "workloads": {"11": {"a": {"fingerprint": "cd", "condition": "missing"}}},
        });
        assert_eq!(json!(serde_json::from_value::<Ledger>(stored.clone()).unwrap()), stored);
        // Another fingerprint would make every stored workload seem changed.
        let disk = crate::machine::disk("data", "", 1);
        assert_eq!(disk.fingerprint(), "cb6d7e2783b59918df1e87307e60351b");
    }
}
