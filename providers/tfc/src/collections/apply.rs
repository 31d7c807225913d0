//! Makes the service agree with one collection.

use std::collections::{HashMap, HashSet};

use esker_http::Request;
use esker_provider::{Diagnostic, Result};
use serde_json::Value as Json;

use super::{Collection, Item, Key, Links, Step};
use crate::api::Record;
use crate::workspace::{Workspace, about};

/// Whenever this ends, be it by an error or by being dropped, state has every item that Esker may
/// have made and has not removed.
pub async fn apply(
    collection: &dyn Collection,
    workspace: &mut Workspace<'_>,
    wanted: &Json,
) -> Result<()> {
    let (prior, wanted) = (collection.within(&workspace.state), collection.within(wanted));
    let is_settled =
        !workspace.memory.is_unfinished && !collection.has_hidden_changes(workspace, wanted);
    if prior == wanted && (is_settled || wanted.is_empty()) {
        return Ok(());
    }
    let keying = collection.key();
    let held =
        prior.iter().filter_map(|item| Some((keying.of(item, workspace)?, item.clone()))).collect();
    let links =
        collection.list(workspace).await.map_err(|error| about(collection.path(), error))?;
    Progress { collection, workspace, links, held }.reach(wanted).await
}

struct Progress<'a, 'w> {
    collection: &'a dyn Collection,
    workspace: &'a mut Workspace<'w>,
    links: Links,
    /// The items for state, with their keys.
    held: Vec<(String, Json)>,
}

impl Drop for Progress<'_, '_> {
    fn drop(&mut self) {
        let items = self.held.drain(..).map(|(_, item)| item).collect();
        self.collection.set(&mut self.workspace.state, items);
    }
}

impl Progress<'_, '_> {
    async fn reach(&mut self, wanted: &[Json]) -> Result<()> {
        let path = self.collection.path();
        let prior: HashMap<String, Json> = self.held.iter().cloned().collect();
        // Nothing is touched until every name is found.
        let keys = self.keys(wanted, &prior).await?;
        let mut pending: HashSet<&String> = keys.iter().collect();
        // Removals come first, as the service limits the length of some lists.
        let unwanted = self.held.iter().map(|(key, _)| key).filter(|key| !pending.contains(key));
        for key in unwanted.cloned().collect::<Vec<_>>() {
            self.unlink(&key).await.map_err(|error| about(path.clone(), error))?;
            self.held.retain(|(other, _)| *other != key);
            self.collection.dropped(self.workspace, &key);
        }
        for (at, (key, wanted)) in keys.iter().zip(wanted).enumerate() {
            if pending.remove(key) {
                let settled = self.settle(key, wanted, prior.get(key).unwrap_or(&Json::Null)).await;
                settled.map_err(|error| about(path.index(at), error))?;
            }
        }
        self.held = keys.into_iter().zip(wanted.iter().cloned()).collect();
        Ok(())
    }

    async fn keys(
        &mut self,
        wanted: &[Json],
        prior: &HashMap<String, Json>,
    ) -> Result<Vec<String>> {
        let keying = self.collection.key();
        let Key::Target(kind, pointer) = keying else {
            return Ok(wanted.iter().filter_map(|item| keying.of(item, self.workspace)).collect());
        };
        let (mut keys, mut seen) = (Vec::new(), HashSet::new());
        for (at, item) in wanted.iter().enumerate() {
            let located = |error| about(self.collection.path().index(at), error);
            let reference = item.pointer(pointer).unwrap_or(item);
            // The plan showed no change to such a link, so it stays even if its target is renamed.
            let is_linked = |key: &String| {
                let name = prior.get(key).and_then(|prior| prior.pointer(pointer)?.get("name"));
                self.links.contains_key(key) && name == reference.get("name")
            };
            let key = match keying.of(item, self.workspace).filter(is_linked) {
                Some(key) => key,
                None => self.workspace.resolve(kind, reference).await.map_err(located)?,
            };
            if !seen.insert(key.clone()) {
                return Err(located(Diagnostic::error(format!(
                    "An earlier item also refers to {key}"
                ))));
            }
            keys.push(key);
        }
        Ok(keys)
    }

    async fn settle(&mut self, key: &str, wanted: &Json, prior: &Json) -> Result<()> {
        let item = Item { key, wanted, prior, link: self.links.get(key) };
        match self.collection.step(self.workspace, item).await? {
            Step::Keep => {}
            Step::LeaveOut => {
                if !prior.is_null() {
                    self.unlink(key).await?;
                }
                self.collection.left_out(self.workspace, key);
            }
            Step::Change(request) => {
                let link = self.workspace.session.record(&request).await?;
                self.collection.written(self.workspace, key, &link);
            }
            Step::Join(request) => {
                self.hold(key, wanted);
                if let Err(error) = self.workspace.session.send(&request.repeatable(true)).await {
                    self.release_unless(error.may_have_acted(), key);
                    return Err(error.into());
                }
            }
            Step::Create(request) => {
                self.unlink(key).await?;
                let link = self.create(key, wanted, &request).await?;
                self.collection.written(self.workspace, key, &link);
            }
        }
        self.hold(key, wanted);
        Ok(())
    }

    async fn create(&mut self, key: &str, wanted: &Json, request: &Request) -> Result<Record> {
        self.hold(key, wanted);
        let (collection, workspace) = (self.collection, &*self.workspace);
        let look = || async { Ok(collection.list(workspace).await?.remove(key)) };
        workspace.session.create(request, look).await.map_err(|failure| {
            self.release_unless(failure.is_in_doubt, key);
            failure.error.into()
        })
    }

    async fn unlink(&mut self, key: &str) -> Result<()> {
        let link = self.links.remove(key);
        let Some(request) = link.and_then(|it| self.collection.removal(self.workspace, key, &it))
        else {
            return Ok(());
        };
        let Err(error) = self.workspace.session.send(&request).await else { return Ok(()) };
        // The service answers 404 also to a token that may see the link, but not remove it.
        let is_gone = error.status() == Some(404)
            && !self.collection.list(self.workspace).await?.contains_key(key);
        if is_gone { Ok(()) } else { Err(error.into()) }
    }

    fn hold(&mut self, key: &str, item: &Json) {
        match self.held.iter_mut().find(|(other, _)| other == key) {
            Some((_, held)) => *held = item.clone(),
            None => self.held.push((key.into(), item.clone())),
        }
    }

    fn release_unless(&mut self, may_exist: bool, key: &str) {
        self.held.retain(|(other, _)| may_exist || other != key);
    }
}
