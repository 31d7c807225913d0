//! `generate-kubeconfig`, which takes the refresh token in place of a bearer token.

use serde_json::json;

use super::{ORGANIZATION, ORGANIZATION_NAME, REFRESH_TOKEN, Spot};
use crate::{Request, Response};

pub(super) fn generate(spot: &mut Spot, request: &Request) -> Response {
    let refuse = |status, error: &str, description: &str| {
        Response::json(status, &json!({ "error": error, "error_description": description }))
    };
    let body = request.json().unwrap_or_default();
    if body["refresh_token"] != REFRESH_TOKEN {
        return refuse(401, "access_denied", "The refresh token is not valid.");
    }
    let name = body["cloudspace_name"].as_str().unwrap_or_default();
    let cloudspace = spot.store.find("cloudspaces", name);
    let host = cloudspace.and_then(|it| it["status"]["APIServerEndpoint"].as_str());
    let Some(host) = host.filter(|_| body["organization_name"] == ORGANIZATION_NAME) else {
        return refuse(400, "bad_request", "There is no such cloudspace with an API server.");
    };
    let (token, issuer) = (spot.login.issue(), request.header("Host").unwrap_or_default());
    let client = &spot.login.client_id;
    let file = format!(
        "apiVersion: v1
kind: Config
current-context: {ORGANIZATION_NAME}-{name}
clusters:
- name: {name}
  cluster: {{insecure-skip-tls-verify: true, server: 'https://{host}'}}
contexts:
- name: {ORGANIZATION_NAME}-{name}
  context: {{cluster: {name}, namespace: default, user: ngpc-user}}
- name: {ORGANIZATION_NAME}-{name}-oidc
  context: {{cluster: {name}, namespace: default, user: oidc}}
users:
- name: ngpc-user
  user: {{token: {token}}}
- name: oidc
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: kubectl
      interactiveMode: IfAvailable
      args:
      - oidc-login
      - get-token
      - --oidc-issuer-url=http://{issuer}/
      - --oidc-client-id={client}
      - --oidc-auth-request-extra-params=organization={ORGANIZATION}
"
    );
    Response::json(200, &json!({ "data": { "kubeconfig": file }, "status_code": 200 }))
}
