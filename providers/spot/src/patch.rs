//! JSON merge patches (RFC 7386).

use serde_json::{Map, Value as Json};

/// The patch that turns `old` into `new`, or `None` if they agree. Null, an empty object and an
/// absent field are the same. Each removed key is named, so keys that neither has are left alone.
pub(crate) fn difference(old: &Json, new: &Json) -> Option<Json> {
    if !old.is_object() && !new.is_object() {
        return (old != new).then(|| new.clone());
    }
    let keys = [old, new].into_iter().filter_map(Json::as_object).flat_map(Map::keys);
    let changes: Map<String, Json> =
        keys.filter_map(|key| Some((key.clone(), difference(&old[key], &new[key])?))).collect();
    (!changes.is_empty()).then(|| changes.into())
}

/// `value` without the fields that are null or empty objects.
pub(crate) fn pruned(value: &Json) -> Json {
    difference(&Json::Null, value).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn removed_keys_are_named_and_lists_are_whole() {
        let old =
            json!({ "map": { "a": "1", "b": "2" }, "all": { "c": "" }, "list": [1, 2], "n": 1 });
        let new = json!({ "map": { "a": "1" }, "all": null, "list": [1], "n": 1, "empty": {} });
        let patch = json!({ "map": { "b": null }, "all": { "c": null }, "list": [1] });
        assert_eq!(difference(&old, &new), Some(patch));
        assert_eq!(difference(&new, &pruned(&new)), None);
    }
}
