//! Finding a host's API, signing in to it, and its JSON:API documents.

use std::time::Duration;

use async_trait::async_trait;
use esker_backend_signing::{Unsigned, retry, send};
use esker_http::{Endpoint, Error, Http, Method, Request, Response, Retry, Service};
use esker_install::KnownHost;
use esker_store::Result;
use esker_value::{Diagnostic, Environment};
use serde_json::Value as Json;
use tokio::sync::OnceCell;
use url::Url;

const NAME: &str = "HCP Terraform";
const SERVICE: &str = "tfe.v2";
const MEDIA_TYPE: &str = "application/vnd.api+json";

/// It signs in with its first request.
pub struct Api {
    http: Http,
    pub host: String,
    /// That of the settings.
    token: Option<String>,
    session: OnceCell<Session>,
}

struct Session {
    base: Url,
    token: String,
}

impl Api {
    pub fn new(environment: &Environment, host: String, token: Option<String>) -> Self {
        Self { http: Http::new(environment), host, token, session: OnceCell::new() }
    }

    pub async fn request(&self, method: Method, path: &[&str]) -> Result<Request> {
        let endpoint = Endpoint::parse(
            self.session().await?.base.as_str(),
            "The address of HCP Terraform's API",
        )?;
        let request = endpoint.request(method, path).header("Accept", MEDIA_TYPE);
        Ok(request.header("Content-Type", MEDIA_TYPE))
    }

    pub async fn send(&self, request: &Request) -> Result<Response, Error> {
        send(&self.http, self.session().await?, request).await
    }

    /// The document's `data`. The service answers 404 both for what is absent and for what the token
    /// may not see.
    pub async fn get(&self, path: &[&str]) -> Result<Option<Json>> {
        match self.send(&self.request(Method::GET, path).await?).await {
            Err(error) if error.status() == Some(404) => Ok(None),
            answer => Ok(Some(answer?.json::<Json>()?["data"].take())),
        }
    }

    pub async fn post(&self, path: &[&str], body: Option<Json>) -> Result<Json, Error> {
        let request = self.request(Method::POST, path).await?;
        let request = body.iter().fold(request, |it, body| it.json(MEDIA_TYPE, body).large());
        let answer = self.send(&request).await?;
        Ok(if answer.status() == 204 { Json::Null } else { answer.json::<Json>()?["data"].take() })
    }

    /// The items of all pages.
    pub async fn list(&self, path: &[&str], query: &[(String, String)]) -> Result<Vec<Json>> {
        let first = self.request(Method::GET, path).await?.query("page[size]", "100");
        let first = query.iter().fold(first, |request, (name, value)| request.query(name, value));
        let page = |request: &Request, response: &Response| {
            let mut document: Json = response.json()?;
            let next = document["meta"]["pagination"]["next-page"].as_u64();
            let items = document["data"].as_array_mut().map(std::mem::take).unwrap_or_default();
            Ok((items, next.map(|it| request.clone().query("page[number]", &it.to_string()))))
        };
        Ok(self.http.pages(self.session().await?, first, page).await?)
    }

    /// `address` is one that the API gave.
    pub async fn download(&self, address: &Json) -> Result<Vec<u8>> {
        let session = self.session().await?;
        Ok(self.http.get(session, session.resolve(address)?).await?.1.bytes().into())
    }

    pub async fn upload(&self, address: &Json, bytes: &[u8]) -> Result<(), Error> {
        let request = Request::to(Method::PUT, self.session().await?.resolve(address)?);
        self.send(&request.header("Content-Type", "application/octet-stream").bytes(bytes.into()))
            .await
            .map(drop)
    }

    async fn session(&self) -> Result<&Session> {
        self.session.get_or_try_init(|| self.sign_in()).await
    }

    async fn sign_in(&self) -> Result<Session> {
        let (host, known) =
            (&self.host, KnownHost::find(self.http.environment(), &self.host, SERVICE)?);
        let token = self.token.clone().or(known.token).ok_or_else(|| {
            let variable = host.replace('-', "__").replace('.', "_");
            Diagnostic::error(format!("There is no token for {host}"))
                .help(format!("run `esker login {host}`, or set TF_TOKEN_{variable}"))
        })?;
        if let Some(address) = known.service {
            return Ok(Session { base: address.parse()?, token });
        }
        let address = format!("https://{host}/.well-known/terraform.json").parse()?;
        let (address, answer) = self.http.get(&Unsigned(NAME), address).await?;
        let base = answer.json::<Json>()?[SERVICE].as_str().and_then(|it| address.join(it).ok());
        let base = base.filter(|it| it.scheme() == "https");
        Ok(Session {
            base: base.ok_or_else(|| {
                Diagnostic::error(format!("{host} does not offer the service `{SERVICE}`"))
            })?,
            token,
        })
    }
}

impl Session {
    fn resolve(&self, address: &Json) -> Result<Url> {
        let url = address.as_str().and_then(|it| self.base.join(it).ok());
        url.filter(|it| ["https", self.base.scheme()].contains(&it.scheme())).ok_or_else(|| {
            Diagnostic::error(format!("{NAME} returned no valid download URL for the state file"))
        })
    }
}

#[async_trait]
impl Service for Session {
    fn name(&self) -> &'static str {
        NAME
    }

    /// An address on another host is signed, so it gets no token and its path is a secret.
    async fn authorize(&self, request: Request) -> Result<Request> {
        let is_file = request.header_value("Accept").is_none();
        let request = if is_file { request.large().unnamed() } else { request };
        Ok(if request.url().origin() == self.base.origin() {
            request.bearer(&self.token)
        } else {
            request
        })
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        let reset = response.header("X-RateLimit-Reset").filter(|_| response.status() == 429);
        let wait = reset.and_then(|it| Duration::try_from_secs_f64(it.parse().ok()?).ok());
        retry(request, response).map(|usual| Retry { wait: wait.or(usual.wait), ..usual })
    }

    fn message(&self, response: &Response) -> String {
        message(response)
    }
}

pub fn message(response: &Response) -> String {
    let document = response.json::<Json>().unwrap_or_default();
    let errors = document["errors"].as_array().into_iter().flatten();
    let parts = errors.flat_map(|it| [it, &it["title"], &it["detail"]]).filter_map(Json::as_str);
    Vec::from_iter(parts).join(": ")
}

/// Whether the service's refusal has these words, by which its own client tells the cases apart.
pub fn says(error: &Error, words: &str) -> bool {
    error.response().is_some_and(|it| message(it).contains(words))
}
