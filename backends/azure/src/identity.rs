//! Getting a token from Microsoft Entra ID. The first way that is set up is the only one that is
//! tried, so a failure never leads to another identity.

use esker_backend_signing::{Expiring, Unsigned, metadata_client, read_file, run, send};
use esker_http::{Endpoint, Http, Method, Request};
use esker_store::{Result, Settings};
use esker_value::{Diagnostic, Environment};
use serde_json::Value;
use url::Url;

const MANAGED_IDENTITY: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
/// Seconds for which a token is kept if its end is not given.
const SHORT_LIFE: i64 = 240;

/// A value, or the file that holds it. A file is read each time, as its token may be replaced.
enum Text {
    Given(String),
    File { path: String, setting: &'static str },
}

/// How an application proves who it is.
enum Proof {
    Secret(Text),
    Token(Text),
    /// A CI system gives the token. Azure DevOps needs a service connection, and GitHub has none.
    Pipeline {
        url: String,
        token: String,
        connection: Option<String>,
    },
}

enum Way {
    Application(Proof),
    Certificate,
    Managed { endpoint: Option<String> },
    Cli,
    Nothing,
}

pub struct Identity {
    way: Way,
    client: Option<Text>,
    tenant: Option<String>,
    subscription: Option<String>,
    environment: Environment,
}

impl Identity {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        let environment = settings.environment().clone();
        let mut flag = |name, variable| settings.flag(name, &[variable]);
        let uses_aks =
            flag("use_aks_workload_identity", "ARM_USE_AKS_WORKLOAD_IDENTITY")? == Some(true);
        let uses_oidc = flag("use_oidc", "ARM_USE_OIDC")? == Some(true) || uses_aks;
        let uses_managed = flag("use_msi", "ARM_USE_MSI")? == Some(true);
        let uses_cli = flag("use_cli", "ARM_USE_CLI")? != Some(false);
        let from_aks = |name| environment.text(name).filter(|_| uses_aks).map(String::from);

        let certificate = settings.text("client_certificate", &["ARM_CLIENT_CERTIFICATE"])?;
        let certificate_path =
            settings.text("client_certificate_path", &["ARM_CLIENT_CERTIFICATE_PATH"])?;
        settings.text("client_certificate_password", &[])?;
        let secret = Text::new(settings, "client_secret", "client_secret_file_path")?;
        let token = Text::new(settings, "oidc_token", "oidc_token_file_path")?.or_else(|| {
            let setting = "AZURE_FEDERATED_TOKEN_FILE";
            environment.text(setting).map(|path| Text::File { path: path.into(), setting })
        });
        let federated = token.map(Proof::Token).or(pipeline(settings)?).filter(|_| uses_oidc);
        let endpoint = settings.text("msi_endpoint", &["ARM_MSI_ENDPOINT"])?;
        let way = match secret.map(Proof::Secret).or(federated) {
            _ if certificate.or(certificate_path).is_some() => Way::Certificate,
            Some(proof) => Way::Application(proof),
            None if uses_managed => Way::Managed { endpoint },
            None if uses_cli => Way::Cli,
            None => Way::Nothing,
        };
        let client = Text::new(settings, "client_id", "client_id_file_path")?;
        Ok(Self {
            way,
            client: client.or(from_aks("AZURE_CLIENT_ID").map(Text::Given)),
            tenant: settings.text("tenant_id", &["ARM_TENANT_ID"])?.or(from_aks("AZURE_TENANT_ID")),
            subscription: settings.text("subscription_id", &["ARM_SUBSCRIPTION_ID"])?,
            environment,
        })
    }

    /// `resource` is the service that the token is for.
    pub async fn token(
        &self,
        http: &Http,
        login: &Endpoint,
        resource: &str,
    ) -> Result<Expiring<String>> {
        let answer = match &self.way {
            Way::Application(proof) => self.application_token(http, login, resource, proof).await?,
            Way::Managed { endpoint } => self.managed_token(endpoint.as_deref(), resource).await?,
            Way::Cli => {
                let mut arguments = vec!["get-access-token", "--resource", resource];
                match (&self.subscription, &self.tenant) {
                    (Some(id), _) => arguments.extend(["--subscription", id]),
                    (None, Some(id)) => arguments.extend(["--tenant", id]),
                    (None, None) => {}
                }
                self.az_account(&arguments).await?
            }
            Way::Certificate => {
                return Err(Diagnostic::error(
                    "Esker does not support the settings `client_certificate` and `client_certificate_path` yet",
                )
                .help("remove these settings, and sign in with `az login --service-principal --certificate`"));
            }
            Way::Nothing => {
                return Err(Diagnostic::error("Esker found no Azure credentials")
                    .help("set `access_key`, `sas_token`, `client_secret`, `use_oidc`, `use_msi` or `use_cli`"));
            }
        };
        let token = field(&answer, "access_token").or_else(|_| field(&answer, "accessToken"))?;
        // Some services give these numbers as strings.
        let number =
            |name: &str| answer[name].as_i64().or_else(|| answer[name].as_str()?.parse().ok());
        Ok(match number("expires_on") {
            Some(time) => Expiring { value: token, expires: Some(time) },
            None => Expiring::after(number("expires_in").unwrap_or(SHORT_LIFE), token),
        })
    }

    pub async fn subscription(&self) -> Result<String> {
        match (&self.subscription, &self.way) {
            (Some(id), _) => Ok(id.clone()),
            (None, Way::Cli) => field(&self.az_account(&["show"]).await?, "id"),
            (None, _) => Err(missing("subscription_id")),
        }
    }

    async fn application_token(
        &self,
        http: &Http,
        login: &Endpoint,
        resource: &str,
        proof: &Proof,
    ) -> Result<Value> {
        let tenant = self.tenant.as_deref().ok_or_else(|| missing("tenant_id"))?;
        let client =
            self.client.as_ref().ok_or_else(|| missing("client_id"))?.read(&self.environment)?;
        let (name, secret) = match proof {
            Proof::Secret(secret) => ("client_secret", secret.read(&self.environment)?),
            Proof::Token(token) => ("client_assertion", token.read(&self.environment)?),
            Proof::Pipeline { url, token, connection } => {
                ("client_assertion", pipeline_token(http, url, token, connection.as_deref()).await?)
            }
        };
        let scope = format!("{resource}/.default");
        let mut fields = vec![
            ("grant_type", "client_credentials"),
            ("client_id", &client),
            ("scope", &scope),
            (name, &secret),
        ];
        if name == "client_assertion" {
            fields.push((
                "client_assertion_type",
                "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            ));
        }
        let request = login.request(Method::POST, &[tenant, "oauth2", "v2.0", "token"]);
        ask(http, "Microsoft Entra ID", request.form(fields).conceal(&secret)).await
    }

    async fn managed_token(&self, endpoint: Option<&str>, resource: &str) -> Result<Value> {
        let variable = |name| self.environment.text(name);
        let mut request =
            match (endpoint, variable("IDENTITY_ENDPOINT").zip(variable("IDENTITY_HEADER"))) {
                // App Service and Container Apps.
                (None, Some((url, secret))) => request_to(Method::GET, url, "IDENTITY_ENDPOINT")?
                    .query("api-version", "2019-08-01")
                    .header("X-IDENTITY-HEADER", secret)
                    .conceal(secret),
                _ => {
                    request_to(Method::GET, endpoint.unwrap_or(MANAGED_IDENTITY), "`msi_endpoint`")?
                        .query("api-version", "2018-02-01")
                        .header("Metadata", "true")
                }
            };
        if let Some(client) = &self.client {
            request = request.query("client_id", &client.read(&self.environment)?);
        }
        let http = metadata_client(&self.environment);
        ask(&http, "Azure's managed identity service", request.query("resource", resource)).await
    }

    async fn az_account(&self, arguments: &[&str]) -> Result<Value> {
        let failed = |cause: String| {
            Diagnostic::error("Cannot get credentials from the Azure CLI")
                .detail(cause)
                .help("run `az login`, or configure another authentication method")
        };
        let mut command = self.environment.command(if cfg!(windows) { "az.cmd" } else { "az" });
        command.arg("account").args(arguments).args(["--output", "json"]);
        let output =
            run(command).await.map_err(|error| failed(format!("`az` did not start: {error}")))?;
        if !output.status.success() {
            return Err(failed(String::from_utf8_lossy(&output.stderr).trim().into()));
        }
        serde_json::from_slice(&output.stdout).map_err(|_| failed("`az` printed no JSON".into()))
    }
}

impl Text {
    /// Each setting has a variable of its own name, in capitals after `ARM_`.
    fn new(
        settings: &mut Settings,
        name: &'static str,
        setting: &'static str,
    ) -> Result<Option<Self>> {
        let mut text =
            |name: &'static str| settings.text(name, &[&format!("ARM_{}", name.to_uppercase())]);
        let (given, path) = (text(name)?, text(setting)?);
        Ok(given.map(Self::Given).or(path.map(|path| Self::File { path, setting })))
    }

    fn read(&self, environment: &Environment) -> Result<String> {
        match self {
            Self::Given(text) => Ok(text.trim().into()),
            Self::File { path, setting } => read_file(environment, path, &format!("`{setting}`")),
        }
    }
}

fn pipeline(settings: &mut Settings) -> Result<Option<Proof>> {
    let url = settings.text(
        "oidc_request_url",
        &["ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"],
    )?;
    let token = settings.text(
        "oidc_request_token",
        &["ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"],
    )?;
    let connection = settings.text(
        "ado_pipeline_service_connection_id",
        &["ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID"],
    )?;
    Ok(url.zip(token).map(|(url, token)| Proof::Pipeline { url, token, connection }))
}

async fn pipeline_token(
    http: &Http,
    url: &str,
    token: &str,
    connection: Option<&str>,
) -> Result<String> {
    let request = |method| request_to(method, url, "`oidc_request_url`").map(|it| it.bearer(token));
    match connection {
        Some(connection) => {
            let request = request(Method::POST)?
                .query("api-version", "7.1")
                .query("serviceConnectionId", connection)
                .header("Content-Type", "application/json");
            field(&ask(http, "Azure DevOps", request).await?, "oidcToken")
        }
        None => {
            let mut request = request(Method::GET)?;
            if !request.url().query_pairs().any(|(name, _)| name == "audience") {
                request = request.query("audience", "api://AzureADTokenExchange");
            }
            field(&ask(http, "GitHub Actions", request).await?, "value")
        }
    }
}

fn request_to(method: Method, url: &str, setting: &str) -> Result<Request> {
    let url = Url::parse(url)
        .map_err(|error| Diagnostic::error(format!("{setting} is not a valid URL: {error}")))?;
    Ok(Request::to(method, url))
}

async fn ask(http: &Http, service: &'static str, request: Request) -> Result<Value> {
    Ok(send(http, &Unsigned(service), &request.repeatable(true)).await?.json()?)
}

fn field(answer: &Value, name: &str) -> Result<String> {
    let text = answer[name].as_str().filter(|text| !text.is_empty()).map(String::from);
    text.ok_or_else(|| {
        Diagnostic::error(format!("Cannot sign in to Azure: a response has no `{name}`"))
    })
}

fn missing(setting: &str) -> Diagnostic {
    Diagnostic::error(format!("The setting `{setting}` of the backend `azurerm` is missing")).help(
        format!(
            "set it in the `backend` block, or in the environment variable ARM_{}",
            setting.to_uppercase()
        ),
    )
}
