//! `spot_kubeconfig`: how to reach a cloudspace's API server.

use esker_provider::rule::at_least_one_of;
use esker_provider::{
    DataSource, Diagnostic, Object, Op, Result, SchemaBuilder, Type, async_trait, boolean, list,
    map, object_list,
};
use serde_json::{Value as Json, json};

use super::KIND;
use super::ready;
use crate::api::{Api, Identity, Manifest};
use crate::attributes::{
    USE_CLOUDSPACE_NAME, key, kubernetes_name, reported_object, reported_text, text,
};
use crate::lifecycle::name_of;

const NAMES: [&str; 2] = ["cloudspace_name", "id"];
const TOKEN_USER: &str = "ngpc-user";

pub(crate) struct Kubeconfig;

#[async_trait]
impl DataSource for Kubeconfig {
    type Client = Api;

    fn schema() -> SchemaBuilder {
        let exec = SchemaBuilder::new("The program that gets a token, in the second context.")
            .attr("api_version", reported_text("The API version of the credential protocol."))
            .attr("command", reported_text("The program."))
            .attr("args", list(Type::STRING).computed().description("The program's arguments."))
            .attr(
                "env",
                map(Type::STRING)
                    .computed()
                    .description("The program's environment variables, or null."),
            );
        let insecure = boolean()
            .computed()
            .description("Whether the kubeconfig skips verification of the server's certificate.");
        let context = SchemaBuilder::new("Two contexts: one with a token, and one that logs in.")
            .attr("name", reported_text("The context's name."))
            .attr("cluster", reported_text("The cloudspace's name."))
            .attr("username", reported_text("The user's name in the kubeconfig."))
            .attr("host", reported_text("The URL of the API server."))
            .attr("insecure", insecure)
            .attr("token", reported_text("A bearer token, in the first context.").sensitive())
            .attr("exec", reported_object(exec));
        SchemaBuilder::new("Credentials for a cloudspace's Kubernetes API. Reading waits until the cloudspace has an API server.")
            .attr("id", key("The same as `cloudspace_name`.").deprecated(USE_CLOUDSPACE_NAME))
            .attr("cloudspace_name", kubernetes_name(key("The cloudspace to look up.")))
            .attr("raw", reported_text("A kubeconfig file with both contexts.").sensitive())
            .attr("kubeconfigs", object_list(context).computed())
            .rule(at_least_one_of(NAMES))
    }

    async fn read(api: &Api, op: &mut Op<'_>) -> Result<Object> {
        let mut cloudspace = api.get(KIND, name_of(op.inputs(), &NAMES)).await?;
        ready::wait(api, op, &mut cloudspace, ready::DATA_LIMIT).await?;
        let name = &cloudspace.metadata.name;
        let raw = op.cancellable(api.kubeconfig(name)).await??;
        // A parser's error would quote the file, which holds a token.
        let contexts = serde_saphyr::from_str(&raw).ok().and_then(|file| contexts(&file));
        let contexts = contexts.filter(|all| !all.is_empty()).ok_or_else(|| {
            Diagnostic::error(format!("Spot's kubeconfig for {name:?} cannot be read"))
        })?;
        let found =
            json!({ "id": name, "cloudspace_name": name, "raw": raw, "kubeconfigs": contexts });
        op.planned().fill_from(&found)
    }
}

/// The elements of `kubeconfigs`, with those that hold a token first.
fn contexts(file: &Json) -> Option<Vec<Json>> {
    let named =
        |list: &str, name: &Json| file[list].as_array()?.iter().find(|it| it["name"] == *name);
    let element = |entry: &Json| {
        let context = &entry["context"];
        let cluster = &named("clusters", &context["cluster"])?["cluster"];
        let user = &named("users", &context["user"])?["user"];
        Some(json!({
            "name": entry["name"],
            "cluster": context["cluster"],
            "username": context["user"],
            "host": format!("{}/", cluster["server"].as_str()?.trim_end_matches('/')),
            "insecure": cluster["insecure-skip-tls-verify"] == true,
            "token": user["token"],
            "exec": Some(&user["exec"]).filter(|it| it.is_object()).map(exec),
        }))
    };
    let mut all: Vec<Json> =
        file["contexts"].as_array()?.iter().map(element).collect::<Option<_>>()?;
    all.sort_by_key(|context| context["token"].is_null());
    Some(all)
}

fn exec(program: &Json) -> Json {
    let variables = program["env"]
        .as_array()
        .map(|all| all.iter().map(|it| (text(&it["name"]), text(&it["value"]))).collect::<Json>());
    json!({
        "api_version": program["apiVersion"],
        "command": program["command"],
        "args": program["args"],
        "env": variables,
    })
}

/// What the data source `spot_cloudspace` says about access. Its file has only the context with a
/// token, under the name that Rackspace's provider gives it.
pub(super) fn token_access(cloudspace: &Manifest, identity: &Identity) -> Result<Json> {
    let cluster = &cloudspace.metadata.name;
    let file = ready::endpoint(cloudspace).map(|host| {
        let server =
            json!({ "server": format!("https://{host}/"), "insecure-skip-tls-verify": true });
        let context = json!({ "cluster": cluster, "user": TOKEN_USER, "namespace": "default" });
        let name = format!("rxtspot-{cluster}");
        serde_saphyr::to_string(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{ "name": cluster, "cluster": server }],
            "users": [{ "name": TOKEN_USER, "user": { "token": identity.token } }],
            "contexts": [{ "name": name, "context": context }],
            "current-context": name,
        }))
    });
    Ok(json!({ "user": TOKEN_USER, "token": identity.token, "kubeconfig": file.transpose()? }))
}
