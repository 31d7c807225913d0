//! Cloud Storage, Cloud KMS and the services that give out tokens, at one address. Each token that
//! it gives out is named after how it was obtained.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use esker_simulator::{Request, Response, Service};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Google {
    /// The bucket `states`: each object's contents by their generations.
    pub objects: BTreeMap<String, BTreeMap<u32, String>>,
    pub generation: u32,
    pub keeps_versions: bool,
    /// The public key of the service account.
    pub public_key: Vec<u8>,
}

pub fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({ "error": { "code": status, "message": message } }))
}

impl Service for Google {
    fn handle(&mut self, request: &Request) -> Response {
        let bearer = request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let body = request.json().unwrap_or_else(|| Value::from_iter(request.form()));
        let token = |name: &Value| json!({ "access_token": name, "token_type": "Bearer", "expires_in": 3600 });
        let segments = request.segments();
        let answer = match Vec::from_iter(segments.iter().map(String::as_str))[..] {
            ["token"] => match body["assertion"].as_str() {
                Some(jwt) => token(&self.issuer(jwt)),
                None => token(body.get("subject_token").unwrap_or(&body["refresh_token"])),
            },
            ["computeMetadata", ..] if request.header("metadata-flavor") == Some("Google") => {
                token(&json!("machine"))
            }
            _ if bearer.is_none() => return refusal(401, "Anonymous caller"),
            ["v1", "projects", "-", "serviceAccounts", call] => {
                let name = format!(
                    "{}+{}",
                    bearer.unwrap(),
                    call.strip_suffix(":generateAccessToken").unwrap()
                );
                json!({ "accessToken": name, "expireTime": "2100-01-01T00:00:00Z" })
            }
            ["v1", .., "k:encrypt"] => json!({ "name": "k", "ciphertext": body["plaintext"] }),
            ["v1", .., "k:decrypt"] => json!({ "plaintext": body["ciphertext"] }),
            ["storage", "v1", "b", "states", "o"] => self.list(request),
            ["storage", "v1", "b", "states", "o", name] => return self.object(request, name),
            ["upload", "storage", "v1", "b", "states", "o"] => {
                return self.object(request, &request.parameter("name").unwrap());
            }
            _ => return refusal(404, "The specified bucket does not exist."),
        };
        Response::json(200, &answer)
    }
}

impl Google {
    fn issuer(&self, jwt: &str) -> Value {
        use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
        let decoded = |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
        let (signed, signature) = jwt.rsplit_once('.').unwrap();
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &self.public_key);
        key.verify(signed.as_bytes(), &decoded(signature)).unwrap();
        serde_json::from_slice::<Value>(&decoded(signed.split_once('.').unwrap().1)).unwrap()["iss"]
            .take()
    }

    fn object(&mut self, request: &Request, name: &str) -> Response {
        let number = |name| request.parameter(name).map(|it| it.parse::<u32>().unwrap());
        let versions = self.objects.get(name);
        let current = versions.and_then(|it| it.keys().last().copied()).unwrap_or(0);
        let wanted = number("generation").unwrap_or(current);
        match (request.method.as_str(), versions.and_then(|it| it.get(&wanted))) {
            ("GET" | "DELETE", None) => refusal(404, &format!("No such object: states/{name}")),
            _ if number("ifGenerationMatch").is_some_and(|it| it != current) => {
                refusal(412, "Precondition Failed")
            }
            ("GET", Some(text)) => Response::text(200, text).header("x-goog-generation", wanted),
            ("DELETE", _) => {
                self.objects.remove(name);
                Response::empty(204)
            }
            _ => {
                let boundary =
                    request.header("content-type").unwrap().split_once("boundary=").unwrap().1;
                let body = String::from_utf8_lossy(&request.body);
                let part = body.split(&format!("\r\n--{boundary}")).nth(1).unwrap();
                let versions = self.objects.entry(name.into()).or_default();
                if !self.keeps_versions {
                    versions.clear();
                }
                self.generation += 1;
                versions.insert(self.generation, part.split_once("\r\n\r\n").unwrap().1.into());
                Response::json(
                    200,
                    &json!({ "name": name, "generation": self.generation.to_string() }),
                )
            }
        }
    }

    /// One entry on each page.
    fn list(&self, request: &Request) -> Value {
        let prefix = request.parameter("prefix").unwrap();
        let objects = self
            .objects
            .iter()
            .filter(|it| it.0.strip_prefix(&prefix).is_some_and(|rest| !rest.contains('/')));
        let most = if request.parameter("versions").unwrap() == "true" { usize::MAX } else { 1 };
        let entries = objects.flat_map(|(name, versions)| {
            versions.keys().rev().take(most).map(move |n| {
                json!({ "name": name, "generation": n.to_string(), "timeCreated": format!("1970-01-01T00:00:{n:02}Z") })
            })
        });
        let start = request.parameter("pageToken").map_or(0, |it| it.parse().unwrap());
        let mut entries = entries.skip(start);
        let items = Vec::from_iter(entries.next());
        json!({ "kind": "storage#objects", "items": items, "nextPageToken": entries.next().map(|_| (start + 1).to_string()) })
    }
}
