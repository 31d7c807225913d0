//! A kubeconfig's `exec`: a command that prints credentials, as the large clouds use.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use esker_provider::{Diagnostic, Environment, Result};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Login {
    api_version: String,
    command: PathBuf,
    args: Option<Vec<String>>,
    env: Option<Vec<Variable>>,
    interactive_mode: Option<String>,
    provide_cluster_info: Option<bool>,
    #[serde(skip)]
    cluster: serde_json::Value,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credential {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    pub expiration_timestamp: Option<String>,
}

#[derive(Deserialize)]
struct Printed {
    status: Credential,
}

impl Login {
    /// `folder` is the kubeconfig's.
    pub fn new(
        exec: &serde_json::Value,
        cluster: serde_json::Value,
        folder: &Path,
    ) -> Result<Self> {
        let mut login = Self::deserialize(exec).map_err(|_| {
            Diagnostic::error(
                "The kubeconfig's `exec` needs `apiVersion` and `command`, and its values must be strings",
            )
        })?;
        if login.interactive_mode.as_deref() == Some("Always") {
            return Err(Diagnostic::error(
                "The kubeconfig's `exec` command needs a terminal, which Esker does not provide",
            )
            .help("use a context whose login is not interactive"));
        }
        if login.command.components().count() > 1 {
            login.command = folder.join(&login.command);
        }
        if login.provide_cluster_info == Some(true) {
            login.cluster = cluster;
        }
        Ok(login)
    }

    pub fn run(&self, environment: &Environment) -> Result<Credential> {
        let failed = |cause: &str| {
            Diagnostic::error(format!(
                "The kubeconfig's login command `{}` failed",
                self.command.display()
            ))
            .detail(cause.trim())
        };
        let mut spec = json!({ "interactive": false });
        if !self.cluster.is_null() {
            spec["cluster"] = self.cluster.clone();
        }
        let request =
            json!({ "apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec });
        let output = environment
            .command(&self.command)
            .args(self.args.iter().flatten())
            .envs(self.env.iter().flatten().map(|it| (&it.name, &it.value)))
            .env("KUBERNETES_EXEC_INFO", request.to_string())
            .stdin(Stdio::null())
            .output()
            .map_err(|error| failed(&error.to_string()))?;
        if !output.status.success() {
            return Err(failed(&String::from_utf8_lossy(&output.stderr)));
        }
        let printed = serde_json::from_slice::<Printed>(&output.stdout);
        Ok(printed.map_err(|_| failed("The command printed no `ExecCredential`."))?.status)
    }
}
