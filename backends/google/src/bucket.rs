//! The objects of one bucket, through the JSON API of Cloud Storage. An object's tag is its generation.

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use esker_backend_signing::{read_file, user_path};
use esker_http::{Endpoint, Error, Method, Request};
use esker_store::{FileVersion, Result, Settings, StoredFile};
use esker_value::Diagnostic;
use md5::{Digest, Md5};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::client::{Client, message};
use crate::credentials::Source;

const GOOGLE: &str = "https://storage.googleapis.com/storage/v1";
/// As a condition, it means that the object must not exist.
const NO_GENERATION: &str = "0";

pub struct Bucket {
    name: String,
    client: Client,
    api: Endpoint,
    upload_api: Endpoint,
}

/// Which of the objects that have a prefix are listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// Those with no further `/` in their names.
    Folder,
    /// The same, in each of their generations.
    Versions,
    Tree,
}

/// The key of an object. The default one leaves encryption to the bucket.
#[derive(Default)]
pub enum Key {
    #[default]
    Default,
    Customer(Vec<u8>),
    Kms(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    /// It tells a listing from any other JSON.
    #[serde(rename = "kind")]
    _kind: String,
    items: Option<Vec<Object>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Object {
    name: String,
    generation: String,
    #[serde(default)]
    time_created: String,
    time_deleted: Option<String>,
}

impl Key {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        let customer = settings.text("encryption_key", &["GOOGLE_ENCRYPTION_KEY"])?;
        let kms = settings.text("kms_encryption_key", &["GOOGLE_KMS_ENCRYPTION_KEY"])?;
        let invalid = |cause| settings.invalid("encryption_key", cause);
        match (customer, kms) {
            (None, kms) => Ok(kms.map_or(Self::Default, Self::Kms)),
            (Some(_), Some(_)) => Err(invalid("it cannot be used with `kms_encryption_key`")),
            (Some(mut text), None) => {
                if user_path(settings.environment(), &text).is_file() {
                    text = read_file(settings.environment(), &text, "`encryption_key`")?;
                }
                let key = BASE64_STANDARD.decode(text.trim()).ok().filter(|key| key.len() == 32);
                key.map(Self::Customer)
                    .ok_or_else(|| invalid("it must be 32 bytes in base64, or the path of a file that contains such a key"))
            }
        }
    }

    fn add_to(&self, request: Request) -> Request {
        match self {
            Self::Customer(key) => {
                let text = BASE64_STANDARD.encode(key);
                request
                    .header("x-goog-encryption-algorithm", "AES256")
                    .header(
                        "x-goog-encryption-key-sha256",
                        BASE64_STANDARD.encode(digest(&SHA256, key)),
                    )
                    .conceal(&text)
                    .header("x-goog-encryption-key", text)
            }
            Self::Kms(name) if request.method() == Method::POST => {
                request.query("kmsKeyName", name)
            }
            _ => request,
        }
    }
}

impl Bucket {
    pub fn new(settings: &mut Settings) -> Result<Self> {
        if settings
            .text("universe_domain", &["GOOGLE_BACKEND_UNIVERSE_DOMAIN"])?
            .is_some_and(|it| it != "googleapis.com")
        {
            return Err(
                settings.invalid("universe_domain", "Esker supports only `googleapis.com` so far")
            );
        }
        let emulator = settings.environment().text("STORAGE_EMULATOR_HOST").map(|host| {
            let scheme = if host.contains("://") { "" } else { "http://" };
            format!("{scheme}{}/storage/v1", host.trim_end_matches('/'))
        });
        let source = Source::new(settings, &["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"])?;
        let source = Some(source).filter(|it| emulator.is_none() || !matches!(it, Source::Default));
        let variables =
            ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
        let address = settings.text("storage_custom_endpoint", &variables)?.or(emulator);
        let api =
            Endpoint::parse(address.as_deref().unwrap_or(GOOGLE), "`storage_custom_endpoint`")?;
        let upload_api = Url::parse(&api.to_string())?.join("/upload/storage/v1")?;
        Ok(Self {
            name: settings.required("bucket", &[])?,
            client: Client::new("Cloud Storage", settings, source)?,
            upload_api: Endpoint::parse(upload_api.as_str(), "`storage_custom_endpoint`")?,
            api,
        })
    }

    /// What Terraform calls the object.
    pub fn url(&self, object: &str) -> String {
        format!("gs://{}/{object}", self.name)
    }

    pub fn location(&self, object: &str) -> String {
        match self.api.to_string() {
            server if server == GOOGLE => self.url(object),
            server => format!("{} at {server}", self.url(object)),
        }
    }

    /// The current generation, unless one is given.
    pub async fn get(
        &self,
        object: &str,
        generation: Option<&str>,
        key: &Key,
    ) -> Result<Option<StoredFile>> {
        let mut request =
            key.add_to(self.request(Method::GET, object)).query("alt", "media").large();
        if let Some(generation) = generation {
            request = request.query("generation", generation);
        }
        let error = match self.client.send(&request).await {
            Ok(response) => {
                let tag =
                    response.header("x-goog-generation").map(String::from).ok_or_else(|| {
                        Diagnostic::error(format!(
                            "Cloud Storage returned no generation number for {}",
                            self.url(object)
                        ))
                    })?;
                return Ok(Some(StoredFile { bytes: response.bytes().into(), tag: Some(tag) }));
            }
            Err(error) if error.status() == Some(404) => error,
            Err(error) => return Err(error.into()),
        };
        if error.response().is_some_and(|response| message(response).starts_with("No such object"))
        {
            return Ok(None);
        }
        // A missing bucket gives a 404 too, and so may a proxy.
        let listed =
            self.list(object, generation.map_or(Listing::Folder, |_| Listing::Versions)).await?;
        match listed
            .iter()
            .any(|it| it.name == object && generation.is_none_or(|wanted| wanted == it.generation))
        {
            true => Err(error.into()),
            false => Ok(None),
        }
    }

    /// Gives the new generation. It fails with 412 unless the object has the generation `replaces`,
    /// or is absent if that is `None`. So it is safe to repeat.
    pub async fn put(
        &self,
        object: &str,
        bytes: &[u8],
        replaces: Option<&str>,
        key: &Key,
    ) -> Result<String, Error> {
        // The contents cannot hold their own hash.
        let boundary = hex::encode(digest(&SHA256, bytes));
        let md5 = BASE64_STANDARD.encode(Md5::digest(bytes));
        let metadata = json!({ "name": object, "contentType": "application/json", "md5Hash": md5 });
        let part = format!("--{boundary}\r\nContent-Type: application/json\r\n\r\n");
        let (head, tail) =
            (format!("{part}{metadata}\r\n{part}"), format!("\r\n--{boundary}--\r\n"));
        let request = key
            .add_to(self.upload_api.request(Method::POST, &["b", &self.name, "o"]))
            .query("uploadType", "multipart")
            .query("name", object)
            .query("ifGenerationMatch", replaces.unwrap_or(NO_GENERATION))
            .header("Content-Type", format!("multipart/related; boundary={boundary}"))
            .bytes([head.as_bytes(), bytes, tail.as_bytes()].concat())
            .repeatable(true)
            .large();
        Ok(self.client.send(&request).await?.json::<Object>()?.generation)
    }

    /// It leaves the object alone if that has another generation than a given one.
    pub async fn delete(&self, object: &str, generation: Option<&str>) -> Result {
        let mut request = self.request(Method::DELETE, object);
        if let Some(generation) = generation {
            request = request.query("ifGenerationMatch", generation);
        }
        match self.client.send(&request).await {
            Err(error) if !matches!(error.status(), Some(404 | 412)) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Those with no `/` after the prefix.
    pub async fn names(&self, prefix: &str, listing: Listing) -> Result<Vec<String>> {
        Ok(self.list(prefix, listing).await?.into_iter().map(|object| object.name).collect())
    }

    /// Oldest first. `None` if there is no earlier one, or if the bucket may not be listed.
    pub async fn versions(&self, object: &str) -> Result<Option<Vec<FileVersion>>> {
        let mut found = match self.list(object, Listing::Versions).await {
            Err(error) if error.status() == Some(403) => return Ok(None),
            outcome => outcome?,
        };
        found.retain(|it| it.name == object);
        if found.len() < 2 && found.iter().all(|it| it.time_deleted.is_none()) {
            return Ok(None);
        }
        let dated = found.into_iter().map(|it| Ok((it.time_created.parse()?, it.generation)));
        let mut dated = dated.collect::<Result<Vec<(jiff::Timestamp, String)>>>()?;
        dated.sort();
        Ok(Some(
            dated
                .into_iter()
                .map(|(time, id)| FileVersion { id, time: time.as_second(), user: None })
                .collect(),
        ))
    }

    async fn list(&self, prefix: &str, listing: Listing) -> Result<Vec<Object>, Error> {
        let request =
            self.api.request(Method::GET, &["b", &self.name, "o"]).query("prefix", prefix);
        let mut request = request.query("versions", &(listing == Listing::Versions).to_string());
        if listing != Listing::Tree {
            request = request.query("delimiter", "/");
        }
        let mut objects = Vec::new();
        loop {
            let response = self.client.send(&request).await.map_err(|error| match error.status() {
                Some(404) => error.help(format!("create the bucket `{}` first", self.name)),
                _ => error,
            });
            let page: Page = response?.json()?;
            objects.extend(page.items.into_iter().flatten());
            let Some(token) = page.next_page_token.filter(|it| !it.is_empty()) else {
                return Ok(objects);
            };
            let next = request.clone().query("pageToken", &token);
            if next.url() == request.url() {
                return Err(
                    Diagnostic::error("Cloud Storage returned an endless list of objects").into()
                );
            }
            request = next;
        }
    }

    fn request(&self, method: Method, object: &str) -> Request {
        self.api.request(method, &["b", &self.name, "o", object])
    }
}
