//! `spot_kubeconfig`: how to reach a cloudspace's API server. Spot has no call that gives it.

use esker_provider::rule::at_least_one_of;
use esker_provider::{
    DataSource, Object, Op, Result, SchemaBuilder, Type, async_trait, boolean, list, map,
    object_list,
};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::KIND;
use super::ready::{self, Limit};
use crate::api::{Api, Identity, Manifest, Settings};
use crate::attributes::{
    USE_CLOUDSPACE_NAME, key, kubernetes_name, reported_object, reported_text,
};
use crate::lifecycle::name_of;

const NAMES: [&str; 2] = ["cloudspace_name", "id"];
const TOKEN_USER: &str = "ngpc-user";
const POLLS: u32 = 30;

pub(crate) struct Kubeconfig;

#[async_trait]
impl DataSource for Kubeconfig {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        let exec = SchemaBuilder::new("The program that gets a token, in the second context.")
            .attr("api_version", reported_text("The version of the protocol that it speaks."))
            .attr("command", reported_text("The program."))
            .attr("args", list(Type::STRING).computed().description("Its arguments."))
            .attr("env", map(Type::STRING).computed().description("Always null."));
        let insecure = boolean().computed().description("Always true, as Spot gives no CA.");
        let context = SchemaBuilder::new("Two contexts: one with a token, and one that logs in.")
            .attr("name", reported_text("The context's name."))
            .attr("cluster", reported_text("The cloudspace's name."))
            .attr("username", reported_text("The user's name in the file."))
            .attr("host", reported_text("The URL of the API server."))
            .attr("insecure", insecure)
            .attr("token", reported_text("A bearer token, in the first context.").sensitive())
            .attr("exec", reported_object(exec));
        SchemaBuilder::new("Access to a cloudspace's Kubernetes API. It waits until there is one.")
            .attr("id", key("The same as `cloudspace_name`.").deprecated(USE_CLOUDSPACE_NAME))
            .attr("cloudspace_name", kubernetes_name(key("The cloudspace to look up.")))
            .attr("raw", reported_text("A kubeconfig file with both contexts.").sensitive())
            .attr("kubeconfigs", object_list(context).computed())
            .rule(at_least_one_of(NAMES))
    }

    async fn read(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let mut cloudspace = api.get(KIND, name_of(op.inputs(), &NAMES)).await?;
        ready::wait(api, op, &mut cloudspace, Limit::Polls(POLLS)).await?;
        let (organization, identity) = (api.organization_name().await?, api.identity().await?);
        let first = Context::with_token(&cloudspace, &organization, &identity);
        let second = first.logging_in(api.settings()?, &identity);
        let (name, contexts) = (&cloudspace.metadata.name, [first, second]);
        op.planned().fill_from(&json!({
            "id": name,
            "cloudspace_name": name,
            "raw": file(&contexts[0], &contexts)?,
            "kubeconfigs": contexts,
        }))
    }
}

/// What the data source `spot_cloudspace` says about access.
pub(super) fn token_access(cloudspace: &Manifest, identity: &Identity) -> Result<Json> {
    let context = Context::with_token(cloudspace, "rxtspot", identity);
    let file = ready::endpoint(cloudspace).map(|_| file(&context, std::slice::from_ref(&context)));
    Ok(json!({ "user": TOKEN_USER, "token": identity.token, "kubeconfig": file.transpose()? }))
}

/// An element of `kubeconfigs`.
#[derive(Clone, Serialize)]
struct Context {
    name: String,
    cluster: String,
    username: &'static str,
    host: String,
    insecure: bool,
    token: Option<String>,
    exec: Option<Exec>,
}

#[derive(Clone, Serialize)]
struct Exec {
    api_version: &'static str,
    command: &'static str,
    args: Vec<String>,
}

impl Context {
    fn with_token(cloudspace: &Manifest, organization: &str, identity: &Identity) -> Self {
        let cluster = cloudspace.metadata.name.clone();
        Self {
            name: format!("{organization}-{cluster}"),
            cluster,
            username: TOKEN_USER,
            host: format!("https://{}/", ready::endpoint(cloudspace).unwrap_or_default()),
            insecure: true,
            token: Some(identity.token.clone()),
            exec: None,
        }
    }

    fn logging_in(&self, settings: &Settings, Identity { organization, .. }: &Identity) -> Self {
        let args = vec![
            "oidc-login".into(),
            "get-token".into(),
            format!("--oidc-issuer-url={}/", settings.auth),
            format!("--oidc-client-id={}", settings.client_id),
            "--oidc-extra-scope=openid".into(),
            "--oidc-extra-scope=profile".into(),
            "--oidc-extra-scope=email".into(),
            format!("--oidc-auth-request-extra-params=organization={organization}"),
            format!("--token-cache-dir=~/.kube/cache/oidc-login/{organization}"),
        ];
        let exec =
            Exec { api_version: "client.authentication.k8s.io/v1beta1", command: "kubectl", args };
        let name = format!("{}-oidc", self.name);
        Self { name, username: "oidc", token: None, exec: Some(exec), ..self.clone() }
    }

    fn user(&self) -> Json {
        let Some(Exec { api_version, command, args }) = &self.exec else {
            return json!({ "token": self.token });
        };
        json!({ "exec": {
            "apiVersion": api_version,
            "command": command,
            "args": args,
            "env": null,
            "interactiveMode": "IfAvailable",
            "provideClusterInfo": false,
        }})
    }
}

/// All of the contexts are for the cluster of the current one.
fn file(current: &Context, contexts: &[Context]) -> Result<String> {
    let cluster = json!({ "server": current.host, "insecure-skip-tls-verify": current.insecure });
    let users = contexts.iter().map(|it| json!({ "name": it.username, "user": it.user() }));
    let contexts = contexts.iter().map(|it| {
        let context = json!({ "cluster": it.cluster, "user": it.username, "namespace": "default" });
        json!({ "name": it.name, "context": context })
    });
    Ok(serde_saphyr::to_string(&json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": current.cluster, "cluster": cluster }],
        "users": users.collect::<Json>(),
        "contexts": contexts.collect::<Json>(),
        "current-context": current.name,
    }))?)
}
