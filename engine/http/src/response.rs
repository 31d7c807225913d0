//! A service's answer, read whole.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use crate::Error;

/// A service's response, with its whole body.
pub struct Response {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
    /// The service's name, and the request as it displays.
    pub(crate) origin: (&'static str, String),
}

impl Response {
    pub(crate) fn new(
        head: &mut reqwest::Response,
        origin: (&'static str, String),
        body: Vec<u8>,
    ) -> Self {
        Self { status: head.status(), headers: std::mem::take(head.headers_mut()), body, origin }
    }

    /// The HTTP status code.
    pub fn status(&self) -> u16 {
        self.status.as_u16()
    }

    /// The value of a header, if it is present and is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body as text, with invalid UTF-8 replaced.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Parses the body. An error here counts as a lost answer, since the service did what it was asked.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|error| {
            // serde's other messages quote values, which may be secret.
            let cause = match error.classify() {
                Category::Data if error.to_string().starts_with("missing field") => {
                    error.to_string()
                }
                Category::Data => format!(
                    "a value has the wrong type at line {}, column {}",
                    error.line(),
                    error.column()
                ),
                _ => "it is not JSON".to_owned(),
            };
            Error::unreadable(&self.origin, &cause)
        })
    }

    /// The `Retry-After` header, which holds seconds or a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.header("Retry-After")?.trim();
        text.parse().map(Duration::from_secs).ok().or_else(|| {
            let time = httpdate::parse_http_date(text).ok()?;
            Some(time.duration_since(SystemTime::now()).unwrap_or_default())
        })
    }
}
