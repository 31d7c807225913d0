//! MAAS's API 2.0, for machines and tags. A deploy or a release takes a few looks to finish.

mod auth;
mod machine;
mod operations;

use std::collections::{BTreeSet, HashSet};

use auth::User;
pub use auth::{ADMIN_KEY, USER_KEY};
pub use machine::{Machine, Status};
use serde_json::json;

use crate::{Request, Response, Service};

/// An early return is a refusal.
type Handled<T = Response> = Result<T, Response>;

pub struct Maas {
    pub machines: Vec<Machine>,
    pub tags: BTreeSet<String>,
    /// How many looks at a machine each step of its work takes.
    pub looks_per_step: u32,
    /// The next deploy is accepted, and then fails with this message.
    pub next_deploy_failure: Option<String>,
    /// The next erase fails.
    pub next_erase_fails: bool,
    /// MAAS 4.0 refuses `install_kvm`.
    pub is_version_4: bool,
    nonces: HashSet<String>,
}

/// Three machines that are ready: `node-1` to `node-3`, of which the last is large.
impl Default for Maas {
    fn default() -> Self {
        let mut machines: Vec<Machine> = (1..=3).map(Machine::ready).collect();
        let large = &mut machines[2];
        (large.cpu_count, large.memory, large.zone) = (32, 131_072, "east".into());
        large.pool = "research".into();
        large.tags.extend(["gpu".into(), "ssd".into()]);
        let tags = large.tags.clone();
        Self {
            machines,
            tags,
            looks_per_step: 2,
            next_deploy_failure: None,
            next_erase_fails: false,
            is_version_4: false,
            nonces: HashSet::new(),
        }
    }
}

impl Service for Maas {
    fn published_as(&self) -> Option<&'static str> {
        Some("maas")
    }

    fn handle(&mut self, request: &Request) -> Response {
        self.route(request).unwrap_or_else(|refusal| refusal)
    }
}

impl Maas {
    fn route(&mut self, request: &Request) -> Handled {
        let segments = request.segments();
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let ["MAAS", "api", "2.0", path @ .., ""] = &segments[..] else { return Err(not_found()) };
        let user = auth::authenticate(request, &mut self.nonces)?;
        let is_form = request.header("Content-Type") == Some("application/x-www-form-urlencoded");
        if !request.body.is_empty() && !is_form {
            return Err(Response::text(400, "The body is not a form."));
        }
        let (form, operation) = (Form(request.form()), request.parameter("op"));
        match (request.method.as_str(), path, operation.as_deref()) {
            ("GET", ["users"], Some("whoami")) => {
                Ok(ok(json!({"username": user.name, "is_superuser": user.is_admin})))
            }
            ("GET", ["events"], Some("query")) => self.events(&Form(request.query())),
            ("GET", ["machines"], None) => self.list(user, &Form(request.query())),
            ("GET", ["machines", id], None) => self.look(user, id),
            ("PUT", ["machines", id], None) => self.rename(user, id, &form),
            ("POST", ["machines"], Some("allocate")) => self.allocate(user, &form),
            ("POST", ["machines", id], Some("deploy")) => self.deploy(user, id, &form),
            ("POST", ["machines", id], Some("release")) => self.release(user, id, &form),
            ("GET", ["tags", name], None) => {
                self.tags.get(*name).map(|name| tag(name)).ok_or_else(not_found)
            }
            ("POST", ["tags"], None) => self.create_tag(user, &form),
            ("POST", ["tags", name], Some("update_nodes")) => self.update_nodes(user, name, &form),
            (method, _, Some(op)) => {
                Err(Response::text(400, format!("Unrecognised signature: method={method} op={op}")))
            }
            _ => Err(not_found()),
        }
    }

    /// A machine that the user may see and change.
    fn machine(&mut self, user: User, id: &str) -> Handled<&mut Machine> {
        let machine = self
            .machines
            .iter_mut()
            .find(|machine| machine.system_id == id)
            .ok_or_else(not_found)?;
        if user.may_see(machine) { Ok(machine) } else { Err(forbidden()) }
    }
}

struct Form(Vec<(String, String)>);

impl Form {
    fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    fn get<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).last()
    }

    /// Whether a filter is absent, or has this value.
    fn admits(&self, name: &str, value: &str) -> bool {
        self.get(name).is_none() || self.all(name).any(|it| it == value)
    }

    fn only(&self, known: &[&str]) -> Handled<()> {
        match self.0.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            Some((name, _)) => Err(invalid(name, "No such parameter.")),
            None => Ok(()),
        }
    }

    fn flag(&self, name: &str) -> Handled<bool> {
        self.get(name).unwrap_or("false").parse().map_err(|_| invalid(name, "Give true or false."))
    }
}

fn ok(body: serde_json::Value) -> Response {
    Response::json(200, &body)
}

fn tag(name: &str) -> Response {
    ok(
        json!({"name": name, "definition": "", "comment": "", "resource_uri": format!("/MAAS/api/2.0/tags/{name}/")}),
    )
}

fn invalid(field: &str, message: &str) -> Response {
    Response::json(400, &json!({field: [message]}))
}

fn forbidden() -> Response {
    Response::text(403, "Forbidden")
}

fn not_found() -> Response {
    Response::text(404, "Not Found")
}
