//! Requests to registries and mirrors, each with the token of its own host and no other.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use esker_http::{Http, Request, Response, Service};
use esker_value::{Diagnostic, Environment, read_text};
use netrc::Netrc;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tokio::runtime::{Builder, Runtime};
use url::{Position, Url};

use crate::files::{failed, path_in};
use crate::memo::Memo;
use crate::settings::Settings;
use crate::{Reporter, Result};

/// An answer, and the address that it came from after any redirects.
pub type Answer = (Url, Arc<Response>);
/// By address and token. `None` says that there is no such thing.
pub type Answers = Memo<(Url, Option<String>), Option<Answer>>;

pub struct Network {
    pub settings: Settings,
    http: Http,
    runtime: Runtime,
    answers: Arc<Answers>,
}

/// Where a service of some host is, which need not be on that host.
pub struct Api {
    base: Url,
    token: Option<String>,
}

/// Sends a login to one origin, and to no other that a request is redirected to.
#[derive(Clone, Default)]
pub struct Caller(Option<(url::Origin, Login)>);

#[derive(Clone)]
enum Login {
    Token(String),
    /// A user and a password, encoded for the header.
    Basic(String),
}

#[async_trait]
impl Service for Caller {
    fn name(&self) -> &'static str {
        "The server"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(match self.0.as_ref().filter(|(origin, _)| request.url().origin() == *origin) {
            Some((_, Login::Token(token))) => request.bearer(token),
            Some((_, Login::Basic(encoded))) => {
                request.conceal(encoded).header("Authorization", format!("Basic {encoded}"))
            }
            None => request,
        })
    }
}

impl Caller {
    pub fn with_token(url: &Url, token: Option<String>) -> Self {
        Self(token.map(|token| (url.origin(), Login::Token(token))))
    }

    /// With the login that `.netrc` has for the address, unless the address has its own.
    pub fn from_netrc(environment: &Environment, url: &Url) -> Result<Self> {
        let usual = environment
            .home()
            .map(|home| home.join(if cfg!(windows) { "_netrc" } else { ".netrc" }));
        let path =
            path_in(environment, "NETRC").or(usual).map(|it| environment.resolve_setting(it));
        let Some(path) = path.filter(|it| it.is_file() && url.username().is_empty()) else {
            return Ok(Self(None));
        };
        // The parser's own message quotes the file.
        let netrc: Netrc =
            read_text(&path).map_err(failed("read", &path))?.parse().map_err(|_| {
                Diagnostic::error(format!("`{}` is not valid", path.display()))
                    .help("write each entry as `machine HOST login USER password PASSWORD`")
            })?;
        let names = [host_of(url), url.host_str().unwrap_or_default(), "default"];
        let entry = names.iter().find_map(|name| netrc.hosts.get(*name));
        Ok(Self(entry.map(|it| {
            (
                url.origin(),
                Login::Basic(BASE64_STANDARD.encode(format!("{}:{}", it.login, it.password))),
            )
        })))
    }
}

impl Api {
    /// Sends the token of this service's host to `url`, which may be elsewhere.
    pub fn caller_for(&self, url: &Url) -> Caller {
        Caller::with_token(url, self.token.clone())
    }
}

/// An address that a document gives, which may be relative to that document's.
pub fn resolve(document: &Url, address: &str) -> Result<Url> {
    let url = document
        .join(address)
        .ok()
        .filter(|url| ["https", document.scheme()].contains(&url.scheme()));
    url.ok_or_else(|| {
        Diagnostic::error(format!("{} returned an address that is not https", host_of(document)))
    })
}

fn host_of(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

impl Network {
    pub fn new(settings: Settings, answers: Arc<Answers>) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let http = Http::new(&settings.environment);
        Ok(Self { settings, http, runtime, answers })
    }

    pub fn api_at(&self, base: &Url) -> Result<Api> {
        Ok(Api { token: self.settings.credentials.token(host_of(base))?, base: base.clone() })
    }

    /// A host's discovery document and its address, or `None` if it has none.
    pub fn services(&self, host: &str) -> Result<Option<(Url, Json)>> {
        if let Some(written) = self.settings.hosts.get(host) {
            return Ok(Some((format!("https://{host}/").parse()?, written.clone())));
        }
        let root = self.api_at(&format!("https://{host}/").parse()?)?;
        self.json(&root, &[".well-known", "terraform.json"])
    }

    /// An address among a host's services. Only one in the user's own `host` block may be plain http.
    pub fn service_address(&self, host: &str, document: &Url, address: &str) -> Result<Url> {
        if self.settings.hosts.contains_key(host) {
            Ok(document.join(address)?)
        } else {
            resolve(document, address)
        }
    }

    /// Finds a service of a registry, such as `providers.v1`.
    pub fn discover(&self, host: &str, service: &str) -> Result<Api> {
        let lacking = || {
            Diagnostic::error(format!("{host} is not a registry: it does not offer `{service}`"))
        };
        let (document, services) = self.services(host)?.ok_or_else(lacking)?;
        let base =
            self.service_address(host, &document, services[service].as_str().ok_or_else(lacking)?)?;
        Ok(Api { base, token: self.settings.credentials.token(host)? })
    }

    /// The answer and its address, or `None` if there is no such thing.
    pub fn call(&self, api: &Api, segments: &[&str]) -> Result<Option<Answer>> {
        let mut url = api.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        self.answers.get((url.clone(), api.token.clone()), ||         match self.runtime.block_on(self.http.get(&api.caller_for(&api.base), url)) {
            Ok((url, response)) => Ok(Some((url, Arc::new(response)))),
            Err(error) if error.status() == Some(404) => Ok(None),
            Err(error) if matches!(error.status(), Some(401 | 403)) => Err(error
                .help("run `esker login HOST`, or set the host's token in TF_TOKEN_<host> or in a `credentials` block")
                .into()),
            Err(error) => Err(error.into()),
        }
    )
    }

    pub fn json<T: DeserializeOwned>(
        &self,
        api: &Api,
        segments: &[&str],
    ) -> Result<Option<(Url, T)>> {
        let answer = self.call(api, segments)?;
        answer.map(|(url, response)| Ok((url, response.json()?))).transpose()
    }

    /// A file that a registry's answer names. Terraform sends no token for those.
    pub fn public_file(&self, url: Url) -> Result<Arc<Response>> {
        let fetch = || self.get(&Caller::default(), url.clone());
        let shared = |(url, response)| Some((url, Arc::new(response)));
        match self.answers.get((url.clone(), None), || fetch().map(shared))? {
            Some((_, response)) => Ok(response),
            None => Ok(Arc::new(fetch()?.1)),
        }
    }

    pub fn get(&self, caller: &Caller, url: Url) -> Result<(Url, Response)> {
        Ok(self.runtime.block_on(self.http.get(caller, url))?)
    }

    pub fn send(&self, request: &Request) -> Result<Response> {
        Ok(self.runtime.block_on(self.http.send(&Caller(None), request))?)
    }

    pub fn download(
        &self,
        caller: &Caller,
        url: Url,
        path: &Path,
        reporter: &dyn Reporter,
    ) -> Result<()> {
        let file = File::create(path).map_err(failed("write", path))?;
        let progress = |done, total| reporter.progress(done, total);
        Ok(self.runtime.block_on(self.http.download(caller, url, &file, &progress))?)
    }
}
