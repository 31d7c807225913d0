//! The objects of one S3 bucket.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::{Error, Method, Request, Response};
use esker_store::{FileVersion, Result, Settings, StoredFile};
use esker_value::Diagnostic;
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use url::Url;

use crate::client::{Api, Client};
use crate::endpoints::{is_region, partition};
use crate::protocol::{Problem, code, xml};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ENCRYPTION: &str = "x-amz-server-side-encryption";
/// The id of what was written while the bucket kept no versions. Each such write takes it over, so
/// Esker adds the ETag.
const NO_VERSION: &str = "null";

type Headers = Vec<(String, String)>;

/// What must be at a key for a write to happen.
#[derive(Clone, Copy)]
pub enum Condition<'a> {
    Any,
    Absent,
    Tag(&'a str),
}

pub struct Bucket {
    pub name: String,
    client: Arc<Client>,
    uses_path_style: bool,
    sends_checksum: bool,
    /// For the customer's key, which reads need too.
    read_headers: Headers,
    write_headers: Headers,
    /// Set once S3 has said that the bucket is not in the configured region.
    actual_region: OnceLock<String>,
    refuses_conditional_deletes: AtomicBool,
}

impl Bucket {
    pub fn new(settings: &mut Settings, client: Arc<Client>) -> Result<Self> {
        let name = settings.required("bucket", &[])?;
        if name.starts_with("arn:") || name.ends_with("--x-s3") {
            let cause = "Esker does not support directory buckets or access point ARNs yet";
            return Err(settings.invalid("bucket", cause));
        }
        if name.contains('/') || name.starts_with('.') {
            return Err(settings.invalid("bucket", "it must be a bucket name"));
        }
        let (read_headers, mut write_headers) = encryption_headers(settings)?;
        write_headers.extend(settings.text("acl", &[])?.map(|acl| ("x-amz-acl".into(), acl)));
        let older = settings.flag("force_path_style", &[])?;
        Ok(Self {
            uses_path_style: settings.flag("use_path_style", &[])?.or(older).unwrap_or(false),
            sends_checksum: settings.flag("skip_s3_checksum", &[])? != Some(true),
            actual_region: OnceLock::new(),
            refuses_conditional_deletes: AtomicBool::new(false),
            name,
            client,
            read_headers,
            write_headers,
        })
    }

    pub fn location(&self, key: &str) -> String {
        let (name, region) = (&self.name, &self.client.region);
        match (self.client.endpoints.custom("s3"), partition(region)) {
            (Some(server), _) => format!("s3://{name}/{key} at {server}"),
            (None, Some(_)) => format!("s3://{name}/{key} in {region}"),
            (None, None) => format!("s3://{name}/{key}"),
        }
    }

    pub async fn get(&self, key: &str) -> Result<Option<StoredFile>> {
        self.read(key, &[]).await
    }

    pub async fn get_version(&self, key: &str, id: &str) -> Result<Option<Vec<u8>>> {
        let tag = id.strip_prefix(NO_VERSION).and_then(|rest| rest.strip_prefix(' '));
        let file = self.read(key, &[("versionId", tag.map_or(id, |_| NO_VERSION))]).await?;
        Ok(file.filter(|file| tag.is_none() || file.tag.as_deref() == tag).map(|file| file.bytes))
    }

    /// Gives the new ETag.
    pub async fn put(
        &self,
        key: &str,
        bytes: &[u8],
        tags: &BTreeMap<String, String>,
        condition: Condition<'_>,
    ) -> Result<Option<String>, Error> {
        let mut headers = self.write_headers.clone();
        headers.push(("content-type".into(), "application/json".into()));
        headers.extend(condition.header());
        if self.sends_checksum {
            let checksum = BASE64_STANDARD.encode(digest(&SHA256, bytes));
            headers.push(("x-amz-sdk-checksum-algorithm".into(), "SHA256".into()));
            headers.push(("x-amz-checksum-sha256".into(), checksum));
        }
        if !tags.is_empty() {
            let pairs: Vec<_> = tags.iter().map(|it| (it.0.as_str(), it.1.as_str())).collect();
            headers.push(("x-amz-tagging".into(), encoded_pairs(&pairs)));
        }
        let build = |url| with(Request::to(Method::PUT, url), &headers).bytes(bytes.into()).large();
        Ok(self.send(key, &[], &build).await?.header("ETag").map(Into::into))
    }

    pub async fn delete(&self, key: &str) -> Result {
        match self.send(key, &[], &|url| Request::to(Method::DELETE, url)).await {
            Err(error) if code(&error) != "NoSuchKey" => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Tries once, since some servers ignore the tag, and a second try could then delete an object
    /// that somebody has written since.
    pub async fn delete_once(&self, key: &str, tag: Option<&str>) -> Result<(), Error> {
        let tag = tag.filter(|_| !self.refuses_conditional_deletes.load(Ordering::Relaxed));
        let headers = Vec::from_iter(tag.and_then(|tag| Condition::Tag(tag).header()));
        let build = |url| with(Request::to(Method::DELETE, url), &headers).repeatable(false);
        let outcome = self.send(key, &[], &build).await.map(drop);
        if outcome.as_ref().is_err_and(|error| matches!(error.status(), Some(400 | 412 | 501))) {
            self.refuses_conditional_deletes.store(true, Ordering::Relaxed);
        }
        outcome
    }

    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        let (mut keys, mut token) = (Vec::new(), None::<String>);
        loop {
            let mut query = vec![("list-type", "2"), ("prefix", prefix)];
            query.extend(token.as_deref().map(|token| ("continuation-token", token)));
            let page: Page = xml(&self.list(&query).await?, "S3")?;
            keys.extend(page.contents.into_iter().map(|object| object.key));
            if !page.is_truncated {
                return Ok(keys);
            }
            token = Some(next_marker(page.next_continuation_token, token.as_deref())?);
        }
    }

    /// Oldest first. `None` if the bucket keeps none, or does not let them be listed.
    pub async fn versions(&self, key: &str) -> Result<Option<Vec<FileVersion>>> {
        let (mut found, mut marker) = (Vec::new(), None::<String>);
        loop {
            let mut query = vec![("versions", ""), ("prefix", key)];
            if let Some(marker) = &marker {
                query.extend([("key-marker", key), ("version-id-marker", marker.as_str())]);
            }
            let page: Page = match self.list(&query).await {
                Err(error) if code(&error) == "AccessDenied" => return Ok(None),
                Err(error) if matches!(error.status(), Some(405 | 501)) => return Ok(None),
                outcome => xml(&outcome?, "S3")?,
            };
            found.extend(page.version.into_iter().filter(|version| version.key == key));
            // Longer keys, such as that of the lock file, come after this one.
            if !page.is_truncated || page.next_key_marker.is_some_and(|next| next != key) {
                break;
            }
            marker = Some(next_marker(page.next_version_id_marker, marker.as_deref())?);
        }
        if found.iter().all(|it| it.version_id == NO_VERSION || it.version_id.is_empty()) {
            return Ok(None);
        }
        let versions = found.into_iter().rev().map(|it| -> Result<FileVersion> {
            let time = it.last_modified.parse::<jiff::Timestamp>()?.as_second();
            let is_numbered = it.version_id != NO_VERSION;
            let id = if is_numbered { it.version_id } else { format!("{NO_VERSION} {}", it.e_tag) };
            Ok(FileVersion { id, time, user: None })
        });
        versions.collect::<Result<_>>().map(Some)
    }

    async fn read(&self, key: &str, query: &[(&str, &str)]) -> Result<Option<StoredFile>> {
        let build = |url| with(Request::to(Method::GET, url), &self.read_headers).large();
        match self.send(key, query, &build).await {
            Ok(response) => {
                let tag = response.header("ETag").map(Into::into);
                Ok(Some(StoredFile { bytes: response.bytes().into(), tag }))
            }
            Err(error) => match (error.status(), code(&error).as_str()) {
                (Some(404), "NoSuchKey" | "NoSuchVersion") => Ok(None),
                (_, "AccessDenied") => Err(error
                    .help("reading the state needs `s3:GetObject`, and also `s3:ListBucket` if the object does not exist")
                    .into()),
                _ => Err(error.into()),
            },
        }
    }

    async fn list(&self, query: &[(&str, &str)]) -> Result<Response, Error> {
        self.send("", query, &|url| Request::to(Method::GET, url)).await
    }

    async fn send(
        &self,
        key: &str,
        query: &[(&str, &str)],
        build: &(dyn Fn(Url) -> Request + Sync),
    ) -> Result<Response, Error> {
        loop {
            let actual = self.actual_region.get();
            let region = actual.unwrap_or(&self.client.region);
            let request = build(self.url(region, key, query)?);
            let error = match self.client.send(Api::S3, region, &request).await {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            match error.response().and_then(named_region) {
                Some(named) if actual.is_none() && named != *region => {
                    self.actual_region.get_or_init(|| named);
                }
                _ if code(&error) == "NoSuchBucket" => {
                    return Err(error.help(format!("create the bucket `{}` first", self.name)));
                }
                _ => return Err(error),
            }
        }
    }

    fn url(&self, region: &str, key: &str, query: &[(&str, &str)]) -> Result<Url> {
        // These would vanish from the address, which would then name another object.
        if key.split('/').any(|part| matches!(part, "." | "..")) {
            return Err(Diagnostic::error(format!("Esker cannot use the key `{key}` in S3"))
                .detail("no path segment of a key may be `.` or `..`"));
        }
        let address = self.client.endpoints.address("s3", region);
        let server = Url::parse(&address)?;
        // A certificate for `*.HOST` does not cover a name with a dot.
        let fits = |c: char| {
            matches!(c, 'a'..='z' | '0'..='9' | '-') || c == '.' && server.scheme() == "http"
        };
        let is_in_host =
            !self.uses_path_style && server.domain().is_some() && self.name.chars().all(fits);
        let mut text = match is_in_host {
            true => address.replacen("://", &format!("://{}.", self.name), 1),
            false => format!("{address}/{}", encoded(&self.name)),
        };
        if !key.is_empty() {
            text.extend(key.split('/').map(|part| format!("/{}", encoded(part))));
        }
        if !query.is_empty() {
            text = format!("{text}?{}", encoded_pairs(query));
        }
        Ok(Url::parse(&text)?)
    }
}

impl Condition<'_> {
    fn header(self) -> Option<(String, String)> {
        match self {
            Self::Any => None,
            Self::Absent => Some(("if-none-match".into(), "*".into())),
            Self::Tag(tag) => Some(("if-match".into(), tag.into())),
        }
    }
}

/// One page of objects or of versions.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    is_truncated: bool,
    #[serde(default)]
    contents: Vec<Entry>,
    #[serde(default)]
    version: Vec<Entry>,
    next_continuation_token: Option<String>,
    next_key_marker: Option<String>,
    next_version_id_marker: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Entry {
    key: String,
    version_id: String,
    last_modified: String,
    e_tag: String,
}

fn next_marker(next: Option<String>, last: Option<&str>) -> Result<String> {
    next.filter(|next| !next.is_empty() && Some(next.as_str()) != last).ok_or_else(|| {
        Diagnostic::error("S3 returned a truncated listing with no continuation token")
    })
}

/// The bucket's region, in an answer that refuses a request for another one.
fn named_region(response: &Response) -> Option<String> {
    let named = response.header("x-amz-bucket-region").map(String::from);
    let named = named.or_else(|| Problem::of(response).region)?;
    (matches!(response.status(), 301 | 307 | 400) && is_region(&named)).then_some(named)
}

/// Those for reading, and those for writing. As in Terraform, a key has no effect without `encrypt`.
fn encryption_headers(settings: &mut Settings) -> Result<(Headers, Headers)> {
    let encrypts = settings.flag("encrypt", &[])?.unwrap_or(false);
    let kms_key = settings.text("kms_key_id", &[])?;
    let customer_key = settings.text("sse_customer_key", &["AWS_SSE_CUSTOMER_KEY"])?;
    let header = |suffix: &str, value: &str| (format!("{ENCRYPTION}{suffix}"), value.to_owned());
    let invalid = |cause| settings.invalid("sse_customer_key", cause);
    let headers = match (kms_key, customer_key) {
        (Some(_), Some(_)) => return Err(invalid("it cannot be used with `kms_key_id`")),
        (Some(id), None) => {
            (Vec::new(), vec![header("", "aws:kms"), header("-aws-kms-key-id", &id)])
        }
        (None, None) => (Vec::new(), vec![header("", "AES256")]),
        (None, Some(text)) => {
            let key = BASE64_STANDARD.decode(&text).ok().filter(|key| key.len() == 32);
            let key = key.ok_or_else(|| invalid("it must be 32 bytes in base64"))?;
            let headers = vec![
                header("-customer-algorithm", "AES256"),
                header("-customer-key", &text),
                header("-customer-key-md5", &BASE64_STANDARD.encode(Md5::digest(key))),
            ];
            (headers.clone(), headers)
        }
    };
    Ok(if encrypts { headers } else { Default::default() })
}

fn with(request: Request, headers: &Headers) -> Request {
    headers.iter().fold(request, |request, (name, value)| match name.ends_with("-customer-key") {
        true => request.header(name, value).conceal(value),
        false => request.header(name, value),
    })
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn encoded_pairs(pairs: &[(&str, &str)]) -> String {
    let pairs = pairs.iter().map(|(name, value)| format!("{}={}", encoded(name), encoded(value)));
    pairs.collect::<Vec<_>>().join("&")
}
