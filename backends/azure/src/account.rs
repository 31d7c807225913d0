//! A storage account: where it is, and how a request to it is authorized.

use std::collections::BTreeMap;
use std::time::SystemTime;

use async_trait::async_trait;
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use esker_backend_signing::{Cached, Expiring, Unsigned, retry, send};
use esker_http::{Endpoint, Error, Http, Method, Request, Response, Retry, Service};
use esker_store::{Result, Settings};
use esker_value::Diagnostic;
use serde::Deserialize;
use serde_json::Value;
use url::form_urlencoded;

use crate::cloud::{Cloud, CloudSource};
use crate::identity::Identity;

const API_VERSION: &str = "2021-12-02";
const STORAGE: &str = "https://storage.azure.com";
/// The headers whose values a signature covers, in its order.
const SIGNED: [&str; 11] = [
    "content-encoding",
    "content-language",
    "content-length",
    "content-md5",
    "content-type",
    "date",
    "if-modified-since",
    "if-match",
    "if-none-match",
    "if-unmodified-since",
    "range",
];

enum Access {
    Key(String),
    Sas(String),
    /// The identity's token goes with each request.
    Token,
    /// The identity only fetches the account's key.
    ListedKey,
}

pub struct Account {
    pub name: String,
    pub cloud_source: CloudSource,
    http: Http,
    access: Access,
    identity: Identity,
    resource_group: String,
    looks_up_endpoint: bool,
    cloud: Cached<Cloud>,
    endpoint: Cached<Endpoint>,
    manager_token: Cached<String>,
    /// The token or the listed key.
    secret: Cached<String>,
}

impl Account {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        let name = settings.required("storage_account_name", &[])?;
        if !name.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(
                settings.invalid("storage_account_name", "it may contain only letters and digits")
            );
        }
        let key = settings.text("access_key", &["ARM_ACCESS_KEY"])?;
        let sas = settings.text("sas_token", &["ARM_SAS_TOKEN"])?;
        let uses_token = settings.flag("use_azuread_auth", &["ARM_USE_AZUREAD"])? == Some(true);
        let access = match (key, sas) {
            (Some(key), _) => Access::Key(key),
            (None, Some(sas)) => Access::Sas(sas.trim().trim_start_matches('?').into()),
            (None, None) if uses_token => Access::Token,
            (None, None) => Access::ListedKey,
        };
        let looks_up_endpoint =
            settings.flag("lookup_blob_endpoint", &["ARM_USE_DNS_ZONE_ENDPOINT"])? == Some(true);
        let resource_group = match looks_up_endpoint || matches!(access, Access::ListedKey) {
            true => settings.required("resource_group_name", &[])?,
            false => settings.text("resource_group_name", &[])?.unwrap_or_default(),
        };
        // Terraform and OpenTofu ignore the first. Esker has time-outs of its own.
        settings.text("endpoint", &[])?;
        settings.number("timeout_seconds", &[])?;
        Ok(Self {
            cloud_source: CloudSource::new(settings)?,
            identity: Identity::new(settings)?,
            http: Http::new(settings.environment()),
            cloud: Cached::default(),
            endpoint: Cached::default(),
            manager_token: Cached::default(),
            secret: Cached::default(),
            name,
            access,
            resource_group,
            looks_up_endpoint,
        })
    }

    /// The address of the account's blobs.
    pub async fn endpoint(&self) -> Result<Endpoint> {
        let find = async {
            let address = match self.looks_up_endpoint {
                true => {
                    let account = self.manage(Method::GET, &[]).await?;
                    account["properties"]["primaryEndpoints"]["blob"]
                        .as_str()
                        .unwrap_or_default()
                        .into()
                }
                false => {
                    format!("https://{}.blob.{}", self.name, self.cloud().await?.storage_suffix)
                }
            };
            Endpoint::parse(&address, "The storage account's blob endpoint").map(Expiring::never)
        };
        self.endpoint.get(find).await
    }

    pub async fn send(&self, request: &Request) -> Result<Response, Error> {
        send(&self.http, self, request).await
    }

    async fn cloud(&self) -> Result<Cloud> {
        self.cloud
            .get(async { self.cloud_source.resolve(&self.http).await.map(Expiring::never) })
            .await
    }

    async fn token(&self, resource: &str) -> Result<Expiring<String>> {
        self.identity.token(&self.http, &self.cloud().await?.login, resource).await
    }

    /// Asks Azure Resource Manager about the account.
    async fn manage(&self, method: Method, action: &[&str]) -> Result<Value> {
        let manager = self.cloud().await?.manager;
        let token = self.manager_token.get(self.token(&manager.to_string())).await?;
        let subscription = self.identity.subscription().await?;
        let group = ["subscriptions", &subscription, "resourceGroups", &self.resource_group];
        let account = ["providers", "Microsoft.Storage", "storageAccounts", &self.name];
        let request = manager.request(method, &[&group[..], &account[..], action].concat());
        let request = request.query("api-version", "2023-01-01").bearer(&token).repeatable(true);
        Ok(send(&self.http, &Unsigned("Azure Resource Manager"), &request).await?.json()?)
    }

    async fn listed_key(&self) -> Result<Expiring<String>> {
        let answer = self.manage(Method::POST, &["listKeys"]).await?;
        let may_write = |key: &&Value| {
            key["permissions"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("full"))
        };
        let key = answer["keys"]
            .as_array()
            .and_then(|keys| keys.iter().find(may_write)?["value"].as_str());
        key.map(|key| Expiring::never(key.into())).ok_or_else(|| {
            Diagnostic::error(format!(
                "Azure returned no access key for the storage account `{}`",
                self.name
            ))
        })
    }

    fn signed(&self, request: Request, key: &str) -> Result<Request> {
        let key = BASE64_STANDARD.decode(key.trim());
        let key = key.map_err(|_| {
            Diagnostic::error("The storage account's access key is not valid base64")
        })?;
        let text = text_to_sign(&request, &self.name);
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes());
        let signature = BASE64_STANDARD.encode(signature);
        Ok(request
            .header("authorization", format!("SharedKey {}:{signature}", self.name))
            .conceal(&signature))
    }
}

#[async_trait]
impl Service for Account {
    fn name(&self) -> &'static str {
        "Azure Storage"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        let now = httpdate::fmt_http_date(SystemTime::now());
        let request = request.header("x-ms-version", API_VERSION).header("x-ms-date", now);
        match &self.access {
            Access::Key(key) => self.signed(request, key),
            Access::ListedKey => self.signed(request, &self.secret.get(self.listed_key()).await?),
            Access::Token => Ok(request.bearer(&self.secret.get(self.token(STORAGE)).await?)),
            Access::Sas(sas) => Ok(with_sas(&request, sas)),
        }
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        // A token may have been revoked, and a key rotated.
        let is_refused = response.status() == 401
            || response.header("x-ms-error-code") == Some("AuthenticationFailed");
        if is_refused && matches!(self.access, Access::Token | Access::ListedKey) {
            self.secret.forget();
            return Some(Retry { wait: None, most: 1 });
        }
        retry(request, response)
    }

    /// The rest of the answer is left out, as it may repeat the request's headers.
    fn message(&self, response: &Response) -> String {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Problem {
            message: String,
        }
        let problem: Problem =
            quick_xml::de::from_str(response.text().trim_start_matches('\u{feff}'))
                .unwrap_or_default();
        let code = response.header("x-ms-error-code").unwrap_or_default();
        format!("{code}: {}", problem.message.lines().next().unwrap_or_default())
            .trim_matches([':', ' '])
            .into()
    }
}

/// A copy of the request whose errors leave out the query, which now holds the token.
fn with_sas(request: &Request, sas: &str) -> Request {
    let mut url = request.url().clone();
    url.set_query(Some(&request.url().query().map_or(sas.into(), |own| format!("{own}&{sas}"))));
    let mut copy = Request::to(request.method().clone(), url).bytes(request.body().into()).large();
    for (name, value) in request.headers() {
        copy = copy.header(name, value);
    }
    let signatures = form_urlencoded::parse(sas.as_bytes()).filter(|(name, _)| name == "sig");
    signatures.fold(copy, |copy, (_, signature)| copy.conceal(&signature))
}

fn text_to_sign(request: &Request, account: &str) -> String {
    let length = request.body().len();
    let mut lines = vec![request.method().to_string()];
    lines.extend(SIGNED.map(|name| match name {
        "content-length" if length > 0 => length.to_string(),
        _ => request.header_value(name).unwrap_or_default().into(),
    }));
    let own = request.headers().iter().map(|(name, value)| (name.to_lowercase(), value));
    let mut own: Vec<_> = own.filter(|(name, _)| name.starts_with("x-ms-")).collect();
    // Azure sorts `_` before the digits.
    own.sort_by_key(|(name, _)| name.replace('_', "."));
    lines.extend(own.iter().map(|(name, value)| format!("{name}:{}", value.trim())));
    lines.push(format!("/{account}{}", request.url().path()));
    let query: BTreeMap<_, _> = request.url().query_pairs().collect();
    lines.extend(query.iter().map(|(name, value)| format!("{name}:{value}")));
    lines.join("\n")
}
