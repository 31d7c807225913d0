//! JSON:API documents.

use esker_http::Response;
use serde::Deserialize;
use serde_json::{Value as Json, json};

#[derive(Deserialize)]
pub struct Document<T> {
    pub data: T,
    #[serde(default)]
    included: Option<Vec<Record>>,
    #[serde(default)]
    meta: Json,
}

impl<T> Document<T> {
    pub fn next_page(&self) -> Option<u64> {
        self.meta["pagination"]["next-page"].as_u64()
    }
}

impl Document<Record> {
    pub fn into_record(self) -> Record {
        Record { included: self.included.unwrap_or_default(), ..self.data }
    }
}

/// One object at the service.
#[derive(Clone, Default, Deserialize)]
pub struct Record {
    pub id: String,
    #[serde(default)]
    pub attributes: Json,
    #[serde(default)]
    relationships: Json,
    /// The records that came with it.
    #[serde(skip)]
    pub included: Vec<Record>,
}

impl Record {
    /// A string attribute, unless it is null or empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.attributes[name].as_str().filter(|text| !text.is_empty())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.attributes[name] == true
    }

    pub fn texts(&self, name: &str) -> Vec<&str> {
        self.attributes[name].as_array().into_iter().flatten().filter_map(Json::as_str).collect()
    }

    pub fn related_id(&self, name: &str) -> Option<&str> {
        self.relationships[name]["data"]["id"].as_str()
    }

    /// `None` if the answer does not list them.
    pub fn related_ids(&self, name: &str) -> Option<Vec<&str>> {
        let all = self.relationships[name]["data"].as_array()?;
        Some(all.iter().filter_map(|one| one["id"].as_str()).collect())
    }
}

pub fn identifier(kind: &str, id: &str) -> Json {
    json!({ "type": kind, "id": id })
}

/// A relationship to one object.
pub fn related(kind: &str, id: &str) -> Json {
    json!({ "data": identifier(kind, id) })
}

/// The service's words in an answer that is no success.
pub fn errors(response: &Response) -> String {
    let body = response.json::<Json>().unwrap_or_default();
    let Some(errors) = body["errors"].as_array() else { return response.text() };
    let words = |error: &Json| {
        let parts = [error, &error["title"], &error["detail"]];
        parts.into_iter().filter_map(Json::as_str).collect::<Vec<_>>().join(": ")
    };
    errors.iter().map(words).collect::<Vec<_>>().join("; ")
}
