//! The HTTP client that Esker's own providers use.
//!
//! It takes proxies, certificate authorities and its time-out from the [`Environment`](crate::Environment). It sends a failed request
//! again only if that is safe, and it keeps credentials out of errors. Implement [`Service`] to say how requests are signed.
//!
//! ```
//! use esker_provider::http::{Endpoint, Http, Method, Request, Service};
//! use esker_provider::{Environment, Object, Result, async_trait};
//!
//! struct Api {
//!     http: Http,
//!     endpoint: Endpoint,
//!     token: String,
//! }
//!
//! #[async_trait]
//! impl Service for Api {
//!     fn name(&self) -> &'static str {
//!         "Acme"
//!     }
//!
//!     async fn authorize(&self, request: Request) -> Result<Request> {
//!         Ok(request.bearer(&self.token))
//!     }
//! }
//!
//! impl Api {
//!     fn new(settings: &Object, environment: &Environment) -> Result<Self> {
//!         let endpoint = Endpoint::parse(&settings.get::<String>("url")?, "`url`")?;
//!         Ok(Self { http: Http::new(environment), endpoint, token: settings.get("token")? })
//!     }
//!
//!     /// Gives `None` if the service has no such note.
//!     async fn note(&self, id: &str) -> Result<Option<String>> {
//!         let request = self.endpoint.request(Method::GET, &["notes", id]);
//!         match self.http.send(self, &request).await {
//!             Err(error) if error.status() == Some(404) => Ok(None),
//!             answer => Ok(Some(answer?.text())),
//!         }
//!     }
//! }
//! ```

pub use esker_http::{
    Endpoint, Error, Http, Method, Poll, Request, Response, Retry, Service, Tls, Url,
};
