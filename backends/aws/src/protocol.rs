//! What the requests and answers of all AWS services have in common.

use aws_lc_rs::digest::{SHA256, digest};
use esker_backend_signing::Crypto;
use esker_http::{Error, Method, Request, Response};
use esker_store::Result;
use esker_value::Diagnostic;
use reqsign_aws_core::signing::{SigV4SigningOptions, sign_request_parts};
use reqsign_aws_core::{Credential, PercentEncodingMode};
use reqsign_core::time::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

/// A service's own account of a refusal. It is empty if the answer has another form, as one from
/// a proxy does.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Problem {
    #[serde(alias = "__type")]
    pub code: String,
    #[serde(alias = "message")]
    pub message: String,
    /// The region that S3 expected in the signature.
    pub region: Option<String>,
    /// STS puts all of the above one level down.
    error: Option<Box<Problem>>,
}

impl Problem {
    pub fn of(response: &Response) -> Self {
        let json = serde_json::from_slice::<Self>(response.bytes()).ok();
        let mut outer = json.or_else(|| xml(response, "AWS").ok()).unwrap_or_default();
        let problem = outer.error.take().map_or(outer, |inner| *inner);
        Self { code: problem.code.rsplit('#').next().unwrap_or_default().into(), ..problem }
    }

    /// The rest of the answer is left out, as it may repeat the request's headers.
    pub fn words(response: &Response) -> String {
        let Self { code, message, .. } = Self::of(response);
        format!("{code}: {message}").trim_matches([':', ' ']).into()
    }
}

/// Such as `NoSuchKey`, or else empty.
pub fn code(error: &Error) -> String {
    error.response().map(|response| Problem::of(response).code).unwrap_or_default()
}

/// The parser's message is left out, as it may quote a credential.
pub fn xml<T: DeserializeOwned>(response: &Response, service: &str) -> Result<T> {
    quick_xml::de::from_str(&response.text()).map_err(|_| {
        Diagnostic::error(format!("The response from {service} is not the expected XML"))
    })
}

/// Every call that Esker makes in this way is safe to repeat.
pub fn post(address: &str) -> Result<Request> {
    Ok(Request::to(Method::POST, Url::parse(&format!("{address}/"))?).repeatable(true))
}

/// Adds a signature of version 4.
pub fn sign(request: Request, keys: &Credential, service: &str, region: &str) -> Result<Request> {
    let failed = |cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("Cannot sign a request to AWS: {cause}"))
    };
    let hash = hex::encode(digest(&SHA256, request.body()));
    let mut request = request.header("x-amz-content-sha256", hash);
    let builder = http::Request::builder().method(request.method()).uri(request.url().as_str());
    let builder =
        request.headers().iter().fold(builder, |it, (name, value)| it.header(name, value));
    let (mut head, ()) = builder.body(()).map_err(|error| failed(&error))?.into_parts();
    let options = SigV4SigningOptions {
        service,
        region,
        percent_encoding_mode: match service {
            "s3" => PercentEncodingMode::Single,
            _ => PercentEncodingMode::Double,
        },
        uses_s3_express_session_token: false,
    };
    sign_request_parts(&Crypto, &mut head, keys, None, Timestamp::now(), options)
        .map_err(|error| failed(&error))?;
    for name in ["authorization", "x-amz-date", "x-amz-security-token"] {
        if let Some(value) = head.headers.get(name) {
            request = request.header(name, value.to_str()?);
        }
    }
    let secrets = keys.session_token.iter().chain([&keys.access_key_id]);
    Ok(secrets.fold(request, |request, secret| request.conceal(secret)))
}
