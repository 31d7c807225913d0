//! Finding AWS credentials, in the order of Terraform. The first source that is set up is the only
//! one that is tried, so a failure never leads to another identity.

use std::process::Stdio;
use std::sync::Arc;

use esker_backend_signing::{context, metadata_client, read_file, run};
use esker_store::{Result, Settings};
use esker_value::{Diagnostic, Environment};
use reqsign_aws_core::{Credential, ECSCredentialProvider, IMDSv2CredentialProvider};
use reqsign_core::ProvideCredential;
use url::{Host, Url};

use crate::profiles::{Files, Profiles, Section};
use crate::sso::Sso;
use crate::sts::{Keys, Role, Sts};

const CONTAINER_PATH: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const CONTAINER_URL: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
/// The agents of ECS and EKS.
const CONTAINER_HOSTS: [&str; 3] = ["169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"];

enum Token {
    Given(String),
    File(String),
}

pub struct Chain {
    pub sts: Sts,
    environment: Environment,
    files: Files,
    /// The setting, which comes before keys in the environment. `AWS_PROFILE` comes after them.
    profile: Option<String>,
    keys: Option<Credential>,
    web_identity: Option<(Role, Token)>,
    role: Option<Role>,
    sso: Sso,
    /// `None` if the instance's metadata service must not be asked.
    instance: Option<Environment>,
}

impl Chain {
    pub fn new(
        settings: &mut Settings,
        sts: Sts,
        files: Files,
        profile: Option<String>,
        sso_address: Option<&str>,
    ) -> Result<Self> {
        let (id, secret) = (settings.text("access_key", &[])?, settings.text("secret_key", &[])?);
        let token = settings.text("token", &[])?;
        Ok(Self {
            keys: pair(id.as_deref(), secret.as_deref(), token.as_deref(), "The settings")?,
            web_identity: web_identity(settings)?,
            role: Role::of_backend(settings)?,
            instance: instance_environment(settings)?,
            environment: settings.environment().clone(),
            sts,
            files,
            profile,
            sso: Sso::new(sso_address),
        })
    }

    pub async fn fetch(&self) -> Result<Credential> {
        let keys = self.source().await?;
        match &self.role {
            Some(role) => self.sts.assume(role, &keys).await,
            None => Ok(keys),
        }
    }

    async fn source(&self) -> Result<Credential> {
        let variable = |name| self.environment.text(name);
        match &self.web_identity {
            Some((role, Token::Given(token))) => {
                return self.sts.assume_with_token(role, token).await;
            }
            Some((role, Token::File(path))) => return self.assume_with_file(role, path).await,
            None => {}
        }
        if let Some(keys) = &self.keys {
            return Ok(keys.clone());
        }
        if self.profile.is_none() {
            if let Some(keys) = self.environment_keys()? {
                return Ok(keys);
            }
            if let Some(path) = variable(TOKEN_FILE) {
                let arn = variable("AWS_ROLE_ARN").ok_or_else(|| {
                    Diagnostic::error(format!("{TOKEN_FILE} is set, but AWS_ROLE_ARN is not"))
                })?;
                let role = Role::new(arn, variable("AWS_ROLE_SESSION_NAME"));
                return self.assume_with_file(&role, path).await;
            }
        }
        let profiles = self.files.read()?;
        let named = profile_name(self.profile.as_deref(), &self.environment);
        let name = named.unwrap_or("default");
        if (named.is_some() || profiles.profile(name).is_some())
            && let Some(keys) = self.profile_keys(&profiles, name).await?
        {
            return Ok(keys);
        }
        match variable(CONTAINER_PATH).or(variable(CONTAINER_URL)) {
            Some(_) => self.container_keys().await,
            None => self.instance_keys().await,
        }
    }

    fn environment_keys(&self) -> Result<Option<Credential>> {
        let variable = |name| self.environment.text(name);
        pair(
            variable("AWS_ACCESS_KEY_ID").or(variable("AWS_ACCESS_KEY")),
            variable("AWS_SECRET_ACCESS_KEY").or(variable("AWS_SECRET_KEY")),
            variable("AWS_SESSION_TOKEN"),
            "The environment variables",
        )
    }

    async fn assume_with_file(&self, role: &Role, path: &str) -> Result<Credential> {
        let token = read_file(&self.environment, path, "`web_identity_token_file`")?;
        self.sts.assume_with_token(role, &token).await
    }

    /// `None` if the profile says nothing of credentials, like one that has only a region.
    async fn profile_keys(&self, profiles: &Profiles, first: &str) -> Result<Option<Credential>> {
        let (mut name, mut seen, mut roles) = (first, Vec::new(), Vec::new());
        let keys = loop {
            let invalid =
                |cause: &str| Diagnostic::error(format!("The AWS profile `{name}` {cause}"));
            let profile = profiles.profile(name).ok_or_else(|| invalid("does not exist"))?;
            let own_keys = pair(
                profile.get("aws_access_key_id"),
                profile.get("aws_secret_access_key"),
                profile.get("aws_session_token"),
                &format!("The settings of the AWS profile `{name}`"),
            )?;
            // The keys of a source profile come before its role, so a profile can be its own source.
            if own_keys.is_some() && !seen.is_empty() {
                break own_keys;
            }
            if seen.contains(&name) {
                return Err(invalid("has a `source_profile` chain that leads back to itself"));
            }
            seen.push(name);
            let Some(role) = Role::of_profile(profile) else {
                if profile
                    .get("source_profile")
                    .or(profile.get("web_identity_token_file"))
                    .is_some()
                {
                    return Err(invalid("has no `role_arn`"));
                }
                break match own_keys {
                    Some(keys) => Some(keys),
                    None => self.signed_in_keys(profiles, name, profile).await?,
                };
            };
            if profile.get("mfa_serial").is_some() {
                return Err(invalid("needs an MFA code, and Esker cannot prompt for MFA codes")
                    .help(EXPORT));
            }
            if let Some(path) = profile.get("web_identity_token_file") {
                break Some(self.assume_with_file(&role, path).await?);
            }
            roles.push(role);
            match (profile.get("source_profile"), profile.get("credential_source")) {
                (Some(source), None) => name = source,
                (None, Some("Environment")) => break self.environment_keys()?,
                (None, Some("EcsContainer")) => break Some(self.container_keys().await?),
                (None, Some("Ec2InstanceMetadata")) => break Some(self.instance_keys().await?),
                (None, None) if own_keys.is_some() => break own_keys,
                (None, None) => break self.signed_in_keys(profiles, name, profile).await?,
                _ => return Err(invalid("has an invalid `credential_source`")),
            }
        };
        let Some(mut keys) = keys else {
            let error =
                format!("The AWS profile `{name}` has no source credentials for assuming a role");
            return if roles.is_empty() { Ok(None) } else { Err(Diagnostic::error(error)) };
        };
        while let Some(role) = roles.pop() {
            keys = self.sts.assume(&role, &keys).await?;
        }
        Ok(Some(keys))
    }

    /// From SSO or from a program.
    async fn signed_in_keys(
        &self,
        profiles: &Profiles,
        name: &str,
        profile: &Section,
    ) -> Result<Option<Credential>> {
        let source = format!("the profile `{name}`");
        if ["sso_session", "sso_start_url", "sso_account_id"]
            .iter()
            .any(|it| profile.get(it).is_some())
        {
            let outcome = self.sso.keys(&self.sts.http, profiles.sso_config(profile)).await;
            let keys = provided(outcome, &source);
            let help = format!("run `aws sso login --profile {name}`");
            return keys.map(Some).map_err(|error| error.help(help));
        }
        if profile.get("login_session").is_some() {
            let error = format!("Esker does not support `aws login` yet, which {source} uses");
            return Err(Diagnostic::error(error).help(EXPORT));
        }
        let Some(line) = profile.get("credential_process") else { return Ok(None) };
        let failed = |cause: String| {
            Diagnostic::error(format!("The `credential_process` of {source} {cause}"))
        };
        let (shell, flag) = if cfg!(windows) { ("cmd.exe", "/C") } else { ("/bin/sh", "-c") };
        let mut command = self.environment.command(shell);
        // It may ask for a password or a code.
        command.args([flag, line]).stdin(Stdio::inherit()).stderr(Stdio::inherit());
        let output =
            run(command).await.map_err(|error| failed(format!("did not start: {error}")))?;
        if !output.status.success() {
            return Err(failed(format!("failed with {}", output.status)));
        }
        let keys = serde_json::from_slice::<Keys>(&output.stdout);
        keys.map_err(|_| failed("printed no credentials".into()))?.into_credential().map(Some)
    }

    async fn container_keys(&self) -> Result<Credential> {
        let mut provider = ECSCredentialProvider::new();
        if let Some(path) = self.environment.text(CONTAINER_PATH) {
            provider = provider.with_relative_uri(format!("/{}", path.trim_start_matches('/')));
        } else if !self.environment.text(CONTAINER_URL).is_some_and(may_get_container_token) {
            return Err(Diagnostic::error(format!(
                "{CONTAINER_URL} must be an https URL, or point to this machine or its container agent"
            )));
        }
        let context = context(&self.sts.http, &self.environment);
        provided(provider.provide_credential(&context).await, "the container agent")
    }

    async fn instance_keys(&self) -> Result<Credential> {
        let none = Diagnostic::error("Esker found no AWS credentials")
            .help("set `profile` or AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
        let Some(environment) = &self.instance else { return Err(none) };
        let mut provider = IMDSv2CredentialProvider::new();
        if !is_true(environment, "AWS_EC2_METADATA_V1_DISABLED") {
            provider = provider.with_imdsv1_fallback();
        }
        let context = context(&Arc::new(metadata_client(environment)), environment);
        let keys =
            provided(provider.provide_credential(&context).await, "the EC2 metadata service");
        keys.map_err(|error| none.detail(error.to_string()))
    }
}

const EXPORT: &str =
    "export the credentials as environment variables with `aws configure export-credentials`";

/// The profile that the user has named, if any.
pub fn profile_name<'a>(setting: Option<&'a str>, environment: &'a Environment) -> Option<&'a str> {
    setting.or(environment.text("AWS_PROFILE")).or(environment.text("AWS_DEFAULT_PROFILE"))
}

fn pair(
    id: Option<&str>,
    secret: Option<&str>,
    token: Option<&str>,
    source: &str,
) -> Result<Option<Credential>> {
    match (id, secret) {
        (None, None) => Ok(None),
        (Some(id), Some(secret)) => Ok(Some(Credential {
            access_key_id: id.into(),
            secret_access_key: secret.into(),
            session_token: token.map(Into::into),
            expires_in: None,
        })),
        _ => Err(Diagnostic::error(format!(
            "{source} set only one of the AWS access key and the secret key, but both are required"
        ))),
    }
}

fn provided(outcome: reqsign_core::Result<Option<Credential>>, source: &str) -> Result<Credential> {
    let failed = || Diagnostic::error(format!("Cannot get AWS credentials from {source}"));
    outcome.map_err(|error| failed().detail(error.to_string()))?.ok_or_else(failed)
}

fn web_identity(settings: &mut Settings) -> Result<Option<(Role, Token)>> {
    let Some(mut block) = settings.nested("assume_role_with_web_identity")? else {
        return Ok(None);
    };
    let role = Role::of_block(&mut block, &["AWS_ROLE_ARN"], &["AWS_ROLE_SESSION_NAME"])?;
    let token = match block.text("web_identity_token", &[])? {
        Some(_) if block.text("web_identity_token_file", &[])?.is_some() => {
            return Err(block.invalid(
                "web_identity_token",
                "set either the token or the token file, not both",
            ));
        }
        Some(token) => Token::Given(token),
        None => match block.text("web_identity_token_file", &[TOKEN_FILE])? {
            Some(path) => Token::File(path),
            None => {
                Token::Given(block.required("web_identity_token", &["AWS_WEB_IDENTITY_TOKEN"])?)
            }
        },
    };
    block.finish()?;
    Ok(Some((role, token)))
}

/// The environment in which `reqsign` finds the metadata service, unless that is turned off.
fn instance_environment(settings: &mut Settings) -> Result<Option<Environment>> {
    const ADDRESS: &str = "AWS_EC2_METADATA_SERVICE_ENDPOINT";
    const MODE: &str = "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE";
    let mut environment = settings.environment().clone();
    if let Some(address) =
        settings.text("ec2_metadata_service_endpoint", &[ADDRESS, "AWS_METADATA_URL"])?
    {
        let address = address.trim_end_matches('/').trim_end_matches("/latest");
        environment = environment.with_variable(ADDRESS, address);
    }
    if let Some(mode) = settings.text("ec2_metadata_service_endpoint_mode", &[MODE])? {
        environment = environment.with_variable(MODE, mode);
    }
    let is_off = settings.flag("skip_metadata_api_check", &[])? == Some(true)
        || is_true(&environment, "AWS_EC2_METADATA_DISABLED");
    Ok((!is_off).then_some(environment))
}

fn is_true(environment: &Environment, name: &str) -> bool {
    environment.text(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// The container's token must not cross a network in the clear.
fn may_get_container_token(address: &str) -> bool {
    let Ok(url) = Url::parse(address) else { return false };
    let is_local = match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    is_local
        || url.scheme() == "https"
        || CONTAINER_HOSTS.contains(&url.host_str().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_token_is_not_sent_far_in_the_clear() {
        assert!(may_get_container_token("http://127.0.0.1:1/keys"));
        assert!(may_get_container_token("https://agent.invalid/keys"));
        assert!(!may_get_container_token("http://agent.invalid/keys"));
    }
}
