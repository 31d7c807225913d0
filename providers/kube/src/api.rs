//! The calls for one object.

use esker_http::{Error, Method, Request};
use esker_provider::Diagnostic;
use esker_value::Value;
use serde_json::{Value as Json, json};

use crate::access::{Access, is_misfit};
use crate::kind::{Kind, part};
use crate::ownership::MANAGER;

pub struct Remote<'a> {
    pub access: &'a Access,
    pub kind: &'a Kind,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

/// The `Status` in which the server explains a refusal, or null.
/// JSON is YAML, except that YAML refuses some characters, and takes others for line breaks.
fn as_yaml(manifest: &Json) -> Vec<u8> {
    let mut text = String::new();
    for c in manifest.to_string().chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => text += &format!("\\u{:04x}", c as u32),
            _ => text.push(c),
        }
    }
    text.into()
}

fn status(error: &Error) -> Json {
    error.response().and_then(|response| response.json().ok()).unwrap_or_default()
}

impl<'a> Remote<'a> {
    pub fn of(access: &'a Access, kind: &'a Kind, object: &'a Value) -> Self {
        let [namespace, name] =
            ["namespace", "name"].map(|it| part(object, &["metadata", it]).as_str());
        Self { access, kind, namespace, name: name.unwrap_or_default() }
    }

    fn request(&self, method: Method) -> Request {
        let Kind { group, version, plural, .. } = self.kind;
        let within = self.namespace.map(|namespace| ["namespaces", namespace]);
        // With no name, this would be a call for all objects. A dot has it refused.
        let name = if self.name.is_empty() { "." } else { self.name };
        let path = ["apis", group, version].into_iter().chain(within.into_iter().flatten());
        let path: Vec<&str> = path.chain([&**plural, name]).collect();
        self.access.server.request(method, &path).header("Accept", "application/json")
    }

    /// `None` if the object is not there. A server that lacks the whole kind answers in plain text.
    async fn unless_gone(&self, request: Request) -> Result<Option<Json>, Diagnostic> {
        match self.access.send(&request).await {
            Ok(response) => Ok(Some(response.json()?)),
            Err(error) if error.status() != Some(404) => Err(error.into()),
            Err(error) if status(&error)["details"]["name"] == self.name => Ok(None),
            Err(_) => {
                let Kind { name, group, version, .. } = self.kind;
                Err(Diagnostic::error(format!("The cluster does not serve {name} in {group}/{version}"))
                    .help("check the context, and install the CRD; to remove an object from the state, use `esker state rm`"))
            }
        }
    }

    pub async fn get(&self) -> Result<Option<Json>, Diagnostic> {
        self.unless_gone(self.request(Method::GET)).await
    }

    /// With a `uid`, it never touches or makes another object of the same name.
    pub async fn apply(
        &self,
        manifest: &Json,
        uid: Option<&str>,
        forces: bool,
    ) -> Result<Json, Error> {
        let mut body = manifest.clone();
        body["apiVersion"] = format!("{}/{}", self.kind.group, self.kind.version).into();
        body["kind"] = self.kind.name.as_str().into();
        if let Some(uid) = uid {
            body["metadata"]["uid"] = uid.into();
        }
        let request = (self.request(Method::PATCH).query("fieldManager", MANAGER))
            .query("force", &forces.to_string())
            .header("Content-Type", "application/apply-patch+yaml")
            .bytes(as_yaml(&body))
            .repeatable(true);
        self.access.send(&request).await?.json()
    }

    pub async fn delete(&self, uid: &str) -> Result<(), Diagnostic> {
        let body = json!({ "preconditions": { "uid": uid }, "propagationPolicy": "Background" });
        self.unless_gone(self.request(Method::DELETE).json("application/json", &body))
            .await
            .map(drop)
    }

    /// Points a refused apply at the attribute that the server names.
    pub fn explain(&self, error: Error) -> Diagnostic {
        let (status, is_misfit) = (status(&error), error.response().is_some_and(is_misfit));
        let (cause, mut problem) = (&status["details"]["causes"][0], Diagnostic::from(error));
        problem.path = cause["field"].as_str().map(|field| self.kind.path_of(field));
        match cause["reason"].as_str() {
            Some("FieldManagerConflict") => {
                problem.help("remove the field from the configuration to leave it to the other field manager, or set `force_conflicts = true`")
            }
            _ if is_misfit => problem.help("the cluster's CRD differs from the one in `crds`"),
            _ => problem,
        }
    }
}
