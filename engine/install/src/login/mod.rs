//! `login` and `logout`: getting a host's token, and keeping it where Terraform does.

mod oauth;

use esker_value::{Diagnostic, Environment};
use url::Url;

use crate::network::Caller;
use crate::settings::{Settings, host_name};
use crate::{Installer, Result};

/// The person who logs in.
pub trait Dialogue {
    /// Whether to go ahead, with the token kept at `place`.
    fn agrees(&self, host: &str, place: &str) -> Result<bool>;
    /// Shows an address, and opens it in a browser if that can be done.
    fn open(&self, page: &str) -> Result<()>;
    fn ask_for_token(&self) -> Result<Option<String>>;
}

fn checked_host(written: &str) -> Result<String> {
    let host = host_name(written);
    let is_plain =
        !host.contains(['/', '@', '?', '#']) && Url::parse(&format!("https://{host}/")).is_ok();
    is_plain.then_some(host).ok_or_else(|| {
        Diagnostic::error("Invalid host name")
            .help("write it as in `app.terraform.io`, with no `https://`")
    })
}

impl Installer<'_> {
    pub fn log_in(&self, host: &str, dialogue: &dyn Dialogue) -> Result<()> {
        let (host, network) = (&checked_host(host)?, self.network()?);
        let (credentials, unsupported) = (&network.settings.credentials, || {
            Diagnostic::error(format!("{host} does not support `esker login`"))
                .help("get a token from the host's operator, and set it in TF_TOKEN_<host>")
        });
        let place = credentials.place(host)?;
        let (document, services) = network.services(host)?.ok_or_else(unsupported)?;
        let address = |text: &str| network.service_address(host, &document, text);
        let (client, api) =
            (oauth::Client::new(&services["login.v1"], address)?, services["tfe.v2"].as_str());
        if client.is_none() && api.is_none() {
            return Err(unsupported());
        }
        if !dialogue.agrees(host, &place)? {
            return Err(Diagnostic::error("Login cancelled"));
        }
        let token = match client {
            Some(client) => client.token(network, dialogue)?,
            None => self.pasted_token(&address(api.unwrap_or_default())?, dialogue)?,
        };
        if credentials.in_variable(host).is_some() {
            self.reporter.warn(Diagnostic::warning(format!(
                "A TF_TOKEN_ variable is set for {host}, and overrides the new token"
            )));
        }
        credentials.set(host, Some(&token))
    }

    /// HCP Terraform and Terraform Enterprise have a page on which a user makes a token.
    fn pasted_token(&self, api: &Url, dialogue: &dyn Dialogue) -> Result<String> {
        dialogue.open(api.join("/app/settings/tokens?source=terraform-login")?.as_str())?;
        let token =
            dialogue.ask_for_token()?.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let token = token.ok_or_else(|| Diagnostic::error("No token was given"))?;
        let account = format!("{}/account/details", api.as_str().trim_end_matches('/')).parse()?;
        let checked = self.network()?.get(&Caller::with_token(api, Some(token.clone())), account);
        checked
            .map(|_| token)
            .map_err(|error| crate::caused("The token could not be confirmed".into(), error))
    }
}

/// Forgets a host's token. The host is not told, so the token stays valid there.
pub fn log_out(environment: &Environment, host: &str) -> Result<()> {
    let (host, credentials) =
        (checked_host(host)?, Settings::load(environment, &|_| ())?.credentials);
    credentials.place(&host)?;
    credentials.set(&host, None)
}
