//! Deployments and workloads as nodes take them, with their hashes and signatures.

mod challenge;

use std::collections::BTreeSet;

pub(crate) use challenge::at;
use esker_provider::{Diagnostic, Result};
use md5::{Digest, Md5};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value as Json, json};

use crate::identity::Identity;

pub(crate) const MEGABYTE: u64 = 1 << 20;
pub(crate) const GIGABYTE: u64 = 1 << 30;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Workload {
    pub version: u32,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub data: Json,
    pub metadata: String,
    pub description: String,
    #[serde(skip_serializing)]
    pub result: Outcome,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Outcome {
    /// `init`, `ok`, `error`, `unchanged`, `deleted` or `paused`.
    pub state: String,
    pub message: String,
    pub data: Json,
}

/// Its one signer is its twin, and it has no description and never expires.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Deployment {
    pub version: u32,
    pub twin_id: u32,
    pub contract_id: u64,
    pub metadata: String,
    #[serde(deserialize_with = "or_default")]
    pub workloads: Vec<Workload>,
}

fn or_default<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Workload>, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

pub(crate) fn md5_hex(text: &str) -> String {
    hex::encode(Md5::digest(text))
}

/// A deployment's metadata, by which ThreeFold's dashboard sorts it.
pub(crate) fn label(kind: &str, name: &str, project: &str) -> String {
    let [kind, name, project] = [kind, name, project].map(Json::from);
    format!(r#"{{"version":3,"type":{kind},"name":{name},"projectName":{project}}}"#)
}

/// What [`label`] wrote. Other tools may write anything, so each part may be empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Label {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    #[serde(rename = "projectName")]
    pub project: String,
}

impl Label {
    pub fn parse(metadata: &str) -> Self {
        serde_json::from_str(metadata).unwrap_or_default()
    }
}

impl Workload {
    pub fn new(kind: &str, name: &str, description: &str, data: Json) -> Self {
        let (kind, name, description) = (kind.into(), name.into(), description.into());
        Self { kind, name, description, data, ..Self::default() }
    }

    /// All that is hashed but the version.
    fn values(&self) -> Option<Vec<String>> {
        let own = [&self.name, &self.kind, &self.metadata, &self.description].map(String::clone);
        Some([own.into(), challenge::values(&self.kind, &self.data)?].concat())
    }

    pub fn challenge(&self) -> Result<String> {
        let values = self.values().ok_or_else(|| {
            Diagnostic::error(format!("Esker cannot sign a workload of type {:?}", self.kind))
        })?;
        Ok(format!("{}{}", self.version, values.concat()))
    }

    /// The same for two workloads that a node would run alike.
    pub fn fingerprint(&self) -> String {
        md5_hex(&json!(self.values()).to_string())
    }

    /// A text in its data, or `""`.
    pub fn text(&self, path: &str) -> &str {
        at(&self.data, path).as_str().unwrap_or_default()
    }

    /// A whole number in its data, or 0.
    pub fn number(&self, path: &str) -> u64 {
        at(&self.data, path).as_u64().unwrap_or_default()
    }

    /// The elements of a list in its data.
    pub fn list(&self, path: &str) -> &[Json] {
        at(&self.data, path).as_array().map_or(&[], Vec::as_slice)
    }

    pub fn is_network(&self) -> bool {
        matches!(self.kind.as_str(), "network" | "network-light")
    }

    pub fn is_machine(&self) -> bool {
        matches!(self.kind.as_str(), "zmachine" | "zmachine-light")
    }

    /// A node never starts such a workload again, not even after a reboot.
    pub fn has_failed(&self) -> bool {
        matches!(self.result.state.as_str(), "error" | "deleted")
    }

    fn interface(&self, field: &str) -> Option<&str> {
        self.list("network.interfaces").first()?[field].as_str()
    }

    /// The name of the network that a machine or a gateway is in, or `""`.
    pub fn network(&self) -> &str {
        self.interface("network").unwrap_or_else(|| self.text("network"))
    }

    /// A machine's address in its network, or `""`.
    pub fn address(&self) -> &str {
        self.interface("ip").unwrap_or_default()
    }

    /// The subnet that a machine's address is in, or `""`.
    pub fn subnet_of_address(&self) -> String {
        self.address()
            .rsplit_once('.')
            .map(|(start, _)| format!("{start}.0/24"))
            .unwrap_or_default()
    }

    /// The names of the workloads in its deployment that it cannot run without.
    fn needs(&self) -> impl Iterator<Item = &str> {
        let mounts = self.list("mounts").iter().filter_map(|it| it["name"].as_str());
        mounts.chain([self.text("network.public_ip"), self.text("zmachine")])
    }

    /// A text in its result, or `""`.
    pub fn output(&self, name: &str) -> &str {
        at(&self.result.data, name).as_str().unwrap_or_default()
    }
}

impl Deployment {
    pub fn workload(&self, name: &str) -> Option<&Workload> {
        self.workloads.iter().find(|workload| workload.name == name)
    }

    /// The names of the chosen workloads, and of all that cannot run without them.
    pub fn with_dependents(&self, is_chosen: impl Fn(&Workload) -> bool) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        while let Some(next) = self.workloads.iter().find(|it| {
            !names.contains(&it.name) && (is_chosen(it) || it.needs().any(|it| names.contains(it)))
        }) {
            names.insert(next.name.clone());
        }
        names
    }

    /// How many IPv4 addresses its contract reserves.
    pub fn public_ips(&self) -> u32 {
        self.workloads.iter().map(|it| u32::from(it.kind == "ip" && it.data["v4"] == true)).sum()
    }

    pub fn challenge(&self) -> Result<String> {
        let Self { version, twin_id, metadata, .. } = self;
        let workloads: Result<String> = self.workloads.iter().map(Workload::challenge).collect();
        // The 0 is the expiration. At the end come the one request, its weight and the weight needed.
        Ok(format!("{version}{twin_id}{metadata}0{}{twin_id}false11", workloads?))
    }

    /// What goes into its contract.
    pub fn hash(&self) -> Result<String> {
        Ok(md5_hex(&self.challenge()?))
    }

    pub fn signed(&self, identity: &Identity) -> Result<Json> {
        let signature = hex::encode(identity.sign(&Md5::digest(self.challenge()?)));
        Ok(json!({
            "version": self.version,
            "twin_id": self.twin_id,
            "contract_id": self.contract_id,
            "metadata": self.metadata,
            "description": "",
            "expiration": 0,
            "signature_requirement": {
                "requests": [{"twin_id": self.twin_id, "required": false, "weight": 1}],
                "weight_required": 1,
                "signatures": [{
                    "twin_id": self.twin_id,
                    "signature": signature,
                    "signature_type": identity.key_type,
                }],
                "signature_style": "",
            },
            "workloads": self.workloads,
        }))
    }

    /// Its next version. Only what is new or changed takes that number, which tells the node so.
    /// A failed network takes it too, as an update is how a node sets a network up again.
    pub fn revised(&self, metadata: &str, workloads: &[Workload]) -> Option<Self> {
        let version = self.version + 1;
        let numbered = workloads.iter().map(|new| {
            let old = self.workload(&new.name).filter(|old| old.fingerprint() == new.fingerprint());
            let old = old.filter(|old| !(old.is_network() && old.has_failed()));
            Workload { version: old.map_or(version, |old| old.version), ..new.clone() }
        });
        let workloads: Vec<Workload> = numbered.collect();
        let differs = metadata != self.metadata
            || workloads.len() != self.workloads.len()
            || workloads.iter().any(|workload| workload.version == version);
        differs.then(|| Self { version, metadata: metadata.into(), workloads, ..*self })
    }
}
