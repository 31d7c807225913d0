//! Blob storage and the services that give out tokens, at one address. It checks no signature.
//! Each token that it gives out is named after how it was obtained.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_simulator::{Request, Response, Service};
use serde_json::json;

#[derive(Default)]
pub struct Azure {
    /// The container `states`.
    pub blobs: BTreeMap<String, Blob>,
    pub keeps_versions: bool,
}

#[derive(Default)]
pub struct Blob {
    /// The contents after each change, of the metadata too. Their number is the ETag.
    pub versions: Vec<Vec<u8>>,
    pub metadata: BTreeMap<String, String>,
    pub lease: Option<String>,
    pub snapshots: usize,
}

pub fn refusal(status: u16, code: &str) -> Response {
    let body = format!("\u{feff}<Error><Code>{code}</Code><Message>No.</Message></Error>");
    Response::text(status, body).header("x-ms-error-code", code)
}

impl Service for Azure {
    fn handle(&mut self, request: &Request) -> Response {
        let here = format!("http://{}/", request.header("host").unwrap());
        let bearer = request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let parameter = |name| request.parameter(name).unwrap_or_default();
        let account = "/subscriptions/sub/resourceGroups/group/providers/Microsoft.Storage/storageAccounts/account";
        let answer = match (request.method.as_str(), request.path()) {
            ("GET", "/metadata/endpoints") => json!({
                "resourceManager": here,
                "authentication": { "loginEndpoint": here },
                "suffixes": { "storage": "storage.invalid" },
            }),
            ("POST", "/tenant/oauth2/v2.0/token") => {
                let form: BTreeMap<_, _> = request.form().into_iter().collect();
                let assertion = form.get("client_assertion_type").and(form.get("client_assertion"));
                let proof = form.get("client_secret").or(assertion).unwrap();
                if proof == "hunter2" {
                    return Response::json(
                        401,
                        &json!({ "error_description": format!("Not {proof}.") }),
                    );
                }
                json!({ "access_token": format!("{proof} {}", form["scope"]), "expires_in": 3599 })
            }
            ("GET", "/github") if bearer == Some("job") => {
                json!({ "value": parameter("audience") })
            }
            ("POST", "/devops") if bearer == Some("job") => {
                json!({ "oidcToken": parameter("serviceConnectionId") })
            }
            ("GET", "/managed")
                if request.header("metadata") == Some("true")
                    || request.header("x-identity-header") == Some("app") =>
            {
                let token = format!("{} {}", parameter("api-version"), parameter("resource"));
                json!({ "access_token": token, "expires_on": "4102444800" })
            }
            ("GET", path) if path == account && bearer.is_some() => {
                json!({ "properties": { "primaryEndpoints": { "blob": here } } })
            }
            ("POST", path) if path == format!("{account}/listKeys") && bearer.is_some() => {
                json!({ "keys": [{ "value": "a2V5", "permissions": "FULL" }] })
            }
            _ => return self.storage(request),
        };
        Response::json(200, &answer)
    }
}

impl Azure {
    fn storage(&mut self, request: &Request) -> Response {
        let (segments, part) = (request.segments(), request.parameter("comp"));
        if segments[0] != "states" {
            return refusal(404, "ContainerNotFound");
        }
        let (name, method) = (segments[1..].join("/"), request.method.as_str());
        if name.is_empty() {
            return self.list(request);
        }
        if method == "PUT" && part.is_none() {
            self.blobs.entry(name.clone()).or_default();
        }
        let Some(blob) = self.blobs.get_mut(&name) else { return refusal(404, "BlobNotFound") };
        let (lease, tag) = (request.header("x-ms-lease-id"), blob.versions.len().to_string());
        if let Some(action) = request.header("x-ms-lease-action") {
            let id = request.header("x-ms-proposed-lease-id").or(lease);
            match (action, blob.lease.as_deref()) {
                ("acquire", held) if held.is_none() || held == id => {
                    blob.lease = id.map(Into::into)
                }
                ("acquire", _) => return refusal(409, "LeaseAlreadyPresent"),
                (_, held) if held == id => blob.lease = None,
                _ => return refusal(409, "LeaseIdMismatchWithLeaseOperation"),
            }
            return Response::empty(200);
        }
        if matches!(method, "GET" | "HEAD") {
            let version = request
                .parameter("versionid")
                .map_or(blob.versions.len() - 1, |it| it.parse().unwrap());
            let mut response =
                Response { body: blob.versions[version].clone(), ..Response::empty(200) }
                    .header("etag", tag)
                    .header(
                        "x-ms-lease-status",
                        if blob.lease.is_some() { "locked" } else { "unlocked" },
                    );
            if let Some(info) = blob.metadata.get("terraformlockid") {
                response = response.header("x-ms-meta-terraformlockid", info);
            }
            return response;
        }
        match (blob.lease.as_deref(), lease) {
            (Some(_), None) => return refusal(412, "LeaseIdMissing"),
            (None, Some(_)) => return refusal(412, "LeaseNotPresentWithBlobOperation"),
            (held, _) if held != lease => return refusal(412, "LeaseIdMismatchWithBlobOperation"),
            _ if request.header("if-match").is_some_and(|it| it != tag) => {
                return refusal(412, "ConditionNotMet");
            }
            _ if request.header("if-none-match").is_some() && tag != "0" => {
                return refusal(409, "BlobAlreadyExists");
            }
            _ => {}
        }
        let contents = match (method, part.as_deref()) {
            ("DELETE", _) => {
                self.blobs.remove(&name);
                return Response::empty(202);
            }
            (_, Some("snapshot")) => {
                blob.snapshots += 1;
                return Response::empty(201);
            }
            (_, Some(_)) => blob.versions.last().unwrap().clone(),
            (_, None) => request.body.clone(),
        };
        blob.versions.push(contents);
        let metadata = request
            .headers
            .iter()
            .filter_map(|it| Some((it.0.strip_prefix("x-ms-meta-")?.into(), it.1.clone())));
        blob.metadata = metadata.collect();
        Response::empty(201).header("etag", blob.versions.len())
    }

    /// One blob on each page. Its contents stand in for its MD5.
    fn list(&self, request: &Request) -> Response {
        let parameter = |name| request.parameter(name).unwrap_or_default();
        let (prefix, marker) = (parameter("prefix"), parameter("marker"));
        let mut blobs = self.blobs.iter().filter(|it| it.0.starts_with(&prefix) && *it.0 >= marker);
        let mut entries = String::new();
        if let Some((name, blob)) = blobs.next() {
            let lists_versions = self.keeps_versions && parameter("include").contains("versions");
            let metadata: String =
                blob.metadata.iter().map(|(name, it)| format!("<{name}>{it}</{name}>")).collect();
            let first = if lists_versions { 0 } else { blob.versions.len() - 1 };
            for (n, bytes) in blob.versions.iter().enumerate().skip(first) {
                let id = if lists_versions {
                    format!("<VersionId>{n:02}</VersionId>")
                } else {
                    String::new()
                };
                let (length, hash) = (bytes.len(), BASE64_STANDARD.encode(bytes));
                entries += &format!(
                    "<Blob><Name>{name}</Name>{id}<Properties><Last-Modified>Thu, 01 Jan 1970 00:00:{n:02} GMT</Last-Modified>\
                     <Content-Length>{length}</Content-Length><Content-MD5>{hash}</Content-MD5></Properties>\
                     <Metadata>{metadata}</Metadata></Blob>"
                );
            }
        }
        let next = blobs.next().map_or("", |it| it.0.as_str());
        Response::text(
            200,
            format!(
                "\u{feff}<EnumerationResults><Blobs>{entries}</Blobs><NextMarker>{next}</NextMarker></EnumerationResults>"
            ),
        )
    }
}
