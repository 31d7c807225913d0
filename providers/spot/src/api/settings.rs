//! Where Spot is and who is asking, from the provider's block and the environment.

use esker_http::Endpoint;
use esker_provider::{Diagnostic, Environment, Result};

const API: &str = "https://spot.rackspace.com";

pub(super) struct Settings {
    pub api: Endpoint,
    /// `None` if the API is to be asked.
    pub auth: Option<Endpoint>,
    pub client_id: Option<String>,
    refresh_token: Option<String>,
}

impl Settings {
    pub fn read(environment: &Environment, token: Option<&str>) -> Result<Self> {
        let api = endpoint(environment, &["NGPC_APISERVER", "SPOT_BASE_URL"])?;
        Ok(Self {
            api: api.map_or_else(|| Endpoint::parse(API, "The default"), Ok)?,
            auth: endpoint(environment, &["SPOT_AUTH_URL"])?,
            client_id: variable(environment, "RXTSPOT_CLIENT_ID")?,
            refresh_token: refresh_token(environment, token)?,
        })
    }

    pub fn is_public_service(&self) -> bool {
        self.api.to_string() == API
    }

    pub fn refresh_token(&self) -> Result<&str> {
        self.refresh_token.as_deref().ok_or_else(|| {
            Diagnostic::error("There is no token for Spot")
                .help("set `token` in the provider block, RXTSPOT_TOKEN or RXTSPOT_TOKEN_FILE")
        })
    }
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn variable(environment: &Environment, name: &str) -> Result<Option<String>> {
    let text = environment.variable(name).unwrap_or_default();
    let text = text.to_str().ok_or_else(|| Diagnostic::error(format!("{name} is not UTF-8")))?;
    Ok(trimmed(text))
}

fn endpoint(environment: &Environment, names: &[&str]) -> Result<Option<Endpoint>> {
    for name in names {
        if let Some(text) = variable(environment, name)? {
            return Endpoint::parse(&text, name).map(Some);
        }
    }
    Ok(None)
}

fn refresh_token(environment: &Environment, configured: Option<&str>) -> Result<Option<String>> {
    if let Some(token) = configured.and_then(trimmed).or(variable(environment, "RXTSPOT_TOKEN")?) {
        return Ok(Some(token));
    }
    let Some(path) = variable(environment, "RXTSPOT_TOKEN_FILE")? else { return Ok(None) };
    // The path is not shown, as it may be a token in the wrong variable.
    let unusable = |cause: String| {
        Diagnostic::error(format!("Cannot use the file given in RXTSPOT_TOKEN_FILE: {cause}"))
    };
    let text = esker_value::read_text(&environment.resolve_setting(path))
        .map_err(|it| unusable(it.to_string()))?;
    trimmed(&text).map(Some).ok_or_else(|| unusable("it is empty".into()))
}
