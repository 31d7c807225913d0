//! The lists whose items are objects of their own at the service.
//!
//! Items are matched by key, never by position. Esker owns an item only while the configuration or
//! the state has its key; it neither reads nor touches any other.

mod access;
mod apply;
mod memberships;
mod notifications;
pub mod variables;

use std::collections::BTreeMap;

use esker_http::{Error, Request};
use esker_provider::{Path, Result, async_trait};
use serde_json::{Value as Json, json};

use crate::api::Record;
use crate::api::names::Kind;
use crate::workspace::{Workspace, about, items, text};
pub use apply::apply;
use variables::Variables;

pub const CONSUMERS: &dyn Collection = &memberships::Consumers;

/// In the order in which they are applied.
pub const ALL: [&dyn Collection; 9] = [
    &memberships::Tags,
    &Variables::TERRAFORM,
    &Variables::ENVIRONMENT,
    &memberships::VariableSets,
    &memberships::RunTriggers,
    &access::TeamAccess,
    CONSUMERS,
    &access::RunTasks,
    &notifications::Notifications,
];

/// What the service has, by key. A record's id is that of the link, not of what it links to.
pub type Links = BTreeMap<String, Record>;

/// What tells one item from another.
#[derive(Clone, Copy)]
pub enum Key {
    /// The item itself, in lower case.
    Text,
    Name,
    /// The id that an object of `id` or `name` stands for. That object is at this JSON pointer.
    Target(Kind, &'static str),
}

/// One configured item, with what is known of it.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub key: &'a str,
    pub wanted: &'a Json,
    /// Null if state does not have it.
    pub prior: &'a Json,
    pub link: Option<&'a Record>,
}

/// What makes the service agree with an item.
pub enum Step {
    Keep,
    /// Joins a set, which does no harm twice, and has no answer.
    Join(Request),
    /// Removes the link if there is one, and makes a new one.
    Create(Request),
    Change(Request),
    /// The item stays in state, but loses any link that Esker made for it.
    LeaveOut,
}

#[async_trait]
pub trait Collection: Sync {
    /// The names that lead to it.
    fn attribute(&self) -> &[&'static str];

    fn key(&self) -> Key;

    async fn list(&self, workspace: &Workspace<'_>) -> Result<Links, Error>;

    /// The item for state. `written` is the one that state has, or only its key in an import.
    async fn read(&self, _: &mut Workspace<'_>, written: &Json, _link: &Record) -> Result<Json> {
        Ok(written.clone())
    }

    /// Whether an item rightly has no link.
    async fn needs_no_link(&self, _: &Workspace<'_>, _key: &str) -> Result<bool> {
        Ok(false)
    }

    /// Whether there is work even though the list is written as state has it.
    fn has_hidden_changes(&self, _: &Workspace<'_>, _wanted: &[Json]) -> bool {
        false
    }

    async fn step(&self, workspace: &mut Workspace<'_>, item: Item<'_>) -> Result<Step>;

    /// `None` if it is enough to forget the link.
    fn removal(&self, workspace: &Workspace<'_>, key: &str, link: &Record) -> Option<Request>;

    /// Hears that a link has been written.
    fn written(&self, _: &mut Workspace<'_>, _key: &str, _link: &Record) {}

    /// Hears that an item has been left out.
    fn left_out(&self, _: &mut Workspace<'_>, _key: &str) {}

    /// Hears that an item has left the state.
    fn dropped(&self, _: &mut Workspace<'_>, _key: &str) {}
}

impl dyn Collection + '_ {
    fn path(&self) -> Path {
        self.attribute().iter().fold(Path::root(), |path, name| path.attr(*name))
    }

    fn within<'a>(&self, object: &'a Json) -> &'a [Json] {
        items(self.attribute().iter().fold(object, |object, name| &object[name]))
    }

    /// Makes the objects on the way to it only if there are items to hold.
    fn set(&self, object: &mut Json, list: Vec<Json>) {
        if !list.is_empty() || !self.within(object).is_empty() {
            *self.slot(object) = if list.is_empty() { Json::Null } else { list.into() };
        }
    }

    fn slot<'a>(&self, object: &'a mut Json) -> &'a mut Json {
        self.attribute().iter().fold(object, |object, name| &mut object[name])
    }
}

impl Key {
    /// `None` for a name that has never been looked up.
    fn of(self, item: &Json, workspace: &Workspace<'_>) -> Option<String> {
        match self {
            Self::Text => Some(text(item).to_lowercase()),
            Self::Name => Some(text(&item["name"]).into()),
            Self::Target(kind, at) => {
                workspace.memory.id_of(kind, item.pointer(at)?).map(String::from)
            }
        }
    }

    /// An item with nothing but this key.
    fn item(self, key: &str) -> Json {
        match self {
            Self::Text => json!(key),
            Self::Name => json!({ "name": key }),
            Self::Target(_, "") => json!({ "id": key }),
            Self::Target(_, at) => json!({ at.trim_start_matches('/'): { "id": key } }),
        }
    }
}

/// The records that have a key.
fn keyed(records: Vec<Record>, key: impl Fn(&Record) -> Option<&str>) -> Links {
    records.into_iter().filter_map(|record| Some((key(&record)?.to_owned(), record))).collect()
}

/// Empties every collection.
pub fn clear(state: &mut Json) {
    ALL.iter().for_each(|collection| collection.set(state, Vec::new()));
}

/// Reads the items that state has, or in an import all of them.
pub async fn refresh(collection: &dyn Collection, workspace: &mut Workspace<'_>) -> Result<()> {
    let (keying, is_importing) = (collection.key(), workspace.memory.is_importing);
    let mut written = collection.within(&workspace.state).to_vec();
    if written.is_empty() && !is_importing {
        return Ok(());
    }
    let links = match collection.list(workspace).await {
        // The organization's plan lacks the feature.
        Err(error) if is_importing && error.status() == Some(404) => Links::new(),
        links => links.map_err(|error| about(collection.path(), error))?,
    };
    if is_importing {
        written = links.keys().map(|key| keying.item(key)).collect();
    }
    let mut found = Vec::new();
    for item in written {
        let Some(key) = keying.of(&item, workspace) else { continue };
        match links.get(&key) {
            Some(link) => found.push(collection.read(workspace, &item, link).await?),
            None if collection.needs_no_link(workspace, &key).await? => found.push(item),
            None => collection.dropped(workspace, &key),
        }
    }
    collection.set(&mut workspace.state, found);
    Ok(())
}
