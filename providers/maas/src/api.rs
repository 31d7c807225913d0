//! The calls of MAAS's API 2.0 that the provider makes.

use std::collections::{BTreeMap, BTreeSet};

use esker_http::{Error, Http, Method, Request, Response, Retry, Service};
use esker_provider::{Diagnostic, Environment, Object, Value, async_trait};
use serde::Deserialize;
use tokio::sync::{Mutex, OnceCell};

use crate::credentials::Credentials;
use crate::machine::Machine;
use crate::schema;

pub(crate) type Called<T = ()> = Result<T, Error>;

/// The fields of a request's body. A list repeats its name.
pub(crate) type Form = Vec<(&'static str, String)>;

/// Null, `""`, 0 and false are not sent.
pub(crate) fn form<'a>(fields: impl IntoIterator<Item = (&'static str, &'a Value)>) -> Form {
    let each = |(name, value): (&'static str, &'a Value)| {
        let values = value.as_sequence().unwrap_or(std::slice::from_ref(value));
        values.iter().map(move |value| (name, value))
    };
    let set = fields.into_iter().flat_map(each).filter(|(_, value)| !schema::is_zero(value));
    set.map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
        .collect()
}

pub(crate) struct Api {
    http: Http,
    credentials: Credentials,
    username: OnceCell<String>,
    /// The ids of the broken machines and failed deploys that this run has released. A
    /// replacement's create learns of them only through this.
    pub faulty: Mutex<BTreeSet<String>>,
    /// The ids of the released machines whose names and tags this run is restoring.
    pub unrestored: Mutex<BTreeSet<String>>,
}

#[async_trait]
impl Service for Api {
    fn name(&self) -> &'static str {
        "MAAS"
    }

    async fn authorize(&self, request: Request) -> Result<Request, Diagnostic> {
        self.credentials.sign(self.http.environment(), request)
    }

    /// MAAS rolls a request back when it collides with another, and says so with `Retry-After`.
    fn retry(&self, request: &Request, response: &Response) -> Option<Retry> {
        match (response.status(), response.retry_after()) {
            (409 | 503, wait @ Some(_)) => Some(Retry { wait, most: 4 }),
            _ => Retry::usual(request, response),
        }
    }

    fn message(&self, response: &Response) -> String {
        let Ok(fields) = response.json::<BTreeMap<String, Vec<String>>>() else {
            return response.text();
        };
        let lines =
            fields.iter().map(|(field, messages)| format!("{field}: {}", messages.join(" ")));
        lines.collect::<Vec<_>>().join("\n")
    }
}

impl Api {
    pub fn new(settings: &Object, environment: &Environment) -> esker_provider::Result<Self> {
        Ok(Self {
            http: Http::new(environment),
            credentials: settings.parse()?,
            username: OnceCell::new(),
            faulty: Mutex::default(),
            unrestored: Mutex::default(),
        })
    }

    fn request(&self, method: Method, path: &[&str]) -> Called<Request> {
        Ok(self
            .credentials
            .endpoint(self.http.environment())?
            .request(method, &[&["api", "2.0"], path, &[""]].concat()))
    }

    fn operation(&self, path: &[&str], name: &str, form: Form) -> Called<Request> {
        Ok(self.request(Method::POST, path)?.query("op", name).form(form))
    }

    async fn send(&self, request: Request) -> Called<Response> {
        self.http.send(self, &request).await
    }

    pub async fn username(&self) -> Called<&str> {
        #[derive(Deserialize)]
        struct User {
            username: String,
        }
        let ask = || async {
            let user: User = self
                .send(self.request(Method::GET, &["users"])?.query("op", "whoami"))
                .await?
                .json()?;
            Ok(user.username)
        };
        self.username.get_or_try_init(ask).await.map(String::as_str)
    }

    /// `None` if there is no such machine, or another user owns it.
    pub async fn machine(&self, id: &str) -> Called<Option<Machine>> {
        match self.send(self.request(Method::GET, &["machines", id])?).await {
            Ok(response) => response.json(),
            Err(error) if matches!(error.status(), Some(403 | 404)) => {
                // A wrong address, or a proxy, answers the same. Only MAAS knows who we are.
                self.username().await.map(|_| None)
            }
            Err(error) => Err(error),
        }
    }

    /// The machine that was allocated under an agent's name, until it is released.
    pub async fn machine_of_agent(
        &self,
        agent_name: &str,
        id: Option<&str>,
    ) -> Called<Option<Machine>> {
        let mut filters = vec![("agent_name", agent_name.to_owned())];
        filters.extend(id.map(|id| ("id", id.to_owned())));
        Ok(self.machines(&filters).await?.into_iter().next())
    }

    /// The machines that the user may see, and that pass the filters.
    pub async fn machines(&self, filters: &Form) -> Called<Vec<Machine>> {
        let request = self.request(Method::GET, &["machines"])?;
        let request = filters.iter().fold(request, |request, (name, it)| request.query(name, it));
        let mut machines: Vec<Machine> = self.send(request).await?.json()?;
        // The query holds only the last value of each name, so the other tags are checked here.
        machines.retain(|machine| {
            filters.iter().all(|(name, tag)| match *name {
                "tags" => machine.tag_names.contains(tag),
                "not_tags" => !machine.tag_names.contains(tag),
                _ => true,
            })
        });
        Ok(machines)
    }

    /// Allocations are logged at the level `DEBUG`, which is left out unless it is asked for.
    pub async fn events(&self, id: &str, after: Option<u64>, limit: usize) -> Called<Response> {
        let request = self.request(Method::GET, &["events"])?.query("op", "query").query("id", id);
        let request = request.query("level", "DEBUG").query("limit", &limit.to_string());
        let request = after.iter().fold(request, |it, after| it.query("after", &after.to_string()));
        self.send(request).await
    }

    pub async fn allocate(&self, form: Form) -> Called<Machine> {
        self.send(self.operation(&["machines"], "allocate", form)?).await?.json()
    }

    /// Never repeated blindly: on a machine that has been released since, it would allocate too.
    pub async fn deploy(&self, id: &str, form: Form) -> Called {
        let user_data =
            form.iter().find(|(name, _)| *name == "user_data").map(|(_, data)| data.clone());
        let request = self.operation(&["machines", id], "deploy", form)?;
        self.send(request.conceal(&user_data.unwrap_or_default())).await.map(drop)
    }

    pub async fn release(&self, id: &str, form: Form) -> Called {
        self.send(self.operation(&["machines", id], "release", form)?).await.map(drop)
    }

    pub async fn rename(&self, id: &str, hostname: &str) -> Called {
        self.send(self.request(Method::PUT, &["machines", id])?.form([("hostname", hostname)]))
            .await
            .map(drop)
    }

    /// Creates the tag if need be, and puts it on the machine.
    pub async fn tag(&self, id: &str, tag: &str) -> Called {
        if !self.has_tag(tag).await? {
            let created = self
                .send(self.request(Method::POST, &["tags"])?.form([("name", tag)]).repeatable(true))
                .await;
            // Another instance, or an attempt whose answer was lost, may have made it meanwhile.
            if let Err(error) = created
                && !(error.status() == Some(400) && self.has_tag(tag).await?)
            {
                return Err(error);
            }
        }
        self.update_nodes(tag, "add", id).await
    }

    pub async fn untag(&self, id: &str, tag: &str) -> Called {
        self.update_nodes(tag, "remove", id)
            .await
            .or_else(|error| if error.status() == Some(404) { Ok(()) } else { Err(error) })
    }

    async fn has_tag(&self, tag: &str) -> Called<bool> {
        match self.send(self.request(Method::GET, &["tags", tag])?).await {
            Err(error) if error.status() == Some(404) => Ok(false),
            result => result.map(|_| true),
        }
    }

    async fn update_nodes(&self, tag: &str, verb: &'static str, id: &str) -> Called {
        let request =
            self.operation(&["tags", tag], "update_nodes", vec![(verb, id.to_owned())])?;
        self.send(request.repeatable(true)).await.map(drop)
    }
}
