//! The backend `azurerm`. A lock is an endless lease on the state's blob, with the lock's ID.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_backend_signing::{Refusal, Uploads};
use esker_http::{Error, Method, Request, Response};
use esker_store::{
    Attempt, DEFAULT_WORKSPACE, FileLock, FileStore, FileVersion, LockInfo, Result, Settings,
    StoredFile, Upload, block_on,
};
use esker_value::Diagnostic;

use crate::container::{Container, code};

/// The name of the metadata that holds the lock's info, in base64.
const LOCK_INFO: &str = "terraformlockid";
/// How often a lease may turn out to have just ended, before Esker gives up.
const ROUNDS: u32 = 5;

pub fn open(mut settings: Settings) -> Result<Arc<dyn FileStore>> {
    let store = Store {
        container: Arc::new(Container::new(&mut settings)?),
        key: settings.required("key", &[])?,
        takes_snapshots: settings.flag("snapshot", &["ARM_SNAPSHOT"])? == Some(true),
    };
    settings.finish()?;
    Ok(Arc::new(store))
}

struct Store {
    container: Arc<Container>,
    key: String,
    takes_snapshots: bool,
}

impl Store {
    fn blob(&self, workspace: &str) -> String {
        match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => format!("{}env:{workspace}", self.key),
        }
    }

    fn lease(&self, workspace: &str, id: &str) -> Lease {
        Lease {
            container: self.container.clone(),
            blob: self.blob(workspace),
            location: self.location(workspace),
            id: id.into(),
            metadata: BTreeMap::new(),
            owes_snapshot: self.takes_snapshots,
            uploads: Uploads::default(),
        }
    }
}

impl FileStore for Store {
    fn location(&self, workspace: &str) -> String {
        let Container { account, name, .. } = &*self.container;
        format!(
            "azurerm://{}/{name}/{} at {}",
            account.name,
            self.blob(workspace),
            account.cloud_source.label()
        )
    }

    fn workspaces(&self) -> Result<BTreeSet<String>> {
        let prefix = self.blob("");
        let blobs = block_on(self.container.names(&prefix))?;
        let names = blobs.iter().filter_map(|blob| blob.strip_prefix(&prefix));
        Ok(names.filter(|name| !name.is_empty() && !name.contains('/')).map(Into::into).collect())
    }

    fn get(&self, workspace: &str) -> Result<Option<StoredFile>> {
        block_on(self.container.get(&self.blob(workspace)))
    }

    fn try_lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt> {
        let mut lease = self.lease(workspace, &info.id);
        let info = info.at(&format!("{}/{}", self.container.name, lease.blob));
        block_on(async move {
            match lease.take(&info).await {
                Ok(None) => Ok(Attempt::Locked(Box::new(lease))),
                Ok(Some(holder)) => Ok(Attempt::HeldBy(holder)),
                Err(error) => {
                    // The lease may have been given. The first error is the one to report.
                    let _ = lease.release().await;
                    Err(error)
                }
            }
        })
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        block_on(holder(&self.container, &self.blob(workspace)))
    }

    fn force_unlock(&self, workspace: &str, id: &str) -> Result {
        let mut lease = self.lease(workspace, id);
        let location = self.location(workspace);
        let Some(found) = self.lock_holder(workspace)? else {
            return Err(Diagnostic::error(format!("The state at {location} is not locked")));
        };
        // A run that was killed as it locked has left its lease and no info. Azure checks that ID.
        if found.id != id && !found.id.is_empty() {
            return Err(Diagnostic::error(format!(
                "The lock on {location} has the ID `{}`, not `{id}`",
                found.id
            )));
        }
        block_on(async {
            lease.metadata = self.container.metadata(&lease.blob).await?;
            lease.metadata.remove(LOCK_INFO);
            lease.store_metadata().await.map_err(|error| match error.status() {
                Some(400 | 412) => error.help(
                    "if you do not know the lease ID, break the lease with `az storage blob lease break`",
                ),
                _ => error,
            })?;
            lease.release().await
        })
    }

    fn versions(&self, workspace: &str) -> Result<Option<Vec<FileVersion>>> {
        block_on(self.container.versions(&self.blob(workspace)))
    }

    fn get_version(&self, workspace: &str, id: &str) -> Result<Option<Vec<u8>>> {
        block_on(self.container.get_version(&self.blob(workspace), id))
    }
}

async fn holder(container: &Container, blob: &str) -> Result<Option<LockInfo>> {
    let found = container.find(&container.data_request(Method::HEAD, blob).await?).await?;
    Ok(found.filter(|it| it.header("x-ms-lease-status") == Some("locked")).map(|properties| {
        match properties.header(&format!("x-ms-meta-{LOCK_INFO}")) {
            Some(encoded) => {
                LockInfo::from_json(&BASE64_STANDARD.decode(encoded).unwrap_or_default())
            }
            None => LockInfo {
                info: "a lease on the blob, with no owner recorded".into(),
                ..LockInfo::default()
            },
        }
    }))
}

/// Whether Azure has said that the lease is over, or another's.
fn is_lost(error: &Error) -> bool {
    let code = code(error);
    code == "BlobNotFound"
        || ["LeaseIdMismatch", "LeaseNotPresent", "LeaseLost"].iter().any(|it| code.starts_with(it))
}

struct Lease {
    container: Arc<Container>,
    blob: String,
    location: String,
    id: String,
    /// Each write replaces all of the blob's metadata, so each sends all of this.
    metadata: BTreeMap<String, String>,
    owes_snapshot: bool,
    uploads: Uploads,
}

impl Lease {
    /// Gives the holder, if that is another run. Asking again with the same ID succeeds, so a lost
    /// answer does no harm.
    async fn take(&mut self, info: &LockInfo) -> Result<Option<LockInfo>> {
        let acquire = self.action("acquire").await?.header("x-ms-lease-duration", "-1");
        let acquire = acquire.header("x-ms-proposed-lease-id", &self.id);
        for _ in 0..ROUNDS {
            match self.send(&acquire).await {
                Ok(_) => {
                    self.metadata = self.container.metadata(&self.blob).await?;
                    self.metadata.insert(LOCK_INFO.into(), BASE64_STANDARD.encode(info.to_json()));
                    self.store_metadata().await?;
                    return Ok(None);
                }
                Err(error) if code(&error) == "BlobNotFound" => self.create_empty().await?,
                Err(error) if error.status() == Some(409) && code(&error).starts_with("Lease") => {
                    if let Some(holder) = holder(&self.container, &self.blob).await? {
                        return Ok(Some(holder));
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Some(LockInfo::default()))
    }

    /// Only a blob that exists can be leased.
    async fn create_empty(&self) -> Result {
        let request = self.container.data_request(Method::PUT, &self.blob).await?;
        match self.send(&with_contents(request, &[]).header("if-none-match", "*")).await {
            Err(error) if !matches!(error.status(), Some(409 | 412)) => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn release(&self) -> Result {
        match self.send(&self.action("release").await?.header("x-ms-lease-id", &self.id)).await {
            Err(error) if !is_lost(&error) => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn store_metadata(&self) -> Result<(), Error> {
        self.send(&self.with_metadata(self.write().await?.query("comp", "metadata")))
            .await
            .map(drop)
    }

    async fn upload(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        if self.owes_snapshot {
            self.send(&self.write().await?.query("comp", "snapshot")).await?;
            self.owes_snapshot = false;
        }
        self.uploads.begin(upload.bytes);
        // Without a tag, the lease alone keeps other writers out.
        let mut expected = upload.replaces.map(String::from);
        loop {
            let mut request = with_contents(self.with_metadata(self.write().await?), upload.bytes);
            if let Some(tag) = &expected {
                request = request.header("if-match", tag);
            }
            let error = match self.send(&request).await {
                Ok(response) => return Ok(response.header("ETag").map(Into::into)),
                Err(error) if code(&error) == "ConditionNotMet" => error,
                Err(error) if is_lost(&error) => {
                    return Err(error
                        .help("someone else has released the state lock that this run held")
                        .into());
                }
                Err(error) => return Err(error.into()),
            };
            let current = self.container.get(&self.blob).await?;
            match self.uploads.explain(current, expected.as_deref(), &self.location)? {
                Refusal::AlreadyStored(tag) => return Ok(tag),
                Refusal::OwnEarlierWrite(tag) => expected = tag,
                Refusal::Unchanged => return Err(error.into()),
            }
        }
    }

    async fn action(&self, action: &str) -> Result<Request> {
        let request = self.container.request(Method::PUT, &self.blob).await?;
        Ok(request.query("comp", "lease").header("x-ms-lease-action", action))
    }

    async fn write(&self) -> Result<Request> {
        Ok(self
            .container
            .data_request(Method::PUT, &self.blob)
            .await?
            .header("x-ms-lease-id", &self.id))
    }

    fn with_metadata(&self, request: Request) -> Request {
        self.metadata
            .iter()
            .fold(request, |it, (name, value)| it.header(&format!("x-ms-meta-{name}"), value))
    }

    async fn send(&self, request: &Request) -> Result<Response, Error> {
        self.container.account.send(request).await
    }
}

fn with_contents(request: Request, bytes: &[u8]) -> Request {
    let request = request.header("x-ms-blob-type", "BlockBlob");
    request.header("content-type", "application/json").bytes(bytes.into()).large()
}

impl FileLock for Lease {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn put(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        let tag = block_on(self.upload(upload))?;
        self.uploads.confirm();
        Ok(tag)
    }

    fn delete(&mut self) -> Result {
        block_on(async {
            let request = self.container.request(Method::DELETE, &self.blob).await?;
            let Err(error) = self.send(&request.header("x-ms-lease-id", &self.id)).await else {
                return Ok(());
            };
            // An attempt whose answer was lost may have deleted it.
            match is_lost(&error) && self.container.get(&self.blob).await?.is_none() {
                true => Ok(()),
                false => Err(error.into()),
            }
        })
    }

    fn unlock(mut self: Box<Self>) -> Result {
        self.metadata.remove(LOCK_INFO);
        block_on(async {
            match self.store_metadata().await {
                Err(error) if is_lost(&error) => Ok(()),
                // Info that is left on a blob with no lease locks nothing.
                _ => self.release().await,
            }
        })
    }
}
