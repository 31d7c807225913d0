//! What environment variables say about requests.

use std::time::Duration;

use esker_value::{Diagnostic, Environment};
use reqwest::{Certificate, NoProxy, Proxy};

/// The value of a variable that holds seconds, such as `0.5`.
pub(crate) fn seconds(
    environment: &Environment,
    name: &str,
) -> Result<Option<Duration>, Diagnostic> {
    let Some(text) = environment.variable(name) else {
        return Ok(None);
    };
    let seconds = text.to_str().and_then(|text| text.parse().ok());
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match duration.filter(|duration| !duration.is_zero()) {
        Some(duration) => Ok(Some(duration)),
        None => Err(Diagnostic::error(format!("{name} must be a positive number of seconds"))),
    }
}

/// The proxy for `https://` addresses, or else for `http://` ones. An invalid one is passed over.
pub(crate) fn proxy(environment: &Environment, is_secure: bool) -> Option<Proxy> {
    // Under CGI, a request's `Proxy` header sets `HTTP_PROXY`.
    if environment.variable("REQUEST_METHOD").is_some() {
        return None;
    }
    let text = |name: &str| environment.text(name).or(environment.text(&name.to_lowercase()));
    let names = [if is_secure { "HTTPS_PROXY" } else { "HTTP_PROXY" }, "ALL_PROXY"];
    let proxy = names.into_iter().find_map(|name| Proxy::all(text(name)?).ok())?;
    Some(proxy.no_proxy(text("NO_PROXY").and_then(NoProxy::from_string)))
}

/// The verifier reads this variable on Linux only, and passes over a file that it cannot read.
pub(crate) fn authorities(environment: &Environment) -> Result<Vec<Certificate>, Diagnostic> {
    let Some(path) = environment.variable("SSL_CERT_FILE") else { return Ok(Vec::new()) };
    let pem = std::fs::read(environment.resolve_setting(path)).map_err(|error| {
        Diagnostic::error(format!("Cannot read SSL_CERT_FILE, {path:?}: {error}"))
    })?;
    Ok(Certificate::from_pem_bundle(&pem)?)
}
