//! Which parts of an object in the cluster are Esker's concern.

use serde_json::Value as Json;

/// `live`, without what others have added to `known`. `schema` is OpenAPI, and says which lists
/// are shared with other managers.
pub fn known_part(live: &Json, known: &Json, schema: &Json) -> Json {
    match (live, known) {
        // The server drops some empty collections, such as labels.
        (Json::Null, Json::Object(fields)) if fields.is_empty() => known.clone(),
        (Json::Object(_), Json::Object(fields)) => {
            let field = |(name, known): (&String, &Json)| {
                let schema =
                    schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                (name.clone(), known_part(&live[name], known, schema))
            };
            fields.iter().map(field).filter(|(_, json)| !json.is_null()).collect()
        }
        (Json::Array(items), Json::Array(known)) => known_items(items, known, schema),
        _ => live.clone(),
    }
}

fn known_items(live: &[Json], known: &[Json], schema: &Json) -> Json {
    let within = |live, known| known_part(live, known, &schema["items"]);
    match schema["x-kubernetes-list-type"].as_str() {
        Some("set") => known.iter().filter(|item| live.contains(item)).cloned().collect(),
        Some("map") => {
            let names = schema["x-kubernetes-list-map-keys"].as_array().into_iter().flatten();
            let names: Vec<&str> = names.filter_map(Json::as_str).collect();
            let key = |item: &Json| -> String {
                let default = |name| &schema["items"]["properties"][name]["default"];
                names
                    .iter()
                    .map(|name| format!("{},", item.get(name).unwrap_or(default(name))))
                    .collect()
            };
            let by_key: std::collections::HashMap<_, _> =
                live.iter().map(|it| (key(it), it)).collect();
            known.iter().filter_map(|known| Some(within(by_key.get(&key(known))?, known))).collect()
        }
        _ => {
            let item =
                |(at, live)| known.get(at).map_or(Json::clone(live), |known| within(live, known));
            live.iter().enumerate().map(item).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_others_add_is_left_out_unless_the_list_is_one_value() {
        let shared =
            json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]});
        let schema = json!({"properties": {"shared": shared}});
        let known =
            json!({"gone": 1, "empty": {}, "shared": [{"name": "a", "n": 1}], "whole": [{"n": 1}]});
        let live = json!({
            "theirs": 1,
            "shared": [{"name": "b"}, {"name": "a", "n": 2, "theirs": 1}],
            "whole": [{"n": 1, "theirs": 1}, {"n": 2}],
        });
        let seen =
            json!({"empty": {}, "shared": [{"name": "a", "n": 2}], "whole": [{"n": 1}, {"n": 2}]});
        assert_eq!(known_part(&live, &known, &schema), seen);
    }
}
