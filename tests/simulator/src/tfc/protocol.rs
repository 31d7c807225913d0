//! JSON:API as the service speaks it.

use serde_json::{Value as Json, json};

use super::{Hcp, Record};
use crate::{Request, Response};

pub const MEDIA_TYPE: &str = "application/vnd.api+json";

pub type Answer<T = Response> = Result<T, Response>;

/// The relationships that hold any number of objects.
const TO_MANY: [&str; 3] = ["users", "workspaces", "remote-state-consumers"];

pub fn document(status: u16, body: &Json) -> Response {
    Response::json(status, body).header("Content-Type", MEDIA_TYPE)
}

pub fn refusal(status: u16, title: &str) -> Response {
    document(status, &json!({ "errors": [{ "status": status.to_string(), "title": title }] }))
}

pub fn not_found() -> Response {
    refusal(404, "not found")
}

pub fn invalid(detail: &str) -> Response {
    let error = json!({ "status": "422", "title": "invalid attribute", "detail": detail });
    document(422, &json!({ "errors": [error] }))
}

pub fn require(condition: bool, otherwise: &str) -> Answer<()> {
    if condition { Ok(()) } else { Err(invalid(otherwise)) }
}

fn kind_in(relationship: &str) -> String {
    match relationship {
        "current-run" => "runs".into(),
        "default-project" => "projects".into(),
        "sourceable" | "remote-state-consumers" => "workspaces".into(),
        other => format!("{}s", other.trim_end_matches('s')),
    }
}

pub fn shown(record: &Record) -> Json {
    let mut shown =
        json!({ "id": record.id, "type": record.kind, "attributes": record.attributes });
    if record.attributes["sensitive"] == true {
        shown["attributes"]["value"] = Json::Null;
    }
    if record.kind == "notification-configurations" {
        shown["attributes"]["token"] = Json::Null;
    }
    for (name, ids) in &record.related {
        let mut all = ids.iter().map(|id| json!({ "type": kind_in(name), "id": id }));
        let data = if TO_MANY.contains(&name.as_str()) { all.collect() } else { json!(all.next()) };
        shown["relationships"][name] = json!({ "data": data });
    }
    shown
}

pub fn one(status: u16, record: &Record) -> Response {
    document(status, &json!({ "data": shown(record) }))
}

pub fn page(request: &Request, records: Vec<&Record>) -> Answer {
    let number = |name, default: usize| match request.parameter(name) {
        None => Ok(default),
        Some(text) => {
            text.parse().ok().filter(|it| *it > 0).ok_or_else(|| refusal(400, "bad page"))
        }
    };
    let (size, at) = (number("page[size]", 20)?.min(100), number("page[number]", 1)?);
    let data = records.iter().skip((at - 1).saturating_mul(size)).take(size);
    let data: Vec<Json> = data.map(|record| shown(record)).collect();
    let next = (at.saturating_mul(size) < records.len()).then(|| at + 1);
    let pagination = json!({ "current-page": at, "next-page": next, "total-count": records.len() });
    Ok(document(200, &json!({ "data": data, "meta": { "pagination": pagination } })))
}

pub fn data(request: &Request) -> Answer<Json> {
    let data = request.json().and_then(|body| body.get("data").cloned());
    data.ok_or_else(|| document(400, &json!({ "errors": ["The body has no data"] })))
}

/// The elements of a body that must be an array of objects of one kind.
pub fn elements(request: &Request, kind: &str) -> Answer<Vec<Json>> {
    let all = data(request)?.as_array().cloned().unwrap_or_default();
    require(!all.is_empty() && all.iter().all(|it| it["type"] == kind), "Invalid list")?;
    Ok(all)
}

pub fn entries(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// Whether a value has the shape of an attribute's default. A null default is that of a string.
fn fits(value: &Json, default: &Json) -> bool {
    match default {
        Json::Bool(_) => value.is_boolean(),
        Json::Array(_) => value.as_array().is_some_and(|all| all.iter().all(Json::is_string)),
        Json::String(_) => value.is_string(),
        _ => value.is_string() || value.is_null(),
    }
}

impl Hcp {
    /// Lays a body over a record. `writable` has each attribute that may be set, with its default.
    pub(super) fn merge(
        &self,
        record: &mut Record,
        data: &Json,
        writable: &Json,
        relationships: &[&str],
    ) -> Answer<()> {
        require(data["type"] == record.kind, "Wrong type")?;
        require(data["id"].is_null() || data["id"] == record.id, "Wrong id")?;
        for (name, value) in entries(&data["attributes"]) {
            let is_valid = writable.get(name).is_some_and(|default| fits(value, default));
            require(is_valid, &format!("Invalid attribute {name}"))?;
            record.attributes[name] = value.clone();
        }
        for (name, value) in entries(&data["relationships"]) {
            let many = value["data"].as_array();
            let is_valid = relationships.contains(&name.as_str())
                && many.is_some() == TO_MANY.contains(&name.as_str());
            require(is_valid, &format!("Invalid relationship {name}"))?;
            let all = many.map_or(std::slice::from_ref(&value["data"]), Vec::as_slice);
            record.relate(name, self.identified(all, &kind_in(name))?);
        }
        Ok(())
    }

    /// The ids of objects that must exist.
    pub(super) fn identified(&self, identifiers: &[Json], kind: &str) -> Answer<Vec<String>> {
        let id = |it: &Json| {
            require(it["type"] == kind, "Wrong type")?;
            Ok(self.find(kind, it["id"].as_str().unwrap_or_default())?.id)
        };
        identifiers.iter().map(id).collect()
    }
}
