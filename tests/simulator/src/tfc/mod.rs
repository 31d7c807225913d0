//! HCP Terraform: workspaces and all that hangs on them. Its two organizations have their own
//! workspaces, and share everything else.

mod deletion;
mod items;
pub(crate) mod protocol;
mod workspaces;

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use crate::{Request, Response, Service};
use protocol::{Answer, MEDIA_TYPE, not_found, page, refusal};

pub const TOKEN: &str = "simulated.atlasv1.token";
const ORGANIZATIONS: [&str; 2] = ["acme", "globex"];

/// An object at the service.
#[derive(Clone, Debug)]
pub struct Record {
    pub id: String,
    pub kind: &'static str,
    /// With those that the service never shows.
    pub attributes: Json,
    /// The ids in each relationship.
    pub related: BTreeMap<String, Vec<String>>,
}

impl Record {
    pub fn ids(&self, relationship: &str) -> &[String] {
        self.related.get(relationship).map_or(&[], Vec::as_slice)
    }

    fn refers(&self, relationship: &str, id: &str) -> bool {
        self.ids(relationship).iter().any(|other| other == id)
    }

    fn relate(&mut self, relationship: &str, ids: impl IntoIterator<Item = impl Into<String>>) {
        self.related.insert(relationship.into(), ids.into_iter().map(Into::into).collect());
    }

    fn text(&self, name: &str) -> &str {
        self.attributes[name].as_str().unwrap_or_default()
    }
}

pub struct Hcp {
    records: Vec<Record>,
    serial: u64,
    recent: VecDeque<Instant>,
    /// Requests a second.
    pub rate_limit: usize,
    /// Terraform Enterprise also sends e-mail to addresses that are not members'.
    pub is_enterprise: bool,
    /// A request whose method and path hold one of these is answered as if it were not allowed.
    pub forbidden: Vec<(&'static str, &'static str)>,
    /// How many safe deletions find the state still being processed.
    pub processing: usize,
    /// The status in which runs end.
    pub run_outcome: &'static str,
    /// The status in which runs wait for a person after their plan, until this is cleared.
    pub run_pause: Option<&'static str>,
}

impl Default for Hcp {
    /// The organization has a few objects of each kind that a workspace can refer to.
    fn default() -> Self {
        let mut hcp = Self {
            records: Vec::new(),
            serial: 0,
            recent: VecDeque::new(),
            rate_limit: 30,
            is_enterprise: false,
            forbidden: Vec::new(),
            processing: 0,
            run_outcome: "applied",
            run_pause: None,
        };
        for (kind, names) in [
            ("projects", ["Default Project", "platform"]),
            ("agent-pools", ["on-site-spare", "on-site"]),
            ("ssh-keys", ["modules", "legacy"]),
            ("teams", ["developers", "auditors"]),
            ("tasks", ["cost-check", "scanner"]),
            ("varsets", ["cloud-credentials", "proxies"]),
            ("users", ["ada@example.com", "grace@example.com"]),
        ] {
            names.into_iter().for_each(|name| drop(hcp.add(kind, name)));
        }
        hcp
    }
}

impl Hcp {
    /// Adds an object to the first organization, and gives its id. A user's name is their address.
    pub fn add(&mut self, kind: &'static str, name: &str) -> String {
        let mut record = if kind == "workspaces" {
            self.blank_workspace(ORGANIZATIONS[0])
        } else {
            self.blank(kind)
        };
        record.attributes["name"] = json!(name);
        if kind == "users" {
            let mut membership = self.blank("organization-memberships");
            membership.attributes["email"] = json!(name);
            membership.relate("user", [&record.id]);
            self.store(membership);
        }
        self.store(record).id.clone()
    }

    pub fn all(&self, kind: &str) -> Vec<&Record> {
        self.records.iter().filter(|record| record.kind == kind).collect()
    }

    /// The object with this name, or the variable with this key.
    #[track_caller]
    pub fn named(&mut self, kind: &str, name: &str) -> &mut Record {
        let is_it =
            |it: &&mut Record| it.kind == kind && [it.text("name"), it.text("key")].contains(&name);
        self.records.iter_mut().find(is_it).expect(name)
    }

    /// Removes an object, and all that hangs on it.
    pub fn remove(&mut self, id: &str) {
        let owners = ["workspace", "sourceable", "team", "task"];
        self.records.retain(|it| it.id != id && !owners.iter().any(|owner| it.refers(owner, id)));
        let relationships = self.records.iter_mut().flat_map(|record| record.related.values_mut());
        relationships.for_each(|ids| ids.retain(|other| other != id));
    }

    fn next_id(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}-{:016}", self.serial)
    }

    fn blank(&mut self, kind: &'static str) -> Record {
        let prefix = match kind {
            "agent-pools" => "apool",
            "notification-configurations" => "nc",
            "organization-memberships" => "ou",
            "projects" => "prj",
            "run-triggers" => "rt",
            "ssh-keys" => "sshkey",
            "team-workspaces" => "tws",
            "workspace-tasks" => "wstask",
            "workspaces" => "ws",
            other => other.trim_end_matches('s'),
        };
        Record { id: self.next_id(prefix), kind, attributes: json!({}), related: BTreeMap::new() }
    }

    fn store(&mut self, record: Record) -> &Record {
        let at = self.records.iter().position(|other| other.id == record.id);
        let at = at.unwrap_or(self.records.len());
        self.records.splice(at..self.records.len().min(at + 1), [record]);
        &self.records[at]
    }

    fn find(&self, kind: &str, id: &str) -> Answer<Record> {
        self.records.iter().find(|it| it.kind == kind && it.id == id).cloned().ok_or_else(not_found)
    }

    /// The objects of a kind that hang on a workspace.
    fn within(&self, workspace: &str, kind: &str) -> Vec<&Record> {
        self.all(kind).into_iter().filter(|it| it.refers("workspace", workspace)).collect()
    }

    fn admit(&mut self, request: &Request) -> Answer<()> {
        let (now, window) = (Instant::now(), Duration::from_secs(1));
        self.recent.retain(|at| now - *at < window);
        if let Some(oldest) = self.recent.front().filter(|_| self.recent.len() >= self.rate_limit) {
            let reset = (window - (now - *oldest)).as_secs_f64();
            return Err(refusal(429, "Too many requests").header("X-RateLimit-Reset", reset));
        }
        self.recent.push_back(now);
        let is_forbidden = |(method, part): &(&str, &str)| {
            request.method == *method && request.path().contains(part)
        };
        if request.header("Authorization") != Some(&format!("Bearer {TOKEN}")) {
            Err(refusal(401, "unauthorized"))
        } else if !matches!(request.header("Accept"), Some(MEDIA_TYPE | "*/*")) {
            Err(refusal(406, "not acceptable"))
        } else if request.method != "GET" && request.header("Content-Type") != Some(MEDIA_TYPE) {
            Err(refusal(415, "invalid content type"))
        } else if self.forbidden.iter().any(is_forbidden) {
            Err(not_found())
        } else {
            Ok(())
        }
    }

    fn route(&mut self, request: &Request) -> Answer {
        self.admit(request)?;
        let segments = request.segments();
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let ["api", "v2", path @ ..] = &segments[..] else { return Err(not_found()) };
        match (request.method.as_str(), path) {
            (_, ["organizations", name, ..]) if !ORGANIZATIONS.contains(name) => Err(not_found()),
            ("GET", ["organizations"]) => {
                page(request, ORGANIZATIONS.map(|name| self.organization(name)).iter().collect())
            }
            ("GET", ["organizations", name]) => Ok(protocol::one(200, &self.organization(name))),
            ("GET", ["organizations", name, "workspaces"]) => {
                let mut workspaces = self.all("workspaces");
                workspaces.retain(|it| it.refers("organization", name));
                page(request, workspaces)
            }
            ("POST", ["organizations", name, "workspaces"]) => self.create_workspace(request, name),
            ("GET", ["organizations", organization, "workspaces", name]) => self.show_workspace(
                request,
                self.workspace_named(organization, name).ok_or_else(not_found)?,
            ),
            ("GET", ["organizations", _, kind]) => self.search(request, kind),
            (_, ["workspaces", id, rest @ ..]) => {
                self.route_workspace(request, self.find("workspaces", id)?, rest)
            }
            ("GET", ["team-workspaces"]) => {
                let id = request.parameter("filter[workspace][id]").unwrap_or_default();
                page(request, self.within(&self.find("workspaces", &id)?.id, "team-workspaces"))
            }
            ("POST", ["team-workspaces"]) => self.create_item(request, "team-workspaces", None),
            (
                "PATCH" | "DELETE",
                [kind @ ("team-workspaces" | "notification-configurations"), id],
            )
            | ("DELETE", [kind @ "run-triggers", id]) => {
                self.edit_item(request, self.find(kind, id)?)
            }
            ("GET", ["varsets", id]) => Ok(protocol::one(200, &self.find("varsets", id)?)),
            ("POST" | "DELETE", ["varsets", id, "relationships", "workspaces"]) => {
                let set = self.find("varsets", id)?;
                protocol::require(set.attributes["global"] != true, "The set is global")?;
                self.edit_members(request, set, "workspaces")
            }
            ("POST", ["runs"]) => self.create_run(request),
            ("GET", ["runs", id]) => self.advance_run(id),
            _ => Err(not_found()),
        }
    }

    fn default_project(&self) -> String {
        self.all("projects")[0].id.clone()
    }

    fn organization(&self, name: &str) -> Record {
        let related = [("default-project".to_owned(), vec![self.default_project()])].into();
        let attributes = json!({ "name": name });
        Record { id: name.into(), kind: "organizations", attributes, related }
    }

    /// Filters match any part of a name, in either case.
    fn search(&self, request: &Request, kind: &str) -> Answer {
        let (filter, attribute) = match kind {
            "agent-pools" => ("q", "name"),
            "projects" | "teams" => ("filter[names]", "name"),
            "organization-memberships" => ("filter[email]", "email"),
            "ssh-keys" | "tasks" | "varsets" => ("", "name"),
            _ => return Err(not_found()),
        };
        let wanted = request.parameter(filter).unwrap_or_default().to_lowercase();
        let mut found = self.all(kind);
        found.retain(|it| {
            wanted.split(',').any(|name| it.text(attribute).to_lowercase().contains(name))
        });
        page(request, found)
    }
}

impl Service for Hcp {
    fn published_as(&self) -> Option<&'static str> {
        Some("hcp")
    }

    fn handle(&mut self, request: &Request) -> Response {
        let (Ok(response) | Err(response)) = self.route(request);
        response.header("X-RateLimit-Limit", self.rate_limit)
    }
}
