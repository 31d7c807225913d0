//! Reading and comparing attributes, any of which may be null or unknown.

use esker_provider::{Diagnostic, Object, Path, Result, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

/// Reads an object into a type whose fields have defaults, which null then takes.
pub(crate) fn parse<T: DeserializeOwned>(object: &Object) -> Result<T> {
    parse_json(object.parse()?)
}

pub(crate) fn parse_json<T: DeserializeOwned>(mut json: Json) -> Result<T> {
    fn strip(json: &mut Json) {
        match json {
            Json::Array(items) => items.iter_mut().for_each(strip),
            Json::Object(fields) => {
                fields.retain(|_, value| !value.is_null());
                fields.values_mut().for_each(strip);
            }
            _ => {}
        }
    }
    strip(&mut json);
    serde_json::from_value(json)
        .map_err(|_| Diagnostic::error("An attribute's value is out of range"))
}

/// An attribute of an unknown object is unknown, and one of null is null.
pub(crate) fn attr<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.get(name).unwrap_or(object)
}

/// The elements of the list `name` in an object at `place`, each with its own path.
pub(crate) fn elements<'a>(object: &'a Value, place: &Path, name: &str) -> Vec<(Path, &'a Value)> {
    let items = attr(object, name).items().iter().enumerate();
    items.map(|(at, item)| (place.attr(name).index(at), item)).collect()
}

/// The place in a list of the element that has the name of `other`.
pub(crate) fn namesake(list: &Value, other: &Value) -> Option<usize> {
    let name = attr(other, "name").as_str()?;
    list.items().iter().position(|it| attr(it, "name").as_str() == Some(name))
}

/// The numbers in an import's id, which commas separate.
pub(crate) fn parse_ids<T: std::str::FromStr>(id: &str) -> Option<Vec<T>> {
    id.split(',').map(|it| it.trim().parse().ok()).collect()
}

pub(crate) fn node_of(value: &Value) -> Option<u32> {
    value.as_i64()?.try_into().ok()
}

/// The grid takes null, `""`, 0, `false` and an empty collection alike.
pub(crate) fn is_zero(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || value.as_i64() == Some(0)
        || value.as_bool() == Some(false)
        || value.known_length() == Some(0)
}

/// For an import: null in place of what the grid takes for null, as most configurations leave it out.
pub(crate) fn unless_zero(value: impl Serialize) -> Json {
    let value = json!(value);
    let zeros = [json!(""), json!(0), json!(false), json!([]), json!({})];
    if zeros.contains(&value) { Json::Null } else { value }
}

/// Whether a change does, or yet may, alter what is sent.
pub(crate) fn differs(old: &Value, new: &Value) -> bool {
    new.has_unknown() || (old != new && !(is_zero(old) && is_zero(new)))
}

/// `planned`, with the parts of `actual` where it is unknown.
pub(crate) fn filled(planned: &Value, actual: &Value) -> Value {
    if !planned.has_unknown() {
        return planned.clone();
    }
    if planned.is_unknown() || planned.items().len() != actual.items().len() {
        return actual.clone();
    }
    let items = planned.items().iter().zip(actual.items());
    actual.with_items(items.map(|(planned, actual)| filled(planned, actual)).collect())
}

/// A planned map by node: the prior entry where `stays` holds, and otherwise unknown.
pub(crate) fn by_node(prior: &Value, nodes: &[u32], stays: impl Fn(u32) -> bool) -> Value {
    let nodes = std::collections::BTreeSet::from_iter(nodes);
    Value::object(nodes.into_iter().map(|node| {
        let key = node.to_string();
        let kept = prior.get(&key).filter(|_| stays(*node)).cloned();
        (key, kept.unwrap_or(Value::UNKNOWN))
    }))
}
