//! Requests to registries and mirrors, each with the token of its own host and no other.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use async_trait::async_trait;
use esker_http::{Http, Request, Response, Service};
use esker_value::Diagnostic;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tokio::runtime::{Builder, Runtime};
use url::{Position, Url};

use crate::files::failed;
use crate::settings::Settings;
use crate::{Reporter, Result};

pub struct Network {
    pub settings: Settings,
    http: Http,
    runtime: Runtime,
    discovered: RefCell<BTreeMap<String, (Url, Json)>>,
}

/// Where a service of some host is, which need not be on that host.
pub struct Api {
    base: Url,
    token: Option<String>,
}

/// Sends a token to one origin.
struct Caller(Option<(url::Origin, String)>);

#[async_trait]
impl Service for Caller {
    fn name(&self) -> &'static str {
        "The server"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(match &self.0 {
            Some((origin, token)) if request.url().origin() == *origin => request.bearer(token),
            _ => request,
        })
    }
}

impl Api {
    fn caller(&self) -> Caller {
        Caller(self.token.clone().map(|token| (self.base.origin(), token)))
    }
}

/// An address that a document gives, which may be relative to that document's.
pub fn resolve(document: &Url, address: &str) -> Result<Url> {
    let url = document
        .join(address)
        .ok()
        .filter(|url| ["https", document.scheme()].contains(&url.scheme()));
    url.ok_or_else(|| {
        Diagnostic::error(format!("{} gave an address that is not https", host_of(document)))
    })
}

fn host_of(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

impl Network {
    pub fn new(settings: Settings) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let http = Http::new(&settings.environment);
        Ok(Self { settings, http, runtime, discovered: RefCell::default() })
    }

    pub fn api_at(&self, base: &Url) -> Api {
        Api { token: self.settings.token(host_of(base)), base: base.clone() }
    }

    /// Finds a service of a registry, such as `providers.v1`.
    pub fn discover(&self, host: &str, service: &str) -> Result<Api> {
        let token = self.settings.token(host);
        if let Some(address) = self.settings.services.get(&(host.into(), service.into())) {
            return Ok(Api { base: address.parse()?, token });
        }
        let lacking = || Diagnostic::error(format!("{host} is no registry: it lacks `{service}`"));
        if !self.discovered.borrow().contains_key(host) {
            let root = Api { base: format!("https://{host}/").parse()?, token: token.clone() };
            let found =
                self.json(&root, &[".well-known", "terraform.json"])?.ok_or_else(lacking)?;
            self.discovered.borrow_mut().insert(host.into(), found);
        }
        let (document, services) = &self.discovered.borrow()[host];
        Ok(Api { base: resolve(document, services[service].as_str().ok_or_else(lacking)?)?, token })
    }

    /// The answer and its address, or `None` if there is no such thing.
    pub fn call(&self, api: &Api, segments: &[&str]) -> Result<Option<(Url, Response)>> {
        let mut url = api.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        match self.runtime.block_on(self.http.get(&api.caller(), url)) {
            Ok(answer) => Ok(Some(answer)),
            Err(error) if error.status() == Some(404) => Ok(None),
            Err(error) if matches!(error.status(), Some(401 | 403)) => Err(error
                .help("give its token in TF_TOKEN_<host> or in a `credentials` block")
                .into()),
            Err(error) => Err(error.into()),
        }
    }

    pub fn json<T: DeserializeOwned>(
        &self,
        api: &Api,
        segments: &[&str],
    ) -> Result<Option<(Url, T)>> {
        let answer = self.call(api, segments)?;
        answer.map(|(url, response)| Ok((url, response.json()?))).transpose()
    }

    /// Sends no token, as Terraform sends none for files.
    pub fn get(&self, url: Url) -> Result<(Url, Response)> {
        Ok(self.runtime.block_on(self.http.get(&Caller(None), url))?)
    }

    pub fn download(&self, url: Url, path: &Path, reporter: &dyn Reporter) -> Result<()> {
        let file = File::create(path).map_err(failed("write", path))?;
        let progress = |done, total| reporter.progress(done, total);
        Ok(self.runtime.block_on(self.http.download(&Caller(None), url, &file, &progress))?)
    }
}
