//! Each way of signing in.

use esker_simulator::Fault;
use esker_store::Result;
use serde_json::{Value, json};

use crate::simulator::refusal;
use crate::{World, assert_fails, text};

/// The token with which the state is read.
fn token(world: &World, mut settings: Value) -> Result<String> {
    settings["use_azuread_auth"] = json!(true);
    world.try_open(settings)?.get("default")?;
    let request = world.server.take_requests().pop().unwrap();
    Ok(request.header("authorization").unwrap().trim_start_matches("Bearer ").into())
}

#[test]
fn each_kind_of_application_gets_a_token_for_storage() {
    let world = World::new().set("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job");
    let url = world.server.url();
    world.write("proof", "from-file\n");
    for (settings, proof) in [
        (json!({ "client_secret": "secret" }), "secret"),
        (json!({ "client_secret_file_path": "proof" }), "from-file"),
        (json!({ "use_oidc": true, "oidc_token": "jwt" }), "jwt"),
        (
            json!({ "use_oidc": true, "oidc_request_url": format!("{url}/github?v=2") }),
            "api://AzureADTokenExchange",
        ),
        (
            json!({ "use_oidc": true, "oidc_request_url": format!("{url}/devops"), "ado_pipeline_service_connection_id": "c" }),
            "c",
        ),
    ] {
        assert_eq!(
            token(&world, settings).unwrap(),
            format!("{proof} https://storage.azure.com/.default")
        );
    }
    let world = world.set("AZURE_FEDERATED_TOKEN_FILE", "proof").set("AZURE_TENANT_ID", "tenant");
    let settings = json!({ "use_aks_workload_identity": true, "tenant_id": null });
    assert!(token(&world, settings).unwrap().starts_with("from-file"));
}

#[test]
fn a_managed_identity_works_on_a_machine_and_in_an_app() {
    let world = World::new().set("ARM_USE_MSI", "true");
    assert_eq!(token(&world, json!({})).unwrap(), "2018-02-01 https://storage.azure.com");
    let url = format!("{}/managed", world.server.url());
    let world = world
        .set("IDENTITY_ENDPOINT", &url)
        .set("IDENTITY_HEADER", "app")
        .set("ARM_MSI_ENDPOINT", "");
    assert_eq!(token(&world, json!({})).unwrap(), "2019-08-01 https://storage.azure.com");
}

#[cfg(unix)]
#[test]
fn the_azure_cli_gives_the_token_and_the_subscription() {
    let world = World::new();
    assert_fails(token(&world, json!({})), "az login");
    // A shell reads its first argument as a script, so no new program has to be written.
    std::os::unix::fs::symlink("/bin/sh", world.home.path().join("az")).unwrap();
    world.write("account", r#"echo "{\"id\": \"sub\", \"accessToken\": \"$*\"}""#);
    let expected =
        "get-access-token --resource https://storage.azure.com --tenant tenant --output json";
    assert_eq!(token(&world, json!({ "subscription_id": null })).unwrap(), expected);
}

#[test]
fn a_source_that_fails_leads_to_no_other() {
    let world = World::new().set("ARM_USE_MSI", "true");
    assert_fails(token(&world, json!({ "client_secret": "hunter2" })), "Not (sensitive value).");
    assert_fails(token(&world, json!({ "client_secret": "s", "tenant_id": null })), "`tenant_id`");
    assert_fails(token(&world, json!({ "client_certificate_path": "a.pfx" })), "does not support");
    assert!(world.server.take_requests().iter().all(|it| it.path() != "/managed"));
    assert_fails(
        token(&world, json!({ "use_msi": false, "use_cli": false })),
        "no Azure credentials",
    );
}

#[test]
fn the_listed_key_is_kept_until_it_is_refused() {
    let world = World::new();
    let store = world.open(json!({ "client_secret": "secret" }));
    text(&*store, "default");
    text(&*store, "default");
    world.server.inject("GET /states", 1, Fault::Refuse(refusal(403, "AuthenticationFailed")));
    text(&*store, "default");
    let requests = world.server.take_requests();
    assert_eq!(requests.iter().filter(|it| it.path().ends_with("listKeys")).count(), 2);
    assert!(
        requests.last().unwrap().header("authorization").unwrap().starts_with("SharedKey account:")
    );
}

#[test]
fn a_sas_token_is_sent_and_never_shown() {
    let world = World::new();
    let store = world.open(json!({ "client_secret": "s", "sas_token": "?sv=1&sig=hunter%2B2", "container_name": "absent" }));
    let error = store.workspaces().unwrap_err().to_string();
    assert!(error.contains("404") && !error.contains("hunter"), "{error}");
    assert_eq!(world.server.take_requests().pop().unwrap().parameter("sig").unwrap(), "hunter+2");
}
