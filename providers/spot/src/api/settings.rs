//! Where Spot is and who is asking, from the provider's block and the environment.

use esker_http::Endpoint;
use esker_provider::{Diagnostic, Result};

const API: &str = "https://spot.rackspace.com";
const AUTH: &str = "https://login.spot.rackspace.com";
/// Public: it names the application, and not the user.
const CLIENT_ID: &str = "mwG3lUMV8KyeMqHe4fJ5Bb3nM1vBvRNa";

pub(crate) struct Settings {
    pub api: Endpoint,
    pub auth: Endpoint,
    pub client_id: String,
    /// `None` if the user has given none.
    pub(super) refresh_token: Option<String>,
}

impl Settings {
    pub(super) fn read(token: Option<&str>) -> Result<Self> {
        Ok(Self {
            api: endpoint(&["NGPC_APISERVER", "SPOT_BASE_URL"], API)?,
            auth: endpoint(&["SPOT_AUTH_URL"], AUTH)?,
            client_id: variable("RXTSPOT_CLIENT_ID")?.unwrap_or_else(|| CLIENT_ID.into()),
            refresh_token: refresh_token(token)?,
        })
    }
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn variable(name: &str) -> Result<Option<String>> {
    let text = std::env::var_os(name).unwrap_or_default();
    let text = text.to_str().ok_or_else(|| Diagnostic::error(format!("{name} is not UTF-8")))?;
    Ok(trimmed(text))
}

fn endpoint(names: &[&str], default: &str) -> Result<Endpoint> {
    for name in names {
        if let Some(text) = variable(name)? {
            return Endpoint::parse(&text, name);
        }
    }
    Endpoint::parse(default, "The default")
}

fn refresh_token(configured: Option<&str>) -> Result<Option<String>> {
    if let Some(token) = configured.and_then(trimmed).or(variable("RXTSPOT_TOKEN")?) {
        return Ok(Some(token));
    }
    let Some(path) = variable("RXTSPOT_TOKEN_FILE")? else { return Ok(None) };
    // The path is not shown, as it may be a token in the wrong variable.
    let unusable = |cause: String| {
        Diagnostic::error(format!("Cannot use the file that RXTSPOT_TOKEN_FILE names: {cause}"))
    };
    let text = esker_value::read_text(path.as_ref()).map_err(|it| unusable(it.to_string()))?;
    trimmed(&text).map(Some).ok_or_else(|| unusable("it is empty".into()))
}
