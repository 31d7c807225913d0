//! Exchanging the user's refresh token for the short-lived token that the API takes.

use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use esker_http::{Endpoint, Http, Method, Request, Response, Service};
use esker_provider::{Diagnostic, Result, async_trait};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value as Json;
use tokio::sync::{Mutex, OnceCell};

use super::Settings;

/// Seconds before its expiry at which a token is renewed.
const MARGIN: f64 = 60.0;
/// The OAuth client whose refresh tokens Spot's console gives out.
const APPLICATION: &str = "NGPC UI";
/// What Spot's API reference gives for the public service. The id names the application, and not
/// the user.
const DOCUMENTED_ISSUER: &str = "https://login.spot.rackspace.com";
const DOCUMENTED_CLIENT_ID: &str = "mwG3lUMV8KyeMqHe4fJ5Bb3nM1vBvRNa";

pub(crate) struct Identity {
    pub token: String,
    pub organization: String,
    expiry: Option<f64>,
}

impl Identity {
    /// The signature is left for the API to check.
    fn decode(token: String) -> Result<Self> {
        #[derive(Deserialize)]
        struct Claims {
            org_id: Option<String>,
            email_verified: Option<bool>,
            exp: Option<f64>,
        }
        let payload = token.split('.').nth(1).and_then(|part| URL_SAFE_NO_PAD.decode(part).ok());
        let claims: Claims =
            payload.and_then(|payload| serde_json::from_slice(&payload).ok()).ok_or_else(|| {
                Diagnostic::error("Spot's login service returned a token that is not a JWT")
            })?;
        if claims.email_verified == Some(false) {
            return Err(Diagnostic::error("The Spot account's email address is not verified")
                .help("verify the address, then create a new token in Spot's console"));
        }
        let organization = claims.org_id.filter(|id| !id.is_empty()).ok_or_else(|| {
            Diagnostic::error("The Spot token does not belong to an organization")
                .help("choose an organization in Spot's console, then create a new token")
        })?;
        Ok(Self { token, organization, expiry: claims.exp })
    }

    pub(super) fn namespace(&self) -> String {
        self.organization.to_lowercase().replace('_', "-")
    }

    fn is_fresh(&self) -> bool {
        self.expiry.is_none_or(|expiry| Timestamp::now().as_second() as f64 + MARGIN < expiry)
    }
}

#[derive(Default)]
pub(super) struct Login {
    client: OnceCell<Client>,
    /// The last exchange, and when it ended.
    last: Mutex<Option<(Instant, Result<Arc<Identity>>)>>,
}

impl Login {
    /// Callers that wait for one exchange all get its outcome, even if that is a failure.
    pub async fn identity(&self, http: &Http, settings: &Settings) -> Result<Arc<Identity>> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        if let Some((ended, outcome)) = &*last
            && (*ended > asked || outcome.as_ref().is_ok_and(|identity| identity.is_fresh()))
        {
            return outcome.clone();
        }
        let outcome = self.exchange(http, settings).await.map(Arc::new);
        last.insert((Instant::now(), outcome)).1.clone()
    }

    /// Drops the token of a refused request, unless another caller has renewed it already.
    pub async fn forget(&self, refused: &Request) {
        let header = refused.header_value("Authorization").unwrap_or_default();
        let was_refused = |identity: &Arc<Identity>| header.ends_with(&identity.token);
        self.last.lock().await.take_if(|(_, outcome)| outcome.as_ref().is_ok_and(was_refused));
    }

    async fn exchange(&self, http: &Http, settings: &Settings) -> Result<Identity> {
        #[derive(Deserialize)]
        struct Grant {
            id_token: String,
        }
        let secret = settings.refresh_token()?;
        let client = self.client.get_or_try_init(|| Client::find(http, settings)).await?;
        let form = [
            ("grant_type", "refresh_token"),
            ("client_id", settings.client_id.as_ref().unwrap_or(&client.id)),
            ("refresh_token", secret),
        ];
        let request = client.issuer.request(Method::POST, &["oauth", "token"]);
        let request = request.form(form).repeatable(true).conceal(secret);
        Identity::decode(http.send(&OAuth, &request).await?.json::<Grant>()?.id_token)
    }
}

/// Where to log in, and as which application.
struct Client {
    issuer: Endpoint,
    id: String,
}

impl Client {
    async fn find(http: &Http, settings: &Settings) -> Result<Self> {
        let issuer = match &settings.auth {
            Some(issuer) => issuer.clone(),
            None => match Self::discover(http, &settings.api).await {
                // Rackspace's provider relies on that call, but Spot's API reference lacks it.
                Err(_) if settings.is_public_service() => {
                    Endpoint::parse(DOCUMENTED_ISSUER, "The default")?
                }
                found => {
                    return found.map_err(|it| {
                        it.help("set SPOT_AUTH_URL to the URL of the login service")
                    });
                }
            },
        };
        Ok(Self { issuer, id: DOCUMENTED_CLIENT_ID.into() })
    }

    async fn discover(http: &Http, api: &Endpoint) -> Result<Self> {
        let request = api.request(Method::GET, &["organizer", "auth0clients"]);
        let clients: Vec<Json> = http.send(&OAuth, &request).await?.json()?;
        let own = clients.iter().find(|client| client["name"] == APPLICATION);
        let fields = own.and_then(|own| own["domain"].as_str().zip(own["clientId"].as_str()));
        let (domain, id) = fields.ok_or_else(|| {
            Diagnostic::error(format!(
                "Spot's response to {request} does not include the client {APPLICATION:?}"
            ))
        })?;
        let issuer = format!("{}://{domain}", request.url().scheme());
        Ok(Self { issuer: Endpoint::parse(&issuer, "Spot's login domain")?, id: id.into() })
    }
}

/// The calls that take no bearer token.
pub(super) struct OAuth;

#[async_trait]
impl Service for OAuth {
    fn name(&self) -> &'static str {
        "Spot's login"
    }

    async fn authorize(&self, request: Request) -> Result<Request> {
        Ok(request)
    }

    fn message(&self, response: &Response) -> String {
        let body: Json = response.json().unwrap_or_default();
        body["error_description"].as_str().map_or_else(|| response.text(), String::from)
    }
}
