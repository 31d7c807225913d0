//! The exchange of a refresh token for an id token.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value as Json, json};

use super::ORGANIZATION;
use super::store::merge;
use crate::{Request, Response};

pub const REFRESH_TOKEN: &str = "simulated-refresh-token";

pub struct Login {
    pub client_id: String,
    /// Seconds for which a new token is valid.
    pub lifetime: u64,
    /// A merge patch for the claims of each new token.
    pub claims: Json,
    /// Every id token so far, with its expiry.
    pub issued: Vec<(String, u64)>,
}

impl Default for Login {
    fn default() -> Self {
        let client_id = "mwG3lUMV8KyeMqHe4fJ5Bb3nM1vBvRNa".into();
        Self { client_id, lifetime: 3600, claims: json!({}), issued: Vec::new() }
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Login {
    pub(super) fn exchange(&mut self, request: &Request) -> Response {
        let refuse = |status, error: &str, description: &str| {
            Response::json(status, &json!({ "error": error, "error_description": description }))
        };
        let form = request.form();
        let has = |name: &str, value: &str| form.contains(&(name.into(), value.into()));
        if request.header("Content-Type") != Some("application/x-www-form-urlencoded") {
            refuse(400, "invalid_request", "The body is not a form.")
        } else if !has("grant_type", "refresh_token") {
            refuse(403, "unsupported_grant_type", "Unsupported grant type.")
        } else if !has("client_id", &self.client_id) {
            refuse(401, "access_denied", "Unknown client.")
        } else if !has("refresh_token", REFRESH_TOKEN) {
            refuse(403, "invalid_grant", "Unknown or invalid refresh token.")
        } else {
            let token = self.issue();
            Response::json(200, &json!({ "access_token": "not-for-the-api", "id_token": token }))
        }
    }

    pub(super) fn admits(&self, request: &Request) -> bool {
        let bearer = request.header("Authorization").and_then(|it| it.strip_prefix("Bearer "));
        self.issued.iter().any(|(token, expiry)| bearer == Some(token) && now() < *expiry)
    }

    /// The applications of the login service, which is at the address that was asked.
    pub(super) fn clients(&self, request: &Request) -> Response {
        let other = json!({ "name": "Other", "domain": "other.invalid", "clientId": "other" });
        let own = json!({ "name": "NGPC UI", "domain": request.header("Host"), "clientId": self.client_id });
        Response::json(200, &json!([other, own]))
    }

    pub(super) fn issue(&mut self) -> String {
        let (expiry, serial) = (now() + self.lifetime, self.issued.len());
        let mut claims =
            json!({ "org_id": ORGANIZATION, "email_verified": true, "exp": expiry, "jti": serial });
        merge(&mut claims, &self.claims);
        let parts = [json!({ "alg": "RS256", "typ": "JWT" }), claims, json!("signature")];
        let token = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        self.issued.push((token.clone(), expiry));
        token
    }
}
