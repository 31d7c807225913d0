//! The login protocol of registries: OAuth's authorization code, with PKCE and a local listener.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use esker_http::{Method, Request};
use esker_value::Diagnostic;
use serde::Deserialize;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use url::Url;

use super::Dialogue;
use crate::Result;
use crate::network::Network;

const LONGEST_REQUEST: u64 = 64 << 10;
/// A browser may open a connection ahead of time, and send nothing on it.
const PATIENCE: Duration = Duration::from_secs(5);

/// The service `login.v1`.
#[derive(Deserialize)]
struct Service {
    client: String,
    grant_types: Option<Vec<String>>,
    authz: Option<String>,
    token: String,
    /// The first and the last that the host will send a browser back to.
    ports: Option<[u16; 2]>,
    #[serde(default)]
    scopes: Vec<String>,
}

pub struct Client {
    service: Service,
    authorization: Url,
    exchange: Url,
}

fn random_text() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

impl Client {
    /// `None` if the host does not offer this way to log in.
    pub fn new(service: &Json, address: impl Fn(&str) -> Result<Url>) -> Result<Option<Self>> {
        let service = Option::<Service>::deserialize(service).map_err(|error| {
            Diagnostic::error(format!("The host's `login.v1` is not valid: {error}"))
        })?;
        let gives_codes = |it: &Service| {
            it.grant_types.as_ref().is_none_or(|all| all.iter().any(|it| it == "authz_code"))
        };
        let Some(service) = service.filter(gives_codes) else { return Ok(None) };
        let Some(authz) = &service.authz else { return Ok(None) };
        Ok(Some(Self {
            authorization: address(authz)?,
            exchange: address(&service.token)?,
            service,
        }))
    }

    pub fn token(self, network: &Network, dialogue: &dyn Dialogue) -> Result<String> {
        let Self {
            service: Service { client, ports, scopes, .. },
            authorization: mut page,
            exchange,
        } = self;
        let [first, last] = ports.unwrap_or([0, 0]);
        let listener =
            (first..=last).find_map(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok());
        let listener = listener.ok_or_else(|| {
            Diagnostic::error(format!(
                "No port from {first} to {last} is free for the browser's login callback"
            ))
        })?;
        let (state, verifier) = (random_text(), random_text());
        let redirect = format!("http://localhost:{}/login", listener.local_addr()?.port());
        page.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &client),
                ("redirect_uri", &redirect),
                ("state", &state),
            ])
            .append_pair(
                "code_challenge",
                &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)),
            )
            .append_pair("code_challenge_method", "S256")
            .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
        dialogue.open(page.as_str())?;
        let code = listener.incoming().find_map(|stream| answer(&stream.ok()?, &state));
        let code = code.unwrap_or_else(|| {
            Err(Diagnostic::error("The browser's login callback never arrived"))
        })?;

        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &verifier),
            ("client_id", &client),
            ("redirect_uri", &redirect),
        ];
        let request = Request::to(Method::POST, exchange)
            .header("Accept", "application/json")
            .form(fields)
            .conceal(&code)
            .conceal(&verifier);
        let reply: Json = network.send(&request)?.json()?;
        reply["access_token"]
            .as_str()
            .map(Into::into)
            .ok_or_else(|| Diagnostic::error("The host returned no token"))
    }
}

/// Answers one request, and gives its code. `None` if it is not the one that is awaited.
fn answer(mut stream: &TcpStream, state: &str) -> Option<Result<String>> {
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    let head = BufReader::new(stream.take(LONGEST_REQUEST))
        .lines()
        .map_while(|it| it.ok().filter(|it| !it.is_empty()));
    let head = Vec::from_iter(head);
    let url = Url::parse("http://localhost").ok()?.join(head.first()?.split(' ').nth(1)?).ok()?;
    let parameter =
        |name: &str| Some(url.query_pairs().find(|(key, _)| key == name)?.1.into_owned());
    let is_awaited = parameter("state").as_deref() == Some(state);
    let (status, text) = if is_awaited {
        ("200 OK", "You can close this page, and go back to the terminal.")
    } else {
        ("400 Bad Request", "")
    };
    let _ = write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{text}",
        text.len()
    );
    let refusal = || {
        Diagnostic::error(format!(
            "The host refused the login: {}",
            parameter("error").unwrap_or_default().escape_debug()
        ))
    };
    is_awaited.then(|| parameter("code").ok_or_else(refusal))
}
