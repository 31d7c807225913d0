//! What a node checks before it queues a deployment.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use serde_json::Value as Json;

use super::data::{Data, Deployment};
use super::engine::{Job, Step};
use super::{Node, Stored};
use crate::keys::Scheme;

pub(super) fn ensure(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub(super) fn parse(input: Json, twin: u32, account: &[u8; 32]) -> Result<Deployment, String> {
    let deployment: Deployment =
        serde_json::from_value(input).map_err(|error| error.to_string())?;
    let mut names = BTreeSet::new();
    for it in &deployment.workloads {
        let is_plain = it.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        ensure(
            is_plain && (1..=36).contains(&it.name.len()) && it.name != "ygg",
            "a name is invalid",
        )?;
        ensure(names.insert(&it.name), "two workloads share a name")?;
        ensure(it.version <= deployment.version, "a workload is newer than its deployment")?;
        ensure(
            is_valid(&it.parsed()?, it.kind.ends_with("-light"), &deployment),
            &format!("workload '{}' is invalid", it.name),
        )?;
    }
    let (required, digest) = (&deployment.signature_requirement, deployment.digest()?);
    let is_signed = required.signatures.iter().filter(|it| it.twin_id == twin).any(|it| {
        let scheme =
            if it.signature_type == "sr25519" { Scheme::Ristretto } else { Scheme::Edwards };
        hex::decode(&it.signature)
            .is_ok_and(|signature| scheme.verifies(account, &digest, &signature))
    });
    ensure(deployment.twin_id == twin, "the deployment is another twin's")?;
    ensure(
        is_signed && required.requests.iter().any(|it| it.twin_id == twin),
        "failed to verify signature",
    )?;
    Ok(deployment)
}

fn is_valid(data: &Data, is_light: bool, deployment: &Deployment) -> bool {
    let has = |kind: &str, name: &str| {
        deployment.workloads.iter().any(|it| it.kind == kind && it.name == name)
    };
    match data {
        Data::Zmount { size } => *size > 0,
        Data::Zdb { size, mode, .. } => *size > 0 && (mode == "user" || mode == "seq"),
        Data::Ip { v4, v6 } => *v4 || *v6,
        Data::Zlogs { zmachine, .. } => has("zmachine", zmachine),
        Data::Network(it) => !is_light || it.mycelium.is_some(),
        Data::Qsfs { config, .. } => config.minimal_shards <= config.expected_shards,
        Data::Zmachine(it) => {
            let (size, links) = (&it.compute_capacity, &it.network);
            (size.cpu > 0 && size.memory >= 250 << 20)
                && (it.size == 0 || it.size >= it.least_root())
                && [links.public_ip.is_none(), links.planetary.is_none()] == [is_light; 2]
                && links.public_ip.iter().all(|it| it.is_empty() || has("ip", it))
        }
        Data::GatewayNameProxy { tls_passthrough, backends, .. }
        | Data::GatewayFqdnProxy { tls_passthrough, backends, .. } => {
            let fits = |it: &String| {
                if *tls_passthrough {
                    it.parse::<SocketAddr>().is_ok()
                } else {
                    it.starts_with("http://")
                }
            };
            !backends.is_empty() && backends.iter().all(fits)
        }
    }
}

impl Node {
    pub(super) fn deploy(&mut self, new: Deployment) -> Result<(), String> {
        ensure(new.version == 0, "a new deployment must have version 0")?;
        ensure(!self.deployments.contains_key(&new.contract_id), "exists")?;
        for network in new.workloads.iter().filter(|it| it.kind.starts_with("network")) {
            let mut namesakes =
                self.of_twin(new.twin_id).filter_map(|(_, it)| it.workloads.get(&network.name));
            let conflict =
                format!("global workload with the same name '{}' exists: conflict", network.name);
            ensure(!namesakes.any(|it| it.kind == network.kind), &conflict)?;
        }
        let (twin, metadata) = (new.twin_id, new.metadata.clone());
        let mut stored =
            Stored { twin, version: 0, metadata, workloads: BTreeMap::new(), log: Vec::new() };
        new.workloads.iter().for_each(|it| stored.record(it, "init", "", Json::Null));
        self.deployments.insert(new.contract_id, stored);
        self.jobs
            .push_back(Job::new(&new, new.workloads.iter().cloned().map(Step::Add).collect())?);
        Ok(())
    }

    pub(super) fn update(&mut self, new: Deployment) -> Result<(), String> {
        let stored = self.deployments.get_mut(&new.contract_id).filter(|it| it.twin == new.twin_id);
        let stored = stored.ok_or("deployment not found")?;
        ensure(
            new.version == stored.version + 1,
            &format!("expecting deployment version {}", stored.version + 1),
        )?;
        let dropped = stored
            .workloads
            .values()
            .filter(|old| new.workloads.iter().all(|it| it.name != old.name));
        let mut steps: Vec<Step> = dropped.cloned().map(Step::Remove).collect();
        for it in &new.workloads {
            let is_touched = it.version == new.version;
            let Some(old) = stored.workloads.get(&it.name) else {
                ensure(is_touched, "a new workload must have the deployment's version")?;
                steps.push(Step::Add(it.clone()));
                continue;
            };
            ensure(old.kind == it.kind, "a workload cannot change its type")?;
            let can_change =
                ["network", "network-light", "qsfs", "zdb", "zmount"].contains(&it.kind.as_str());
            ensure(
                !is_touched || can_change,
                &format!("workload '{}' does not support upgrade", it.kind),
            )?;
            steps.extend(is_touched.then(|| Step::Change(it.clone())));
        }
        (stored.version, stored.metadata) = (new.version, new.metadata.clone());
        self.jobs.push_back(Job::new(&new, steps)?);
        Ok(())
    }
}
