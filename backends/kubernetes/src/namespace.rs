//! The objects of one namespace, as JSON.

use esker_http::{Error, Method, Request};
use esker_kube::Access;
use esker_store::Result;
use serde_json::Value as Json;

#[derive(Clone, Copy)]
pub enum Kind {
    Secret,
    Lease,
}

pub struct Namespace {
    access: Access,
    name: String,
}

impl Namespace {
    pub fn new(access: Access, name: String) -> Self {
        Self { access, name }
    }

    pub fn location(&self, secret: &str) -> String {
        format!("the Secret {}/{secret} at {}", self.name, self.access.server)
    }

    pub async fn get(&self, kind: Kind, name: &str) -> Result<Option<Json>> {
        match self.access.send(&self.request(Method::GET, kind, Some(name))).await {
            Err(error) if is_absent(&error, name) => Ok(None),
            answer => Ok(Some(answer?.json()?)),
        }
    }

    /// The server gives the same answer for a Secret that is absent as for one whose namespace is.
    /// Not everyone may look at a namespace, so any other failure passes.
    pub async fn refuse_absent(&self) -> Result {
        match self
            .access
            .send(
                &self.access.server.request(Method::GET, &["api", "v1", "namespaces", &self.name]),
            )
            .await
        {
            Err(error) if is_absent(&error, &self.name) => Err(error.into()),
            _ => Ok(()),
        }
    }

    pub async fn list(&self, kind: Kind, selector: &str) -> Result<Vec<Json>> {
        let request =
            self.request(Method::GET, kind, None).query("labelSelector", selector).large();
        let mut list: Json = self.access.send(&request).await?.json()?;
        Ok(list["items"].as_array_mut().map(std::mem::take).unwrap_or_default())
    }

    /// Creates an object that has no `resourceVersion`, and otherwise replaces that very version. The
    /// answer is 409 if someone else came first, or if an earlier attempt has succeeded.
    pub async fn save(&self, kind: Kind, object: &Json) -> Result<Json, Error> {
        let metadata = &object["metadata"];
        let request = match metadata["resourceVersion"].is_null() {
            true => self.request(Method::POST, kind, None),
            false => self.request(Method::PUT, kind, metadata["name"].as_str()),
        };
        self.access.send(&request.json("application/json", object).repeatable(true)).await?.json()
    }

    pub async fn delete(&self, kind: Kind, name: &str) -> Result<bool> {
        match self.access.send(&self.request(Method::DELETE, kind, Some(name))).await {
            Err(error) if is_absent(&error, name) => Ok(false),
            answer => Ok(answer.map(|_| true)?),
        }
    }

    fn request(&self, method: Method, kind: Kind, name: Option<&str>) -> Request {
        let mut path = match kind {
            Kind::Secret => vec!["api", "v1", "namespaces", &self.name, "secrets"],
            Kind::Lease => {
                vec!["apis", "coordination.k8s.io", "v1", "namespaces", &self.name, "leases"]
            }
        };
        path.extend(name);
        self.access.server.request(method, &path)
    }
}

/// A proxy's 404 does not name the object.
fn is_absent(error: &Error, name: &str) -> bool {
    let status =
        error.response().filter(|it| it.status() == 404).and_then(|it| it.json::<Json>().ok());
    status.is_some_and(|it| it["reason"] == "NotFound" && it["details"]["name"] == name)
}
