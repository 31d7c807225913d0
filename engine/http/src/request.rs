//! Requests. Each part of one is encoded for its place, so users' text stays text.

use std::fmt;

use esker_value::Diagnostic;
use reqwest::Method;
use serde::Serialize;
use url::{Position, Url};

/// The base address of a service.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint(Url);

impl Endpoint {
    /// `setting` names where `text` came from. An error does not quote the text, which may hold a
    /// password.
    pub fn parse(text: &str, setting: &str) -> Result<Self, Diagnostic> {
        let invalid = |cause: &dyn fmt::Display| {
            Diagnostic::error(format!("{setting} is not a valid service URL: {cause}"))
                .help("write it as `https://host/path`")
        };
        let url = Url::parse(text.trim()).map_err(|error| invalid(&error))?;
        if !matches!(url.scheme(), "http" | "https") {
            Err(invalid(&"it starts with neither http:// nor https://"))
        } else if !url.username().is_empty() || url.password().is_some() {
            Err(invalid(&"it contains a user name or a password"))
        } else if url.query().is_some() || url.fragment().is_some() {
            Err(invalid(&"it contains `?` or `#`"))
        } else {
            Ok(Self(url))
        }
    }

    /// Adds path segments. A `/` within one is encoded, and an empty last one gives a final `/`.
    pub fn request(&self, method: Method, segments: &[&str]) -> Request {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        // These would vanish from the path, which would then name something else.
        let before_last = &segments[..segments.len().saturating_sub(1)];
        let is_misdirected =
            before_last.contains(&"") || segments.iter().any(|it| matches!(*it, "." | ".."));
        Request {
            is_repeatable: method.is_idempotent(),
            method,
            flaw: is_misdirected.then(|| "a name in its path is empty, `.` or `..`".to_owned()),
            shown: Position::AfterQuery,
            ..Request::get(url)
        }
    }
}

/// With no final `/`.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// It has no `Debug`, as its headers and its body hold secrets. It displays as its method and URL.
#[derive(Clone)]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
    pub(crate) is_repeatable: bool,
    pub(crate) is_large: bool,
    pub(crate) secrets: Vec<String>,
    /// Why it cannot be sent.
    pub(crate) flaw: Option<String>,
    /// How much of its address errors show.
    shown: Position,
}

impl Request {
    /// For an address that others made. Errors leave out its query, which may be a signature.
    pub(crate) fn get(url: Url) -> Self {
        let (headers, body, secrets, flaw) = Default::default();
        Self {
            method: Method::GET,
            url,
            headers,
            body,
            is_repeatable: true,
            is_large: false,
            secrets,
            flaw,
            shown: Position::AfterPath,
        }
    }

    /// A request to a whole URL, each part of which the caller has encoded. Errors leave out its query.
    pub fn to(method: Method, url: Url) -> Self {
        Self { is_repeatable: method.is_idempotent(), method, ..Self::get(url) }
    }

    /// Sets the body.
    pub fn bytes(self, body: Vec<u8>) -> Self {
        Self { body, ..self }
    }

    /// Sets a query parameter, in place of any with that name. Errors show the query.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let others: Vec<(String, String)> =
            self.url.query_pairs().into_owned().filter(|(other, _)| other != name).collect();
        self.url.query_pairs_mut().clear().extend_pairs(others).append_pair(name, value);
        self
    }

    /// Sets a header, in place of any with that name. If the value is a secret, also call [`Request::conceal`].
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends a bearer token, and keeps the token out of errors.
    pub fn bearer(self, token: &str) -> Self {
        self.header("Authorization", format!("Bearer {token}")).conceal(token)
    }

    /// Sets a JSON body, and its content type.
    pub fn json(mut self, content_type: &str, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(bytes) => self.body = bytes,
            Err(error) => self.flaw = Some(error.to_string()),
        }
        self.header("Content-Type", content_type)
    }

    /// Sets a URL-encoded form as the body.
    pub fn form(
        mut self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        self.body = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish()
            .into_bytes();
        self.header("Content-Type", "application/x-www-form-urlencoded")
    }

    /// Says whether sending it twice does no more than sending it once. Unless told, that is so
    /// for GET, PUT and DELETE, and not for POST and PATCH.
    pub fn repeatable(self, is_repeatable: bool) -> Self {
        Self { is_repeatable, ..self }
    }

    /// Allows a response of up to 2 GiB in place of 64 MiB, and ten times the usual time-out.
    pub fn large(self) -> Self {
        Self { is_large: true, ..self }
    }

    /// For an address whose path is a signature. Errors show only its host.
    pub fn unnamed(self) -> Self {
        Self { shown: Position::AfterPort, ..self }
    }

    /// Keeps a secret out of errors, should the service repeat it.
    pub fn conceal(mut self, secret: &str) -> Self {
        self.secrets.push(secret.to_owned());
        self
    }

    /// The HTTP method.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// The URL, with its query.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The names and values of the headers that have been set.
    pub fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    /// The body, which is empty if none has been set.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Whether the request may be sent twice. See [`Request::repeatable`].
    pub fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    /// The value of a header that has been set.
    pub fn header_value(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}://{}",
            self.method,
            self.url.scheme(),
            &self.url[Position::BeforeHost..self.shown]
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_within_their_segment() {
        let endpoint = Endpoint::parse("http://127.0.0.1:1/base/", "the address").unwrap();
        let request = endpoint
            .request(Method::GET, &["tags", "a/b?c #%", ""])
            .query("n[x]", "1")
            .query("n[x]", "a&b");
        assert_eq!(
            request.to_string(),
            "GET http://127.0.0.1:1/base/tags/a%2Fb%3Fc%20%23%25/?n%5Bx%5D=a%26b"
        );
        assert!(endpoint.request(Method::DELETE, &["tags", ".."]).flaw.is_some());
        assert!(endpoint.request(Method::DELETE, &["tags", "", "x"]).flaw.is_some());
    }

    #[test]
    fn a_bad_address_is_not_quoted() {
        let error = Endpoint::parse("https://ada:hunter2@127.0.0.1", "`api_url`").unwrap_err();
        assert!(error.summary.contains("`api_url`") && !error.to_string().contains("hunter2"));
    }
}
