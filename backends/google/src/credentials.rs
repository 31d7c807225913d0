//! Finding Google credentials, in the order of Terraform. The first source that is set up is the
//! only one that is tried, so a failure never leads to another identity.

use std::path::PathBuf;
use std::sync::Arc;

use esker_backend_signing::{Expiring, context, metadata_client, read_file, user_path};
use esker_http::Http;
use esker_store::{Result, Settings};
use esker_value::{Diagnostic, Environment};
use reqsign_core::{Context, Error, ProvideCredential};
use reqsign_google::{
    AuthorizedUserCredentialProvider, Credential, ServiceAccountTokenCredentialProvider,
    StaticCredentialProvider, VmMetadataCredentialProvider,
};
use serde_json::Value;

pub const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const DEFAULT_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const TOKEN_ADDRESS: &str = "https://oauth2.googleapis.com/token";

pub enum Source {
    Token(String),
    /// JSON, or the path of a file with it.
    Credentials(String),
    /// Google's application default credentials.
    Default,
}

impl Source {
    /// `variables` may give the setting `credentials`.
    pub fn new(settings: &mut Settings, variables: &[&str]) -> Result<Self> {
        let token = settings.text("access_token", &["GOOGLE_OAUTH_ACCESS_TOKEN"])?;
        let credentials = settings.text("credentials", variables)?;
        Ok(token.map(Self::Token).or(credentials.map(Self::Credentials)).unwrap_or(Self::Default))
    }

    pub async fn token(&self, http: &Arc<Http>) -> Result<Expiring<String>> {
        let environment = http.environment();
        let json = match self {
            Self::Token(token) => return Ok(Expiring::never(token.trim().into())),
            Self::Credentials(json) if json.trim_start().starts_with('{') => json.clone(),
            Self::Credentials(path) => read_file(environment, path, "`credentials`")?,
            Self::Default => match (environment.text(DEFAULT_FILE), gcloud_file(environment)) {
                (Some(path), _) => read_file(environment, path, DEFAULT_FILE)?,
                (None, Some(path)) => std::fs::read_to_string(&path).map_err(|error| {
                    Diagnostic::error(format!("Cannot read {}: {error}", path.display()))
                })?,
                (None, None) => return instance_token(environment).await,
            },
        };
        let outcome = exchange(&json, &context(http, environment)).await;
        token_of(outcome, Diagnostic::error("Cannot sign in to Google Cloud with the credentials"))
    }
}

/// What `gcloud auth application-default login` writes, unless it is known to be absent.
fn gcloud_file(environment: &Environment) -> Option<PathBuf> {
    let folder = match environment.text("CLOUDSDK_CONFIG") {
        Some(folder) => user_path(environment, folder),
        None if cfg!(windows) => PathBuf::from(environment.variable("APPDATA")?).join("gcloud"),
        None => environment.home()?.join(".config/gcloud"),
    };
    Some(folder.join("application_default_credentials.json"))
        .filter(|it| it.try_exists().unwrap_or(true))
}

async fn exchange(json: &str, context: &Context) -> reqsign_core::Result<Option<Credential>> {
    // The parser's message is left out, as it may quote a credential.
    let invalid = |_| Error::config_invalid("the credentials are not in Google's JSON format");
    let file: Value = serde_json::from_str(json).map_err(invalid)?;
    if file["universe_domain"].as_str().is_some_and(|it| !it.is_empty() && it != "googleapis.com") {
        return Err(Error::config_invalid(
            "Esker does not support the `universe_domain` of these credentials yet",
        ));
    }
    let address = file["token_uri"].as_str().unwrap_or(TOKEN_ADDRESS).to_owned();
    match file["type"].as_str() {
        Some("service_account") => {
            let provider = ServiceAccountTokenCredentialProvider::new(
                serde_json::from_value(file).map_err(invalid)?,
            );
            provider.with_scope(SCOPE).with_token_uri(address)?.provide_credential(context).await
        }
        Some("authorized_user") => {
            let provider = AuthorizedUserCredentialProvider::new(
                serde_json::from_value(file).map_err(invalid)?,
            );
            provider.with_token_uri(address)?.provide_credential(context).await
        }
        Some("external_account" | "impersonated_service_account") => {
            StaticCredentialProvider::new(json).with_scope(SCOPE).provide_credential(context).await
        }
        _ => Err(Error::config_invalid("Esker does not support the `type` of these credentials")),
    }
}

async fn instance_token(environment: &Environment) -> Result<Expiring<String>> {
    let context = context(&Arc::new(metadata_client(environment)), environment);
    let outcome =
        VmMetadataCredentialProvider::new().with_scope(SCOPE).provide_credential(&context).await;
    let none = Diagnostic::error("Esker found no Google Cloud credentials").help(
        "run `gcloud auth application-default login`, or set `credentials` or `access_token`",
    );
    token_of(outcome, none)
}

fn token_of(
    outcome: reqsign_core::Result<Option<Credential>>,
    failure: Diagnostic,
) -> Result<Expiring<String>> {
    let credential = outcome.map_err(|error| failure.clone().detail(error.to_string()))?;
    let token = credential.and_then(|credential| credential.token).ok_or(failure)?;
    Ok(Expiring {
        expires: token.expires_at.map(|time| time.as_second()),
        value: token.access_token,
    })
}
