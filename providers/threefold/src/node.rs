//! The calls that a node answers.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use esker_provider::{Diagnostic, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::grid::{Failure, Grid, TRIES, pause};
use crate::relay::Reply;
use crate::wire::{Deployment, Workload};

/// How long a node may take to let go of a deployment whose contract was just cancelled.
pub(crate) const RELEASE_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub grid: &'a Grid,
    pub id: u32,
}

/// Each address is in CIDR form, or empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PublicConfig {
    pub ipv4: Option<String>,
    ipv6: Option<String>,
    pub domain: Option<String>,
}

impl PublicConfig {
    pub fn endpoint(&self) -> Option<IpAddr> {
        [&self.ipv4, &self.ipv6].into_iter().flatten().find_map(|it| global(it))
    }
}

/// An address that other nodes can dial.
fn global(text: &str) -> Option<IpAddr> {
    let address = text.split('/').next()?.parse::<IpAddr>().ok()?.to_canonical();
    let is_local = match address {
        IpAddr::V4(it) => it.is_private() || it.is_link_local() || it.is_broadcast(),
        IpAddr::V6(it) => it.is_unique_local() || it.is_unicast_link_local(),
    };
    let is_special = address.is_loopback() || address.is_unspecified() || address.is_multicast();
    (!is_local && !is_special).then_some(address)
}

impl Node<'_> {
    async fn call(self, command: &str, input: &Json) -> Result<Reply> {
        let peer = self.grid.peer(self.id).await?;
        self.grid.relay.call(&self.grid.chain, &peer, command, input).await
    }

    fn refused(self, command: &str, message: String) -> Diagnostic {
        let is_unverified = message.contains("is not verified");
        let error =
            Diagnostic::error(format!("Node {} refused {command}", self.id)).detail(message);
        if is_unverified {
            error.help("complete the identity verification in ThreeFold's dashboard")
        } else {
            error
        }
    }

    fn unanswered(self, command: &str, reason: String) -> Diagnostic {
        Diagnostic::error(format!("Node {} did not answer {command}", self.id)).detail(reason)
    }

    /// For a command that changes nothing. The inner error is the node's own, and null reads as
    /// the default.
    async fn try_ask<T>(self, command: &str, input: Json) -> Result<Result<T, String>>
    where
        T: DeserializeOwned + Default,
    {
        let mut tries = 1;
        loop {
            match self.call(command, &input).await? {
                Reply::Answer(answer) => {
                    // Serde's message would quote the answer, which may hold secrets.
                    let answer = serde_json::from_value::<Option<T>>(answer).map_err(|_| {
                        self.unanswered(command, "the response has an unexpected format".into())
                    });
                    return Ok(Ok(answer?.unwrap_or_default()));
                }
                Reply::Refusal(message) => return Ok(Err(message)),
                Reply::Lost(_) if tries < TRIES => pause(&self.grid.chain.environment).await?,
                Reply::Lost(reason) => return Err(self.unanswered(command, reason)),
                Reply::Silence(time) => {
                    return Err(self.unanswered(command, waited(time)).help(
                        "the node may be offline; to plan a move away from the node without contacting it, use `-refresh=false`",
                    ));
                }
            }
            tries += 1;
        }
    }

    async fn ask<T: DeserializeOwned + Default>(self, command: &str, input: Json) -> Result<T> {
        self.try_ask(command, input).await?.map_err(|message| self.refused(command, message))
    }

    /// `None` if the node is too old to know the command.
    pub async fn ask_if_known<T: DeserializeOwned>(self, command: &str) -> Result<Option<T>> {
        match self.try_ask(command, Json::Null).await? {
            Err(message) if message.contains("function is not found") => Ok(None),
            answer => answer.map_err(|message| self.refused(command, message)),
        }
    }

    /// A node from before there were light ones does not know the command.
    async fn features(self) -> Result<Vec<String>> {
        Ok(self.ask_if_known("zos.system.node_features_get").await?.unwrap_or_default())
    }

    pub async fn require_online(self) -> Result<()> {
        self.features().await.map(drop)
    }

    pub async fn is_light(self) -> Result<bool> {
        Ok(self.features().await?.iter().any(|feature| feature == "network-light"))
    }

    /// A node that has none answers with an error.
    pub async fn public_config(self) -> Result<PublicConfig> {
        Ok(self.try_ask("zos.network.public_config_get", Json::Null).await?.unwrap_or_default())
    }

    /// Where other nodes reach it. A hidden node has no such address.
    pub async fn endpoint(self) -> Result<Option<IpAddr>> {
        if let Some(address) = self.public_config().await?.endpoint() {
            return Ok(Some(address));
        }
        let mut interfaces: BTreeMap<String, Option<Vec<String>>> =
            self.ask("zos.network.interfaces", Json::Null).await?;
        Ok(interfaces.remove("zos").flatten().iter().flatten().find_map(|it| global(it)))
    }

    pub async fn wireguard_ports(self) -> Result<BTreeSet<u16>> {
        self.ask("zos.network.list_wg_ports", Json::Null).await
    }

    /// The address of each of the twin's machines in a network, unless the machine has failed.
    pub async fn private_addresses(self, network: &str) -> Result<Vec<String>> {
        self.ask("zos.network.list_private_ips", json!({"network_name": network})).await
    }

    async fn deployments(self) -> Result<Vec<Deployment>> {
        self.ask("zos.deployment.list", Json::Null).await
    }

    /// Whether it still runs a deployment of the twin's whose contract has been cancelled.
    pub async fn is_releasing(self) -> Result<bool> {
        for deployment in self.deployments().await? {
            if self.grid.chain.contract(deployment.contract_id).await?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The twin's network of this name, and its contract, unless that has been cancelled.
    pub async fn network(self, name: &str) -> Result<Option<(u64, Workload)>> {
        for deployment in self.deployments().await? {
            if let Some(workload) = deployment.workload(name).filter(|it| it.is_network())
                && self.grid.chain.contract(deployment.contract_id).await?.is_some()
            {
                return Ok(Some((deployment.contract_id, workload.clone())));
            }
        }
        Ok(None)
    }

    pub async fn deployment(self, contract: u64) -> Result<Option<Deployment>> {
        const COMMAND: &str = "zos.deployment.get";
        match self.try_ask(COMMAND, json!({"contract_id": contract})).await? {
            Ok(deployment) => Ok(Some(deployment)),
            Err(message) if message.contains("deployment not found") => Ok(None),
            Err(message) => Err(self.refused(COMMAND, message)),
        }
    }

    /// Every state that the deployment's workloads have been in, oldest first.
    pub async fn changes(self, contract: u64) -> Result<Vec<Workload>> {
        self.ask("zos.deployment.changes", json!({"contract_id": contract})).await
    }

    /// Has the node queue a deployment. It takes each version only once, so another try is safe.
    pub async fn hand_over(self, deployment: &Deployment) -> Result<(), Failure> {
        let command = match deployment.version {
            0 => "zos.deployment.deploy",
            _ => "zos.deployment.update",
        };
        let signed = deployment.signed(self.grid.chain.identity()?)?;
        let (start, mut losses) = (Instant::now(), 0);
        loop {
            let reply = self.call(command, &signed).await;
            let (error, is_refused) =
                match reply.map_err(|error| Failure { error, may_have_acted: losses > 0 })? {
                    Reply::Answer(_) => return Ok(()),
                    Reply::Refusal(it)
                        if it.ends_with("conflict") && start.elapsed() < RELEASE_LIMIT =>
                    {
                        pause(&self.grid.chain.environment).await?;
                        continue;
                    }
                    Reply::Refusal(message) => (self.refused(command, message), true),
                    Reply::Lost(reason) => (self.unanswered(command, reason), false),
                    Reply::Silence(time) => (self.unanswered(command, waited(time)), false),
                };
            losses += u32::from(!is_refused);
            if losses > 0 {
                match self.deployment(deployment.contract_id).await {
                    Ok(Some(held)) if held.version == deployment.version => return Ok(()),
                    Ok(_) => {}
                    Err(_) => return Err(Failure::uncertain(error)),
                }
            }
            if is_refused || losses == TRIES {
                return Err(Failure { error, may_have_acted: !is_refused });
            }
        }
    }
}

fn waited(time: Duration) -> String {
    format!("timed out after {} s, the provider's `rmb_timeout`", time.as_secs())
}
