//! The addresses of one Azure cloud.

use esker_backend_signing::{Unsigned, send};
use esker_http::{Endpoint, Http, Method};
use esker_store::{Result, Settings};
use esker_value::Diagnostic;
use serde::Deserialize;

#[derive(Clone)]
pub struct Cloud {
    pub login: Endpoint,
    pub manager: Endpoint,
    pub storage_suffix: String,
}

pub enum CloudSource {
    Known(Box<Cloud>),
    /// The service that `metadata_host` names.
    Metadata(Endpoint),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    resource_manager: String,
    authentication: Authentication,
    suffixes: Suffixes,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Authentication {
    login_endpoint: String,
}

#[derive(Deserialize)]
struct Suffixes {
    storage: String,
}

impl CloudSource {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        let name = settings.text("environment", &["ARM_ENVIRONMENT"])?.map(|it| it.to_lowercase());
        if let Some(host) =
            settings.text("metadata_host", &["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"])?
        {
            let scheme = if host.contains("://") { "" } else { "https://" };
            return Ok(Self::Metadata(Endpoint::parse(
                &format!("{scheme}{host}"),
                "`metadata_host`",
            )?));
        }
        let (login, manager, storage) = match name.as_deref().unwrap_or("public") {
            "public" | "global" | "canary" => ("microsoftonline.com", "azure.com", "windows.net"),
            "usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod" => {
                ("microsoftonline.us", "usgovcloudapi.net", "usgovcloudapi.net")
            }
            "china" => ("chinacloudapi.cn", "chinacloudapi.cn", "chinacloudapi.cn"),
            _ => {
                let cause = "it must be `public`, `usgovernment` or `china`";
                return Err(settings.invalid("environment", cause));
            }
        };
        let (login, manager) =
            (format!("https://login.{login}"), format!("https://management.{manager}"));
        Ok(Self::Known(Box::new(Cloud::new(&login, &manager, format!("core.{storage}"))?)))
    }

    /// Tells this cloud from the others.
    pub fn label(&self) -> String {
        match self {
            Self::Known(cloud) => cloud.storage_suffix.clone(),
            Self::Metadata(endpoint) => endpoint.to_string(),
        }
    }

    pub async fn resolve(&self, http: &Http) -> Result<Cloud> {
        let endpoint = match self {
            Self::Known(cloud) => return Ok((**cloud).clone()),
            Self::Metadata(endpoint) => endpoint,
        };
        let request = endpoint
            .request(Method::GET, &["metadata", "endpoints"])
            .query("api-version", "2022-09-01");
        let found: Description =
            send(http, &Unsigned("Azure's metadata host"), &request).await?.json()?;
        let suffix = found.suffixes.storage;
        if !suffix.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | ':')) {
            return Err(Diagnostic::error(
                "The storage suffix that `metadata_host` returned is not a valid domain name",
            ));
        }
        Cloud::new(&found.authentication.login_endpoint, &found.resource_manager, suffix)
    }
}

impl Cloud {
    fn new(login: &str, manager: &str, storage_suffix: String) -> Result<Self> {
        Ok(Self {
            login: Endpoint::parse(login, "The cloud's `loginEndpoint`")?,
            manager: Endpoint::parse(manager, "The cloud's `resourceManager`")?,
            storage_suffix,
        })
    }
}
