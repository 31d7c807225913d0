//! Credentials, addresses and tokens.

use esker_simulator::spot::{REFRESH_TOKEN, failure};
use esker_simulator::{Fault, Response};

use super::*;

const REGION: &str = r#"data spot_region a { name = "uk-lon-1" }"#;

#[test]
fn validate_and_an_offline_plan_send_nothing() {
    let (spot, project) = start(&(cloudspace("") + &small_pool("")));
    project.run("validate").success();
    project.run("plan -refresh=false").success().never_says("Warning");
    let project = project.env("RXTSPOT_TOKEN", "");
    project.run("validate").success();
    project.run("plan -refresh=false").success().never_says("Warning");
    project.run("plan").success().never_says("Warning");
    project.run("apply -auto-approve").error(&["`token`", "RXTSPOT_TOKEN or RXTSPOT_TOKEN_FILE"]);
    let project = project.env("RXTSPOT_TOKEN_FILE", "missing");
    project.run("plan -refresh=false").success().never_says("Warning");
    assert_eq!(spot.take_requests().len(), 0);
}

#[test]
fn the_first_setting_that_is_found_counts() {
    let (spot, project) = start(REGION);
    let project = project.env("RXTSPOT_TOKEN_FILE", "token").env("SPOT_BASE_URL", "nonsense");
    project.run("plan").success();
    let project = project.env("RXTSPOT_TOKEN", "");
    project.run("plan").error(&["Cannot use the file given in RXTSPOT_TOKEN_FILE"]);
    project.write("token", format!("\u{feff}{REFRESH_TOKEN}\r\n"));
    project.run("plan").success();

    let project = project.env("RXTSPOT_TOKEN", "wrong-secret");
    project.run("plan").error(&["403", "Unknown or invalid refresh token"]);
    project.write("provider.tf", format!("provider spot {{ token = {REFRESH_TOKEN:?} }}"));
    project.run("plan").success();

    let project = project.env("NGPC_APISERVER", "");
    project.run("plan").error(&["SPOT_BASE_URL is not a valid service URL"]);
    spot.with(|spot| spot.login.client_id = "other".into());
    project
        .env("SPOT_BASE_URL", &spot.url())
        .env("RXTSPOT_CLIENT_ID", "other")
        .run("plan")
        .success();
}

#[test]
fn the_api_names_its_login_service_and_client() {
    let (spot, project) = start(&format!("{REGION}\ndata spot_regions all {{}}"));
    let project = project.env("SPOT_AUTH_URL", "");
    spot.with(|spot| spot.login.client_id = "rotated".into());
    project.run("plan").success();
    assert_eq!(requests(&spot, ["/auth0clients", "/oauth/token"]), [1, 1]);
    spot.inject("GET /auth0clients", usize::MAX, Fault::Refuse(Response::json(200, &json!([]))));
    project.run("plan").error(&["does not include the client", "SPOT_AUTH_URL"]);
}

#[test]
fn concurrent_callers_share_one_exchange() {
    let (spot, project) = start(&small_pool("count = 12"));
    project.apply("");
    spot.take_requests();
    spot.inject("POST /oauth", 1, Fault::Delay(std::time::Duration::from_millis(100)));
    project.assert_no_changes("");
    assert_eq!(requests(&spot, ["/oauth/token", "/spotnodepools/"]), [1, 12]);
}

#[test]
fn a_token_is_renewed_before_it_expires_and_once_after_a_refusal() {
    let (spot, project) = start(REGION);
    let unauthorized = Fault::Refuse(failure(401, "Unauthorized", "Unauthorized"));
    spot.inject("GET /regions", 1, unauthorized.clone());
    project.run("plan").success();
    assert_eq!(requests(&spot, ["/oauth/token", "/regions"]), [2, 2]);
    spot.inject("GET /regions", 2, unauthorized);
    project.run("plan").error(&["401"]);

    spot.with(|spot| spot.login.lifetime = 59);
    project.write("main.tf", "data spot_regions a {}");
    spot.take_requests();
    project.run("plan").success();
    let log = spot.take_requests();
    let tokens: Vec<_> = log.iter().filter_map(|it| it.header("Authorization")).collect();
    assert!(matches!(tokens[..], [first, second] if first != second));
}

#[test]
fn a_token_needs_an_organization_and_no_unverified_address() {
    let (spot, project) = start(REGION);
    let plan_with = |claims| {
        spot.with(|spot| spot.login.claims = claims);
        project.run("plan")
    };
    plan_with(json!({ "org_id": null })).error(&["does not belong to an organization"]);
    plan_with(json!({ "email_verified": false })).error(&["is not verified"]);
    plan_with(json!({ "email_verified": null, "exp": null })).success();
    let garbage = Response::json(200, &json!({ "id_token": "opaque-secret" }));
    spot.inject("POST /oauth", 1, Fault::Refuse(garbage));
    project.run("plan").error(&["not a JWT"]).never_says("opaque-secret");
}

#[test]
fn no_token_is_ever_shown() {
    let readers = r#"
        data spot_kubeconfig a { cloudspace_name = spot_cloudspace.a.name }
        data spot_cloudspace a { name = data.spot_kubeconfig.a.id }
    "#;
    let (spot, project) = start(&(cloudspace("") + readers));
    for command in ["apply -auto-approve", "plan", "show", "state show data.spot_kubeconfig.a"] {
        // Every JWT starts so.
        project.run(command).success().never_says(REFRESH_TOKEN).never_says("eyJ");
    }
    let echo = Response::text(400, format!("no such token: {REFRESH_TOKEN}"));
    spot.inject("POST /oauth", 1, Fault::Refuse(echo));
    project.run("plan").error(&["no such token"]).never_says(REFRESH_TOKEN);

    let token = spot.with(|spot| spot.login.issued[0].0.clone());
    spot.inject(
        "POST /oauth",
        1,
        Fault::Refuse(Response::json(200, &json!({ "id_token": token }))),
    );
    spot.inject("GET /apis", 1, Fault::Refuse(failure(403, "Forbidden", &format!("not {token}"))));
    project.run("plan").error(&["403"]).never_says("eyJ");
}
