//! OpenTofu's `key_provider "openbao"`: keys from the transit engine of OpenBao or Vault. Internal.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_backend_signing::{Unsigned, send};
use esker_http::{Endpoint, Http, Method, Tls};
use esker_store::{DataKey, KeyService, Result, Settings, block_on};
use esker_value::{Diagnostic, Environment};
use serde_json::{Value as Json, json};

struct Transit {
    http: Http,
    endpoint: Endpoint,
    token: Option<String>,
    engine_path: String,
    key_name: String,
    key_length: u64,
    /// In base64.
    associated_data: Option<String>,
}

pub fn open(mut settings: Settings) -> Result<Arc<dyn KeyService>> {
    let address = settings.text("address", &["BAO_ADDR", "VAULT_ADDR"])?;
    let transit = Transit {
        http: Http::with_tls(settings.environment(), tls(settings.environment())?),
        endpoint: Endpoint::parse(
            address.as_deref().unwrap_or("https://127.0.0.1:8200"),
            "The `address` of OpenBao",
        )?,
        token: settings.text("token", &["BAO_TOKEN", "VAULT_TOKEN"])?,
        engine_path: settings.text("transit_engine_path", &[])?.unwrap_or("transit".into()),
        key_name: settings.required("key_name", &[])?,
        key_length: settings.number("key_length", &[])?.unwrap_or(32),
        associated_data: settings.text("associated_data", &[])?,
    };
    if ![16, 32, 64].contains(&transit.key_length) {
        return Err(settings.invalid("key_length", "it must be 16, 32 or 64"));
    }
    settings.finish()?;
    Ok(Arc::new(transit))
}

/// OpenBao's client reads each variable under Vault's name too.
fn variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    ["BAO", "VAULT"].iter().find_map(|prefix| environment.text(&format!("{prefix}_{name}")))
}

fn tls(environment: &Environment) -> Result<Tls> {
    if let Some(name) = ["CAPATH", "TLS_SERVER_NAME", "AGENT_ADDR"]
        .iter()
        .find(|it| variable(environment, it).is_some())
    {
        return Err(Diagnostic::error(format!(
            "Esker does not support BAO_{name} or VAULT_{name} yet"
        )));
    }
    let read = |path| {
        std::fs::read(environment.resolve_setting(path))
            .map_err(|error| Diagnostic::error(format!("Cannot read `{path}`: {error}")))
    };
    let file = |name| variable(environment, name).map(read).transpose();
    Ok(Tls {
        server_name: None,
        authorities: file("CACERT")?.or(variable(environment, "CACERT_BYTES").map(Into::into)),
        identity: file("CLIENT_CERT")?
            .zip(file("CLIENT_KEY")?)
            .map(|(certificate, key)| [certificate, key].join(&b'\n')),
        skips_verification: variable(environment, "SKIP_VERIFY")
            .and_then(esker_value::parse_go_bool)
            == Some(true),
    })
}

impl Transit {
    /// Gives the key, and the rest of the answer's `data`.
    fn call(
        &self,
        action: &str,
        mut body: Json,
        associated_data: Option<&str>,
    ) -> Result<(Vec<u8>, Json)> {
        associated_data.into_iter().for_each(|it| body["associated_data"] = it.into());
        let path = format!("v1/{}/{action}", self.engine_path);
        let path = Vec::from_iter(
            path.split('/').filter(|it| !it.is_empty()).chain([self.key_name.as_str()]),
        );
        let mut request = self.endpoint.request(Method::PUT, &path).json("application/json", &body);
        if let Some(token) = &self.token {
            request = request.header("X-Vault-Token", token).conceal(token);
        }
        if let Some(namespace) = variable(self.http.environment(), "NAMESPACE") {
            request = request.header("X-Vault-Namespace", namespace);
        }
        let data = block_on(async {
            Ok(send(&self.http, &Unsigned("OpenBao"), &request).await?.json::<Json>()?["data"]
                .take())
        })?;
        let key = data["plaintext"].as_str().and_then(|it| BASE64_STANDARD.decode(it).ok());
        Ok((key.ok_or_else(|| Diagnostic::error("The response from OpenBao has no key"))?, data))
    }
}

impl KeyService for Transit {
    fn new_key(&self) -> Result<DataKey> {
        let (key, data) = self.call(
            "datakey/plaintext",
            json!({"bits": self.key_length * 8}),
            self.associated_data.as_deref(),
        )?;
        let wrapped = data["ciphertext"]
            .as_str()
            .ok_or_else(|| Diagnostic::error("The response from OpenBao has no encrypted key"))?;
        let mut metadata = json!({"ciphertext": BASE64_STANDARD.encode(wrapped)});
        self.associated_data.iter().for_each(|it| metadata["associated_data"] = json!(it));
        Ok(DataKey { key, metadata: metadata.to_string().into() })
    }

    fn key_for(&self, metadata: &[u8]) -> Result<Vec<u8>> {
        let metadata: Json = serde_json::from_slice(metadata).unwrap_or_default();
        let wrapped = metadata["ciphertext"]
            .as_str()
            .and_then(|it| String::from_utf8(BASE64_STANDARD.decode(it).ok()?).ok());
        let wrapped = wrapped
            .ok_or_else(|| Diagnostic::error("The encrypted file's key from OpenBao is damaged"))?;
        Ok(self
            .call(
                "decrypt",
                json!({ "ciphertext": wrapped }),
                metadata["associated_data"].as_str(),
            )?
            .0)
    }
}
