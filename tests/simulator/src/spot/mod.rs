//! Rackspace Spot: its login service and its Kubernetes-style API, on one address.

mod admission;
mod catalog;
mod controllers;
mod kubeconfig;
mod login;
mod store;

use serde_json::{Value as Json, json};

use crate::{Request, Response, Service};
pub use login::{Login, REFRESH_TOKEN};
use store::Store;

/// The namespace of the one organization.
pub const NAMESPACE: &str = "org-demo42";
const ORGANIZATION: &str = "org_Demo42";
const ORGANIZATION_NAME: &str = "demo";
const API_VERSION: &str = "ngpc.rxt.io/v1";

pub struct Spot {
    pub login: Login,
    /// Whether a cloudspace takes its pools with it. Spot's documents do not say.
    pub deletes_pools: bool,
    /// Whether each request moves objects on: cloudspaces become ready, and bids are won.
    pub runs_controllers: bool,
    store: Store,
}

impl Default for Spot {
    fn default() -> Self {
        let mut store = Store::default();
        for (collection, object) in catalog::objects() {
            store.put(collection, object);
        }
        Self { login: Login::default(), deletes_pools: false, runs_controllers: true, store }
    }
}

/// The variables that point the provider at a simulator, and log it in.
pub fn environment(url: &str) -> [(&'static str, &str); 3] {
    [("NGPC_APISERVER", url), ("SPOT_AUTH_URL", url), ("RXTSPOT_TOKEN", REFRESH_TOKEN)]
}

/// The regions and the server classes, as manifests.
pub fn catalog() -> impl Iterator<Item = Json> {
    catalog::objects().map(|(_, object)| object)
}

impl Spot {
    /// The objects of a collection, such as `cloudspaces`, in name order.
    pub fn objects(&self, collection: &str) -> Vec<Json> {
        self.store.all(collection).cloned().collect()
    }

    /// Applies a merge patch with no checks, as a controller may.
    pub fn edit(&mut self, collection: &str, name: &str, patch: &Json) {
        self.store.edit(collection, name, patch);
    }

    /// Deletes an object at once.
    pub fn remove(&mut self, collection: &str, name: &str) {
        self.store.remove(collection, name);
    }

    /// The unknown fields that were dropped from requests, with only a warning.
    pub fn dropped_fields(&self) -> &[String] {
        &self.store.dropped
    }

    fn organizations() -> Response {
        let other = json!({ "id": "org_Other1", "name": "other", "display_name": "Other" });
        let own =
            json!({ "id": ORGANIZATION, "name": ORGANIZATION_NAME, "display_name": "Demo Ltd" });
        Response::json(200, &json!({ "organizations": [other, own] }))
    }

    fn resource(&mut self, request: &Request, path: &[&str]) -> Result<Response, Response> {
        let store = &mut self.store;
        match (request.method.as_str(), path) {
            ("GET", [plural @ ("regions" | "serverclasses")]) => store.list(plural, request),
            ("GET", [plural @ ("regions" | "serverclasses"), name]) => store.get(plural, name),
            (method, ["namespaces", NAMESPACE, plural, rest @ ..])
                if admission::kind(plural).is_some() =>
            {
                match (method, rest) {
                    ("GET", []) => store.list(plural, request),
                    ("POST", []) => store.create(plural, request),
                    ("GET", [name]) => store.get(plural, name),
                    ("PATCH", [name]) => store.patch(plural, name, request),
                    ("DELETE", [name]) => store.delete(plural, name),
                    _ => Err(failure(405, "MethodNotAllowed", "the method is not allowed here")),
                }
            }
            (_, ["namespaces", other, ..]) if *other != NAMESPACE => {
                Err(failure(403, "Forbidden", &format!("no access to the namespace {other:?}")))
            }
            _ => Err(failure(404, "NotFound", "the server could not find the requested resource")),
        }
    }
}

impl Service for Spot {
    fn published_as(&self) -> Option<&'static str> {
        Some("spot")
    }

    fn handle(&mut self, request: &Request) -> Response {
        let segments = request.segments();
        let path: Vec<&str> = segments.iter().map(String::as_str).collect();
        let response = match (request.method.as_str(), &path[..]) {
            ("POST", ["oauth", "token"]) => return self.login.exchange(request),
            ("GET", ["organizer", "auth0clients"]) => return self.login.clients(request),
            ("POST", ["apis", "auth.ngpc.rxt.io", "v1", "generate-kubeconfig"]) => {
                return kubeconfig::generate(self, request);
            }
            _ if !self.login.admits(request) => failure(401, "Unauthorized", "Unauthorized"),
            ("GET", ["apis", "auth.ngpc.rxt.io", "v1", "organizations"]) => Self::organizations(),
            (_, ["apis", "ngpc.rxt.io", "v1", rest @ ..]) => {
                self.resource(request, rest).unwrap_or_else(|refusal| refusal)
            }
            _ => Response::text(404, "404 page not found"),
        };
        self.store.finalize(self.deletes_pools);
        if self.runs_controllers {
            controllers::step(&mut self.store);
        }
        response
    }
}

/// A `Status` that is about no object in particular.
pub fn failure(code: u16, reason: &str, message: &str) -> Response {
    status(code, reason, message, json!({}))
}

fn status(code: u16, reason: &str, message: &str, details: Json) -> Response {
    let body = json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
        "code": code, "reason": reason, "message": message, "details": details,
    });
    Response::json(code, &body)
}

fn name_of(object: &Json) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}
