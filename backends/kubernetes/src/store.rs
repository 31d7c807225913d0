//! A Secret and a Lease for each workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_backend_signing::{Uploads, Written};
use esker_kube::Access;
use esker_store::{
    Attempt, FileLock, FileStore, LockInfo, Result, Settings, StoredFile, Upload, block_on,
};
use esker_value::Diagnostic;
use serde_json::{Value as Json, json};

use crate::lease::Lease;
use crate::namespace::{Kind, Namespace};
use crate::secret::Secret;
use crate::sign_in;

const SUFFIX_LABEL: &str = "tfstateSecretSuffix";
const WORKSPACE_LABEL: &str = "tfstateWorkspace";

pub fn open(mut settings: Settings) -> Result<Arc<dyn FileStore>> {
    let (suffix, labels) = (settings.required("secret_suffix", &[])?, settings.map("labels")?);
    let name = settings.text("namespace", &["KUBE_NAMESPACE"])?.unwrap_or("default".into());
    let (choice, environment) = (sign_in::choice(&mut settings)?, settings.environment().clone());
    settings.finish()?;
    let namespace = Arc::new(Namespace::new(Access::new(&environment, choice)?, name));
    Ok(Arc::new(Store { namespace, suffix, labels }))
}

struct Store {
    namespace: Arc<Namespace>,
    suffix: String,
    labels: BTreeMap<String, String>,
}

impl Store {
    fn name(&self, workspace: &str) -> String {
        format!("tfstate-{workspace}-{}", self.suffix)
    }

    /// Terraform finds a state's Secrets by all of these.
    fn labels(&self, workspace: &str) -> Json {
        let mut labels = json!({"tfstate": "true", SUFFIX_LABEL: self.suffix, WORKSPACE_LABEL: workspace, "app.kubernetes.io/managed-by": "terraform"});
        self.labels.iter().for_each(|(name, value)| labels[name] = json!(value));
        labels
    }

    fn secret(&self, workspace: &str) -> Secret {
        Secret::new(self.namespace.clone(), self.name(workspace), self.labels(workspace))
    }

    fn lease(&self, workspace: &str) -> Lease {
        Lease::new(self.namespace.clone(), &self.name(workspace), self.labels(workspace))
    }
}

impl FileStore for Store {
    fn location(&self, workspace: &str) -> String {
        self.secret(workspace).location()
    }

    fn workspaces(&self) -> Result<BTreeSet<String>> {
        let secrets = block_on(
            self.namespace
                .list(Kind::Secret, &format!("tfstate=true,{SUFFIX_LABEL}={}", self.suffix)),
        )?;
        Ok(secrets
            .iter()
            .filter_map(|it| it["metadata"]["labels"][WORKSPACE_LABEL].as_str())
            .map(Into::into)
            .collect())
    }

    fn get(&self, workspace: &str) -> Result<Option<StoredFile>> {
        block_on(self.secret(workspace).get())
    }

    fn try_lock(&self, workspace: &str, info: &LockInfo) -> Result<Attempt> {
        let (secret, lease) = (self.secret(workspace), self.lease(workspace));
        Ok(match block_on(lease.take(info))? {
            Some(holder) => Attempt::HeldBy(holder),
            None => Attempt::Locked(Box::new(Lock {
                secret,
                lease,
                id: info.id.clone(),
                uploads: Uploads::default(),
            })),
        })
    }

    fn lock_holder(&self, workspace: &str) -> Result<Option<LockInfo>> {
        block_on(self.lease(workspace).holder())
    }

    fn force_unlock(&self, workspace: &str, id: &str) -> Result {
        let (location, lease) = (self.location(workspace), self.lease(workspace));
        if block_on(lease.holder())?.is_none() {
            return Err(Diagnostic::error(format!("The state in {location} is not locked")));
        }
        block_on(lease.release(id))?.map_or(Ok(()), |holder| {
            Err(Diagnostic::error(format!(
                "The lock on {location} has the ID `{}`, not `{id}`",
                holder.id
            )))
        })
    }
}

struct Lock {
    secret: Secret,
    lease: Lease,
    id: String,
    uploads: Uploads,
}

impl FileLock for Lock {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn put(&mut self, upload: &Upload<'_>) -> Result<Option<String>> {
        let (secret, location) = (&self.secret, &self.secret.location());
        let write = |expected: Option<String>| async move {
            Ok(match secret.put(upload.bytes, expected.as_deref()).await? {
                Some(tag) => Written::Stored(tag),
                None => Written::Refused(Diagnostic::error(format!(
                    "Kubernetes reports a conflict for {location}"
                ))),
            })
        };
        block_on(self.uploads.put(upload, location, write, || secret.get()))
    }

    fn delete(&mut self) -> Result {
        block_on(self.secret.delete())?;
        block_on(self.lease.delete())
    }

    fn unlock(self: Box<Self>) -> Result {
        block_on(self.lease.release(&self.id)).map(drop)
    }
}
