//! Objects, and what a Kubernetes API server does with them.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::{API_VERSION, NAMESPACE, admission, failure, name_of, status};
use crate::{Request, Response};

/// Small, so that every list has several pages.
const PAGE: usize = 2;
/// How many requests a deleted object outlasts.
const FINALIZING: u32 = 3;

type Key = (String, String);
type Outcome = Result<Response, Response>;

#[derive(Default)]
pub(super) struct Store {
    objects: BTreeMap<Key, Json>,
    deleted: BTreeMap<Key, u32>,
    revision: u64,
    pub dropped: Vec<String>,
}

fn key(collection: &str, name: &str) -> Key {
    (collection.into(), name.into())
}

impl Store {
    pub fn all(&self, collection: &str) -> impl Iterator<Item = &Json> {
        self.objects.iter().filter(move |((it, _), _)| it == collection).map(|(_, object)| object)
    }

    pub fn find(&self, collection: &str, name: &str) -> Option<&Json> {
        self.objects.get(&key(collection, name))
    }

    pub fn put(&mut self, collection: &str, mut object: Json) -> &Json {
        let key = key(collection, name_of(&object));
        if self.objects.get(&key) != Some(&object) {
            self.revision += 1;
            object["metadata"]["resourceVersion"] = self.revision.to_string().into();
        }
        self.objects.insert(key.clone(), object);
        &self.objects[&key]
    }

    pub fn edit(&mut self, collection: &str, name: &str, patch: &Json) {
        let mut object = self.find(collection, name).expect("an object to edit").clone();
        merge(&mut object, patch);
        self.put(collection, object);
    }

    pub fn remove(&mut self, collection: &str, name: &str) {
        self.deleted.remove(&key(collection, name));
        self.objects.remove(&key(collection, name)).expect("an object to remove");
    }

    /// Brings each deleted object one step nearer to its end.
    pub fn finalize(&mut self, deletes_pools: bool) {
        self.deleted.values_mut().for_each(|steps| *steps -= 1);
        for (key, _) in self.deleted.extract_if(.., |_, steps| *steps == 0) {
            self.objects.remove(&key);
            if deletes_pools && key.0 == "cloudspaces" {
                self.objects.retain(|_, other| other["spec"]["cloudSpace"] != key.1);
            }
        }
    }

    pub fn get(&self, collection: &str, name: &str) -> Outcome {
        Ok(Response::json(200, self.existing(collection, name)?))
    }

    /// Nothing promises an order, so it is the reverse of that of the names.
    pub fn list(&self, collection: &str, request: &Request) -> Outcome {
        let start = request.parameter("continue").map_or(Ok(0), |token| token.parse::<usize>());
        let start = start.map_err(|_| failure(400, "BadRequest", "continue key is not valid"))?;
        let all: Vec<&Json> = self.all(collection).collect();
        let items: Vec<_> = all.iter().rev().skip(start).take(PAGE).collect();
        let next = Some(start + items.len()).filter(|next| *next < all.len());
        let metadata = json!({ "continue": next.map(|it| it.to_string()).unwrap_or_default() });
        Ok(Response::json(200, &json!({ "metadata": metadata, "items": items })))
    }

    pub fn create(&mut self, collection: &str, request: &Request) -> Outcome {
        let mut object = body(request, "application/json")?;
        if object["apiVersion"] != API_VERSION
            || object["kind"].as_str() != admission::kind(collection)
            || object["metadata"].get("namespace").is_some_and(|it| it != NAMESPACE)
        {
            return Err(failure(400, "BadRequest", "the object does not belong at this path"));
        }
        let name = name_of(&object).to_owned();
        merge(&mut object, &json!({ "status": null }));
        let unknown = self.admit(collection, &mut object, None)?;
        if self.find(collection, &name).is_some() {
            return Err(refusal(409, "AlreadyExists", (collection, &name), "already exists"));
        }
        Ok(self.store(201, collection, object, unknown))
    }

    pub fn patch(&mut self, collection: &str, name: &str, request: &Request) -> Outcome {
        let mut patch = body(request, "application/merge-patch+json")?;
        merge(&mut patch, &json!({ "status": null }));
        let old = self.existing(collection, name)?;
        let mut object = old.clone();
        merge(&mut object, &patch);
        if object["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"] {
            return Err(refusal(409, "Conflict", (collection, name), "has been modified"));
        }
        let unknown = self.admit(collection, &mut object, Some(old))?;
        Ok(self.store(200, collection, object, unknown))
    }

    pub fn delete(&mut self, collection: &str, name: &str) -> Outcome {
        self.existing(collection, name)?;
        self.deleted.entry(key(collection, name)).or_insert(FINALIZING);
        let marked = json!({ "metadata": { "deletionTimestamp": "2026-01-02T03:04:05Z" } });
        self.edit(collection, name, &marked);
        self.get(collection, name)
    }

    fn existing(&self, collection: &str, name: &str) -> Result<&Json, Response> {
        let missing = || refusal(404, "NotFound", (collection, name), "not found");
        self.find(collection, name).ok_or_else(missing)
    }

    /// Gives the unknown fields, which it has dropped.
    fn admit(
        &self,
        collection: &str,
        object: &mut Json,
        old: Option<&Json>,
    ) -> Result<Vec<String>, Response> {
        admission::check(self, collection, object, old).map_err(|cause| {
            refusal(422, "Invalid", (collection, name_of(object)), &format!("is invalid: {cause}"))
        })
    }

    fn store(&mut self, code: u16, collection: &str, new: Json, unknown: Vec<String>) -> Response {
        let mut response = Response::json(code, self.put(collection, new));
        if !unknown.is_empty() {
            let warning = format!("299 - \"unknown field {}\"", unknown.join(", "));
            response = response.header("Warning", warning);
        }
        self.dropped.extend(unknown);
        response
    }
}

fn refusal(code: u16, reason: &str, (collection, name): (&str, &str), what: &str) -> Response {
    let message = format!("{collection}.ngpc.rxt.io {name:?} {what}");
    let details = json!({ "name": name, "group": "ngpc.rxt.io", "kind": collection });
    status(code, reason, &message, details)
}

fn body(request: &Request, content_type: &str) -> Result<Json, Response> {
    if request.header("Content-Type") != Some(content_type) {
        return Err(failure(415, "UnsupportedMediaType", "the body is in an unknown format"));
    }
    let is_sound = |it: &Json| {
        it.is_object()
            && ["metadata", "spec"].iter().all(|part| it.get(part).is_none_or(Json::is_object))
    };
    request.json().filter(is_sound).ok_or_else(|| failure(400, "BadRequest", "not an object"))
}

/// RFC 7386.
pub(super) fn merge(target: &mut Json, patch: &Json) {
    let Json::Object(changes) = patch else { return *target = patch.clone() };
    let mut fields = target.as_object().cloned().unwrap_or_default();
    for (name, change) in changes {
        if change.is_null() {
            fields.remove(name);
        } else {
            merge(fields.entry(name).or_insert(Json::Null), change);
        }
    }
    *target = fields.into();
}
