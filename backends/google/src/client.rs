//! Authorized requests to a Google service, from the settings that the backend and the key provider
//! share.

use std::sync::Arc;

use async_trait::async_trait;
use esker_backend_signing::{Cached, Expiring, Unsigned, retry, send};
use esker_http::{Endpoint, Error, Http, Method, Request, Response, Retry, Service};
use esker_store::{Result, Settings};
use esker_value::Environment;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::credentials::{SCOPE, Source};

pub struct Client {
    name: &'static str,
    http: Arc<Http>,
    /// `None` for an emulator that needs no credentials.
    source: Option<Source>,
    impersonated: Option<String>,
    delegates: Vec<String>,
    token: Cached<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generated {
    access_token: String,
    expire_time: String,
}

impl Client {
    /// `name` is what messages call the service.
    pub fn new(
        name: &'static str,
        settings: &mut Settings,
        source: Option<Source>,
    ) -> Result<Self> {
        let variables =
            ["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"];
        Ok(Self {
            impersonated: settings.text("impersonate_service_account", &variables)?,
            delegates: settings.list("impersonate_service_account_delegates")?,
            http: Arc::new(Http::new(settings.environment())),
            token: Cached::default(),
            name,
            source,
        })
    }

    pub async fn send(&self, request: &Request) -> Result<Response, Error> {
        send(&self.http, self, request).await
    }

    async fn new_token(&self, source: &Source) -> Result<Expiring<String>> {
        let own = source.token(&self.http).await?;
        let Some(account) = &self.impersonated else { return Ok(own) };
        let delegates: Vec<String> = self
            .delegates
            .iter()
            .map(|it| match it.starts_with("projects/") {
                true => it.clone(),
                false => format!("projects/-/serviceAccounts/{it}"),
            })
            .collect();
        let path =
            ["v1", "projects", "-", "serviceAccounts", &format!("{account}:generateAccessToken")];
        let request = endpoint(self.http.environment(), "iamcredentials")?
            .request(Method::POST, &path)
            .json("application/json", &json!({ "scope": [SCOPE], "delegates": delegates }))
            .bearer(&own.value)
            .repeatable(true);
        let generated: Generated =
            send(&self.http, &Unsigned("Google Cloud IAM"), &request).await?.json()?;
        let expires = generated.expire_time.parse::<jiff::Timestamp>()?.as_second();
        Ok(Expiring { value: generated.access_token, expires: Some(expires) })
    }
}

#[async_trait]
impl Service for Client {
    fn name(&self) -> &'static str {
        self.name
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        let Some(source) = &self.source else { return Ok(request) };
        Ok(request.bearer(&self.token.get(self.new_token(source)).await?))
    }

    async fn renew(&self, _refused: &Request) -> bool {
        self.token.forget();
        true
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        retry(request, response)
    }

    fn message(&self, response: &Response) -> String {
        message(response)
    }
}

/// Google's words in an answer that is no success.
pub fn message(response: &Response) -> String {
    let answer: Value = serde_json::from_slice(response.bytes()).unwrap_or_default();
    answer["error"]["message"].as_str().map_or_else(|| response.text(), Into::into)
}

/// The address of an API. The variable with which `gcloud` is given another one works here too.
pub fn endpoint(environment: &Environment, api: &str) -> Result<Endpoint> {
    let variable = format!("CLOUDSDK_API_ENDPOINT_OVERRIDES_{}", api.to_uppercase());
    let usual = format!("https://{api}.googleapis.com");
    Endpoint::parse(environment.text(&variable).unwrap_or(&usual), &variable)
}
