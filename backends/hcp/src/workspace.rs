//! One workspace as the service showed it: its state versions and its lock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::Error;
use esker_store::{LockInfo, Result, StoredFile, Upload};
use esker_value::Diagnostic;
use md5::{Digest, Md5};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use crate::api::{Api, says};

/// The service's lock has no ID, so Esker puts one into the lock's reason.
const REASON: &str = "Locked by Esker, with the ID ";
/// How often a call whose answer was lost is made.
const ROUNDS: u32 = 4;
/// The service may take a while to process a state, and keeps the lock until then.
const UNLOCK_WAITS: [u64; 7] = [1, 1, 2, 4, 8, 15, 30];

pub struct Workspace {
    api: Arc<Api>,
    /// `ORGANIZATION/NAME`, which is also the ID that Terraform gives its lock.
    title: String,
    data: Json,
}

impl Workspace {
    pub fn new(api: Arc<Api>, title: String, data: Json) -> Self {
        Self { api, title, data }
    }

    pub fn refuse_remote_execution(&self) -> Result {
        match self.data["attributes"]["execution-mode"].as_str() {
            Some("local") => Ok(()),
            mode => Err(Diagnostic::error(format!("Esker cannot apply in the workspace {}, whose execution mode is {:?}", self.title, mode.unwrap_or("remote")))
                .detail("HCP Terraform executes this workspace's runs, supplies their variables and credentials, and enforces their policies")
                .help("apply with Terraform, or set the workspace's execution mode to Local")),
        }
    }

    pub async fn state(&self) -> Result<Option<StoredFile>> {
        let Some(version) =
            self.api.get(&["workspaces", self.id(), "current-state-version"]).await?
        else {
            let is_hidden = !self.data["relationships"]["current-state-version"]["data"].is_null()
                || self.data["attributes"]["permissions"]["can-read-state-versions"] == false;
            let refusal = Diagnostic::error(format!(
                "The token has no permission to read the state of the workspace {}",
                self.title
            ));
            return if is_hidden {
                Err(refusal.help("give the token's team permission to read state versions"))
            } else {
                Ok(None)
            };
        };
        let bytes = self.api.download(&version["attributes"]["hosted-state-download-url"]).await?;
        Ok(Some(StoredFile { bytes, tag: None }))
    }

    /// The service itself refuses a serial that is not higher, and a caller who lacks the lock.
    pub async fn put(&self, upload: &Upload<'_>) -> Result {
        let mut rounds = 1;
        loop {
            let Err(error) = self.create_version(upload).await else { return Ok(()) };
            if !error.may_have_acted() && rounds == 1 {
                return Err(error.into());
            } else if self.state().await?.is_some_and(|it| it.bytes == upload.bytes) {
                return Ok(());
            } else if rounds == ROUNDS {
                return Err(error.into());
            }
            rounds += 1;
        }
    }

    pub fn holder(&self) -> Option<LockInfo> {
        let attributes = Some(&self.data["attributes"]).filter(|it| it["locked"] == true)?;
        let reason = attributes["locked-reason"].as_str().unwrap_or_default();
        let owner =
            self.data["relationships"]["locked-by"]["data"]["id"].as_str().unwrap_or("somebody");
        Some(match reason.strip_prefix(REASON).and_then(|it| it.split_once(", for ")) {
            Some((id, who)) => LockInfo { id: id.into(), who: who.into(), ..LockInfo::default() },
            None if reason.is_empty() => {
                LockInfo { id: self.title.clone(), info: owner.into(), ..LockInfo::default() }
            }
            None => LockInfo {
                id: self.title.clone(),
                info: format!("{owner} ({reason})"),
                ..LockInfo::default()
            },
        })
    }

    /// Gives the holder, if that is another.
    pub async fn lock(&self, info: &LockInfo) -> Result<Option<LockInfo>> {
        let (reason, mut rounds) =
            (json!({"reason": format!("{REASON}{}, for {}", info.id, info.who)}), 1);
        loop {
            let error = match self.act("lock", Some(reason.clone())).await {
                Err(error) if error.status() == Some(409) || error.may_have_acted() => error,
                outcome => return Ok(outcome.map(|()| None)?),
            };
            match self.holder_now().await? {
                Some(holder) => return Ok(Some(holder).filter(|it| it.id != info.id)),
                None if rounds == ROUNDS => return Err(error.into()),
                None => rounds += 1,
            }
        }
    }

    /// It leaves a lock alone that the same account has taken for another run since.
    pub async fn unlock(&self, id: &str) -> Result {
        let mut waits = UNLOCK_WAITS.into_iter();
        loop {
            let now = self.reread().await?;
            let has_reason = now.data["attributes"].get("locked-reason").is_some();
            if now.holder().is_none_or(|it| has_reason && it.id != id) {
                return Ok(());
            }
            match (self.act("unlock", None).await, waits.next()) {
                (Err(error), Some(wait))
                    if error.may_have_acted() || says(&error, "still pending") =>
                {
                    tokio::time::sleep(Duration::from_secs(wait)).await;
                }
                (outcome, _) => return Ok(outcome?),
            }
        }
    }

    pub async fn force_unlock(&self, id: &str) -> Result {
        let title = &self.title;
        match self.holder() {
            None => Err(Diagnostic::error(format!("The workspace {title} is not locked"))),
            Some(holder) if holder.id != id && title != id => Err(Diagnostic::error(format!(
                "The lock on the workspace {title} has the ID `{}`, not `{id}`",
                holder.id
            ))),
            // Only an administrator may force a lock, but anyone may end their own.
            Some(_) if self.act("unlock", None).await.is_ok() => Ok(()),
            Some(_) => Ok(self.act("force-unlock", None).await?),
        }
    }

    pub fn id(&self) -> &str {
        self.data["id"].as_str().unwrap_or_default()
    }

    async fn create_version(&self, upload: &Upload<'_>) -> Result<(), Error> {
        let mut attributes = json!({"serial": upload.serial, "lineage": upload.lineage, "md5": hex::encode(Md5::digest(upload.bytes)), "force": upload.is_forced});
        if let Some(outputs) = upload.outputs {
            attributes["json-state-outputs"] =
                BASE64_STANDARD.encode(shown_outputs(outputs)?).into();
        }
        let path = ["workspaces", self.id(), "state-versions"];
        let document = |attributes: &Json| {
            Some(json!({"data": {"type": "state-versions", "attributes": attributes}}))
        };
        match self.api.post(&path, document(&attributes)).await {
            Ok(version) => {
                self.api
                    .upload(&version["attributes"]["hosted-state-upload-url"], upload.bytes)
                    .await
            }
            // Terraform Enterprise before v202307 takes the file only within the request.
            Err(error) if says(&error, "param is missing or the value is empty: state") => {
                attributes["state"] = BASE64_STANDARD.encode(upload.bytes).into();
                self.api.post(&path, document(&attributes)).await.map(drop)
            }
            Err(error) => Err(error),
        }
    }

    async fn act(&self, action: &str, body: Option<Json>) -> Result<(), Error> {
        self.api.post(&["workspaces", self.id(), "actions", action], body).await.map(drop)
    }

    async fn holder_now(&self) -> Result<Option<LockInfo>> {
        Ok(self.reread().await?.holder())
    }

    async fn reread(&self) -> Result<Self> {
        let data = self.api.get(&["workspaces", self.id()]).await?;
        let data = data.ok_or_else(|| {
            Diagnostic::error(format!("The workspace {} no longer exists", self.title))
        })?;
        Ok(Self::new(self.api.clone(), self.title.clone(), data))
    }
}

/// The outputs of a state file, as `show -json` has them. The service's pages and `tfe_outputs` read these.
fn shown_outputs(outputs: &str) -> Result<String> {
    let mut outputs: BTreeMap<String, BTreeMap<String, &RawValue>> = serde_json::from_str(outputs)?;
    for fields in outputs.values_mut() {
        fields.retain(|name, _| matches!(name.as_str(), "value" | "type" | "sensitive"));
        fields.entry("sensitive".into()).or_insert(RawValue::FALSE);
    }
    Ok(serde_json::to_string(&outputs)?)
}
