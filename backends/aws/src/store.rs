//! The backend `s3`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use esker_backend_signing::{Refusal, Uploads};
use esker_http::Poll;
use esker_store::{
    Attempt, DEFAULT_WORKSPACE, FileLock, FileStore, FileVersion, LockInfo, Result, Settings,
    StoredFile, Upload, block_on,
};
use esker_value::{Diagnostic, Environment};
use md5::{Digest, Md5};

use crate::bucket::{Bucket, Condition};
use crate::client::Client;
use crate::locks::Locks;
use crate::table::Table;

/// How long the file may differ from its digest, since Terraform writes one after the other.
const DIGEST_PATIENCE: Duration = Duration::from_secs(10);
const DIGEST_PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(2));

pub fn open(mut settings: Settings) -> Result<Arc<dyn FileStore>> {
    let client = Arc::new(Client::new(&mut settings)?);
    let bucket = Bucket::new(&mut settings, client.clone())?;
    let key = settings.required("key", &[])?;
    // An empty prefix differs from none.
    let workspace_prefix = match settings.value("workspace_key_prefix") {
        None => "env:".to_owned(),
        Some(value) => match value.as_str() {
            Some(text) => text.to_owned(),
            None => return Err(settings.invalid("workspace_key_prefix", "it must be a string")),
        },
    };
    for (name, path) in [("key", &key), ("workspace_key_prefix", &workspace_prefix)] {
        if !path.is_empty() && path.split('/').any(str::is_empty) {
            return Err(
                settings.invalid(name, "it must not start or end with `/`, or contain `//`")
            );
        }
    }
    let lock_tags = settings.map("lock_tags")?;
    let backend = Backend {
        table: settings.text("dynamodb_table", &[])?.map(|name| Table { name, client }),
        lock_tags: (settings.flag("use_lockfile", &[])? == Some(true)).then_some(lock_tags),
        state_tags: settings.map("state_tags")?,
        environment: settings.environment().clone(),
        workspace_prefix: match workspace_prefix.is_empty() {
            true => workspace_prefix,
            false => workspace_prefix + "/",
        },
        bucket,
        key,
    };
    settings.finish()?;
    Ok(Arc::new(Store(Arc::new(backend))))
}

struct Backend {
    bucket: Bucket,
    table: Option<Table>,
    key: String,
    /// Empty, or with a final `/`.
    workspace_prefix: String,
    state_tags: BTreeMap<String, String>,
    /// `None` without `use_lockfile`.
    lock_tags: Option<BTreeMap<String, String>>,
    environment: Environment,
}

impl Backend {
    fn key_of(&self, workspace: &str) -> String {
        match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => format!("{}{workspace}/{}", self.workspace_prefix, self.key),
        }
    }

    fn locks<'a>(&'a self, key: &'a str) -> Locks<'a> {
        let (table, file_tags) = (self.table.as_ref(), self.lock_tags.as_ref());
        Locks { bucket: &self.bucket, table, file_tags, key }
    }

    async fn checked_file(&self, key: &str) -> Result<Option<StoredFile>> {
        let Some(table) = &self.table else { return self.bucket.get(key).await };
        let (path, (first, longest)) = (self.locks(key).path(), DIGEST_PAUSES);
        let mut poll = Poll::doubling(&self.environment, first, longest, DIGEST_PATIENCE)?;
        loop {
            let file = self.bucket.get(key).await?;
            let (actual, expected) =
                (file.as_ref().map(|it| md5(&it.bytes)), table.digest(&path).await?);
            if expected.is_none() || expected.map(|it| it.to_lowercase()) == actual {
                return Ok(file);
            }
            let Some(pause) = poll.pause() else {
                let location = self.bucket.location(key);
                let item = format!("the item `{path}-md5` in the table `{}`", table.name);
                return Err(Diagnostic::error(format!(
                    "The state at {location} does not match its digest in DynamoDB"
                ))
                .help(match actual {
                    Some(actual) => {
                        format!("if the state is correct, set `Digest` of {item} to {actual}")
                    }
                    None => format!("if the state was deleted on purpose, delete {item} too"),
                }));
            };
            tokio::time::sleep(pause).await;
        }
    }
}

struct Store(Arc<Backend>);

impl FileStore for Store {
    fn location(&self, workspace: &str) -> String {
        self.0.bucket.location(&self.0.key_of(workspace))
    }

    fn workspaces(&self) -> Result<BTreeSet<String>> {
        let Backend { bucket, workspace_prefix, key, .. } = &*self.0;
        let keys = block_on(bucket.keys(workspace_prefix))?;
        let parts = keys.iter().filter_map(|it| it.strip_prefix(workspace_prefix)?.split_once('/'));
        Ok(parts.filter(|it| it.1 == key && !it.0.is_empty()).map(|it| it.0.into()).collect())
    }

    fn get(&self, workspace: &str) -> Result<Option<StoredFile>> {
        block_on(self.0.checked_file(&self.0.key_of(workspace)))
    }

    fn try_lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt> {
        let key = self.0.key_of(workspace);
        let locks = self.0.locks(&key);
        let info = info.at(&locks.path());
        if let Some(holder) = block_on(locks.take(&info))? {
            return Ok(Attempt::HeldBy(holder));
        }
        Ok(Attempt::Locked(Box::new(Lock {
            backend: self.0.clone(),
            key,
            info,
            uploads: Uploads::default(),
            sends_conditions: true,
            has_removed_digest: false,
            digest: None,
        })))
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        block_on(self.0.locks(&self.0.key_of(workspace)).holder())
    }

    fn force_unlock(&self, workspace: &str, id: &str) -> Result {
        block_on(self.0.locks(&self.0.key_of(workspace)).force_release(id))
    }

    fn versions(&self, workspace: &str) -> Result<Option<Vec<FileVersion>>> {
        block_on(self.0.bucket.versions(&self.0.key_of(workspace)))
    }

    fn get_version(&self, workspace: &str, id: &str) -> Result<Option<Vec<u8>>> {
        block_on(self.0.bucket.get_version(&self.0.key_of(workspace), id))
    }
}

struct Lock {
    backend: Arc<Backend>,
    key: String,
    info: LockInfo,
    uploads: Uploads,
    /// False once the server has shown that it cannot take them.
    sends_conditions: bool,
    has_removed_digest: bool,
    /// Of the file, if this lock wrote it and the last upload is known to be stored.
    digest: Option<String>,
}

impl Lock {
    /// Terraform accepts a missing digest and refuses a stale one. So there is none while the file
    /// changes, and a killed run blocks nobody.
    async fn remove_digest(&mut self) -> Result {
        self.digest = None;
        if let Some(table) = self.backend.table.as_ref().filter(|_| !self.has_removed_digest) {
            table.remove_digest(&self.backend.locks(&self.key).path()).await?;
            self.has_removed_digest = true;
        }
        Ok(())
    }

    /// Only while the lock is still this one, since another holder may be changing the file.
    async fn restore_digest(&self) -> Result {
        let (Some(table), Some(digest)) = (&self.backend.table, &self.digest) else {
            return Ok(());
        };
        if table.lock(&self.info.path).await? == Some(self.info.to_json()) {
            table.add_digest(&self.info.path, digest).await?;
        }
        Ok(())
    }

    async fn write(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        let Backend { bucket, state_tags, .. } = &*self.backend;
        let (key, mut expected) = (&self.key, upload.replaces.map(String::from));
        loop {
            if self.sends_conditions {
                let condition = expected.as_deref().map_or(Condition::Absent, Condition::Tag);
                match bucket.put(key, upload.bytes, state_tags, condition).await {
                    Err(error) if matches!(error.status(), Some(400 | 404 | 409 | 412 | 501)) => {}
                    outcome => return Ok(outcome?),
                }
            }
            let current = bucket.get(key).await?;
            match self.uploads.explain(current, expected.as_deref(), &bucket.location(key))? {
                Refusal::AlreadyStored(tag) => return Ok(tag),
                Refusal::OwnEarlierWrite(tag) => expected = tag,
                // Some servers refuse every condition. The read above has taken its place.
                Refusal::Unchanged => {
                    let tag = bucket.put(key, upload.bytes, state_tags, Condition::Any).await?;
                    self.sends_conditions = false;
                    return Ok(tag);
                }
            }
        }
    }
}

impl FileLock for Lock {
    fn id(&self) -> String {
        self.info.id.clone()
    }

    fn put(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        block_on(async {
            self.remove_digest().await?;
            self.uploads.begin(upload.bytes);
            let tag = self.write(upload).await?;
            self.uploads.confirm();
            self.digest = self.backend.table.as_ref().map(|_| md5(upload.bytes));
            Ok(tag)
        })
    }

    fn delete(&mut self) -> Result {
        block_on(async {
            self.remove_digest().await?;
            self.backend.bucket.delete(&self.key).await
        })
    }

    fn unlock(self: Box<Self>) -> Result {
        block_on(async {
            // Without its digest the state is still whole and readable.
            let _ = self.restore_digest().await;
            self.backend.locks(&self.key).release(&self.info).await
        })
    }
}

fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}
