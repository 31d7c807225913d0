//! The connection to the service: its address, its tokens and its JSON:API conventions.

mod document;
pub mod names;
mod pacer;

use std::time::{Duration, Instant};

pub use document::{Document, Record, identifier, related};
use esker_http::{Endpoint, Error, Http, Method, Poll, Request, Response, Retry, Service};
use esker_provider::{Diagnostic, Environment, Object, Result, async_trait};
use serde_json::{Value as Json, json};

use crate::sources::{Sources, Store};

const MEDIA_TYPE: &str = "application/vnd.api+json";
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_JITTER: Duration = Duration::from_millis(300);

pub struct Api {
    endpoint: Endpoint,
    http: Http,
    token: Option<String>,
    pacer: pacer::Pacer,
    found: names::Found,
    pub sources: Sources,
}

impl Api {
    pub fn new(settings: &Object, environment: &Environment) -> Result<Self> {
        let hostname = || Some(format!("https://{}", environment.text("TFE_HOSTNAME")?));
        let (address, origin) = (settings.get::<Option<String>>("address")?)
            .map(|address| (address, "`address`"))
            .or_else(|| Some((environment.text("TFE_ADDRESS")?.into(), "TFE_ADDRESS")))
            .or_else(|| Some((hostname()?, "TFE_HOSTNAME")))
            .unwrap_or(("https://app.terraform.io".into(), "The default address"));
        Ok(Self {
            endpoint: Endpoint::parse(&address, origin)?,
            http: Http::new(environment),
            token: settings.get("token")?,
            pacer: pacer::Pacer::default(),
            found: names::Found::default(),
            sources: Sources::new(settings, environment)?,
        })
    }

    /// `token` is a workspace's attribute of that name, which may be null.
    pub async fn session(&self, token: &Json) -> Result<Session<'_>> {
        let own = match &token["secret_key_ref"] {
            Json::Null => None,
            selector => (self.sources.value(Store::Secrets, selector).await)
                .map_err(|failure| Diagnostic::from(failure).on("token"))?,
        };
        let token = own
            .or_else(|| self.token.clone())
            .or_else(|| self.http.environment().text("TFE_TOKEN").map(String::from));
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let token = token.ok_or_else(|| {
            Diagnostic::error("There is no token for HCP Terraform").help(
                "set `token.secret_key_ref` in the resource, `token` in the provider, or TFE_TOKEN",
            )
        })?;
        Ok(Session { api: self, token })
    }
}

/// The service as one token sees it.
pub struct Session<'a> {
    pub api: &'a Api,
    token: String,
}

/// Why something was not created, as far as is known.
pub struct NotCreated {
    pub error: Error,
    /// It may exist all the same.
    pub is_in_doubt: bool,
}

impl Session<'_> {
    pub fn request(&self, method: Method, path: &[&str]) -> Request {
        let is_repeatable = method != Method::POST;
        let path = [&["api", "v2"], path].concat();
        let request = self.api.endpoint.request(method, &path).repeatable(is_repeatable);
        request.header("Accept", MEDIA_TYPE).header("Content-Type", MEDIA_TYPE)
    }

    pub fn get(&self, path: &[&str]) -> Request {
        self.request(Method::GET, path)
    }

    pub fn write(&self, method: Method, path: &[&str], data: Json) -> Request {
        self.request(method, path).json(MEDIA_TYPE, &json!({ "data": data }))
    }

    pub async fn send(&self, request: &Request) -> Result<Response, Error> {
        self.api.http.send(self, request).await
    }

    /// Sends a request whose answer is one record.
    pub async fn record(&self, request: &Request) -> Result<Record, Error> {
        Ok(self.send(request).await?.json::<Document<Record>>()?.into_record())
    }

    /// The same, with `None` for a 404.
    pub async fn find(&self, request: &Request) -> Result<Option<Record>, Error> {
        unless_absent(self.record(request).await)
    }

    /// The records of every page.
    pub async fn list(&self, request: Request) -> Result<Vec<Record>, Error> {
        let first = request.query("page[size]", "100").query("page[number]", "1");
        let page = |request: &Request, response: &Response| {
            let page = response.json::<Document<Vec<Record>>>()?;
            let next = page.next_page().map(|at| at.to_string());
            Ok((page.data, next.map(|next| request.clone().query("page[number]", &next))))
        };
        self.api.http.pages(self, first, page).await
    }

    /// Sends a POST that must not take effect twice. If its answer is lost, `look` says whether it
    /// took effect, and only if not is it sent again.
    pub async fn create<F: Future<Output = Result<Option<Record>, Error>>>(
        &self,
        request: &Request,
        look: impl Fn() -> F,
    ) -> Result<Record, NotCreated> {
        let refused = |error| NotCreated { error, is_in_doubt: false };
        let mut pauses = Poll::doubling(
            self.api.http.environment(),
            SHORTEST_WAIT,
            Duration::from_secs(1),
            Duration::MAX,
        )
        .map_err(|error| refused(error.into()))?;
        let mut retries = 0;
        loop {
            let error = match self.record(request).await {
                Ok(record) => return Ok(record),
                // A later refusal, such as of a name that is taken, may be due to an earlier attempt.
                Err(error) if error.may_have_acted() || retries > 0 => error,
                Err(error) => return Err(refused(error)),
            };
            tokio::time::sleep(pauses.pause().unwrap_or_default()).await;
            match look().await {
                Ok(Some(record)) => return Ok(record),
                Ok(None) if error.may_have_acted() && retries < Retry::FAILURE.most => retries += 1,
                Ok(None) if error.status().is_some() => return Err(refused(error)),
                _ => return Err(NotCreated { error, is_in_doubt: true }),
            }
        }
    }
}

/// Turns a 404 into `None`.
pub fn unless_absent<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if error.status() == Some(404) => Ok(None),
        outcome => outcome.map(Some),
    }
}

#[async_trait]
impl Service for Session<'_> {
    fn name(&self) -> &'static str {
        "HCP Terraform"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        let wait = self.api.pacer.reserve(Instant::now());
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        Ok(request.bearer(&self.token))
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        let number = |name| response.header(name)?.trim().parse::<f64>().ok();
        if let Some(limit) = number("X-RateLimit-Limit") {
            self.api.pacer.set_limit(limit);
        }
        if response.status() != 429 {
            return Retry::usual(request, response);
        }
        let reset = number("X-RateLimit-Reset").and_then(|it| Duration::try_from_secs_f64(it).ok());
        let wait = reset.max(response.retry_after()).unwrap_or_default().max(SHORTEST_WAIT);
        Some(Retry {
            wait: Some(wait.saturating_add(LONGEST_JITTER.mul_f64(rand::random()))),
            most: 30,
        })
    }

    fn message(&self, response: &Response) -> String {
        let words = document::errors(response);
        let meaning = match response.status() {
            401 => "The token is not valid.",
            404 => {
                "The object does not exist, the token has no access to it, or the organization's subscription does not include the feature."
            }
            _ => return words,
        };
        format!("{words}\n{meaning}")
    }
}
