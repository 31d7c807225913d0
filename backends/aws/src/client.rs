//! Signed requests to any AWS service, from the settings that the backend and the key provider share.

use std::sync::Arc;

use async_trait::async_trait;
use esker_backend_signing::{Cached, Expiring, RETRIES, read_file, send};
use esker_http::{Error, Http, Request, Response, Retry, Service, Tls};
use esker_store::{Result, Settings};
use esker_value::Diagnostic;
use reqsign_aws_core::Credential;

use crate::credentials::{Chain, profile_name};
use crate::endpoints::{Endpoints, is_region};
use crate::profiles::{Files, Section};
use crate::protocol::{Problem, post, sign};
use crate::sts::Sts;

#[derive(Clone, Copy)]
pub enum Api {
    S3,
    DynamoDb,
    Kms,
}

impl Api {
    /// In addresses and signatures.
    fn id(self) -> &'static str {
        match self {
            Self::S3 => "s3",
            Self::DynamoDb => "dynamodb",
            Self::Kms => "kms",
        }
    }
}

pub struct Client {
    pub region: String,
    pub endpoints: Endpoints,
    http: Arc<Http>,
    chain: Chain,
    keys: Cached<Credential>,
    allowed_accounts: Vec<String>,
    forbidden_accounts: Vec<String>,
    retries: u32,
}

impl Client {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        let (files, profile) = (Files::new(settings)?, settings.text("profile", &[])?);
        let profiles = files.read()?;
        let name = profile_name(profile.as_deref(), settings.environment());
        let section = profiles.profile(name.unwrap_or("default"));
        let region = match settings.text("region", &["AWS_REGION", "AWS_DEFAULT_REGION"])? {
            Some(region) => region,
            None => match section.and_then(|it| it.get("region")) {
                Some(region) => region.into(),
                None => settings.required("region", &[])?,
            },
        };
        let sts_region = settings.text("sts_region", &[])?.unwrap_or_else(|| region.clone());
        for (name, region) in [("region", &region), ("sts_region", &sts_region)] {
            if !is_region(region) {
                return Err(settings.invalid(name, "it must be a region name such as `eu-west-1`"));
            }
        }
        // Esker makes none of the checks that these turn off.
        for name in
            ["skip_credentials_validation", "skip_region_validation", "skip_requesting_account_id"]
        {
            settings.flag(name, &[])?;
        }
        if !matches!(
            settings.text("retry_mode", &[])?.as_deref(),
            None | Some("standard" | "adaptive")
        ) {
            return Err(settings.invalid("retry_mode", "it must be `standard` or `adaptive`"));
        }
        let retries = settings.number("max_retries", &["AWS_MAX_ATTEMPTS"])?.filter(|it| *it > 0);
        let endpoints = Endpoints::new(settings, &profiles, section)?;
        let http = Arc::new(http(settings, section)?);
        let address = endpoints.address("sts", &sts_region);
        let sts = Sts { http: http.clone(), address, region: sts_region };
        Ok(Self {
            chain: Chain::new(settings, sts, files, profile, endpoints.custom("sso"))?,
            keys: Cached::default(),
            allowed_accounts: settings.list("allowed_account_ids")?,
            forbidden_accounts: settings.list("forbidden_account_ids")?,
            retries: retries.map_or(RETRIES, |it| it.try_into().unwrap_or(u32::MAX)),
            region,
            endpoints,
            http,
        })
    }

    pub async fn send(&self, api: Api, region: &str, request: &Request) -> Result<Response, Error> {
        send(&self.http, &Call { client: self, api, region }, request).await
    }

    /// Calls an action of DynamoDB or KMS.
    pub async fn call(
        &self,
        api: Api,
        action: &str,
        body: serde_json::Value,
    ) -> Result<Response, Error> {
        let (target, content_type) = match api {
            Api::Kms => ("TrentService", "application/x-amz-json-1.1"),
            _ => ("DynamoDB_20120810", "application/x-amz-json-1.0"),
        };
        let request = post(&self.endpoints.address(api.id(), &self.region))?
            .header("x-amz-target", format!("{target}.{action}"))
            .json(content_type, &body);
        self.send(api, &self.region, &request).await
    }

    async fn checked_keys(&self) -> Result<Expiring<Credential>> {
        let keys = self.chain.fetch().await?;
        if !self.allowed_accounts.is_empty() || !self.forbidden_accounts.is_empty() {
            let account = self.chain.sts.account(&keys).await?;
            let refused = |cause| {
                Diagnostic::error(format!(
                    "The credentials are for the AWS account {account}, {cause}"
                ))
            };
            if self.forbidden_accounts.contains(&account) {
                return Err(refused("which is in `forbidden_account_ids`"));
            }
            if !self.allowed_accounts.is_empty() && !self.allowed_accounts.contains(&account) {
                return Err(refused("which is not in `allowed_account_ids`"));
            }
        }
        Ok(Expiring { expires: keys.expires_in.map(|time| time.as_second()), value: keys })
    }
}

fn http(settings: &mut Settings, profile: Option<&Section>) -> Result<Http> {
    let mut environment = settings.environment().clone();
    for name in ["http_proxy", "https_proxy", "no_proxy"] {
        // An empty one turns off the variable.
        if let Some(value) = settings.value(name) {
            let text =
                value.as_str().ok_or_else(|| settings.invalid(name, "it must be a string"))?;
            environment =
                environment.with_variable(name, text).with_variable(name.to_uppercase(), text);
        }
    }
    let bundle = settings.text("custom_ca_bundle", &["AWS_CA_BUNDLE"])?;
    let bundle = bundle.as_deref().or(profile.and_then(|it| it.get("ca_bundle")));
    let pem =
        bundle.map(|path| read_file(&environment, path, "`custom_ca_bundle` or AWS_CA_BUNDLE"));
    let tls = Tls {
        server_name: None,
        authorities: pem.transpose()?.map(String::into_bytes),
        skips_verification: settings.flag("insecure", &[])?.unwrap_or(false),
        ..Tls::default()
    };
    Ok(Http::with_tls(&environment, tls))
}

struct Call<'a> {
    client: &'a Client,
    api: Api,
    region: &'a str,
}

#[async_trait]
impl Service for Call<'_> {
    fn name(&self) -> &'static str {
        match self.api {
            Api::S3 => "S3",
            Api::DynamoDb => "DynamoDB",
            Api::Kms => "AWS KMS",
        }
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        let keys = self.client.keys.get(self.client.checked_keys()).await?;
        sign(request, &keys, self.api.id(), self.region)
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        if response.status() < 400 {
            return None;
        }
        let most = self.client.retries;
        match Problem::of(response).code.as_str() {
            "ExpiredToken" | "ExpiredTokenException" | "TokenRefreshRequired" => {
                self.client.keys.forget();
                Some(Retry::FAILURE)
            }
            // Each of these says that nothing was done.
            "RequestTimeout"
            | "ConditionalRequestConflict"
            | "OperationAborted"
            | "ThrottlingException"
            | "RequestLimitExceeded"
            | "ProvisionedThroughputExceededException" => Some(Retry { wait: None, most }),
            _ => Retry::usual(request, response).map(|usual| Retry { most, ..usual }),
        }
    }

    fn message(&self, response: &Response) -> String {
        Problem::words(response)
    }
}
