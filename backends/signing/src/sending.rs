//! Sending requests with more tries than usual, since a failure here stops a whole run.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use esker_http::{Error, Http, Request, Response, Retry, Service};
use esker_value::{Diagnostic, Environment};

/// How often a request is sent again after a failure of the server.
pub const RETRIES: u32 = 6;
/// After this long the cause is a time-out, which another round would only double.
const SECOND_ROUND_WITHIN: Duration = Duration::from_secs(20);

/// Like [`Http::send`], with a second round of tries if connections keep breaking.
pub async fn send(
    http: &Http,
    service: &dyn Service,
    request: &Request,
) -> Result<Response, Error> {
    let start = Instant::now();
    match http.send(service, request).await {
        Err(error)
            if error.status().is_none()
                && error.may_have_acted()
                && request.is_repeatable()
                && start.elapsed() < SECOND_ROUND_WITHIN =>
        {
            http.send(service, request).await
        }
        outcome => outcome,
    }
}

/// The usual rules, with [`RETRIES`].
pub fn retry(request: &Request, response: &Response) -> Option<Retry> {
    Retry::usual(request, response).map(|usual| Retry { most: usual.most.max(RETRIES), ..usual })
}

/// For a virtual machine's metadata service. On any other machine nothing answers at its address,
/// so the client gives up early.
pub fn metadata_client(environment: &Environment) -> Http {
    Http::new(&environment.clone().with_variable("ESKER_HTTP_TIMEOUT", "3"))
}

/// A service, by its name, whose requests already hold all that they need.
pub struct Unsigned(pub &'static str);

#[async_trait]
impl Service for Unsigned {
    fn name(&self) -> &'static str {
        self.0
    }

    async fn authorize(&self, request: Request) -> Result<Request, Diagnostic> {
        Ok(request)
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        retry(request, response)
    }
}
