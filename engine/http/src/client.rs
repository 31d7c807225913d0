//! Sending requests.

use std::collections::HashSet;
use std::time::Duration;

use esker_value::{Diagnostic, Environment};
use reqwest::{Client, RequestBuilder, redirect};
use tokio::sync::OnceCell;
use url::{Position, Url};

use crate::proxy::Proxy;
use crate::{Error, Request, Response, Retry, Service, Tls, environment};

const TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// A service that asks for a longer pause has refused.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const LARGEST_ANSWER: usize = 64 << 20;
const LARGEST_FILE: usize = 2 << 30;
/// How many times the usual time-out a large request may take.
const PATIENCE_FOR_FILES: u32 = 10;
const MOST_PAGES: usize = 10_000;

/// A pool of connections. It costs nothing until its first request.
///
/// Proxies come from `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, and authorities from
/// `SSL_CERT_FILE` and `SSL_CERT_DIR` or else the system.
pub struct Http {
    environment: Environment,
    tls: Tls,
    /// For `http://` and for `https://`, so that a plain address needs no authorities at all.
    clients: [OnceCell<Client>; 2],
}

impl Http {
    /// Creates a client with the proxies and certificate authorities of `environment`.
    pub fn new(environment: &Environment) -> Self {
        Self::with_tls(environment, Tls::default())
    }

    /// Like [`Http::new`], but with certificates of your own.
    pub fn with_tls(environment: &Environment, tls: Tls) -> Self {
        Self { environment: environment.clone(), tls, clients: Default::default() }
    }

    /// The environment that the client was created with.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Gives an answer with a 2xx status. Any other is an error, which holds it.
    pub async fn send(&self, service: &dyn Service, request: &Request) -> Result<Response, Error> {
        if let Some(flaw) = &request.flaw {
            return Err(Diagnostic::error(format!("Cannot send {request}: {flaw}")).into());
        }
        let (mut retries, mut has_renewed, mut may_have_acted) = (0, false, false);
        loop {
            let attempt = service.authorize(request.clone()).await.map_err(Error::from);
            let (mut error, retry) = match attempt {
                Err(error) => (error, None),
                Ok(attempt) => match self.attempt(service, &attempt).await {
                    Ok(response) => return Ok(response),
                    Err((error, _))
                        if error.status() == Some(401)
                            && !has_renewed
                            && service.renew(&attempt).await =>
                    {
                        has_renewed = true;
                        continue;
                    }
                    Err(failure) => failure,
                },
            };
            // A later refusal, such as "not found", may be the work of an earlier attempt.
            may_have_acted |= error.may_have_acted;
            error.may_have_acted = may_have_acted;
            let retry = retry.filter(|retry| retries < retry.most);
            let wait = retry.map(|retry| retry.wait.unwrap_or_else(|| backoff(retries)));
            tokio::time::sleep(wait.filter(|wait| *wait <= LONGEST_WAIT).ok_or(error)?).await;
            retries += 1;
        }
    }

    /// Gives the items of every page. `page` reads one answer, and gives the request for the next.
    pub async fn pages<T>(
        &self,
        service: &dyn Service,
        first: Request,
        page: impl Fn(&Request, &Response) -> Result<(Vec<T>, Option<Request>), Error>,
    ) -> Result<Vec<T>, Error> {
        let (mut items, mut seen, mut next) = (Vec::new(), HashSet::new(), Some(first));
        while let Some(request) = next {
            if !seen.insert(request.url.clone()) || seen.len() > MOST_PAGES {
                return Err(Diagnostic::error(format!(
                    "The pagination of {} never ends at {request}",
                    service.name()
                ))
                .into());
            }
            let more;
            (more, next) = page(&request, &self.send(service, &request).await?)?;
            items.extend(more);
        }
        Ok(items)
    }

    async fn attempt(
        &self,
        service: &dyn Service,
        request: &Request,
    ) -> Result<Response, (Error, Option<Retry>)> {
        let response = self.exchange(service.name(), request).await?;
        let retry = service.retry(request, &response);
        if response.status.is_success() {
            return Ok(response);
        }
        let message = service.message(&response);
        Err((Error::refused(response, &message, request), retry))
    }

    async fn exchange(
        &self,
        name: &'static str,
        request: &Request,
    ) -> Result<Response, (Error, Option<Retry>)> {
        let failed = |error: reqwest::Error| {
            let is_hopeless = error.is_builder();
            let error = Error::transport(name, request, error);
            let is_safe = request.is_repeatable || !error.may_have_acted;
            (error, (is_safe && !is_hopeless).then_some(Retry::FAILURE))
        };
        let builder = self.builder(request).await.map_err(|problem| (problem.into(), None))?;
        // A path or a query may hold a secret, which only `core` could take out.
        let (method, origin) = (&request.method, || request.url.origin().ascii_serialization());
        log::trace!("{name}: sending {method} to {}", origin());
        let mut answer = builder.send().await.map_err(failed)?;
        log::debug!("{name}: {} answered {method} with {}", origin(), answer.status());
        let (origin, mut body) = ((name, request.to_string()), Vec::new());
        let limit = if request.is_large { LARGEST_FILE } else { LARGEST_ANSWER };
        while let Some(chunk) = answer.chunk().await.map_err(failed)? {
            body.extend_from_slice(&chunk);
            if body.len() > limit {
                let cause = format!("it is larger than the limit of {} MiB", limit >> 20);
                return Err((Error::unreadable(&origin, &cause), None));
            }
        }
        Ok(Response::new(&mut answer, origin, body))
    }

    pub(crate) async fn builder(&self, request: &Request) -> Result<RequestBuilder, Diagnostic> {
        let is_secure = request.url.scheme() == "https";
        let client =
            self.clients[usize::from(is_secure)].get_or_try_init(|| self.client(&request.url));
        let mut url = request.url.clone();
        let name = self.name_for(&url);
        name.map(|name| url.set_host(Some(name))).transpose()?;
        let mut builder = client.await?.request(request.method.clone(), url);
        if name.is_some() {
            builder =
                builder.header("Host", &request.url[Position::BeforeHost..Position::AfterPort]);
        }
        if !request.method.is_safe() {
            builder =
                builder.header("Content-Length", request.body.len()).body(request.body.clone());
        }
        if request.is_large {
            builder = builder.timeout(self.timeout()?.saturating_mul(PATIENCE_FOR_FILES));
        }
        let headers = request.headers.iter();
        Ok(headers.fold(builder, |builder, (name, value)| builder.header(name, value)))
    }

    /// The client takes the name to ask for from the address. So with a `server_name`, that takes the
    /// host's place and is resolved to it, which cannot be done through a proxy.
    fn name_for(&self, url: &Url) -> Option<&str> {
        let name =
            self.tls.server_name.as_deref().filter(|it| it.parse::<std::net::IpAddr>().is_err())?;
        let is_direct = !Proxy::of(&self.environment, true).is_some_and(|proxy| proxy.serves(url));
        (url.scheme() == "https" && is_direct).then_some(name)
    }

    async fn client(&self, first: &Url) -> Result<Client, Diagnostic> {
        let (timeout, is_secure) = (self.timeout()?, first.scheme() == "https");
        let mut builder = Client::builder()
            .user_agent(concat!("esker/", env!("CARGO_PKG_VERSION")))
            .timeout(timeout)
            .connect_timeout(CONNECT_TIMEOUT.min(timeout / 2))
            .no_proxy()
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never());
        let proxy = Proxy::of(&self.environment, is_secure);
        builder = match is_secure || proxy.as_ref().is_some_and(|it| it.address.scheme() == "https")
        {
            true => builder.tls_backend_preconfigured(self.tls.config(&self.environment)?),
            false => builder.tls_certs_only([]),
        };
        if let Some(name) = self.name_for(first) {
            let host = first.host_str().unwrap_or_default().trim_matches(['[', ']']);
            let addresses = tokio::net::lookup_host((host, 0)).await.map_err(|error| {
                Diagnostic::error(format!("Cannot find the host {host}: {error}"))
            })?;
            builder = builder.resolve_to_addrs(name, &Vec::from_iter(addresses));
        } else if let Some(proxy) = proxy {
            builder = builder.proxy(reqwest::Proxy::custom(move |url| {
                proxy.serves(url).then(|| proxy.address.clone())
            }));
        }
        Ok(builder.build()?)
    }

    pub(crate) fn timeout(&self) -> Result<Duration, Diagnostic> {
        Ok(environment::seconds(&self.environment, "ESKER_HTTP_TIMEOUT")?.unwrap_or(TIMEOUT))
    }
}

/// With jitter, so that operations which failed together do not return together.
pub(crate) fn backoff(retries: u32) -> Duration {
    FIRST_WAIT
        .saturating_mul(1 << retries.min(16))
        .min(LONGEST_BACKOFF)
        .mul_f64(rand::random_range(1.0..1.25))
}
