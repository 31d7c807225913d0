//! The settings that say which cluster to reach, and as whom.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use esker_kube::Choice;
use esker_store::{Result, Settings};
use esker_value::Diagnostic;
use serde_json::{Value as Json, json};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// As in Terraform, neither `KUBECONFIG` nor `~/.kube/config` is read unless a setting names it.
pub fn choice(settings: &mut Settings) -> Result<Choice> {
    for (name, variable) in
        [("username", "KUBE_USER"), ("password", "KUBE_PASSWORD"), ("proxy_url", "KUBE_PROXY_URL")]
    {
        if settings.text(name, &[variable])?.is_some() {
            return Err(Diagnostic::error(format!(
                "Esker does not support the setting `{name}` of the backend `kubernetes` yet"
            )));
        }
    }
    // It has no effect in Terraform either.
    settings.flag("load_config_file", &[])?;
    let mut choice = Choice {
        files: files(settings)?,
        context: settings.text("config_context", &["KUBE_CTX"])?,
        cluster: settings.text("config_context_cluster", &["KUBE_CTX_CLUSTER"])?,
        user: settings.text("config_context_auth_info", &["KUBE_CTX_AUTH_INFO"])?,
        ..Choice::default()
    };
    let host = settings.text("host", &["KUBE_HOST"])?;
    if settings.flag("in_cluster_config", &["KUBE_IN_CLUSTER_CONFIG"])?.unwrap_or(false)
        || (choice.files.is_empty() && host.is_none())
    {
        choice = in_cluster(settings)?;
    }
    let mut pem = |name, variable| {
        Result::<_>::Ok(
            settings.text(name, &[variable])?.map(|it| Json::from(BASE64_STANDARD.encode(it))),
        )
    };
    let authority = pem("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA")?;
    let (certificate, key) = (
        pem("client_certificate", "KUBE_CLIENT_CERT_DATA")?,
        pem("client_key", "KUBE_CLIENT_KEY_DATA")?,
    );
    let cluster = [
        (
            "server",
            host.map(|it| if it.contains("://") { it } else { format!("https://{it}") }.into()),
        ),
        ("certificate-authority-data", authority),
        (
            "insecure-skip-tls-verify",
            Some(settings.flag("insecure", &["KUBE_INSECURE"])?.unwrap_or(false).into()),
        ),
    ];
    let user = [
        ("client-certificate-data", certificate),
        ("client-key-data", key),
        ("token", settings.text("token", &["KUBE_TOKEN"])?.map(Into::into)),
        ("exec", settings.nested("exec")?.map(exec).transpose()?),
    ];
    let given = |(name, value): (&str, Option<Json>)| Some((name.to_owned(), value?));
    choice.cluster_fields.extend(cluster.into_iter().filter_map(given));
    choice.user_fields.extend(user.into_iter().filter_map(given));
    Ok(choice)
}

fn files(settings: &mut Settings) -> Result<Vec<PathBuf>> {
    let (one, several) =
        (settings.text("config_path", &["KUBE_CONFIG_PATH"])?, settings.list("config_paths")?);
    let environment = settings.environment();
    let paths: Vec<PathBuf> = match one {
        Some(path) => vec![path.into()],
        None if !several.is_empty() => several.into_iter().map(Into::into).collect(),
        None => environment
            .variable("KUBE_CONFIG_PATHS")
            .into_iter()
            .flat_map(std::env::split_paths)
            .collect(),
    };
    let expand = |path: PathBuf| {
        path.strip_prefix("~")
            .ok()
            .zip(environment.home())
            .map(|(rest, home)| home.join(rest))
            .unwrap_or(path)
    };
    Ok(paths.into_iter().map(expand).collect())
}

fn in_cluster(settings: &Settings) -> Result<Choice> {
    let variable = |name| settings.environment().text(name);
    let (host, port) = variable("KUBERNETES_SERVICE_HOST")
        .zip(variable("KUBERNETES_SERVICE_PORT"))
        .ok_or_else(|| {
            Diagnostic::error(
                "The backend `kubernetes` does not specify a cluster, and Esker is not running in a pod",
            )
            .help("set `config_path` or `host`")
        })?;
    let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
    let mut choice = Choice::default();
    choice.cluster_fields.insert("server".into(), format!("https://{host}:{port}").into());
    choice
        .cluster_fields
        .insert("certificate-authority".into(), format!("{SERVICE_ACCOUNT}/ca.crt").into());
    choice.user_fields.insert("tokenFile".into(), format!("{SERVICE_ACCOUNT}/token").into());
    Ok(choice)
}

/// As a kubeconfig has it.
fn exec(mut block: Settings) -> Result<Json> {
    let variables =
        block.map("env")?.into_iter().map(|(name, value)| json!({"name": name, "value": value}));
    let exec = json!({
        "apiVersion": block.required("api_version", &[])?,
        "command": block.required("command", &[])?,
        "args": block.list("args")?,
        "env": Json::from_iter(variables),
    });
    block.finish().map(|()| exec)
}
