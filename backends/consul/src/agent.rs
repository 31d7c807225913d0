//! The calls to a Consul agent.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use esker_backend_signing::{retry, send};
use esker_http::{Endpoint, Error, Http, Method, Request, Response, Retry, Service, Tls};
use esker_store::{Result, Settings};
use esker_value::Diagnostic;
use serde::Deserialize;

pub struct Agent {
    http: Http,
    endpoint: Endpoint,
    token: Option<String>,
    /// `USER:PASSWORD` in base64.
    login: Option<String>,
    /// The datacenter, namespace and partition, as query parameters.
    scope: Vec<(&'static str, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Entry {
    value: Option<String>,
    pub modify_index: u64,
    pub session: Option<String>,
}

impl Entry {
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let decoded = BASE64_STANDARD.decode(self.value.as_deref().unwrap_or_default());
        decoded.map_err(|_| Diagnostic::error("Consul returned a value that is not valid base64"))
    }
}

impl Agent {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        let environment = settings.environment().clone();
        if let Some(name) = ["CONSUL_CAPATH", "CONSUL_TLS_SERVER_NAME"]
            .iter()
            .find(|it| environment.text(it).is_some())
        {
            return Err(Diagnostic::error(format!("Esker does not support {name} yet")));
        }
        let switch =
            |name| environment.text(name).map(|it| esker_value::parse_go_bool(it) == Some(true));
        let read = |path: String| {
            std::fs::read(environment.resolve_setting(&path))
                .map_err(|error| Diagnostic::error(format!("Cannot read `{path}`: {error}")))
        };
        let mut file = |name, variable| settings.text(name, &[variable])?.map(read).transpose();
        let authorities = file("ca_file", "CONSUL_CACERT")?;
        let identity = match (
            file("cert_file", "CONSUL_CLIENT_CERT")?,
            file("key_file", "CONSUL_CLIENT_KEY")?,
        ) {
            (Some(certificate), Some(key)) => Some([certificate, key].join(&b'\n')),
            (None, None) => None,
            _ => {
                return Err(
                    settings.invalid("cert_file", "it must be set together with `key_file`")
                );
            }
        };
        let tls = Tls {
            server_name: None,
            authorities,
            identity,
            skips_verification: switch("CONSUL_HTTP_SSL_VERIFY") == Some(false),
        };

        let address =
            settings.text("address", &["CONSUL_HTTP_ADDR"])?.unwrap_or("127.0.0.1:8500".into());
        let usual = if switch("CONSUL_HTTP_SSL") == Some(true) { "https" } else { "http" };
        let scheme = settings.text("scheme", &[])?.unwrap_or(usual.into());
        // As in Consul's client, `http://` in the address does not overrule the scheme.
        let address = address.strip_prefix("http://").unwrap_or(&address);
        let address =
            if address.contains("://") { address.into() } else { format!("{scheme}://{address}") };

        let in_file =
            environment.text("CONSUL_HTTP_TOKEN_FILE").map(|path| read(path.into())).transpose()?;
        let in_file = in_file.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
        let variable = |name| environment.text(name).map(String::from);
        let scope = [
            ("dc", settings.text("datacenter", &[])?),
            ("ns", variable("CONSUL_NAMESPACE")),
            ("partition", variable("CONSUL_PARTITION")),
        ];
        let login = settings.text("http_auth", &["CONSUL_HTTP_AUTH"])?;
        Ok(Self {
            endpoint: Endpoint::parse(&address, "The `address` of the backend `consul`")?,
            token: settings
                .text("access_token", &[])?
                .or(in_file)
                .or(variable("CONSUL_HTTP_TOKEN")),
            login: login
                .map(|it| BASE64_STANDARD.encode(if it.contains(':') { it } else { it + ":" })),
            scope: scope.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
            http: Http::with_tls(&environment, tls),
        })
    }

    pub fn location(&self, key: &str) -> String {
        let scope: String =
            self.scope.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        format!("`{key}` in Consul at {}{scope}", self.endpoint)
    }

    /// `path` is below `/v1`.
    pub fn request(&self, method: Method, path: &str) -> Request {
        let request = self
            .endpoint
            .request(method, &Vec::from_iter(["v1"].into_iter().chain(path.split('/'))));
        self.scope.iter().fold(request, |request, (name, value)| request.query(name, value))
    }

    pub fn on_key(&self, method: Method, key: &str) -> Request {
        self.request(method, &format!("kv/{key}"))
    }

    pub async fn send(&self, request: Request) -> Result<Response, Error> {
        send(&self.http, self, &request).await
    }

    pub async fn get(&self, key: &str) -> Result<Option<Entry>> {
        Ok(self.read(self.on_key(Method::GET, key)).await?.pop())
    }

    /// The keys that start with `prefix`, each up to its next `/`.
    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.read(self.on_key(Method::GET, prefix).query("keys", "").query("separator", "/")).await
    }

    async fn read<T: serde::de::DeserializeOwned>(&self, request: Request) -> Result<Vec<T>> {
        // A proxy's 404 has no index, and Consul may hide a key that the token must not see.
        let is_absent = |it: &Response| {
            it.status() == 404
                && it.header("X-Consul-Index").is_some()
                && it.header("X-Consul-Results-Filtered-By-ACLs") != Some("true")
        };
        match self.send(request).await {
            Err(error) if error.response().is_some_and(is_absent) => Ok(Vec::new()),
            answer => Ok(answer?.json()?),
        }
    }
}

#[async_trait]
impl Service for Agent {
    fn name(&self) -> &'static str {
        "Consul"
    }

    async fn authorize(&self, mut request: Request) -> Result<Request> {
        if let Some(token) = &self.token {
            request = request.header("X-Consul-Token", token).conceal(token);
        }
        if let Some(login) = &self.login {
            request = request.header("Authorization", format!("Basic {login}")).conceal(login);
        }
        Ok(request)
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        retry(request, response)
    }
}
