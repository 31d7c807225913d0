//! Reading and comparing Esker's JSON.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;

/// Keeps every digit: a number that is no `i64` becomes `{"digits of a number": "…"}`.
/// serde_json's `arbitrary_precision` would do so too, but would change the binary under test.
pub fn parse(text: &str) -> Json {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|(-?[0-9][0-9.eE+-]*)"#).unwrap());
    let exact = TOKEN.replace_all(text, |token: &Captures<'_>| match token.get(1) {
        None => token[0].to_owned(),
        Some(number) => number.as_str().parse::<i64>().map_or_else(
            |_| format!(r#"{{"digits of a number": "{}"}}"#, number.as_str()),
            |whole| whole.to_string(),
        ),
    });
    serde_json::from_str(&exact).unwrap_or_else(|error| panic!("{error} in {text}"))
}

/// The elements of an array, and nothing for any other value.
pub fn items(array: &Json) -> impl Iterator<Item = &Json> {
    array.as_array().into_iter().flatten()
}

/// The keys and indexes that lead to each `true` in a mask such as `after_unknown`.
pub fn true_paths(mask: &Json) -> Vec<Vec<Json>> {
    let children: Vec<(Json, &Json)> = match mask {
        Json::Bool(true) => return vec![Vec::new()],
        Json::Object(fields) => fields.iter().map(|(key, it)| (key.as_str().into(), it)).collect(),
        _ => items(mask).enumerate().map(|(at, it)| (at.into(), it)).collect(),
    };
    let below = |(step, child): (Json, &Json)| {
        true_paths(child).into_iter().map(move |rest| [vec![step.clone()], rest].concat())
    };
    children.into_iter().flat_map(below).collect()
}

/// A few lines for each place where the two differ. `None` is an absent key.
pub fn differences(expected: Option<&Json>, actual: Option<&Json>, path: &str) -> String {
    let show = |value: Option<&Json>| value.map_or("(absent)".into(), Json::to_string);
    match (expected, actual) {
        _ if expected == actual => String::new(),
        (Some(Json::Object(expected)), Some(Json::Object(actual))) => {
            let keys: BTreeSet<&String> = expected.keys().chain(actual.keys()).collect();
            let within = |key: &String| {
                differences(expected.get(key), actual.get(key), &format!("{path}/{key}"))
            };
            keys.into_iter().map(within).collect()
        }
        _ => format!("\n{path}\n  expected {}\n  actual   {}", show(expected), show(actual)),
    }
}

#[test]
fn numbers_differ_in_their_last_digit_and_from_strings() {
    assert_ne!(parse("18446744073709551617"), parse("18446744073709551616"));
    assert_ne!(parse("0.10000000000000000001"), parse("0.1"));
    assert_ne!(parse("[0.5]"), parse(r#"["0.5"]"#));
    assert_eq!(parse(r#"["a\"1.5", 7]"#), serde_json::json!(["a\"1.5", 7]));
}
