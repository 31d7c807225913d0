//! The two locks of a state: a file beside it, and an item in DynamoDB. Either may be turned off.

use std::collections::BTreeMap;
use std::time::Duration;

use esker_backend_signing::RETRIES;
use esker_store::{LockInfo, Result};
use esker_value::Diagnostic;

use crate::bucket::{Bucket, Condition};
use crate::table::Table;

/// How often a lock may turn out to have just ended, before Esker gives up.
const ROUNDS: u32 = 5;
const PAUSE: Duration = Duration::from_millis(100);

/// The locks of the state at `key`.
pub struct Locks<'a> {
    pub bucket: &'a Bucket,
    pub table: Option<&'a Table>,
    /// The tags of the lock file, or `None` if no lock file is used.
    pub file_tags: Option<&'a BTreeMap<String, String>>,
    pub key: &'a str,
}

impl Locks<'_> {
    /// Gives the holder, if that is another run. After that or a failure, it keeps neither lock.
    pub async fn take(&self, info: &LockInfo) -> Result<Option<LockInfo>> {
        match self.take_file(info).await {
            Ok(None) => {}
            Ok(holder) => return Ok(holder),
            Err(error) => {
                // The failed request may have been carried out. Its error is the one to report.
                let _ = self.release_file(&info.id).await;
                return Err(error);
            }
        }
        let outcome = self.take_item(info).await;
        match &outcome {
            Ok(None) => {}
            Ok(Some(_)) => self.release_file(&info.id).await?,
            Err(_) => drop(self.release(info).await),
        }
        outcome
    }

    /// Ends only the locks that are still this one. It tries both, even if the first fails.
    pub async fn release(&self, info: &LockInfo) -> Result {
        let item = match self.table {
            Some(table) => table.remove_lock(&self.path(), &info.to_json()).await,
            None => Ok(()),
        };
        item.and(self.release_file(&info.id).await)
    }

    pub async fn holder(&self) -> Result<Option<LockInfo>> {
        match self.file_holder().await? {
            Some(holder) => Ok(Some(holder)),
            None => Ok(self.item().await?.map(|json| LockInfo::from_json(json.as_bytes()))),
        }
    }

    /// A killed run may have left only one of the two locks.
    pub async fn force_release(&self, id: &str) -> Result {
        let (file, item) = (self.file_holder().await?, self.item().await?);
        let item_holder = item.as_ref().map(|json| LockInfo::from_json(json.as_bytes()));
        let holders: Vec<LockInfo> = file.into_iter().chain(item_holder.clone()).collect();
        if !holders.iter().any(|holder| holder.id == id) {
            let location = self.bucket.location(self.key);
            return Err(Diagnostic::error(match holders.first() {
                Some(holder) => {
                    format!("The lock on {location} has the ID `{}`, not `{id}`", holder.id)
                }
                None => format!("The state at {location} is not locked"),
            }));
        }
        if let (Some(table), Some(json)) = (self.table, &item)
            && item_holder.is_some_and(|holder| holder.id == id)
        {
            table.remove_lock(&self.path(), json).await?;
        }
        self.release_file(id).await
    }

    /// The state's name in DynamoDB, and in a lock's info.
    pub fn path(&self) -> String {
        format!("{}/{}", self.bucket.name, self.key)
    }

    async fn take_file(&self, info: &LockInfo) -> Result<Option<LockInfo>> {
        let Some(tags) = self.file_tags else { return Ok(None) };
        let (key, json) = (self.file_key(), info.to_json());
        for _ in 0..ROUNDS {
            match self.bucket.put(&key, json.as_bytes(), tags, Condition::Absent).await {
                Ok(_) => return Ok(None),
                Err(error) if matches!(error.status(), Some(409 | 412)) => {}
                Err(error) => return Err(error.into()),
            }
            if let Some(holder) = self.file_holder().await? {
                return Ok((holder.id != info.id).then_some(holder));
            }
        }
        Ok(Some(LockInfo::default()))
    }

    async fn take_item(&self, info: &LockInfo) -> Result<Option<LockInfo>> {
        let Some(table) = self.table else { return Ok(None) };
        for _ in 0..ROUNDS {
            if table.add_lock(&self.path(), &info.to_json()).await? {
                return Ok(None);
            }
            if let Some(json) = self.item().await? {
                return Ok(Some(LockInfo::from_json(json.as_bytes())).filter(|it| it.id != info.id));
            }
        }
        Ok(Some(LockInfo::default()))
    }

    /// It looks at the file before each try, since another run may have taken the lock after a try
    /// whose answer was lost.
    async fn release_file(&self, id: &str) -> Result {
        if self.file_tags.is_none() {
            return Ok(());
        }
        let (key, mut retries) = (self.file_key(), 0);
        loop {
            let file = self.bucket.get(&key).await?;
            let Some(file) = file.filter(|it| LockInfo::from_json(&it.bytes).id == id) else {
                return Ok(());
            };
            match self.bucket.delete_once(&key, file.tag.as_deref()).await {
                Ok(()) => return Ok(()),
                Err(error) if retries == RETRIES || error.status() == Some(403) => {
                    return Err(error.into());
                }
                Err(_) => tokio::time::sleep(PAUSE * (1 << retries)).await,
            }
            retries += 1;
        }
    }

    async fn file_holder(&self) -> Result<Option<LockInfo>> {
        if self.file_tags.is_none() {
            return Ok(None);
        }
        Ok(self.bucket.get(&self.file_key()).await?.map(|file| LockInfo::from_json(&file.bytes)))
    }

    async fn item(&self) -> Result<Option<String>> {
        match self.table {
            Some(table) => table.lock(&self.path()).await,
            None => Ok(None),
        }
    }

    fn file_key(&self) -> String {
        format!("{}.tflock", self.key)
    }
}
