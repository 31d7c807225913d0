//! Tokens, and values from Secrets and ConfigMaps.

use esker_simulator::tfc::TOKEN;
use esker_simulator::{Request, Response, Server, Service};
use serde_json::json;

use super::{Bench, EVERYTHING};

const VARIABLES: &str = r#"
    environment_variables = [
      { name = "KEY", sensitive = true, value_from = { secret_key_ref = { name = "aws", key = "key" } } },
      { name = "CIDR", value_from = { config_map_key_ref = { name = "net", key = "cidr", optional = true } } },
    ]
"#;

fn provide(bench: &Bench, settings: &str) {
    bench.write("provider.tf", format!("provider \"tfc\" {{\n{settings}\n}}"));
}

#[test]
fn planning_without_a_refresh_needs_no_token_and_no_request() {
    let bench = Bench::without_token(EVERYTHING);
    bench.run("validate").success();
    bench.run("plan -refresh=false").success().says(&["1 to add"]).never_says("hidden-");
    bench.fails(
        "apply",
        &["no token", "`token.secret_key_ref`", "`token` in the provider", "TFE_TOKEN"],
    );
    assert!(bench.hcp.take_requests().is_empty());
}

#[test]
fn the_nearest_token_counts() {
    let bench = Bench::without_token("").env("TFE_TOKEN", "hidden-wrong");
    bench.fails("apply", &["401", "The token is not valid"]);

    provide(&bench, &format!("token = \"{TOKEN}\""));
    bench.configure(r#"token = { secret_key_ref = { name = "hcp", key = "token" } }"#);
    bench.fails("apply", &["no Secret \"hcp\"", "\"token\""]);
    bench.change_to(
        r#"token = { secret_key_ref = { name = "hcp", key = "token", optional = true } }"#,
    );

    provide(
        &bench,
        &format!("token = \"wrong\"\nsecrets = {{ hcp = {{ token = \" {TOKEN}\\n\" }} }}"),
    );
    bench.run("state pull").never_says(TOKEN);
    bench.run("destroy -auto-approve").success();
}

#[test]
fn a_value_from_the_settings_is_followed_but_never_stored() {
    let bench = Bench::new(VARIABLES);
    bench.run("validate").success();
    bench.run("plan").error(&["`environment_variables[0]`", "no Secret \"aws\"", "\"key\""]);
    provide(&bench, r#"secrets = { aws = { other = "hidden-0" } }"#);
    bench.run("plan").error(&["The Secret \"aws\" has no key \"key\""]);

    let secret = r#"secrets = { aws = { key = " hidden-1\n" } }"#;
    provide(&bench, secret);
    bench.converge();
    assert_eq!(bench.remote("vars", "KEY").attributes["value"], "hidden-1");
    assert_eq!(bench.count("vars"), 1);

    provide(&bench, &format!("{secret}\nconfig_maps = {{ net = {{ cidr = \" hidden-net\" }} }}"));
    assert_eq!(bench.converge(), ["POST /workspaces/ws-/vars"]);
    bench.tamper("vars", "CIDR", "value", "other");
    assert_eq!(bench.converge(), ["PATCH /workspaces/ws-/vars/var-"]);
    assert_eq!(bench.remote("vars", "CIDR").attributes["value"], " hidden-net");

    provide(&bench, &secret.replace("-1", "-2"));
    let change = bench.plan_json("")["resource_changes"].to_string();
    assert!(change.contains("update") && !change.contains("hidden-"), "{change}");
    assert_eq!(
        bench.converge(),
        ["PATCH /workspaces/ws-/vars/var-", "DELETE /workspaces/ws-/vars/var-"]
    );
    assert_eq!(bench.remote("vars", "KEY").attributes["value"], "hidden-2");
    bench.run("state pull").never_says("hidden-");
}

#[test]
fn a_value_may_come_from_the_same_apply() {
    let bench = Bench::new(VARIABLES);
    bench.write("password.tf", "resource \"random_password\" \"key\" { length = 12 }");
    provide(&bench, "secrets = { aws = { key = random_password.key.result } }");
    bench.converge();
    assert_eq!(bench.remote("vars", "KEY").attributes["value"].as_str().unwrap().len(), 12);
}

fn cluster() -> Server<impl Service> {
    Server::start(|request: &Request| match request.path() {
        _ if request.header("Authorization") != Some("Bearer hidden-kube") => {
            Response::json(401, &json!({ "kind": "Status", "message": "Unauthorized" }))
        }
        "/api/v1/namespaces/infra/secrets/aws" => {
            Response::json(200, &json!({ "data": { "key": "aGlkZGVuLTEK" } }))
        }
        "/api/v1/namespaces/infra/configmaps/net" => {
            Response::json(200, &json!({ "data": { "cidr": "10.0.0.0/16" } }))
        }
        _ => Response::json(404, &json!({ "kind": "Status", "reason": "NotFound" })),
    })
}

fn kubeconfig(server: &str, user: &str) -> String {
    format!(
        "current-context: here
clusters: [{{ name: c, cluster: {{ server: '{server}' }} }}]
contexts: [{{ name: here, context: {{ cluster: c, user: u, namespace: infra }} }}]
users: [{{ name: u, user: {user} }}]"
    )
}

#[test]
fn what_the_settings_lack_comes_from_the_cluster() {
    let (bench, cluster) = (Bench::new(VARIABLES), cluster());
    bench.write(".kube/config", kubeconfig(&cluster.url(), "{ token: hidden-kube }"));
    provide(&bench, "kubernetes = {}");
    bench.run("validate").success();
    assert!(cluster.take_requests().is_empty());
    bench.converge();
    assert_eq!(bench.remote("vars", "KEY").attributes["value"], "hidden-1");
    assert_eq!(bench.remote("vars", "CIDR").attributes["value"], "10.0.0.0/16");

    bench.write("other/config", kubeconfig(&cluster.url(), "{ tokenFile: token }"));
    bench.write("other/token", "hidden-kube\n");
    provide(
        &bench,
        r#"kubernetes = { config_path = "other/config", context = "here", namespace = "empty" }"#,
    );
    bench.run("plan").error(&["no Secret \"aws\"", "create it in the cluster"]);

    bench.write("other/token", "hidden-expired");
    bench
        .run("plan -detailed-exitcode")
        .success()
        .says(&["cannot show whether", "401"])
        .never_says("hidden-");
}

#[test]
fn a_kubeconfig_that_cannot_be_used_says_why() {
    let (bench, cluster) = (Bench::new(VARIABLES).env("KUBECONFIG", "config"), cluster());
    provide(&bench, "kubernetes = {}");
    bench
        .run("plan -refresh=false")
        .success()
        .says(&["Cannot read the kubeconfig `config`", "1 to add"]);
    for (user, phrase) in [
        ("{ username: ada }", "`username`, which is not supported"),
        ("{ auth-provider: { name: oidc } }", "`auth-provider`, which is not supported"),
        ("{ client-key-data: aGlkZGVu }", "only one of a client certificate and a client key"),
        ("{ token: \"hidden-kube }", "is not valid YAML"),
    ] {
        bench.write("config", kubeconfig(&cluster.url(), user));
        bench.fails("apply", &[phrase]);
    }
    assert!(cluster.take_requests().is_empty());
}
