//! The backend `gcs`. A lock is an object beside the state, and its ID is that object's generation.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use esker_backend_signing::{Uploads, Written};
use esker_store::{
    Attempt, FileLock, FileStore, FileVersion, LockInfo, Result, Settings, StoredFile, Upload,
    block_on,
};
use esker_value::Diagnostic;

use crate::bucket::{Bucket, Key, Listing};

const STATE: &str = ".tfstate";
const LOCK: &str = ".tflock";
/// Google allows one write a second to an object.
const WRITE_INTERVAL: Duration = Duration::from_secs(1);
/// How often a lock may turn out to have just ended, before Esker gives up.
const ROUNDS: u32 = 5;

pub fn open(mut settings: Settings) -> Result<Arc<dyn FileStore>> {
    // As Go's `path.Join` does it.
    let (prefix, mut folders) = (settings.text("prefix", &[])?.unwrap_or_default(), Vec::new());
    for folder in prefix.split('/').filter(|it| !matches!(*it, "" | ".")) {
        match folders.last() {
            Some(last) if folder == ".." && *last != ".." => folders.truncate(folders.len() - 1),
            _ => folders.push(folder),
        }
    }
    let backend = Backend {
        prefix: folders.iter().map(|folder| format!("{folder}/")).collect(),
        bucket: Bucket::new(&mut settings)?,
        key: Key::new(&mut settings)?,
    };
    settings.finish()?;
    Ok(Arc::new(Store(Arc::new(backend))))
}

struct Backend {
    bucket: Bucket,
    /// Empty, or with a final `/`.
    prefix: String,
    /// For the state. As in Terraform, the lock has the bucket's default.
    key: Key,
}

impl Backend {
    fn object(&self, workspace: &str, extension: &str) -> String {
        format!("{}{workspace}{extension}", self.prefix)
    }

    /// The lock's generation, and its info as it is stored.
    async fn lock(&self, workspace: &str) -> Result<Option<(String, LockInfo)>> {
        let file = self.bucket.get(&self.object(workspace, LOCK), None, &Key::Default).await?;
        Ok(file.map(|file| (file.tag.unwrap_or_default(), LockInfo::from_json(&file.bytes))))
    }

    /// Gives the generation of the new lock, or else the holder.
    async fn take_lock(
        &self,
        workspace: &str,
        info: &LockInfo,
    ) -> Result<Result<String, LockInfo>> {
        let object = self.object(workspace, LOCK);
        let json = info.at(&self.bucket.url(&object)).to_json();
        for _ in 0..ROUNDS {
            let error = match self.bucket.put(&object, json.as_bytes(), None, &Key::Default).await {
                Ok(generation) => return Ok(Ok(generation)),
                Err(error) if error.status() == Some(412) || error.may_have_acted() => error,
                Err(error) => return Err(error.into()),
            };
            match self.lock(workspace).await? {
                Some((generation, found)) if found.id == info.id => return Ok(Ok(generation)),
                Some((id, found)) => return Ok(Err(LockInfo { id, ..found })),
                None if error.status() == Some(412) => {}
                None => return Err(error.into()),
            }
        }
        Ok(Err(LockInfo::default()))
    }

    /// Gives the generation that it found, and ends the lock if that is `id`. It looks first, since
    /// not every server heeds the condition of a deletion.
    async fn release(&self, workspace: &str, id: &str) -> Result<Option<String>> {
        let found = self.lock(workspace).await?.map(|(generation, _)| generation);
        if found.as_deref() == Some(id) {
            self.bucket.delete(&self.object(workspace, LOCK), Some(id)).await?;
        }
        Ok(found)
    }
}

struct Store(Arc<Backend>);

impl FileStore for Store {
    fn location(&self, workspace: &str) -> String {
        self.0.bucket.location(&self.0.object(workspace, STATE))
    }

    fn workspaces(&self) -> Result<BTreeSet<String>> {
        let objects = block_on(self.0.bucket.names(&self.0.prefix, Listing::Folder))?;
        let names =
            objects.iter().filter_map(|it| it.strip_prefix(&self.0.prefix)?.strip_suffix(STATE));
        Ok(names.filter(|name| !name.is_empty()).map(Into::into).collect())
    }

    fn get(&self, workspace: &str) -> Result<Option<StoredFile>> {
        block_on(self.0.bucket.get(&self.0.object(workspace, STATE), None, &self.0.key))
    }

    fn try_lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt> {
        Ok(match block_on(self.0.take_lock(workspace, info))? {
            Err(holder) => Attempt::HeldBy(holder),
            Ok(generation) => Attempt::Locked(Box::new(Lock {
                backend: self.0.clone(),
                workspace: workspace.into(),
                generation,
                uploads: Uploads::default(),
                next_write: Instant::now(),
            })),
        })
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        Ok(block_on(self.0.lock(workspace))?.map(|(id, info)| LockInfo { id, ..info }))
    }

    fn force_unlock(&self, workspace: &str, id: &str) -> Result {
        let location = self.location(workspace);
        match block_on(self.0.release(workspace, id))? {
            Some(found) if found == id => Ok(()),
            Some(found) => Err(Diagnostic::error(format!(
                "The lock on {location} has the ID `{found}`, not `{id}`"
            ))),
            None => Err(Diagnostic::error(format!("The state at {location} is not locked"))),
        }
    }

    fn versions(&self, workspace: &str) -> Result<Option<Vec<FileVersion>>> {
        block_on(self.0.bucket.versions(&self.0.object(workspace, STATE)))
    }

    fn get_version(&self, workspace: &str, id: &str) -> Result<Option<Vec<u8>>> {
        let file =
            block_on(self.0.bucket.get(&self.0.object(workspace, STATE), Some(id), &self.0.key))?;
        Ok(file.map(|file| file.bytes))
    }
}

struct Lock {
    backend: Arc<Backend>,
    workspace: String,
    generation: String,
    uploads: Uploads,
    next_write: Instant,
}

impl FileLock for Lock {
    fn id(&self) -> String {
        self.generation.clone()
    }

    fn put(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        let Backend { bucket, key, .. } = &*self.backend;
        let object = &self.backend.object(&self.workspace, STATE);
        let write = |expected: Option<String>| {
            let turn = self.next_write.max(Instant::now());
            self.next_write = turn + WRITE_INTERVAL;
            async move {
                tokio::time::sleep_until(turn.into()).await;
                match bucket.put(object, upload.bytes, expected.as_deref(), key).await {
                    Err(error) if error.status() == Some(412) => Ok(Written::Refused(error.into())),
                    outcome => Ok(Written::Stored(outcome?)),
                }
            }
        };
        let read = || bucket.get(object, None, key);
        block_on(self.uploads.put(upload, &bucket.location(object), write, read))
    }

    fn delete(&mut self) -> Result {
        block_on(self.backend.bucket.delete(&self.backend.object(&self.workspace, STATE), None))
    }

    fn unlock(self: Box<Self>) -> Result {
        block_on(self.backend.release(&self.workspace, &self.generation)).map(drop)
    }
}
