//! A registry of providers under `/p/` and of modules under `/m/`, and a network mirror under
//! `/mirror/`. Files lie behind a redirect, in a store that refuses tokens.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::{Request, Response, Service};

pub const TOKEN: &str = "registry-token";

/// It has the provider `acme/demo` and the module `acme/demo/any`.
#[derive(Default)]
pub struct Registry {
    /// A provider's release is `SUMS`, `SUMS.sig` and a zip for each platform, as `OS_ARCH.zip`.
    pub files: BTreeMap<String, Vec<u8>>,
    /// All have those same files.
    pub versions: Vec<String>,
    /// What it says of each platform's zip.
    pub sums: BTreeMap<String, String>,
    pub keys: Vec<String>,
    /// The source of each version of the module.
    pub modules: BTreeMap<String, String>,
    /// As OpenTofu's does. Terraform's names a module's source in a header.
    pub answers_in_json: bool,
}

impl Service for Registry {
    fn handle(&mut self, request: &Request) -> Response {
        let segments = request.segments();
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let authorization = request.header("Authorization");
        let found = match segments[..] {
            ["files" | "storage", _] if authorization.is_some() => Some(Response::empty(400)),
            ["files", name] => Some(
                Response::empty(302)
                    .header("Location", format!("/storage/{name}?signature=secret")),
            ),
            ["storage", name] => self
                .files
                .get(name)
                .map(|body| Response { body: body.clone(), ..Response::empty(200) }),
            ["p" | "m", ..] if authorization != Some(&format!("Bearer {TOKEN}")) => {
                Some(Response::empty(401))
            }
            ["m", "acme", "demo", "any", version, "download"] => {
                self.modules.get(version).map(|source| match self.answers_in_json {
                    true => Response::json(200, &json!({ "location": source })),
                    false => Response::empty(204).header("X-Terraform-Get", source),
                })
            }
            _ => self.document(&segments).map(|json| Response::json(200, &json)),
        };
        found.unwrap_or(Response::empty(404))
    }
}

impl Registry {
    fn document(&self, segments: &[&str]) -> Option<Json> {
        let listed = |version| json!({ "version": version });
        Some(match *segments {
            ["p", "acme", "demo", "versions"] => {
                json!({ "versions": self.versions.iter().map(listed).collect::<Json>() })
            }
            ["p", "acme", "demo", _, "download", system, processor] => {
                let name = format!("{system}_{processor}.zip");
                let keys: Json =
                    self.keys.iter().map(|key| json!({ "ascii_armor": key })).collect();
                json!({
                    "shasum": self.sums.get(&name)?,
                    "filename": name,
                    "download_url": format!("/files/{name}"),
                    "shasums_url": "/files/SUMS",
                    "shasums_signature_url": "/files/SUMS.sig",
                    "signing_keys": { "gpg_public_keys": keys },
                })
            }
            ["m", "acme", "demo", "any", "versions"] => {
                json!({ "modules": [{ "versions": self.modules.keys().map(listed).collect::<Json>() }] })
            }
            ["mirror", _, "acme", "demo", "index.json"] => {
                json!({ "versions": self.versions.iter().map(|it| (it, json!({}))).collect::<Json>() })
            }
            ["mirror", _, "acme", "demo", _] => {
                let archive = |(name, sum): (&String, _)| {
                    let entry = json!({ "url": format!("../../../../files/{name}"), "hashes": [format!("zh:{sum}")] });
                    (name.replace(".zip", ""), entry)
                };
                json!({ "archives": self.sums.iter().map(archive).collect::<Json>() })
            }
            _ => return None,
        })
    }
}
