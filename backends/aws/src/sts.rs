//! AWS STS, which gives the keys of a role and tells whose keys these are.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use esker_backend_signing::{RETRIES, retry, send};
use esker_http::{Http, Request, Response, Retry, Service};
use esker_store::{Result, Settings};
use esker_value::{Diagnostic, parse_go_duration};
use reqsign_aws_core::Credential;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::profiles::Section;
use crate::protocol::{Problem, post, sign, xml};

/// A role to assume, with the terms of the session.
#[derive(Default)]
pub struct Role {
    arn: String,
    session_name: Option<String>,
    seconds: Option<u64>,
    external_id: Option<String>,
    source_identity: Option<String>,
    policy: Option<String>,
    policy_arns: Vec<String>,
    tags: BTreeMap<String, String>,
    transitive_tag_keys: Vec<String>,
}

impl Role {
    pub fn new(arn: &str, session_name: Option<&str>) -> Self {
        Self { arn: arn.into(), session_name: session_name.map(Into::into), ..Self::default() }
    }

    /// From `assume_role`, or else from the older settings that OpenTofu still takes.
    pub fn of_backend(settings: &mut Settings) -> Result<Option<Self>> {
        let older = Self {
            arn: settings.text("role_arn", &[])?.unwrap_or_default(),
            session_name: settings.text("session_name", &[])?,
            seconds: settings.number("assume_role_duration_seconds", &[])?,
            external_id: settings.text("external_id", &[])?,
            source_identity: None,
            policy: settings.text("assume_role_policy", &[])?,
            policy_arns: settings.list("assume_role_policy_arns")?,
            tags: settings.map("assume_role_tags")?,
            transitive_tag_keys: settings.list("assume_role_transitive_tag_keys")?,
        };
        let Some(mut nested) = settings.nested("assume_role")? else {
            return Ok((!older.arn.is_empty()).then_some(older));
        };
        if !older.arn.is_empty() {
            return Err(settings.invalid("role_arn", "it cannot be used with `assume_role`"));
        }
        let role = Self {
            external_id: nested.text("external_id", &[])?,
            source_identity: nested.text("source_identity", &[])?,
            tags: nested.map("tags")?,
            transitive_tag_keys: nested.list("transitive_tag_keys")?,
            ..Self::of_block(&mut nested, &[], &[])?
        };
        nested.finish()?;
        Ok(Some(role))
    }

    /// What `assume_role` and `assume_role_with_web_identity` share. It takes the variables that
    /// may give the role and the session's name.
    pub fn of_block(block: &mut Settings, arn: &[&str], session_name: &[&str]) -> Result<Self> {
        let seconds = block.text("duration", &[])?.map(|text| {
            let seconds = parse_go_duration(&text).map(|it| it / 1_000_000_000);
            let seconds = seconds.filter(|it| (900..=43_200).contains(it)).map(i64::unsigned_abs);
            seconds.ok_or_else(|| block.invalid("duration", "it must be between `15m` and `12h`"))
        });
        Ok(Self {
            seconds: seconds.transpose()?,
            arn: block.required("role_arn", arn)?,
            session_name: block.text("session_name", session_name)?,
            policy: block.text("policy", &[])?,
            policy_arns: block.list("policy_arns")?,
            ..Self::default()
        })
    }

    pub fn of_profile(profile: &Section) -> Option<Self> {
        Some(Self {
            seconds: profile.get("duration_seconds").and_then(|text| text.parse().ok()),
            external_id: profile.get("external_id").map(Into::into),
            ..Self::new(profile.get("role_arn")?, profile.get("role_session_name"))
        })
    }

    fn fields(&self) -> Vec<(String, String)> {
        let default_name = || format!("esker-{}", jiff::Timestamp::now().as_second());
        let single = [
            ("RoleArn", Some(self.arn.clone())),
            ("RoleSessionName", Some(self.session_name.clone().unwrap_or_else(default_name))),
            ("DurationSeconds", self.seconds.map(|it| it.to_string())),
            ("ExternalId", self.external_id.clone()),
            ("SourceIdentity", self.source_identity.clone()),
            ("Policy", self.policy.as_deref().map(|it| it.trim().into())),
        ];
        let mut fields: Vec<(String, String)> =
            single.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
        for (arn, n) in self.policy_arns.iter().zip(1..) {
            fields.push((format!("PolicyArns.member.{n}.arn"), arn.clone()));
        }
        for ((key, value), n) in self.tags.iter().zip(1..) {
            fields.push((format!("Tags.member.{n}.Key"), key.clone()));
            fields.push((format!("Tags.member.{n}.Value"), value.clone()));
        }
        for (key, n) in self.transitive_tag_keys.iter().zip(1..) {
            fields.push((format!("TransitiveTagKeys.member.{n}"), key.clone()));
        }
        fields
    }
}

/// Keys as STS and a `credential_process` give them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

impl Keys {
    pub fn into_credential(self) -> Result<Credential> {
        let expiration = self.expiration.filter(|it| !it.is_empty()).map(|it| it.parse());
        Ok(Credential {
            access_key_id: self.access_key_id,
            secret_access_key: self.secret_access_key,
            session_token: self.session_token.filter(|it| !it.is_empty()),
            expires_in: expiration.transpose().map_err(|_| {
                Diagnostic::error(
                    "The `Expiration` of the AWS credentials is not a valid timestamp",
                )
            })?,
        })
    }
}

#[derive(Deserialize)]
struct Answer<T> {
    #[serde(rename = "AssumeRoleResult", alias = "AssumeRoleWithWebIdentityResult")]
    #[serde(alias = "GetCallerIdentityResult")]
    result: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Session {
    credentials: Keys,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Identity {
    account: String,
}

pub struct Sts {
    pub http: Arc<Http>,
    pub address: String,
    pub region: String,
}

impl Sts {
    pub async fn assume(&self, role: &Role, keys: &Credential) -> Result<Credential> {
        let request = self.request("AssumeRole", role.fields())?;
        self.session(role, &request, Some(keys)).await
    }

    pub async fn assume_with_token(&self, role: &Role, token: &str) -> Result<Credential> {
        let mut fields = role.fields();
        fields.retain(|(name, _)| name != "ExternalId");
        fields.push(("WebIdentityToken".into(), token.into()));
        let request = self.request("AssumeRoleWithWebIdentity", fields)?.conceal(token);
        self.session(role, &request, None).await
    }

    pub async fn account(&self, keys: &Credential) -> Result<String> {
        let request = self.request("GetCallerIdentity", Vec::new())?;
        Ok(self.call::<Identity>(&request, Some(keys)).await?.account)
    }

    fn request(&self, action: &str, mut fields: Vec<(String, String)>) -> Result<Request> {
        fields.extend([("Action".into(), action.into()), ("Version".into(), "2011-06-15".into())]);
        Ok(post(&self.address)?.form(fields))
    }

    async fn session(
        &self,
        role: &Role,
        request: &Request,
        keys: Option<&Credential>,
    ) -> Result<Credential> {
        let session = self.call::<Session>(request, keys).await.map_err(|error| {
            Diagnostic::error(format!("Cannot assume the role {}", role.arn))
                .detail(error.to_string())
        })?;
        session.credentials.into_credential()
    }

    async fn call<T: DeserializeOwned>(
        &self,
        request: &Request,
        keys: Option<&Credential>,
    ) -> Result<T> {
        let response = send(&self.http, &Caller { region: &self.region, keys }, request).await?;
        Ok(xml::<Answer<T>>(&response, "AWS STS")?.result)
    }
}

struct Caller<'a> {
    region: &'a str,
    keys: Option<&'a Credential>,
}

#[async_trait]
impl Service for Caller<'_> {
    fn name(&self) -> &'static str {
        "AWS STS"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        match self.keys {
            Some(keys) => sign(request, keys, "sts", self.region),
            None => Ok(request),
        }
    }

    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        match Problem::of(response).code.as_str() {
            "Throttling" | "IDPCommunicationError" => Some(Retry { wait: None, most: RETRIES }),
            _ => retry(request, response),
        }
    }

    fn message(&self, response: &Response) -> String {
        Problem::words(response)
    }
}
