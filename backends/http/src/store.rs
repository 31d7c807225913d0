//! One state at one address. It has a lock only if the settings give an address for that.

use std::collections::BTreeSet;
use std::sync::Arc;

use esker_http::{Error, Method, Response};
use esker_store::{
    Attempt, DEFAULT_WORKSPACE, FileLock, FileStore, FileVersion, LockInfo, Result, Settings,
    StoredFile, Upload, block_on,
};
use esker_value::Diagnostic;
use md5::{Digest, Md5};
use serde::Deserialize;
use url::Url;

use crate::client::{Client, without_login};

/// GitLab lists no versions, so each serial is asked for in turn.
const MOST_VERSIONS: u64 = 1_000;

pub fn open(mut settings: Settings) -> Result<Arc<dyn FileStore>> {
    let address = settings.required("address", &["TF_HTTP_ADDRESS"])?;
    let state = Target::new(
        &mut settings,
        ("address", &address),
        ("update_method", "TF_HTTP_UPDATE_METHOD", "POST"),
    )?;
    let mut optional = |name, variable, method: (&'static str, &str, &str)| match settings
        .text(name, &[variable])?
    {
        Some(address) => Target::new(&mut settings, (name, &address), method).map(Some),
        None => settings.text(method.0, &[]).map(|_| None),
    };
    let lock = optional(
        "lock_address",
        "TF_HTTP_LOCK_ADDRESS",
        ("lock_method", "TF_HTTP_LOCK_METHOD", "LOCK"),
    )?;
    let unlock = optional(
        "unlock_address",
        "TF_HTTP_UNLOCK_ADDRESS",
        ("unlock_method", "TF_HTTP_UNLOCK_METHOD", "UNLOCK"),
    )?;
    let client = Client::new(&mut settings)?;
    settings.finish()?;
    Ok(Arc::new(Store(Arc::new(Backend { client, state, lock, unlock }))))
}

/// An address, and the method that writes to it.
struct Target {
    address: Url,
    method: Method,
}

impl Target {
    fn new(
        settings: &mut Settings,
        (name, address): (&str, &str),
        (method_name, variable, usual): (&'static str, &str, &str),
    ) -> Result<Self> {
        let address = Url::parse(address).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let method =
            settings.text(method_name, &[variable])?.as_deref().unwrap_or(usual).parse().ok();
        Ok(Self {
            address: address.ok_or_else(|| {
                settings.invalid(name, "it must be an http:// or https:// address")
            })?,
            method: method.filter(|it: &Method| !it.is_safe()).ok_or_else(|| {
                settings.invalid(method_name, "it must be an HTTP method that takes a body")
            })?,
        })
    }
}

struct Backend {
    client: Client,
    state: Target,
    lock: Option<Target>,
    unlock: Option<Target>,
}

impl Backend {
    async fn get(&self, address: &Url) -> Result<Option<Vec<u8>>, Error> {
        match self.client.send(&Method::GET, address, &[]).await {
            Ok(answer) if matches!(answer.status(), 200 | 204) => {
                Ok(Some(answer.bytes().to_vec()).filter(|it| !it.is_empty()))
            }
            Ok(answer) => Err(unexpected(&answer, "the state request").into()),
            // GitLab says this of a project that the token may not see.
            Err(error)
                if error.response().is_some_and(|it| it.text().contains("Project Not Found")) =>
            {
                Err(error)
            }
            Err(error) if error.status() == Some(404) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn put(&self, bytes: &[u8], lock_id: &str) -> Result {
        let mut address = self.state.address.clone();
        if self.lock.is_some() {
            address.query_pairs_mut().append_pair("ID", lock_id);
        }
        match self.client.send(&self.state.method, &address, bytes).await {
            Ok(answer) if matches!(answer.status(), 200 | 201 | 204) => Ok(()),
            Ok(answer) => Err(unexpected(&answer, "the upload")),
            Err(error)
                if error.may_have_acted()
                    && self
                        .get(&self.state.address)
                        .await
                        .is_ok_and(|it| it.as_deref() == Some(bytes)) =>
            {
                Ok(())
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Gives the holder, if that is another.
    async fn lock(&self, info: &LockInfo) -> Result<Option<LockInfo>> {
        let Some(Target { address, method }) = &self.lock else { return Ok(None) };
        match self.client.send(method, address, info.to_json().as_bytes()).await {
            Ok(answer) if answer.status() == 200 => Ok(None),
            Ok(answer) => Err(unexpected(&answer, "the lock request")),
            Err(error) => {
                match error.response().filter(|it| matches!(it.status(), 409 | 423)) {
                    Some(answer) => Ok(Some(LockInfo::from_json(answer.bytes()))
                        .filter(|holder| holder.id != info.id)),
                    None => Err(error.into()),
                }
            }
        }
    }

    async fn unlock(&self, info: &LockInfo) -> Result {
        let Some(Target { address, method }) = &self.unlock else { return Ok(()) };
        Ok(self.client.send(method, address, info.to_json().as_bytes()).await.map(drop)?)
    }

    /// Where GitLab has an earlier version, if the state's address is one of GitLab's.
    fn version_address(&self, serial: &str) -> Option<Url> {
        let mut address = self.state.address.clone();
        let segments = Vec::from_iter(self.state.address.path_segments()?);
        let [.., "api", "v4", "projects", _, "terraform", "state", _] = segments[..] else {
            return None;
        };
        address.path_segments_mut().ok()?.extend(["versions", serial]);
        Some(address)
    }

    async fn versions(&self) -> Result<Option<Vec<FileVersion>>> {
        #[derive(Deserialize)]
        struct File {
            serial: u64,
        }
        if self.version_address("0").is_none() {
            return Ok(None);
        }
        let current = self.get(&self.state.address).await?.unwrap_or_default();
        let Ok(File { serial }) = serde_json::from_slice(&current) else { return Ok(None) };
        let Some(address) = self.version_address(&serial.to_string()) else { return Ok(None) };
        let is_served = match self.get(&address).await {
            Err(error) if error.status() == Some(403) => false,
            found => found?.is_some(),
        };
        let version = |serial: u64| FileVersion {
            id: serial.to_string(),
            time: FileVersion::UNKNOWN_TIME,
            user: None,
        };
        Ok(is_served
            .then(|| (serial.saturating_sub(MOST_VERSIONS)..=serial).map(version).collect()))
    }
}

fn unexpected(answer: &Response, what: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "The state server responded with {} to {what}, which Terraform's protocol does not allow",
        answer.status()
    ))
}

struct Store(Arc<Backend>);

impl FileStore for Store {
    fn location(&self, _: &str) -> String {
        let mut address = without_login(&self.0.state.address);
        // A query may choose the state, and may hold a token.
        let query = address.query().map(|it| format!("({})", hex::encode(&Md5::digest(it)[..4])));
        address.set_query(query.as_deref());
        address.into()
    }

    fn workspaces(&self) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::new())
    }

    fn resolve_workspace(&self, selected: &str) -> Result<String> {
        match selected {
            DEFAULT_WORKSPACE => Ok(selected.into()),
            _ => Err(Diagnostic::error(format!(
                "The backend `http` has no workspaces, so it cannot store the workspace {selected:?}"
            ))
            .help("use the default workspace, and give each state its own `address`")),
        }
    }

    fn get(&self, _: &str) -> Result<Option<StoredFile>> {
        let bytes = block_on(async { Ok(self.0.get(&self.0.state.address).await?) })?;
        Ok(bytes.map(|bytes| StoredFile { bytes, tag: None }))
    }

    fn try_lock(&self, _: &str, info: &LockInfo) -> Result<Attempt> {
        Ok(match block_on(self.0.lock(info))? {
            Some(holder) => Attempt::HeldBy(holder),
            None => Attempt::Locked(Box::new(Lock { backend: self.0.clone(), info: info.clone() })),
        })
    }

    fn lock_holder(&self, _: &str) -> Result<Option<LockInfo>> {
        Ok(None)
    }

    fn tells_lock_holder(&self) -> bool {
        self.0.lock.is_none()
    }

    fn force_unlock(&self, _: &str, id: &str) -> Result {
        if self.0.unlock.is_none() {
            return Err(Diagnostic::error("The backend `http` has no `unlock_address`"));
        }
        block_on(self.0.unlock(&LockInfo { id: id.into(), ..LockInfo::default() }))
    }

    fn versions(&self, _: &str) -> Result<Option<Vec<FileVersion>>> {
        block_on(self.0.versions())
    }

    fn get_version(&self, _: &str, id: &str) -> Result<Option<Vec<u8>>> {
        let Some(address) = self.0.version_address(id) else { return Ok(None) };
        block_on(async { Ok(self.0.get(&address).await?) })
    }
}

struct Lock {
    backend: Arc<Backend>,
    info: LockInfo,
}

impl FileLock for Lock {
    fn id(&self) -> String {
        self.info.id.clone()
    }

    fn put(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        block_on(self.backend.put(upload.bytes, &self.info.id)).map(|()| None)
    }

    fn delete(&mut self) -> Result {
        Err(Diagnostic::error("The default workspace cannot be deleted"))
    }

    fn unlock(self: Box<Self>) -> Result {
        match self.backend.lock {
            Some(_) => block_on(self.backend.unlock(&self.info)),
            None => Ok(()),
        }
    }
}
