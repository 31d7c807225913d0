//! Which parts of an object in the cluster are Esker's concern.

use std::collections::HashMap;

use serde_json::Value as Json;

pub const MANAGER: &str = "esker";

/// The fields of an object that Esker's last apply still owns, in the format `FieldsV1`.
pub fn owned_fields(live: &Json) -> &Json {
    let mut entries = live["metadata"]["managedFields"].as_array().into_iter().flatten();
    let own = entries.find(|it| it["manager"] == MANAGER && it["operation"] == "Apply");
    own.map_or(&Json::Null, |entry| &entry["fieldsV1"])
}

/// Whether a list or an object has one owner, whose apply replaces all of it.
pub fn is_atomic(schema: &Json, is_list: bool) -> bool {
    match is_list {
        true => !matches!(schema["x-kubernetes-list-type"].as_str(), Some("map" | "set")),
        false => schema["x-kubernetes-map-type"] == "atomic",
    }
}

/// The OpenAPI schema of an object's field, or of a map's entry.
pub fn field_schema<'a>(schema: &'a Json, name: &str) -> &'a Json {
    schema["properties"].get(name).unwrap_or(&schema["additionalProperties"])
}

/// `live`, without what others have added to `known` and an apply would leave alone. `schema` is
/// OpenAPI, and `owned` is the matching part of [`owned_fields`].
pub fn known_part(live: &Json, known: &Json, schema: &Json, owned: &Json) -> Json {
    match (live, known) {
        // The server drops some empty collections, such as labels.
        (Json::Null, Json::Object(fields)) if fields.is_empty() => known.clone(),
        // Whoever edits an atomic value takes it over, and an apply would delete what they added.
        // If it is still Esker's, the additions are a webhook's, which makes them again.
        (Json::Object(_) | Json::Array(_), _) if is_atomic(schema, live.is_array()) => {
            atomic_part(live, known, schema, owned.is_null())
        }
        (Json::Object(_), Json::Object(fields)) => {
            let field = |(name, known): (&String, &Json)| {
                let (schema, owned) = (field_schema(schema, name), &owned[format!("f:{name}")]);
                (name.clone(), known_part(&live[name], known, schema, owned))
            };
            fields.iter().map(field).filter(|(_, json)| !json.is_null()).collect()
        }
        (Json::Array(items), Json::Array(known)) if schema["x-kubernetes-list-type"] == "set" => {
            known.iter().filter(|item| items.contains(item)).cloned().collect()
        }
        (Json::Array(items), Json::Array(known)) => keyed_items(items, known, schema, owned),
        _ => live.clone(),
    }
}

fn keyed_items(live: &[Json], known: &[Json], schema: &Json, owned: &Json) -> Json {
    let names = schema["x-kubernetes-list-map-keys"].as_array().into_iter().flatten();
    let (names, schema) = (Vec::from_iter(names.filter_map(Json::as_str)), &schema["items"]);
    let key = |item: &Json| -> String {
        let default = |name| &schema["properties"][name]["default"];
        names.iter().map(|name| format!("{},", item.get(name).unwrap_or(default(name)))).collect()
    };
    let live: HashMap<_, _> = live.iter().map(|item| (key(item), item)).collect();
    let owned = owned.as_object().into_iter().flatten().filter_map(|(name, fields)| {
        Some((key(&serde_json::from_str(name.strip_prefix("k:")?).ok()?), fields))
    });
    let owned: HashMap<_, _> = owned.collect();
    let item = |known| {
        let key = key(known);
        let owned = owned.get(&key).copied().unwrap_or(&Json::Null);
        Some(known_part(live.get(&key)?, known, schema, owned))
    };
    known.iter().filter_map(item).collect()
}

/// A default that the server has filled in never counts as an addition.
fn atomic_part(live: &Json, known: &Json, schema: &Json, shows_additions: bool) -> Json {
    match (live, known) {
        (Json::Object(fields), Json::Object(_)) => {
            let field = |(name, live): (&String, &Json)| {
                let schema = field_schema(schema, name);
                let counts =
                    known.get(name).is_some() || (shows_additions && *live != schema["default"]);
                counts.then(|| {
                    (name.clone(), atomic_part(live, &known[name], schema, shows_additions))
                })
            };
            fields.iter().filter_map(field).collect()
        }
        (Json::Array(items), Json::Array(_)) => {
            let item =
                |(at, live)| atomic_part(live, &known[at], &schema["items"], shows_additions);
            items.iter().enumerate().map(item).collect()
        }
        _ => live.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_others_add_to_a_shared_value_is_left_out() {
        let shared =
            json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]});
        let schema = json!({"properties": {"shared": shared}});
        let known = json!({"gone": 1, "empty": {}, "shared": [{"name": "a", "n": 1}]});
        let live =
            json!({"theirs": 1, "shared": [{"name": "b"}, {"name": "a", "n": 2, "theirs": 1}]});
        let seen = json!({"empty": {}, "shared": [{"name": "a", "n": 2}]});
        assert_eq!(known_part(&live, &known, &schema, &Json::Null), seen);
    }

    #[test]
    fn an_atomic_value_that_another_manager_has_taken_over_shows_whole() {
        let element = json!({"properties": {"filled": {"default": 1}}});
        let inner = json!({"properties": {"list": {"items": element}, "map": {"x-kubernetes-map-type": "atomic"}}});
        let schema = json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": inner});
        let known = json!([{"name": "a", "list": [{"n": 1}], "map": {"a": 1}}]);
        let live = json!([{"name": "a", "list": [{"n": 1, "filled": 1, "theirs": 1}], "map": {"a": 1, "b": 2}}]);
        let whole =
            json!([{"name": "a", "list": [{"n": 1, "theirs": 1}], "map": {"a": 1, "b": 2}}]);
        assert_eq!(known_part(&live, &known, &schema, &json!({"k:{\"name\":\"a\"}": {}})), whole);
        let still_owned = json!({"k:{\"name\":\"a\"}": {"f:list": {}, "f:map": {}}});
        assert_eq!(known_part(&live, &known, &schema, &still_owned), known);
    }
}
