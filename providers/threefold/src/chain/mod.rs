//! TFChain, which holds twins, nodes and contracts.

pub(crate) mod records;
mod rpc;
pub(crate) mod runtime;
mod submit;

use std::sync::Arc;

use esker_provider::{Diagnostic, Environment, Result};
use records::{Claim, Contract, Query, Standing};
use rpc::{Rpc, from_hex, to_hex};
use runtime::Runtime;
use serde_json::Value as Json;
use tokio::sync::{Mutex, OnceCell};

use crate::grid::{TRIES, pause};
use crate::identity::Identity;
use crate::socket::{Address, first_working};

/// 2 TFT, below which ThreeFold's own clients create nothing.
const LEAST_FUNDS: u128 = 20_000_000;

pub(crate) struct Chain {
    pub environment: Environment,
    addresses: Vec<Address>,
    identity: Option<Identity>,
    session: Mutex<Option<Arc<(Rpc, Runtime)>>>,
    twin: OnceCell<u32>,
}

impl Chain {
    pub fn new(
        environment: &Environment,
        addresses: Vec<Address>,
        identity: Option<Identity>,
    ) -> Self {
        Self {
            environment: environment.clone(),
            addresses,
            identity,
            session: Mutex::default(),
            twin: OnceCell::new(),
        }
    }

    pub fn identity(&self) -> Result<&Identity> {
        self.identity.as_ref().ok_or_else(|| {
            Diagnostic::error("The provider `threefold` has no mnemonic")
                .help("set MNEMONIC in the environment, or `mnemonic` in the provider block")
        })
    }

    async fn session(&self) -> Result<Arc<(Rpc, Runtime)>> {
        let mut current = self.session.lock().await;
        if let Some(session) = current.as_ref().filter(|it| it.0.is_open()) {
            return Ok(session.clone());
        }
        let mut tries = 1;
        loop {
            match first_working(&self.addresses, |it| Rpc::open(&self.environment, it)).await {
                Err(_) if tries < TRIES => pause(&self.environment).await?,
                opened => return Ok(current.insert(Arc::new(opened?)).clone()),
            }
            tries += 1;
        }
    }

    /// For a method that changes nothing, and so can be asked again.
    async fn ask(&self, method: &str, params: Json) -> Result<Json> {
        for _ in 1..TRIES {
            match self.session().await?.0.call(method, &params).await {
                Err(rpc::Error::Unanswered(_)) => {}
                answer => return Ok(answer?),
            }
        }
        Ok(self.session().await?.0.call(method, &params).await?)
    }

    pub async fn read<T>(&self, query: Query<T>) -> Result<Option<T>> {
        self.read_at(query, None).await
    }

    async fn read_at<T>(&self, query: Query<T>, block: Option<Json>) -> Result<Option<T>> {
        let runtime = &self.session().await?.1;
        let (key, ty) = runtime.locate(&query.slot)?;
        let params = [to_hex(&key).into()].into_iter().chain(block);
        match self.ask("state_getStorage", params.collect()).await? {
            Json::Null => Ok(None),
            found => (query.read)(&runtime.decode(&from_hex(&found)?, ty)?).map(Some),
        }
    }

    /// The hash of the first block, which tells one network's chain from another's.
    pub async fn genesis(&self) -> Result<String> {
        Ok(to_hex(&self.session().await?.1.genesis))
    }

    /// The account's number on the chain.
    pub async fn twin(&self) -> Result<u32> {
        let find = || async {
            let identity = self.identity()?;
            if let Some(twin) = self.read(records::twin_id(&identity.account)).await? {
                return Ok(twin);
            }
            let (other, key_type) = identity.counterpart()?;
            let help = match self.read(records::twin_id(&other)).await? {
                Some(twin) => {
                    format!(
                        "set `key_type = \"{key_type}\"`, with which this mnemonic belongs to twin {twin}"
                    )
                }
                None => "check `network`, or activate the account in ThreeFold's dashboard".into(),
            };
            let summary = format!("The account {} has no twin on this chain", identity.address());
            Err(Diagnostic::error(summary).help(help))
        };
        self.twin.get_or_try_init(find).await.copied()
    }

    async fn funds(&self) -> Result<records::Funds> {
        Ok(self.read(records::funds(&self.identity()?.account)).await?.unwrap_or_default())
    }

    pub async fn require_funds(&self) -> Result<()> {
        if self.funds().await?.free >= LEAST_FUNDS {
            return Ok(());
        }
        let summary = format!("The account {} has less than 2 TFT", self.identity()?.address());
        Err(Diagnostic::error(summary)
            .help("add funds to the account, because it cannot pay for a new contract"))
    }

    /// A contract that has not been cancelled.
    pub async fn contract(&self, id: u64) -> Result<Option<Contract>> {
        Ok(self.read(records::contract(id)).await?.filter(|it| it.standing != Standing::Deleted))
    }

    /// The twin's live contracts on a node.
    pub async fn own_contracts(&self, node: u32) -> Result<Vec<Contract>> {
        let twin = self.twin().await?;
        let ids = self.read(records::contracts_on(node)).await?.unwrap_or_default();
        let all = futures_util::future::try_join_all(ids.into_iter().map(|id| self.contract(id)));
        Ok(all.await?.into_iter().flatten().filter(|it| it.twin == twin).collect())
    }

    /// The live contract that holds a claim, whoever's it is.
    pub async fn holder(&self, claim: &Claim) -> Result<Option<(u64, Contract)>> {
        match self.read(records::holder(claim)).await? {
            None | Some(0) => Ok(None),
            Some(id) => Ok(self.contract(id).await?.map(|contract| (id, contract))),
        }
    }

    pub async fn own_holder(&self, claim: &Claim) -> Result<Option<u64>> {
        let twin = self.twin().await?;
        Ok(self.holder(claim).await?.filter(|(_, it)| it.twin == twin).map(|(id, _)| id))
    }

    /// Without this, an older contract could be taken for one whose creation went unanswered.
    pub async fn require_unclaimed(&self, claim: &Claim) -> Result<()> {
        let Some((id, Contract { twin, .. })) = self.holder(claim).await? else { return Ok(()) };
        Err(Diagnostic::error(match claim {
            Claim::Name(name) => {
                format!("NameExists: contract {id} of twin {twin} already reserves the name `{name}`")
            }
            Claim::Node { node, .. } => {
                format!(
                    "ContractIsNotUnique: contract {id} already has the same deployment on node {node}"
                )
            }
        })
        .help(
            "choose another name; or, if that contract is yours, import its resource or cancel it",
        ))
    }
}
