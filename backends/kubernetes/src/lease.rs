//! The Lease that locks a state. It stays when the lock ends, with no holder.

use std::sync::Arc;

use esker_store::{LockInfo, Result};
use serde_json::{Value as Json, json};

use crate::namespace::{Kind, Namespace};

const INFO: &str = "app.terraform.io/lock-info";
/// How often another program may change the Lease in between, before Esker gives up.
const ROUNDS: usize = 5;

pub struct Lease {
    namespace: Arc<Namespace>,
    name: String,
    labels: Json,
}

impl Lease {
    pub fn new(namespace: Arc<Namespace>, secret: &str, labels: Json) -> Self {
        Self { namespace, name: format!("lock-{secret}"), labels }
    }

    pub async fn holder(&self) -> Result<Option<LockInfo>> {
        Ok(self.namespace.get(Kind::Lease, &self.name).await?.as_ref().and_then(holder_of))
    }

    /// Gives the holder, if that is another.
    pub async fn take(&self, info: &LockInfo) -> Result<Option<LockInfo>> {
        let holder = self.change(None, Some(info)).await?;
        Ok(holder.map_or(Some(LockInfo::default()), |it| (it.id != info.id).then_some(it)))
    }

    /// Gives the holder, if that is not `id`.
    pub async fn release(&self, id: &str) -> Result<Option<LockInfo>> {
        self.change(Some(id), None).await
    }

    pub async fn delete(&self) -> Result {
        self.namespace.delete(Kind::Lease, &self.name).await.map(drop)
    }

    /// Hands the Lease on if `from` has it, and gives whoever has it then.
    async fn change(&self, from: Option<&str>, to: Option<&LockInfo>) -> Result<Option<LockInfo>> {
        let mut rounds = 0;
        loop {
            let mut lease = self.namespace.get(Kind::Lease, &self.name).await?.unwrap_or_else(|| {
                json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": self.name, "labels": self.labels}})
            });
            let holder = holder_of(&lease);
            if holder.as_ref().map(|it| it.id.as_str()) != from {
                return Ok(holder);
            }
            lease["spec"]["holderIdentity"] = json!(to.map(|it| &it.id));
            lease["metadata"]["annotations"][INFO] = json!(to.map(LockInfo::to_json));
            lease["metadata"]["annotations"]
                .as_object_mut()
                .into_iter()
                .for_each(|all| all.retain(|_, it| !it.is_null()));
            match self.namespace.save(Kind::Lease, &lease).await {
                Err(error)
                    if rounds < ROUNDS
                        && (error.status() == Some(409) || error.may_have_acted()) =>
                {
                    rounds += 1
                }
                outcome => return Ok(outcome.map(|_| to.cloned())?),
            }
        }
    }
}

fn holder_of(lease: &Json) -> Option<LockInfo> {
    let id = lease["spec"]["holderIdentity"].as_str()?.into();
    let info = lease["metadata"]["annotations"][INFO].as_str().unwrap_or_default();
    Some(LockInfo { id, ..LockInfo::from_json(info.as_bytes()) })
}
