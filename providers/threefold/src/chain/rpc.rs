//! One connection to a node of the chain, which speaks JSON-RPC.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use esker_provider::{Diagnostic, Environment, Result};
use serde_json::{Value as Json, json};

use super::runtime::{Runtime, misfit};
use crate::socket::{Address, Message, Silence, Socket};

const TIMEOUT: Duration = Duration::from_secs(30);
const UPDATES: &str = "author_extrinsicUpdate";

pub(super) struct Rpc {
    socket: Socket<Json>,
    last_id: AtomicU64,
}

pub(super) enum Error {
    Refused { code: i64, error: Diagnostic },
    Unanswered(Diagnostic),
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        let (Error::Refused { error, .. } | Error::Unanswered(error)) = error;
        error
    }
}

pub(super) fn to_hex(bytes: &[u8]) -> String {
    format!("0x{}", hex::encode(bytes))
}

pub(super) fn from_hex(text: &Json) -> Result<Vec<u8>> {
    let digits = text.as_str().and_then(|text| text.strip_prefix("0x"));
    digits
        .and_then(|it| hex::decode(it).ok())
        .ok_or_else(|| misfit("a response is not valid hexadecimal"))
}

pub(super) fn to_u32(number: &Json) -> Result<u32> {
    number.as_u64().and_then(|it| it.try_into().ok()).ok_or_else(|| misfit("a number is missing"))
}

impl Rpc {
    pub async fn open(environment: &Environment, address: &Address) -> Result<(Self, Runtime)> {
        let socket = Socket::open(environment, "TFChain", address, None, |message| {
            let message: Json = serde_json::from_slice(message).ok()?;
            Some((
                message["method"].as_str().map_or(message["id"].to_string(), Into::into),
                message,
            ))
        });
        let rpc = Self { socket: socket.await?, last_id: AtomicU64::new(0) };
        let metadata = from_hex(&rpc.call("state_getMetadata", &json!([])).await?)?;
        let version = rpc.call("state_getRuntimeVersion", &json!([])).await?;
        let genesis = from_hex(&rpc.call("chain_getBlockHash", &json!([0])).await?)?;
        let versions = [to_u32(&version["specVersion"])?, to_u32(&version["transactionVersion"])?];
        Ok((rpc, Runtime::new(&metadata, genesis, versions)?))
    }

    pub fn is_open(&self) -> bool {
        self.socket.is_open()
    }

    fn unanswered(&self, method: &str, silence: Silence) -> Error {
        self.socket.close();
        Error::Unanswered(Diagnostic::error(match silence {
            Silence::Closed => format!("The connection to TFChain was lost during {method}"),
            Silence::TimedOut => format!("Timed out waiting for TFChain to answer {method}"),
        }))
    }

    pub async fn call(&self, method: &str, params: &Json) -> Result<Json, Error> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let answer =
            self.socket.exchange(id.to_string(), Message::text(request.to_string()), TIMEOUT);
        let mut answer = answer.await.map_err(|silence| self.unanswered(method, silence))?;
        let Some(error) = answer.get("error") else {
            return Ok(answer.get_mut("result").map(Json::take).unwrap_or_default());
        };
        let words: Vec<&str> =
            ["message", "data"].iter().filter_map(|it| error[it].as_str()).collect();
        Err(Error::Refused {
            code: error["code"].as_i64().unwrap_or_default(),
            error: Diagnostic::error(format!("TFChain refused {method}")).detail(words.join(": ")),
        })
    }

    /// Submits an extrinsic, and gives the hash of the block that takes it. One runs at a time.
    pub async fn submit(&self, extrinsic: &str) -> Result<Json, Error> {
        const METHOD: &str = "author_submitAndWatchExtrinsic";
        let mut updates = self.socket.listen(UPDATES.into());
        let subscription = self.call(METHOD, &json!([extrinsic])).await?;
        let start = Instant::now();
        loop {
            let update = updates.next(TIMEOUT.saturating_sub(start.elapsed())).await;
            let update = update.map_err(|silence| self.unanswered(METHOD, silence))?;
            if update["params"]["subscription"] != subscription {
                continue;
            }
            let status = &update["params"]["result"];
            if let Some(block) = status.get("inBlock").or(status.get("finalized")) {
                return Ok(block.clone());
            }
            // Another node of the chain may still hold it, so none of these is a verdict.
            if status == "dropped" || status == "invalid" || status.get("usurped").is_some() {
                let summary = format!("TFChain set the extrinsic aside with the status {status}");
                return Err(Error::Unanswered(Diagnostic::error(summary)));
            }
        }
    }
}
