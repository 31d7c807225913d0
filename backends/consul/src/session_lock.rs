//! A lock that a Consul session holds. The session's ID is the lock's.

use std::sync::Arc;
use std::time::Duration;

use esker_http::Method;
use esker_store::{LockInfo, Result};
use serde::Deserialize;
use serde_json::json;

use crate::agent::Agent;

/// Consul's own client takes a key for a lock only if it has these flags.
const LOCK_FLAGS: u64 = 0x2ddc_cbc0_58a5_0c18;
/// A third of the session's life.
const RENEWAL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct SessionLock {
    agent: Arc<Agent>,
    state_key: String,
}

impl SessionLock {
    pub fn new(agent: Arc<Agent>, state_key: &str) -> Self {
        Self { agent, state_key: state_key.into() }
    }

    /// Gives the new session, or else the holder.
    pub async fn take(&self, info: &LockInfo) -> Result<Result<String, LockInfo>> {
        #[derive(Deserialize)]
        struct Session {
            #[serde(rename = "ID")]
            id: String,
        }
        if let Some(holder) = self.holder().await? {
            return Ok(Err(holder));
        }
        let settings = json!({"Name": "Consul API Lock", "TTL": "15s", "LockDelay": "5s"});
        let create =
            self.agent.request(Method::PUT, "session/create").json("application/json", &settings);
        let Session { id } = self.agent.send(create).await?.json()?;
        match self.acquire(&LockInfo { id: id.clone(), ..info.at(&self.state_key) }).await {
            Ok(true) => Ok(Ok(id)),
            outcome => {
                let _ = self.end(&id).await;
                outcome?;
                let delay = LockInfo {
                    info: "Consul's lock delay, which lasts 5 seconds after a session is lost"
                        .into(),
                    ..LockInfo::default()
                };
                Ok(Err(self.holder().await?.unwrap_or(delay)))
            }
        }
    }

    pub async fn holder(&self) -> Result<Option<LockInfo>> {
        let Some(id) = self.session().await? else { return Ok(None) };
        let stored =
            self.agent.get(&self.key(".lockinfo")).await?.map(|it| it.bytes()).transpose()?;
        let info = Some(LockInfo::from_json(&stored.unwrap_or_default())).filter(|it| it.id == id);
        Ok(Some(LockInfo { id, ..info.unwrap_or_default() }))
    }

    /// It goes on until it is aborted. If the session lapses all the same, the check-and-set of each
    /// write still keeps two runs from overwriting each other.
    pub async fn keep_alive(self, session: String) {
        loop {
            tokio::time::sleep(RENEWAL).await;
            let _ = self
                .agent
                .send(self.agent.request(Method::PUT, &format!("session/renew/{session}")))
                .await;
        }
    }

    /// Consul holds a lock back for a while if its session ends first, so this releases it before.
    pub async fn end(&self, session: &str) -> Result {
        let agent = &self.agent;
        if self.session().await?.as_deref() == Some(session) {
            agent.send(agent.on_key(Method::DELETE, &self.key(".lockinfo"))).await?;
            self.put_lock("release", session).await?;
            if let Some(free) =
                agent.get(&self.key(".lock")).await?.filter(|it| it.session.is_none())
            {
                let delete = agent.on_key(Method::DELETE, &self.key(".lock"));
                agent.send(delete.query("cas", &free.modify_index.to_string())).await?;
            }
        }
        Ok(agent
            .send(agent.request(Method::PUT, &format!("session/destroy/{session}")))
            .await
            .map(drop)?)
    }

    async fn acquire(&self, info: &LockInfo) -> Result<bool> {
        let is_taken = self.put_lock("acquire", &info.id).await?;
        if is_taken {
            self.agent
                .send(
                    self.agent
                        .on_key(Method::PUT, &self.key(".lockinfo"))
                        .bytes(info.to_json().into()),
                )
                .await?;
        }
        Ok(is_taken)
    }

    async fn put_lock(&self, action: &str, session: &str) -> Result<bool> {
        let request = self.agent.on_key(Method::PUT, &self.key(".lock"));
        Ok(self
            .agent
            .send(request.query(action, session).query("flags", &LOCK_FLAGS.to_string()))
            .await?
            .json()?)
    }

    async fn session(&self) -> Result<Option<String>> {
        Ok(self
            .agent
            .get(&self.key(".lock"))
            .await?
            .and_then(|it| it.session)
            .filter(|it| !it.is_empty()))
    }

    fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.state_key.trim_end_matches('/'))
    }
}
