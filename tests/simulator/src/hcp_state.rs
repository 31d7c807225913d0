//! The part of HCP Terraform that keeps state: workspaces, their locks and their state versions. The
//! files themselves are on a second server, as they are at the service.

use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde_json::{Value as Json, json};

use crate::tfc::protocol::{Answer, MEDIA_TYPE, document, not_found, refusal, require};
use crate::{Request, Response, Server, Service};

pub const ORGANIZATION: &str = "acme";
/// Each token is the name of its user. Only the first may force a lock.
pub const ADMIN: &str = "user-admin";
pub const WRITER: &str = "user-writer";
/// It may see workspaces and their outputs, but not their state.
pub const OUTPUTS_READER: &str = "user-outputs";
/// Smaller than the service's, so that tests meet several pages.
const PAGE: usize = 2;

pub struct HcpState {
    pub api: Server<Api>,
    pub files: Server<Files>,
    data: Arc<Mutex<Organization>>,
}

pub struct Api(Arc<Mutex<Organization>>);

pub struct Files(Arc<Mutex<Organization>>);

#[derive(Default)]
pub struct Organization {
    pub workspaces: Vec<Workspace>,
    /// As in Terraform Enterprise before v202307.
    pub takes_only_inline_state: bool,
    files_url: String,
    last_id: u64,
}

#[derive(Default)]
pub struct Workspace {
    pub name: String,
    pub execution_mode: String,
    /// A tag with no value has an empty one.
    pub tags: Vec<(String, String)>,
    /// The user and the reason.
    pub lock: Option<(String, Option<String>)>,
    /// Oldest first.
    pub versions: Vec<Version>,
    id: String,
}

pub struct Version {
    /// `None` until it is uploaded.
    pub file: Option<Vec<u8>>,
    pub outputs: Json,
    id: String,
    user: String,
    /// Those of the request that created it.
    attributes: Json,
}

impl HcpState {
    pub fn start() -> Self {
        let data = Arc::<Mutex<Organization>>::default();
        let started = Self {
            api: Server::start(Api(data.clone())),
            files: Server::start(Files(data.clone())),
            data,
        };
        started.organization().files_url = started.files.url();
        started
    }

    pub fn organization(&self) -> MutexGuard<'_, Organization> {
        self.data.lock().unwrap()
    }
}

impl Service for Api {
    fn handle(&mut self, request: &Request) -> Response {
        let (Ok(answer) | Err(answer)) = self.0.lock().unwrap().route(request);
        answer.header("TFP-API-Version", "2.6").header("TFP-AppName", "HCP Terraform")
    }

    fn published_as(&self) -> Option<&'static str> {
        Some("hcp")
    }
}

impl Service for Files {
    fn handle(&mut self, request: &Request) -> Response {
        let mut organization = self.0.lock().unwrap();
        let id = request.path().strip_prefix("/v1/object/signed-");
        let mut versions = organization.workspaces.iter_mut().flat_map(|it| &mut it.versions);
        match (request.method.as_str(), versions.find(|it| Some(it.id.as_str()) == id)) {
            ("GET", Some(Version { file: Some(file), .. })) => {
                Response { body: file.clone(), ..Response::empty(200) }
            }
            ("PUT", Some(version)) => version
                .finalize(request.body.clone())
                .map_or_else(|it| it, |()| Response::empty(200)),
            // Terraform also sends the state as `show -json` prints it.
            ("PUT", None) if request.path() == "/v1/object/json" => Response::empty(200),
            _ => Response::empty(404),
        }
    }
}

impl Organization {
    /// `files` are its state versions, oldest first.
    pub fn add(&mut self, name: &str, execution_mode: &str, files: &[Json]) -> &mut Workspace {
        let version = |file: &Json| Version {
            file: Some(file.to_string().into()),
            outputs: file["outputs"].clone(),
            id: self.next_id("sv"),
            user: WRITER.into(),
            attributes: json!({"serial": file["serial"], "lineage": file["lineage"]}),
        };
        let (versions, id) = (files.iter().map(version).collect(), self.next_id("ws"));
        self.workspaces.push_mut(Workspace {
            name: name.into(),
            execution_mode: execution_mode.into(),
            versions,
            id,
            ..Workspace::default()
        })
    }

    #[track_caller]
    pub fn named(&mut self, name: &str) -> &mut Workspace {
        self.workspaces.iter_mut().find(|it| it.name == name).expect(name)
    }

    fn next_id(&mut self, prefix: &str) -> String {
        self.last_id += 1;
        format!("{prefix}-{:016}", self.last_id)
    }

    fn position(&self, is_wanted: impl Fn(&Workspace) -> bool) -> Answer<usize> {
        self.workspaces.iter().position(is_wanted).ok_or_else(not_found)
    }

    fn route(&mut self, request: &Request) -> Answer {
        let token = request.header("Authorization").and_then(|it| it.strip_prefix("Bearer "));
        let user = token
            .filter(|it| [ADMIN, WRITER, OUTPUTS_READER].contains(it))
            .ok_or_else(|| refusal(401, "unauthorized"))?;
        if request.method != "GET" && request.header("Content-Type") != Some(MEDIA_TYPE) {
            return Err(refusal(415, "invalid content type"));
        } else if user == OUTPUTS_READER
            && (request.method != "GET" || request.path().contains("state-version"))
        {
            return Err(not_found());
        }
        let (segments, body) = (request.segments(), request.json().unwrap_or_default());
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let ["api", "v2", path @ ..] = &segments[..] else { return Err(not_found()) };
        let one = |status, data: Json| Ok(document(status, &json!({ "data": data })));
        match (request.method.as_str(), path) {
            ("GET", ["ping"]) => Ok(Response::empty(204)),
            ("GET", ["organizations", ORGANIZATION, "entitlement-set"]) => one(
                200,
                json!({"id": "org-1", "type": "entitlement-sets", "attributes": {"operations": true, "state-storage": true}}),
            ),
            ("GET", ["organizations", ORGANIZATION, "workspaces"]) => Ok(page(
                request,
                self.workspaces
                    .iter()
                    .filter(|it| it.matches(request))
                    .map(|it| it.shown(user))
                    .collect(),
            )),
            ("POST", ["organizations", ORGANIZATION, "workspaces"]) => {
                one(201, self.create(&body["data"])?.shown(user))
            }
            ("GET", ["organizations", ORGANIZATION, "workspaces", name]) => {
                one(200, self.workspaces[self.position(|it| it.name == *name)?].shown(user))
            }
            ("GET", ["state-versions"])
                if request.parameter("filter[organization][name]").as_deref()
                    == Some(ORGANIZATION) =>
            {
                let at = self.position(|it| {
                    Some(&it.name) == request.parameter("filter[workspace][name]").as_ref()
                })?;
                Ok(page(
                    request,
                    self.workspaces[at]
                        .versions
                        .iter()
                        .rev()
                        .map(|it| it.shown(&self.files_url))
                        .collect(),
                ))
            }
            ("GET", ["state-versions", id]) => {
                let version =
                    self.workspaces.iter().flat_map(|it| &it.versions).find(|it| it.id == *id);
                one(200, version.ok_or_else(not_found)?.shown(&self.files_url))
            }
            (method, ["workspaces", id, rest @ ..]) => {
                let (at, version_id) = (self.position(|it| it.id == *id)?, self.next_id("sv"));
                let workspace = &mut self.workspaces[at];
                match (method, rest) {
                    ("GET", []) => one(200, workspace.shown(user)),
                    ("DELETE", []) => {
                        self.workspaces.remove(at);
                        Ok(Response::empty(204))
                    }
                    ("GET", ["current-state-version"]) => {
                        one(200, workspace.current().ok_or_else(not_found)?.shown(&self.files_url))
                    }
                    ("POST", ["actions", action]) => workspace
                        .act(action, user, &body)
                        .and_then(|()| one(200, workspace.shown(user))),
                    ("POST", ["state-versions"])
                        if self.takes_only_inline_state
                            && body["data"]["attributes"]["state"].is_null() =>
                    {
                        Err(refusal(400, "param is missing or the value is empty: state"))
                    }
                    ("POST", ["state-versions"]) => one(
                        201,
                        workspace
                            .add_version(version_id, user, &body["data"]["attributes"])?
                            .shown(&self.files_url),
                    ),
                    _ => Err(not_found()),
                }
            }
            _ => Err(not_found()),
        }
    }

    fn create(&mut self, data: &Json) -> Answer<&Workspace> {
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        let name = text(&data["attributes"]["name"]);
        require(self.position(|it| it.name == name).is_err(), "Name has already been taken")?;
        let workspace =
            self.add(&name, data["attributes"]["execution-mode"].as_str().unwrap_or("remote"), &[]);
        for (relationship, key) in [("tags", "name"), ("tag-bindings", "key")] {
            let tags = data["relationships"][relationship]["data"].as_array().into_iter().flatten();
            workspace.tags.extend(
                tags.map(|it| (text(&it["attributes"][key]), text(&it["attributes"]["value"]))),
            );
        }
        Ok(workspace)
    }
}

impl Workspace {
    pub fn current(&self) -> Option<&Version> {
        self.versions.iter().rfind(|it| it.file.is_some())
    }

    fn matches(&self, search: &Request) -> bool {
        let pairs = (0..).map_while(|at| {
            search
                .parameter(&format!("filter[tagged][{at}][key]"))
                .zip(search.parameter(&format!("filter[tagged][{at}][value]")))
        });
        search.parameter("search[name]").is_none_or(|it| self.name.contains(&it))
            && search.parameter("search[tags]").is_none_or(|it| {
                it.split(',').all(|name| self.tags.iter().any(|tag| tag.0 == name))
            })
            && pairs.into_iter().all(|pair| self.tags.contains(&pair))
    }

    fn shown(&self, user: &str) -> Json {
        let attributes = json!({
            "name": self.name, "execution-mode": self.execution_mode, "terraform-version": "latest",
            "operations": self.execution_mode != "local",
            "locked": self.lock.is_some(), "locked-reason": self.lock.as_ref().map(|it| &it.1),
            "permissions": {"can-read-state-versions": user != OUTPUTS_READER, "can-force-unlock": user == ADMIN},
        });
        let current = self.current().map(|it| json!({"type": "state-versions", "id": it.id}));
        let mut relationships = json!({"current-state-version": {"data": current}});
        if let Some((holder, _)) = &self.lock {
            relationships["locked-by"] = json!({"data": {"type": "users", "id": holder}});
        }
        json!({"id": self.id, "type": "workspaces", "attributes": attributes, "relationships": relationships})
    }

    fn act(&mut self, action: &str, user: &str, body: &Json) -> Answer<()> {
        // The documentation shows the first form, and the service's own client sends the second.
        let reason = body["reason"].as_str().or(body["data"]["attributes"]["reason"].as_str());
        self.lock = match (action, &self.lock) {
            ("lock", None) => Some((user.into(), reason.map(Into::into))),
            ("lock", Some(_)) => {
                return Err(refusal(
                    409,
                    "Unable to lock workspace. The workspace is already locked.",
                ));
            }
            ("unlock" | "force-unlock", None) => {
                return Err(refusal(
                    409,
                    "Unable to unlock workspace. The workspace is not locked.",
                ));
            }
            ("unlock", Some((holder, _))) if holder != user => {
                return Err(refusal(
                    409,
                    "Unable to unlock workspace. The workspace is locked by User",
                ));
            }
            ("unlock", _) if self.versions.last().is_some_and(|it| it.file.is_none()) => {
                return Err(refusal(
                    400,
                    "Unable to unlock workspace. The latest state version is still pending.",
                ));
            }
            ("unlock", _) => None,
            ("force-unlock", _) if user == ADMIN => None,
            _ => return Err(not_found()),
        };
        Ok(())
    }

    fn add_version(&mut self, id: String, user: &str, attributes: &Json) -> Answer<&Version> {
        require(
            attributes["serial"].is_u64() && attributes["md5"].is_string(),
            "serial and md5 are required",
        )?;
        if self.lock.as_ref().is_none_or(|it| it.0 != user) {
            return Err(refusal(
                409,
                "The workspace must be locked by the user creating the state version",
            ));
        }
        if let Some(current) =
            self.current().map(|it| &it.attributes).filter(|_| attributes["force"] != true)
            && (current["serial"].as_u64() >= attributes["serial"].as_u64()
                || current["lineage"] != attributes["lineage"])
        {
            return Err(refusal(
                409,
                "The serial or the lineage conflicts with the current state version",
            ));
        }
        let decoded =
            |name: &str| attributes[name].as_str().map(|it| BASE64_STANDARD.decode(it).unwrap());
        let outputs = decoded("json-state-outputs").map(|it| serde_json::from_slice(&it).unwrap());
        let mut version = Version {
            file: None,
            outputs: outputs.unwrap_or_default(),
            id,
            user: user.into(),
            attributes: attributes.clone(),
        };
        decoded("state").map(|file| version.finalize(file)).transpose()?;
        // A pending version is discarded when a newer one comes.
        self.versions.retain(|it| it.file.is_some());
        Ok(self.versions.push_mut(version))
    }
}

impl Version {
    fn finalize(&mut self, file: Vec<u8>) -> Answer<()> {
        let state: Json = serde_json::from_slice(&file).unwrap_or_default();
        require(
            self.attributes["md5"] == hex::encode(Md5::digest(&file)),
            "the MD5 does not match",
        )?;
        require(
            ["serial", "lineage"].iter().all(|it| state[it] == self.attributes[it]),
            "the file does not match",
        )?;
        self.file = Some(file);
        Ok(())
    }

    fn shown(&self, files_url: &str) -> Json {
        let address = format!("{files_url}/v1/object/signed-{}", self.id);
        let attributes = json!({
            "serial": self.attributes["serial"], "created-at": "2026-03-01T09:30:00.000Z",
            "status": if self.file.is_some() { "finalized" } else { "pending" },
            "hosted-state-download-url": self.file.is_some().then_some(&address),
            "hosted-state-upload-url": self.file.is_none().then_some(&address),
            "hosted-json-state-upload-url": self.file.is_none().then(|| format!("{files_url}/v1/object/json")),
        });
        json!({"id": self.id, "type": "state-versions", "attributes": attributes, "relationships": {"created-by": {"data": {"type": "users", "id": self.user}}}})
    }
}

fn page(request: &Request, items: Vec<Json>) -> Response {
    let number = request.parameter("page[number]").map_or(1, |it| it.parse().unwrap());
    let (data, pages) =
        (items.chunks(PAGE).nth(number - 1).unwrap_or_default(), items.len().div_ceil(PAGE));
    let pagination = json!({"current-page": number, "total-pages": pages, "next-page": (number < pages).then_some(number + 1)});
    document(200, &json!({"data": data, "meta": {"pagination": pagination}}))
}
