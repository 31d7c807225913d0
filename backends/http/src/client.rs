//! Requests with the credentials, headers and retries that the settings ask for.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::{Error, Http, Method, Request, Response, Retry, Service, Tls};
use esker_store::{Result, Settings};
use md5::{Digest, Md5};
use percent_encoding::percent_decode_str;
use url::Url;

pub struct Client {
    http: Http,
    /// A user's name and password.
    login: Option<(String, String)>,
    headers: BTreeMap<String, String>,
    retries: u32,
    shortest_wait: Duration,
    longest_wait: Duration,
}

/// One request, with the number of answers that it has had.
struct Call<'a>(&'a Client, AtomicU32);

impl Client {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        let user = settings.text("username", &["TF_HTTP_USERNAME"])?;
        let password = settings.text("password", &["TF_HTTP_PASSWORD"])?.unwrap_or_default();
        let headers = settings.map("headers")?;
        for name in headers.keys().map(|name| name.to_lowercase()) {
            if name == "content-type" || name == "content-md5" {
                return Err(settings.invalid("headers", &format!("`{name}` is reserved")));
            } else if name == "authorization" && user.is_some() {
                return Err(
                    settings.invalid("headers", "`authorization` cannot be used with `username`")
                );
            }
        }
        let mut number = |name, variable, usual| {
            Result::<u64>::Ok(settings.number(name, &[variable])?.unwrap_or(usual))
        };
        Ok(Self {
            login: user.map(|user| (user, password)),
            headers,
            retries: number("retry_max", "TF_HTTP_RETRY_MAX", 2)?.try_into().unwrap_or(u32::MAX),
            shortest_wait: Duration::from_secs(number(
                "retry_wait_min",
                "TF_HTTP_RETRY_WAIT_MIN",
                1,
            )?),
            longest_wait: Duration::from_secs(number(
                "retry_wait_max",
                "TF_HTTP_RETRY_WAIT_MAX",
                30,
            )?),
            http: Http::with_tls(&settings.environment().clone(), tls(settings)?),
        })
    }

    /// Each request of this protocol may be sent twice.
    pub async fn send(
        &self,
        method: &Method,
        address: &Url,
        body: &[u8],
    ) -> Result<Response, Error> {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let in_address = (!address.username().is_empty())
            .then(|| (decode(address.username()), decode(address.password().unwrap_or_default())));
        let mut request =
            Request::to(method.clone(), without_login(address)).repeatable(true).large();
        if let Some((user, password)) = self.login.clone().or(in_address) {
            let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
            request = request
                .header("Authorization", format!("Basic {encoded}"))
                .conceal(&encoded)
                .conceal(&password);
        }
        for (name, value) in &self.headers {
            request = request.header(name, value).conceal(value);
        }
        if !body.is_empty() {
            request = request
                .header("Content-Type", "application/json")
                .header("Content-MD5", BASE64_STANDARD.encode(Md5::digest(body)))
                .bytes(body.into());
        }
        self.http.send(&Call(self, AtomicU32::new(0)), &request).await
    }
}

pub fn without_login(address: &Url) -> Url {
    let mut address = address.clone();
    // Only an address with no host refuses these, and that has no login.
    let _ = (address.set_username(""), address.set_password(None));
    address
}

fn tls(settings: &mut Settings) -> Result<Tls> {
    let certificate =
        settings.text("client_certificate_pem", &["TF_HTTP_CLIENT_CERTIFICATE_PEM"])?;
    let identity = match (
        certificate,
        settings.text("client_private_key_pem", &["TF_HTTP_CLIENT_PRIVATE_KEY_PEM"])?,
    ) {
        (Some(certificate), Some(key)) => Some(format!("{certificate}\n{key}").into()),
        (None, None) => None,
        _ => {
            return Err(settings.invalid(
                "client_certificate_pem",
                "it must be set together with `client_private_key_pem`",
            ));
        }
    };
    Ok(Tls {
        server_name: None,
        authorities: settings
            .text("client_ca_certificate_pem", &["TF_HTTP_CLIENT_CA_CERTIFICATE_PEM"])?
            .map(Into::into),
        identity,
        skips_verification: settings.flag("skip_cert_verification", &[])?.unwrap_or(false),
    })
}

#[async_trait]
impl Service for Call<'_> {
    fn name(&self) -> &'static str {
        "The state server"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(request)
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        let Self(client, answers) = self;
        let doubled = client
            .shortest_wait
            .saturating_mul(1 << answers.fetch_add(1, Ordering::Relaxed).min(16));
        let asked = Retry::usual(request, response)?.wait;
        Some(Retry { wait: asked.or(Some(doubled.min(client.longest_wait))), most: client.retries })
    }

    /// A server may quote the state that it refuses, so only a message of its own is shown.
    fn message(&self, response: &Response) -> String {
        let answer = response.json::<serde_json::Value>().unwrap_or_default();
        ["message", "error"]
            .iter()
            .find_map(|name| answer[name].as_str())
            .unwrap_or_default()
            .into()
    }
}
