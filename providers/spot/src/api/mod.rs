//! Spot's API, which is that of a Kubernetes server with custom resources.

mod login;
mod settings;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use esker_http::{Error, Http, Method, Request, Response, Retry, Service};
use esker_provider::{Diagnostic, Environment, Object, Result, async_trait};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::sync::{Mutex, OnceCell};

pub(crate) use login::Identity;
use login::{Login, OAuth};
use settings::Settings;

const GROUP: &str = "ngpc.rxt.io";
const VERSION: &str = "v1";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    CloudSpace,
    SpotNodePool,
    OnDemandNodePool,
    Region,
    ServerClass,
}

impl Kind {
    /// Its `kind`, its collection, and what messages call it.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::CloudSpace => ["CloudSpace", "cloudspaces", "cloudspace"],
            Self::SpotNodePool => ["SpotNodePool", "spotnodepools", "spot node pool"],
            Self::OnDemandNodePool => {
                ["OnDemandNodePool", "ondemandnodepools", "on-demand node pool"]
            }
            Self::Region => ["Region", "regions", "region"],
            Self::ServerClass => ["ServerClass", "serverclasses", "server class"],
        }
    }

    pub fn noun(self) -> &'static str {
        self.names()[2]
    }

    pub fn missing(self, name: &str) -> Diagnostic {
        Diagnostic::error(format!("Spot has no {} named {name:?}", self.noun()))
    }
}

/// An object as the API gives it.
#[derive(Deserialize)]
pub(crate) struct Manifest {
    pub metadata: Metadata,
    pub spec: Json,
    #[serde(default)]
    pub status: Json,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub name: String,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    pub deletion_timestamp: Option<String>,
}

/// A client. It reads its settings, and logs in, at the first request.
pub(crate) struct Api {
    configured_token: Option<String>,
    settings: OnceLock<Result<Settings>>,
    http: Http,
    login: Login,
    /// The regions and the server classes.
    catalogs: [OnceCell<Result<Vec<Manifest>>>; 2],
    /// By name, the pools that were still there when this run deleted their cloudspace. A
    /// replacement's create learns of them only through this. `None` marks a pool that this run
    /// deletes on purpose.
    pub stranded_pools: Mutex<BTreeMap<String, Option<(Kind, Manifest)>>>,
}

impl Api {
    pub fn new(block: &Object, environment: &Environment) -> Result<Self> {
        let (configured_token, http) = (block.get("token")?, Http::new(environment));
        let (settings, login, catalogs, stranded_pools) = Default::default();
        Ok(Self { configured_token, settings, http, login, catalogs, stranded_pools })
    }

    fn settings(&self) -> Result<&Settings> {
        let read = || Settings::read(self.http.environment(), self.configured_token.as_deref());
        self.settings.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    pub fn lacks_token(&self) -> bool {
        self.settings().is_ok_and(|settings| settings.refresh_token().is_err())
    }

    pub async fn identity(&self) -> Result<Arc<Identity>> {
        self.login.identity(&self.http, self.settings()?).await
    }

    /// `None` only where the server says that there is no such object.
    pub async fn find(&self, kind: Kind, name: &str) -> Result<Option<Manifest>> {
        let request = self.request(Method::GET, kind, Some(name)).await?;
        let response = self.unless_gone(&request, name).await?;
        Ok(response.map(|response| response.json()).transpose()?)
    }

    pub async fn get(&self, kind: Kind, name: &str) -> Result<Manifest> {
        self.find(kind, name).await?.ok_or_else(|| kind.missing(name))
    }

    /// `object` has its `metadata.name` and its `spec`.
    pub async fn create(&self, kind: Kind, object: &Json) -> Result<Manifest, Error> {
        let mut body = object.clone();
        body["apiVersion"] = format!("{GROUP}/{VERSION}").into();
        body["kind"] = kind.names()[0].into();
        body["metadata"]["namespace"] = self.identity().await?.namespace().into();
        let request = self.request(Method::POST, kind, None).await?;
        self.http.send(self, &request.json("application/json", &body)).await?.json()
    }

    /// With no `resourceVersion`, a merge patch neither undoes nor conflicts with what Spot's
    /// controllers write.
    pub async fn patch(&self, kind: Kind, name: &str, changes: &Json) -> Result<Manifest> {
        let request = self.request(Method::PATCH, kind, Some(name)).await?.repeatable(true);
        let request = request.json("application/merge-patch+json", &json!({ "spec": changes }));
        Ok(self.http.send(self, &request).await?.json()?)
    }

    /// Says whether there was such an object. It may stay for a while.
    pub async fn delete(&self, kind: Kind, name: &str) -> Result<bool> {
        let request = self.request(Method::DELETE, kind, Some(name)).await?;
        Ok(self.unless_gone(&request, name).await?.is_some())
    }

    /// All regions or all server classes, in name order. They are listed once in a run.
    pub async fn catalog(&self, kind: Kind) -> Result<&[Manifest]> {
        let cell = &self.catalogs[usize::from(kind == Kind::ServerClass)];
        cell.get_or_init(|| self.list(kind)).await.as_deref().map_err(Clone::clone)
    }

    /// The kubeconfig file that Spot writes for a cloudspace. The call changes nothing.
    pub async fn kubeconfig(&self, cloudspace: &str) -> Result<String> {
        let (settings, organization) = (self.settings()?, self.organization_name().await?);
        let secret = settings.refresh_token()?;
        let body = json!({
            "organization_name": organization,
            "cloudspace_name": cloudspace,
            "refresh_token": secret,
        });
        let path = ["apis", "auth.ngpc.rxt.io", VERSION, "generate-kubeconfig"];
        let request = settings.api.request(Method::POST, &path).json("application/json", &body);
        let request = request.repeatable(true).conceal(secret);
        let answer: Json = self.http.send(&OAuth, &request).await?.json()?;
        answer["data"]["kubeconfig"].as_str().map(String::from).ok_or_else(|| {
            Diagnostic::error(format!("Spot's response to {request} contains no kubeconfig"))
        })
    }

    async fn organization_name(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Answer {
            organizations: Vec<Json>,
        }
        let id = self.identity().await?.organization.clone();
        let path = ["apis", "auth.ngpc.rxt.io", VERSION, "organizations"];
        let request = self.settings()?.api.request(Method::GET, &path);
        let Answer { organizations } = self.http.send(self, &request).await?.json()?;
        let own = organizations.iter().find(|organization| organization["id"] == id);
        own.and_then(|own| own["name"].as_str()).map(String::from).ok_or_else(|| {
            Diagnostic::error(format!(
                "Spot's response to {request} does not include the organization {id}"
            ))
        })
    }

    /// The objects of every page, in name order.
    pub async fn list(&self, kind: Kind) -> Result<Vec<Manifest>> {
        #[derive(Deserialize)]
        struct Page {
            items: Vec<Manifest>,
            #[serde(default)]
            metadata: Json,
        }
        let first = self.request(Method::GET, kind, None).await?;
        let pages = self.http.pages(self, first, |request, response| {
            let Page { items, metadata } = response.json()?;
            let next = metadata["continue"].as_str().filter(|token| !token.is_empty());
            Ok((items, next.map(|token| request.clone().query("continue", token))))
        });
        let mut items = pages.await?;
        items.sort_by(|a, b| a.metadata.name.cmp(&b.metadata.name));
        Ok(items)
    }

    async fn request(&self, method: Method, kind: Kind, name: Option<&str>) -> Result<Request> {
        // The path would be that of the collection, and a DELETE would empty it.
        if name == Some("") {
            return Err(Diagnostic::error(format!("The name of the {} is empty", kind.noun())));
        }
        let namespace = self.identity().await?.namespace();
        let mut path = vec!["apis", GROUP, VERSION];
        if !matches!(kind, Kind::Region | Kind::ServerClass) {
            path.extend(["namespaces", &namespace]);
        }
        path.push(kind.names()[1]);
        path.extend(name);
        Ok(self.settings()?.api.request(method, &path).header("Accept", "application/json"))
    }

    async fn unless_gone(&self, request: &Request, name: &str) -> Result<Option<Response>> {
        match self.http.send(self, request).await {
            Err(error) if error.response().is_some_and(|it| says_gone(it, name)) => Ok(None),
            outcome => Ok(Some(outcome?)),
        }
    }
}

/// The `Status` object in an answer, or null.
fn status(response: &Response) -> Json {
    response.json::<Json>().ok().filter(|body| body["kind"] == "Status").unwrap_or_default()
}

/// A proxy's 404 is no `Status`, and that for an unknown collection has details with no name.
fn says_gone(response: &Response, name: &str) -> bool {
    response.status() == 404 && {
        let status = status(response);
        !status.is_null() && status.get("details").is_none_or(|details| details["name"] == name)
    }
}

pub(crate) fn is_name_taken(error: &Error) -> bool {
    error.response().is_some_and(|response| status(response)["reason"] == "AlreadyExists")
}

#[async_trait]
impl Service for Api {
    fn name(&self) -> &'static str {
        "Spot"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(request.bearer(&self.identity().await?.token))
    }

    async fn renew(&self, refused: &Request) -> bool {
        self.login.forget(refused).await;
        true
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        match response.status() {
            408 => Some(Retry::FAILURE),
            409 if status(response)["reason"] == "Conflict" => Some(Retry { wait: None, most: 5 }),
            _ => Retry::usual(request, response),
        }
    }

    fn message(&self, response: &Response) -> String {
        status(response)["message"].as_str().map_or_else(|| response.text(), String::from)
    }
}
