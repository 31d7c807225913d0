//! Each way of signing in, and their order.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::{BASE64_STANDARD, Engine};
use esker_simulator::Fault;
use esker_store::Result;
use serde_json::{Value, json};

use crate::simulator::refusal;
use crate::{World, assert_fails, text};

/// The token with which the state is read.
fn token(world: &World, settings: Value) -> Result<String> {
    world.try_open(settings)?.get("default")?;
    let request = world.server.take_requests().pop().unwrap();
    Ok(request.header("authorization").unwrap().trim_start_matches("Bearer ").into())
}

#[test]
fn sources_come_in_the_order_of_terraform() {
    let world = World::new();
    let address = format!("{}/token", world.server.url());
    assert_eq!(token(&world, json!({})).unwrap(), "machine");

    let user = json!({
        "type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "user", "token_uri": address,
    });
    world.write(".config/gcloud/application_default_credentials.json", &user.to_string());
    assert_eq!(token(&world, json!({})).unwrap(), "user");

    world.write("jwt", "federated");
    let federation = json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/ci",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": address,
        "credential_source": { "file": "jwt", "format": { "type": "text" } },
    });
    world.write("federation.json", &federation.to_string());
    let world = world.set("GOOGLE_APPLICATION_CREDENTIALS", "federation.json");
    assert_eq!(token(&world, json!({})).unwrap(), "federated");

    let key = KeyPair::generate(KeySize::Rsa2048).unwrap();
    world.server.with(|google| google.public_key = key.public_key().as_ref().into());
    let der = BASE64_STANDARD.encode(key.as_der().unwrap().as_ref());
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n");
    let account = json!({ "type": "service_account", "client_email": "robot", "private_key": pem, "token_uri": address });
    let world = world.set("GOOGLE_CREDENTIALS", &account.to_string());
    assert_eq!(token(&world, json!({})).unwrap(), "robot");

    assert_eq!(token(&world, json!({ "access_token": "given" })).unwrap(), "given");
    assert_eq!(
        token(&world, json!({ "impersonate_service_account": "state" })).unwrap(),
        "robot+state"
    );
}

#[test]
fn a_source_that_fails_leads_to_no_other() {
    let world = World::new();
    assert_fails(token(&world, json!({ "credentials": "absent.json" })), "`credentials`");
    assert_fails(token(&world, json!({ "credentials": "{}" })), "`type`");
    world.write(".config/gcloud/application_default_credentials.json", "broken");
    assert_fails(token(&world, json!({})), "not in Google's JSON format");
    assert!(world.server.take_requests().is_empty());
}

#[test]
fn a_token_is_kept_until_it_is_refused() {
    let world = World::new();
    let store = world.open(json!({}));
    text(&*store, "default");
    world.server.inject("GET /storage", 1, Fault::Refuse(refusal(401, "Invalid Credentials")));
    text(&*store, "default");
    text(&*store, "default");
    let requests = world.server.take_requests();
    assert_eq!(requests.iter().filter(|it| it.path().ends_with("/token")).count(), 2);
}
