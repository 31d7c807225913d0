//! Where MAAS is, and how a request is signed.

use std::time::SystemTime;

use esker_http::{Endpoint, Request};
use esker_provider::{Diagnostic, Environment, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

/// All but the characters that OAuth 1 leaves as they are.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Nothing is checked, and the environment is not read, until the first request.
#[derive(Deserialize)]
pub(crate) struct Credentials {
    api_url: Option<String>,
    api_key: Option<String>,
}

impl Credentials {
    pub fn endpoint(&self, environment: &Environment) -> Result<Endpoint> {
        let (url, origin) =
            setting(environment, self.api_url.as_deref(), "api_url", "MAAS_API_URL")?;
        Endpoint::parse(&url, &origin)
    }

    /// OAuth 1 with the PLAINTEXT method. MAAS refuses a nonce that it has seen.
    pub fn sign(&self, environment: &Environment, request: Request) -> Result<Request> {
        let (key, origin) =
            setting(environment, self.api_key.as_deref(), "api_key", "MAAS_API_KEY")?;
        let parts: Vec<&str> = key.trim().split(':').collect();
        let (&[consumer, token, secret], false) = (&parts[..], parts.contains(&"")) else {
            return Err(Diagnostic::error(format!("{origin} is not a MAAS API key"))
                .help("an API key has three parts, CONSUMER:TOKEN:SECRET"));
        };
        let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
        let timestamp = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let fields = [
            ("version", "1.0"),
            ("signature_method", "PLAINTEXT"),
            ("consumer_key", consumer),
            ("token", token),
            ("signature", &format!("&{}", encode(secret))),
            ("nonce", &uuid::Uuid::new_v4().simple().to_string()),
            ("timestamp", &timestamp.to_string()),
        ];
        let fields = fields.map(|(name, value)| format!("oauth_{name}=\"{}\"", encode(value)));
        let signed = request.header("Authorization", format!("OAuth {}", fields.join(", ")));
        Ok(parts.iter().fold(signed, |request, part| request.conceal(part).conceal(&encode(part))))
    }
}

/// A setting, or else its environment variable, and the name of the one that was used.
fn setting(
    environment: &Environment,
    configured: Option<&str>,
    name: &str,
    variable: &str,
) -> Result<(String, String)> {
    if let Some(value) = configured.filter(|value| !value.is_empty()) {
        return Ok((value.to_owned(), format!("`{name}`")));
    }
    match environment.text(variable) {
        Some(value) => Ok((value.to_owned(), variable.to_owned())),
        None => Err(Diagnostic::error(format!("The provider `maas` has no `{name}`"))
            .help(format!("set it in the `provider` block, or in {variable}"))),
    }
}
