//! Getting a call into a block exactly once, and learning what came of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use esker_http::Poll;
use esker_provider::{Diagnostic, Result};
use serde_json::{Value as Json, json};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Chain;
use super::records::{self, Call, Claim};
use super::rpc::{Error, to_hex, to_u32};
use super::runtime::{Verdict, misfit};
use crate::grid::{Failure, TRIES, pause};
use crate::identity::Account;
use crate::socket::{adding, lock};

/// How long an extrinsic may lie in the chain's pool. A block takes 6 s.
const POOL_LIMIT: Duration = Duration::from_secs(60);
const POOL_INTERVAL: Duration = Duration::from_secs(3);
const NONCE_TRIES: u32 = 10;

/// The pool's codes: it has seen these bytes, or holds others with their nonce.
const RECENTLY_SEEN: i64 = 1012;
const ALREADY_POOLED: i64 = 1013;
const NONCE_POOLED: i64 = 1014;

/// One extrinsic is in flight for each account, however many provider blocks share it.
static TURNS: std::sync::Mutex<BTreeMap<Account, Arc<Mutex<()>>>> =
    std::sync::Mutex::new(BTreeMap::new());

impl Chain {
    async fn turn(&self) -> Result<OwnedMutexGuard<()>> {
        let turn = lock(&TURNS).entry(self.identity()?.account).or_default().clone();
        Ok(turn.lock_owned().await)
    }

    /// It counts the account's extrinsics in the pool too.
    async fn next_nonce(&self) -> Result<u32> {
        to_u32(&self.ask("system_accountNextIndex", json!([self.identity()?.address()])).await?)
    }

    /// Gives the id of the contract that the call created, or else 0.
    pub async fn submit(&self, call: &Call) -> Result<u64, Failure> {
        let _turn = self.turn().await?;
        let mut tries = 1;
        loop {
            if let Some(claim) = call.claim() {
                self.require_unclaimed(&claim).await?;
            }
            let (nonce, session) = (self.next_nonce().await?, self.session().await?);
            let (rpc, runtime) = &*session;
            let signed =
                to_hex(&runtime.extrinsic(self.identity()?, &call.encode(runtime)?, nonce)?);
            let cause = match rpc.submit(&signed).await {
                Ok(block) => match self.verdict(&signed, block).await {
                    Ok(verdict) => return conclusion(call, verdict),
                    Err(cause) => cause,
                },
                Err(Error::Unanswered(cause)) => cause,
                Err(Error::Refused { code: RECENTLY_SEEN | ALREADY_POOLED, error }) => error,
                Err(Error::Refused { code, error }) => {
                    // Another program has used the account in the meantime.
                    let is_outrun = code == NONCE_POOLED || self.funds().await?.nonce > nonce;
                    if !is_outrun || tries == NONCE_TRIES {
                        return Err(refusal(call, error.detail.clone().unwrap_or_default()).into());
                    }
                    tries += 1;
                    continue;
                }
            };
            let recovered = self.recover(call, nonce, &signed, &cause).await;
            return recovered.map_err(|last| {
                let summary =
                    format!("TFChain did not report the result of the call to {}", call.purpose());
                let error = Diagnostic::error(summary).detail(cause.to_string());
                Failure::uncertain(adding(error, format!("The last error was: {last}")))
            })?;
        }
    }

    async fn verdict(&self, signed: &str, block: Json) -> Result<Verdict> {
        let body = self.ask("chain_getBlock", json!([block])).await?;
        let mut extrinsics = body["block"]["extrinsics"].as_array().into_iter().flatten();
        let index = extrinsics.position(|it| it == signed);
        let events = self.read_at(records::events(), Some(block)).await?;
        let (index, events) =
            index.zip(events).ok_or_else(|| misfit("a block's contents are missing"))?;
        self.session().await?.1.verdict(&events, index)
    }

    /// Finds out what became of an extrinsic. It sends only the same bytes again, which cannot land
    /// twice. The outer error means that it is still not known.
    async fn recover(
        &self,
        call: &Call,
        nonce: u32,
        signed: &str,
        cause: &Diagnostic,
    ) -> Result<Result<u64, Failure>> {
        let (mut poll, mut failures) =
            (Poll::every(&self.environment, POOL_INTERVAL, POOL_LIMIT)?, 0);
        loop {
            // In this order, a spent nonce makes the look after it final.
            let is_spent = self.funds().await?.nonce > nonce;
            if let Some(id) = self.effect(call).await? {
                return Ok(Ok(id));
            }
            if is_spent {
                return Ok(Err(
                    refusal(call, format!("the reason is not available: {cause}")).into()
                ));
            }
            let error = match self.session().await?.0.submit(signed).await {
                Ok(block) => return Ok(conclusion(call, self.verdict(signed, block).await?)),
                Err(error) => error,
            };
            failures += u32::from(!matches!(error, Error::Refused { code: ALREADY_POOLED, .. }));
            let wait = poll.pause().filter(|_| failures < TRIES).ok_or(error)?;
            tokio::time::sleep(wait).await;
        }
    }

    /// What [`Self::submit`] gives, if the chain is as the call would leave it.
    async fn effect(&self, call: &Call) -> Result<Option<u64>> {
        let is_done = match (call, call.claim()) {
            (_, Some(claim)) => return self.own_holder(&claim).await,
            (Call::Cancel(id), _) => self.contract(*id).await?.is_none(),
            (Call::Update { contract, hash, .. }, _) => {
                self.contract(*contract).await?.is_some_and(|it| it.hash() == Some(hash))
            }
            (Call::UpdateTwin { relay, key }, _) => {
                let twin = self.read(records::twin(self.twin().await?)).await?;
                twin.is_some_and(|it| it.relays == *relay && it.key == *key)
            }
            (Call::CreateNode { .. } | Call::CreateName(_), None) => false,
        };
        Ok(is_done.then_some(0))
    }

    /// The contract that an earlier run asked for, once the pool has nothing left that could yet
    /// create it.
    pub async fn resolve(&self, claim: &Claim) -> Result<Option<u64>> {
        let _turn = self.turn().await?;
        let (next, poll) =
            (self.next_nonce().await?, Poll::every(&self.environment, POOL_INTERVAL, POOL_LIMIT)?);
        while self.funds().await?.nonce < next {
            if poll.elapsed() > POOL_LIMIT {
                return Err(Diagnostic::error("An earlier contract is still pending on TFChain")
                    .help("try again in a few minutes"));
            }
            pause(&self.environment).await?;
        }
        self.own_holder(claim).await
    }
}

fn refusal(call: &Call, reason: String) -> Diagnostic {
    Diagnostic::error(format!("TFChain refused to {}", call.purpose())).detail(reason)
}

fn conclusion(call: &Call, verdict: Verdict) -> Result<u64, Failure> {
    let name = match verdict {
        Verdict::Done(None) if call.claim().is_some() => {
            return Err(Failure::uncertain(misfit(
                "the chain did not report which contract it created",
            )));
        }
        Verdict::Done(id) => return Ok(id.unwrap_or_default()),
        Verdict::Failed(name) => name,
    };
    let help = match name.as_str() {
        "ContractNotExists" if matches!(call, Call::Cancel(_)) => return Ok(0),
        "NodeNotAvailableToDeploy" => "the node is on standby, dedicated or rented by another twin",
        "FarmHasNotEnoughPublicIPs" | "FarmHasNotEnoughPublicIPsFree" => {
            "choose a node whose farm has free public IP addresses; a scheduler with `free_ips` finds such a node"
        }
        "CannotUpdateContractInGraceState" => "the contract is unpaid; add funds to the account",
        _ => return Err(refusal(call, name).into()),
    };
    Err(refusal(call, name).help(help).into())
}
