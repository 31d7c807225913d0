//! What environment variables say about requests.

use std::time::Duration;

use esker_value::{Diagnostic, Environment};
use reqwest::{Certificate, ClientBuilder, NoProxy, Proxy};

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

/// Trusts the authorities in `SSL_CERT_FILE`. On Linux, they and those in `SSL_CERT_DIR` replace
/// the system's, as is usual there. Elsewhere they are added to the system's.
pub(crate) fn with_authorities(
    builder: ClientBuilder,
    environment: &Environment,
) -> Result<ClientBuilder, Diagnostic> {
    let [file, folders] = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| environment.variable(name));
    let mut authorities = Vec::new();
    if let Some(path) = file {
        let pem = std::fs::read(environment.resolve_setting(path)).map_err(|error| {
            Diagnostic::error(format!("Cannot read SSL_CERT_FILE, {path:?}: {error}"))
        })?;
        authorities = Certificate::from_pem_bundle(&pem)?;
    }
    if !cfg!(target_os = "linux") || file.or(folders).is_none() {
        return Ok(builder.tls_certs_merge(authorities));
    }
    for folder in folders.into_iter().flat_map(std::env::split_paths) {
        let folder = environment.resolve_setting(folder);
        let found = rustls_native_certs::load_certs_from_paths(None, Some(&folder)).certs;
        // One bad file in a folder must not stop every request.
        let valid =
            found.iter().filter(|&it| rustls::RootCertStore::empty().add(it.clone()).is_ok());
        authorities.extend(valid.filter_map(|it| Certificate::from_der(it).ok()));
    }
    Ok(builder.tls_certs_only(authorities))
}
