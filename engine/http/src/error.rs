//! Why a call failed, and whether it may have taken effect all the same.

use std::time::Duration;

use esker_value::Diagnostic;

use crate::{Request, Response};

/// Bytes of the service's message that are shown, since a proxy may answer with a whole page.
const LONGEST_MESSAGE: usize = 1_000;
/// Hiding shorter secrets would garble ordinary words.
const SHORTEST_HIDDEN: usize = 3;

/// `?` turns it into a [`Diagnostic`].
pub struct Error {
    diagnostic: Diagnostic,
    response: Option<Box<Response>>,
    pub(crate) may_have_acted: bool,
}

impl Error {
    /// The status of the service's last answer, if it gave one that is no success.
    pub fn status(&self) -> Option<u16> {
        self.response().map(Response::status)
    }

    /// The service's last response, if it sent one that is not a success.
    pub fn response(&self) -> Option<&Response> {
        self.response.as_deref()
    }

    /// Whether the service may have done what it was asked: an answer was lost or unreadable, or
    /// the server failed. Look before sending the request again.
    pub fn may_have_acted(&self) -> bool {
        self.may_have_acted
    }

    /// Says what to do about it.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { diagnostic: self.diagnostic.help(help), ..self }
    }

    pub(crate) fn refused(response: Response, message: &str, request: &Request) -> Self {
        let (service, call) = &response.origin;
        let mut diagnostic =
            Diagnostic::error(format!("{service} answered {} to {call}", response.status));
        let message = fit_to_show(message, request);
        diagnostic.detail = (!message.is_empty()).then_some(message);
        if let Some(wait) = response.retry_after().filter(|wait| *wait > Duration::from_secs(1)) {
            diagnostic =
                diagnostic.help(format!("the service asks to retry after {} s", wait.as_secs()));
        } else if response.status.is_redirection() {
            diagnostic = diagnostic.help(
                "Esker does not follow redirects with credentials; check the service's address",
            );
        }
        let may_have_acted = response.status.is_server_error() && response.retry_after().is_none();
        Self { diagnostic, response: Some(Box::new(response)), may_have_acted }
    }

    pub(crate) fn transport(service: &str, request: &Request, error: reqwest::Error) -> Self {
        let was_sent = !error.is_connect() && !error.is_builder();
        let summary = match (was_sent, error.is_timeout()) {
            (false, _) => format!("Cannot reach {service} for {request}"),
            (true, true) => format!("{service} timed out on {request}"),
            (true, false) => format!("The connection to {service} broke during {request}"),
        };
        let error = error.without_url();
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        let mut diagnostic = Diagnostic::error(summary).detail(fit_to_show(&cause, request));
        if cause.contains("UnknownIssuer") {
            diagnostic = diagnostic
                .help("to trust your own certificate authority, set SSL_CERT_FILE to its PEM file");
        }
        Self { diagnostic, response: None, may_have_acted: was_sent }
    }

    pub(crate) fn unreadable((service, call): &(&str, String), cause: &str) -> Self {
        let diagnostic =
            Diagnostic::error(format!("Cannot read the response of {service} to {call}"))
                .detail(cause);
        Self { diagnostic, response: None, may_have_acted: true }
    }
}

fn fit_to_show(message: &str, request: &Request) -> String {
    let mut secrets: Vec<&String> =
        request.secrets.iter().filter(|secret| secret.len() >= SHORTEST_HIDDEN).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let hidden = secrets
        .iter()
        .fold(message.trim().to_owned(), |text, secret| text.replace(*secret, "(sensitive value)"));
    let kept = &hidden[..hidden.floor_char_boundary(LONGEST_MESSAGE)];
    if kept.len() < hidden.len() { format!("{kept}…") } else { hidden }
}

/// A failure before anything was sent.
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, response: None, may_have_acted: false }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.diagnostic
    }
}

impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.diagnostic)
    }
}
