//! The blobs of one container.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use esker_http::{Error, Method, Request, Response};
use esker_store::{FileVersion, Result, Settings, StoredFile};
use esker_value::Diagnostic;
use serde::Deserialize;

use crate::account::Account;

/// The kind of version id for a blob that has only snapshots. Its value is the blob's MD5.
const CURRENT: &str = "current";

pub struct Container {
    pub account: Account,
    pub name: String,
    /// For a key of the customer's, which reads need too.
    key_headers: Vec<(&'static str, String)>,
    encryption_scope: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
struct Blobs {
    #[serde(default, rename = "Blob")]
    entries: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Entry {
    name: String,
    snapshot: String,
    version_id: String,
    properties: Properties,
    metadata: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Properties {
    #[serde(rename = "Last-Modified")]
    modified: String,
    #[serde(rename = "Content-Length")]
    length: String,
    #[serde(rename = "Content-MD5")]
    md5: String,
}

/// Such as `BlobNotFound`, or else empty.
pub fn code(error: &Error) -> &str {
    error.response().and_then(|response| response.header("x-ms-error-code")).unwrap_or_default()
}

impl Container {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        // OpenTofu reads the second spelling.
        let encryption_scope =
            settings.text("encryption_scope", &["ARM_ENCRYPTION_SCOPE", "ARM_ENCYRPTION_SCOPE"])?;
        let mut key_headers = Vec::new();
        if let Some(text) =
            settings.text("customer_provided_key", &["ARM_CUSTOMER_PROVIDED_KEY"])?
        {
            let invalid = |cause| settings.invalid("customer_provided_key", cause);
            let key = BASE64_STANDARD.decode(&text).ok().filter(|key| key.len() == 32);
            let key = key.ok_or_else(|| invalid("it must be 32 bytes in base64"))?;
            if encryption_scope.is_some() {
                return Err(invalid("it cannot be used with `encryption_scope`"));
            }
            key_headers = vec![
                ("x-ms-encryption-algorithm", "AES256".into()),
                ("x-ms-encryption-key", text),
                ("x-ms-encryption-key-sha256", BASE64_STANDARD.encode(digest(&SHA256, &key))),
            ];
        }
        let (account, name) = (Account::new(settings)?, settings.required("container_name", &[])?);
        Ok(Self { account, name, key_headers, encryption_scope })
    }

    /// For a lease or a deletion, which touch no encrypted data.
    pub async fn request(&self, method: Method, blob: &str) -> Result<Request> {
        let path: Vec<&str> = [self.name.as_str()].into_iter().chain(blob.split('/')).collect();
        Ok(self.account.endpoint().await?.request(method, &path))
    }

    /// For the blob's contents or its metadata.
    pub async fn data_request(&self, method: Method, blob: &str) -> Result<Request> {
        let scope = self.encryption_scope.as_ref().filter(|_| method == Method::PUT);
        let mut request = self.request(method, blob).await?;
        for (name, value) in &self.key_headers {
            request = request.header(name, value).conceal(value);
        }
        Ok(scope
            .into_iter()
            .fold(request, |request, scope| request.header("x-ms-encryption-scope", scope)))
    }

    /// `None` only if Azure says that the blob, and not its container, is missing.
    pub async fn find(&self, request: &Request) -> Result<Option<Response>> {
        match self.account.send(request).await {
            Err(error) if code(&error) == "BlobNotFound" => Ok(None),
            outcome => Ok(Some(outcome?)),
        }
    }

    pub async fn get(&self, blob: &str) -> Result<Option<StoredFile>> {
        let found = self.find(&self.data_request(Method::GET, blob).await?.large()).await?;
        Ok(found.map(|it| StoredFile {
            bytes: it.bytes().into(),
            tag: it.header("ETag").map(Into::into),
        }))
    }

    pub async fn get_version(&self, blob: &str, id: &str) -> Result<Option<Vec<u8>>> {
        let request = self.data_request(Method::GET, blob).await?.large();
        let found = match id.split_once(' ') {
            Some((CURRENT, md5)) => self
                .find(&request)
                .await?
                .filter(|it| it.header("Content-MD5").unwrap_or_default() == md5),
            Some((kind @ ("versionid" | "snapshot"), time)) => {
                self.find(&request.query(kind, time)).await?
            }
            _ => None,
        };
        Ok(found.map(|response| response.bytes().into()))
    }

    pub async fn names(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.list(prefix, None).await?.into_iter().map(|entry| entry.name).collect())
    }

    /// By names in lower case. It is empty if the container may not be listed.
    pub async fn metadata(&self, blob: &str) -> Result<BTreeMap<String, String>> {
        let entries = match self.list(blob, Some("metadata")).await {
            Err(error) if error.status() == Some(403) => Vec::new(),
            outcome => outcome?,
        };
        let fields = entries.into_iter().filter(|it| it.name == blob).flat_map(|it| it.metadata);
        // The others are the XML's attributes.
        let fields = fields.filter(|(name, _)| !name.starts_with('@'));
        Ok(fields.map(|(name, value)| (name.to_lowercase(), value)).collect())
    }

    /// The blob's versions, or else its snapshots. Oldest first.
    pub async fn versions(&self, blob: &str) -> Result<Option<Vec<FileVersion>>> {
        let mut listed = self.list(blob, Some("snapshots,versions")).await;
        // Not every kind of account knows of versions.
        if listed.as_ref().is_err_and(|error| error.status() == Some(400)) {
            listed = self.list(blob, Some("snapshots")).await;
        }
        let mut entries = match listed {
            Err(error) if error.status() == Some(400) => return Ok(None),
            Err(error)
                if error.status() == Some(403) && code(&error).starts_with("Authorization") =>
            {
                return Ok(None);
            }
            outcome => outcome?,
        };
        // Locking creates an empty blob.
        entries.retain(|entry| entry.name == blob && entry.properties.length != "0");
        if entries.iter().all(|entry| entry.stamp().is_none()) {
            return Ok(None);
        }
        entries.sort_by_key(|entry| {
            (entry.stamp().is_none(), entry.stamp().map(|it| it.1.to_owned()))
        });
        // Locking and unlocking each make a version with the same contents.
        entries
            .dedup_by(|a, b| !a.properties.md5.is_empty() && a.properties.md5 == b.properties.md5);
        let versions = entries.iter().map(|entry| -> Result<FileVersion> {
            let (kind, value) = entry.stamp().unwrap_or((CURRENT, &entry.properties.md5));
            let time =
                jiff::Timestamp::try_from(httpdate::parse_http_date(&entry.properties.modified)?)?;
            Ok(FileVersion { id: format!("{kind} {value}"), time: time.as_second(), user: None })
        });
        versions.collect::<Result<_>>().map(Some)
    }

    async fn list(&self, prefix: &str, include: Option<&str>) -> Result<Vec<Entry>, Error> {
        let request = self.account.endpoint().await?.request(Method::GET, &[&self.name]);
        let mut request =
            request.query("restype", "container").query("comp", "list").query("prefix", prefix);
        if let Some(include) = include {
            request = request.query("include", include);
        }
        let mut entries = Vec::new();
        loop {
            let text = self.account.send(&request).await?.text();
            let page: Page =
                quick_xml::de::from_str(text.trim_start_matches('\u{feff}')).map_err(|_| {
                    Diagnostic::error("The response from Azure Storage is not a list of blobs")
                })?;
            entries.extend(page.blobs.entries);
            let Some(marker) = page.next_marker.filter(|it| !it.is_empty()) else {
                return Ok(entries);
            };
            let next = request.clone().query("marker", &marker);
            if next.url() == request.url() {
                return Err(
                    Diagnostic::error("Azure Storage returned an endless list of blobs").into()
                );
            }
            request = next;
        }
    }
}

impl Entry {
    /// The query parameter that selects it, with its value, which is a time.
    fn stamp(&self) -> Option<(&'static str, &str)> {
        let stamps =
            [("snapshot", self.snapshot.as_str()), ("versionid", self.version_id.as_str())];
        stamps.into_iter().find(|(_, time)| !time.is_empty())
    }
}
