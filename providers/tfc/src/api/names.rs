//! Finds the ids of an organization's objects by their names.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use esker_http::Error;
use esker_provider::{Diagnostic, Result};

use super::{Record, Session};

/// A kind of object that a workspace can refer to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind {
    /// Its place under the organization.
    pub path: &'static str,
    noun: &'static str,
    /// The query parameter that narrows the list, perhaps loosely.
    filter: Option<&'static str>,
}

impl Kind {
    pub const AGENT_POOL: Self = Self::new("agent-pools", "agent pool", Some("q"));
    pub const PROJECT: Self = Self::new("projects", "project", Some("filter[names]"));
    pub const RUN_TASK: Self = Self::new("tasks", "run task", None);
    pub const SSH_KEY: Self = Self::new("ssh-keys", "SSH key", None);
    pub const TEAM: Self = Self::new("teams", "team", Some("filter[names]"));
    pub const USER: Self = Self::new("organization-memberships", "member", Some("filter[email]"));
    pub const VARIABLE_SET: Self = Self::new("varsets", "variable set", None);
    pub const WORKSPACE: Self = Self::new("workspaces", "workspace", None);

    const fn new(path: &'static str, noun: &'static str, filter: Option<&'static str>) -> Self {
        Self { path, noun, filter }
    }

    fn names_and_ids(self, records: &[Record]) -> Vec<(String, String)> {
        let pairs = records.iter().filter_map(|record| match self {
            Self::USER => record.text("email").zip(record.related_id("user")),
            _ => Some((record.text("name")?, record.id.as_str())),
        });
        pairs.map(|(name, id)| (name.into(), id.into())).collect()
    }
}

type Ids = HashMap<(String, Kind, String), String>;

/// The ids that this run has found, by organization, kind and name. A miss is never kept, as the
/// same run may yet create the object.
#[derive(Default)]
pub struct Found(Mutex<Ids>);

impl Session<'_> {
    fn found(&self) -> MutexGuard<'_, Ids> {
        self.api.found.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn id_of(&self, organization: &str, kind: Kind, name: &str) -> Result<String> {
        let key = (organization.to_owned(), kind, name.to_owned());
        if let Some(id) = self.found().get(&key) {
            return Ok(id.clone());
        }
        let candidates = self.candidates(organization, kind, name).await?;
        let ids: Vec<&str> =
            candidates.iter().filter(|it| it.0 == name).map(|it| it.1.as_str()).collect();
        let (noun, place) = (kind.noun, format!("The organization `{organization}`"));
        match ids[..] {
            [id] => {
                self.found().insert(key, id.into());
                Ok(id.into())
            }
            [] => Err(Diagnostic::error(format!("{place} has no {noun} named {name:?}"))
                .help("check the name, and that the token has access to it")
                .suggest(name, candidates.iter().map(|it| &it.0))),
            _ => Err(Diagnostic::error(format!("{place} has more than one {noun} named {name:?}"))
                .help(format!("use one of these ids instead: {}", ids.join(", ")))),
        }
    }

    /// Call it when an object has lost its name.
    pub fn forget(&self, id: &str) {
        self.found().retain(|_, other| other != id);
    }

    /// The name and the id of every such object.
    pub async fn all(
        &self,
        organization: &str,
        kind: Kind,
    ) -> Result<Vec<(String, String)>, Error> {
        let records = self.list(self.get(&["organizations", organization, kind.path])).await?;
        Ok(kind.names_and_ids(&records))
    }

    async fn candidates(
        &self,
        organization: &str,
        kind: Kind,
        name: &str,
    ) -> Result<Vec<(String, String)>> {
        let all = self.get(&["organizations", organization, kind.path]);
        let records = match kind.filter {
            _ if kind == Kind::WORKSPACE => {
                let one = self.get(&["organizations", organization, kind.path, name]);
                Vec::from_iter(self.find(&one).await?)
            }
            // A filter would take a comma as the end of a name.
            Some(filter) if !name.contains(',') => self.list(all.query(filter, name)).await?,
            _ => self.list(all).await?,
        };
        Ok(kind.names_and_ids(&records))
    }
}
