//! Each way of signing in, and their order.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use esker_simulator::Fault;
use esker_store::Result;
use serde_json::{Value, json};

use crate::simulator::{refusal, scope};
use crate::{World, assert_fails, text};

const CONFIG: &str = r#"
[profile chained] # a comment
role_arn = second
source_profile = middle
[profile middle]
role_arn = first
source_profile = keys
[profile own]
role_arn = role
source_profile = own
aws_access_key_id = own
aws_secret_access_key = s
[profile from-environment]
role_arn = role
credential_source = Environment
[profile web]
role_arn = role
web_identity_token_file = ~/token
[profile process]
credential_process = echo '{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"}'
[profile sso]
sso_session = work
sso_account_id = 111122223333
sso_role_name = admin
[sso-session work]
sso_start_url = https://work.invalid/start
sso_region = us-east-1
[profile broken]
credential_process = exit 3
[profile circle]
role_arn = role
source_profile = circle
[profile no-source]
role_arn = role
[profile console]
login_session = ada
"#;

fn with_profiles(world: World) -> World {
    world.write(".aws/config", CONFIG);
    world.write(".aws/credentials", "[keys]\naws_access_key_id=keys\naws_secret_access_key=s\n");
    world.write("token", "jwt\n");
    world
}

/// The access key with which the state is read.
fn identity(world: &World, settings: Value) -> Result<String> {
    world.try_open(settings)?.get("default")?;
    Ok(scope(&world.server.take_requests().pop().unwrap(), 0).unwrap().into())
}

#[test]
fn sources_come_in_the_order_of_terraform() {
    let world = with_profiles(World::signed_out());
    let found = |world: &World| identity(world, json!({})).unwrap();
    assert_eq!(found(&world), "instance");
    let url = format!("{}/container", world.server.url());
    let world = world
        .set("AWS_CONTAINER_CREDENTIALS_FULL_URI", &url)
        .set("AWS_CONTAINER_AUTHORIZATION_TOKEN", "pod-token");
    assert_eq!(found(&world), "container");
    let world = world.set("AWS_PROFILE", "keys");
    assert_eq!(found(&world), "keys");
    let world = world.set("AWS_WEB_IDENTITY_TOKEN_FILE", "token").set("AWS_ROLE_ARN", "ci");
    assert_eq!(found(&world), "jwt+ci");
    let world = world.set("AWS_ACCESS_KEY_ID", "env").set("AWS_SECRET_ACCESS_KEY", "s");
    assert_eq!(found(&world), "env");
    assert_eq!(identity(&world, json!({ "profile": "keys" })).unwrap(), "keys");
    let settings = json!({ "profile": "keys", "access_key": "given", "secret_key": "s" });
    assert_eq!(identity(&world, settings).unwrap(), "given");
}

#[cfg(unix)]
#[test]
fn each_kind_of_profile_gives_its_keys() {
    let world = with_profiles(World::new());
    let name = hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, b"work"));
    let token = json!({ "accessToken": "sso-token", "expiresAt": "2100-01-01T00:00:00Z" });
    world.write(&format!(".aws/sso/cache/{name}.json"), &token.to_string());
    for (profile, expected) in [
        ("chained", "keys+first+second"),
        ("own", "own+role"),
        ("from-environment", "env+role"),
        ("web", "jwt+role"),
        ("process", "process"),
        ("sso", "sso-admin"),
    ] {
        assert_eq!(identity(&world, json!({ "profile": profile })).unwrap(), expected);
    }
}

#[test]
fn a_source_that_fails_leads_to_no_other() {
    let world = with_profiles(World::new());
    for (profile, words) in [
        ("absent", "does not exist"),
        ("broken", "`credential_process`"),
        ("sso", "aws sso login"),
        ("circle", "back to itself"),
        ("no-source", "has no source credentials"),
        ("console", "`aws login`"),
    ] {
        assert_fails(identity(&world, json!({ "profile": profile })), words);
    }
    assert!(world.server.take_requests().is_empty());
    let settings = json!({ "assume_role_with_web_identity": { "role_arn": "closed", "web_identity_token": "hunter2" } });
    assert_fails(identity(&world, settings), "AccessDenied: Not for (sensitive value).");
}

#[test]
fn the_metadata_service_can_be_turned_off() {
    let world = World::signed_out();
    assert_fails(
        identity(&world, json!({ "skip_metadata_api_check": true })),
        "no AWS credentials",
    );
    let world = world.set("AWS_EC2_METADATA_DISABLED", "true");
    assert_fails(identity(&world, json!({})), "no AWS credentials");
    assert!(world.server.take_requests().is_empty());
}

#[test]
fn a_role_goes_on_top_with_its_terms() {
    let world = World::new();
    assert_eq!(identity(&world, json!({ "role_arn": "older" })).unwrap(), "env+older");
    let store = world.open(json!({
        "assume_role_with_web_identity": { "role_arn": "ci", "web_identity_token": "jwt" },
        "assume_role": { "role_arn": "state", "duration": "1h", "external_id": "x", "tags": { "k": "v" } },
    }));
    text(&*store, "default");
    let requests = world.server.take_requests();
    assert_eq!(scope(&requests[2], 0), Some("jwt+ci+state"));
    for (name, value) in
        [("DurationSeconds", "3600"), ("ExternalId", "x"), ("Tags.member.1.Value", "v")]
    {
        assert!(requests[1].form().contains(&(name.into(), value.into())), "{name}");
    }
}

#[test]
fn keys_are_kept_until_they_expire() {
    let world = World::new();
    let sessions = || world.server.take_requests().iter().filter(|it| it.method == "POST").count();
    let store = world.open(json!({ "role_arn": "role" }));
    assert_eq!((text(&*store, "default"), text(&*store, "default"), sessions()), (None, None, 1));
    world.server.with(|aws| aws.session_length = Some(14));
    world.server.inject("GET", 1, Fault::Refuse(refusal(400, "ExpiredToken")));
    assert_eq!((text(&*store, "default"), sessions()), (None, 1));
    assert_eq!((text(&*store, "default"), sessions()), (None, 1));
}

#[test]
fn the_wrong_account_never_reaches_the_bucket() {
    let world = World::new();
    for settings in [
        json!({ "allowed_account_ids": ["1"] }),
        json!({ "forbidden_account_ids": ["111122223333"] }),
    ] {
        assert_fails(identity(&world, settings), "the AWS account 111122223333");
    }
    assert!(world.server.take_requests().iter().all(|it| it.method == "POST"));
    assert_eq!(
        identity(&world, json!({ "allowed_account_ids": ["111122223333"] })).unwrap(),
        "env"
    );
}

#[test]
fn a_profile_may_give_the_address_of_a_service() {
    let world = World::new().set("AWS_ENDPOINT_URL", "");
    let url = world.server.url();
    world.write(
        "other",
        &format!("[default]\nservices = s\n[services s]\ns3 =\n  endpoint_url = {url}\n"),
    );
    let store = world.open(json!({ "shared_config_files": ["other"] }));
    assert_eq!(store.location("dev"), format!("s3://states/env:/dev/app at {url}"));
}
