//! The `wait` attribute: what a controller must report before an apply is done.

use std::time::Duration;

use esker_provider::{Diagnostic, Result};
use esker_value::schema::Attribute;
use esker_value::{Path, Type, Value, parse_go_duration};
use serde_json::Value as Json;

use crate::kind::{Kind, attribute, object, optional, part, single};

const USUAL_TIMEOUT: Duration = Duration::from_secs(300);
const ANY_VALUE: &str = "*";

pub fn schema() -> Attribute {
    let block = object([
        (
            "condition",
            optional(
                Type::STRING,
                "The type of a condition in `status.conditions` that must be `True`.",
            ),
        ),
        (
            "fields",
            optional(
                Type::map(Type::STRING),
                "The values that fields must have, keyed by Kubernetes field paths such as \
                 `status.phase`. `*` matches any non-empty value.",
            ),
        ),
        (
            "timeout",
            optional(
                Type::STRING,
                "The timeout for this wait, and for deleting the object. Defaults to `5m`.",
            ),
        ),
    ]);
    attribute(single(block), "What to wait for after a create or an update.", |it| {
        it.optional = true
    })
}

pub fn timeout(object: &Value) -> Result<Duration> {
    let Some(text) = part(object, &["wait", "timeout"]).as_str() else { return Ok(USUAL_TIMEOUT) };
    let nanoseconds = parse_go_duration(text).and_then(|it| it.try_into().ok());
    nanoseconds.map(Duration::from_nanos).ok_or_else(|| {
        Diagnostic::error("`wait.timeout` must be a duration, such as `90s` or `10m`")
            .on(Path::from("wait").attr("timeout"))
    })
}

/// The server drops a field that the CRD lacks, so a wait for one could never end.
pub fn check(kind: &Kind, config: &Value) -> Result<()> {
    timeout(config)?;
    let fields = part(config, &["wait", "fields"]).as_fields().unwrap_or_default().keys().iter();
    let conditions =
        (!part(config, &["wait", "condition"]).is_null()).then_some("status.conditions");
    match fields.map(|it| it.as_str()).chain(conditions).find(|it| !may_have(&kind.open_api, it)) {
        Some(path) => {
            Err(Diagnostic::error(format!("A {} has no field `{path}` to wait for", kind.name))
                .help(
                    "write the path with Kubernetes field names, as in `status.observedGeneration`",
                )
                .on("wait"))
        }
        None => Ok(()),
    }
}

fn may_have(schema: &Json, path: &str) -> bool {
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    let inner = schema["properties"]
        .get(step)
        .or(schema.get("additionalProperties"))
        .or(schema.get("items"));
    step.is_empty()
        || step == "metadata"
        || inner
            .map_or(schema["x-kubernetes-preserve-unknown-fields"] == true, |it| may_have(it, rest))
}

/// What is still missing from an object in the cluster, if anything.
pub fn unmet(config: &Value, live: &Json) -> Option<String> {
    let condition = part(config, &["wait", "condition"]).as_str();
    let fields = part(config, &["wait", "fields"]).as_fields().unwrap_or_default();
    // What a controller said of an earlier generation says nothing of this one.
    let is_stale = |report: &Json| {
        // Some controllers, such as that of Argo Rollouts, write it as a string.
        let observed = &report["observedGeneration"];
        let observed = observed.as_i64().or_else(|| observed.as_str()?.parse().ok());
        observed.is_some_and(|it| Some(it) < live["metadata"]["generation"].as_i64())
    };
    if (condition.is_some() || !fields.is_empty()) && is_stale(&live["status"]) {
        return Some("The object's controller has not seen the latest change.".into());
    }
    if let Some(name) = condition {
        let mut conditions = live["status"]["conditions"].as_array().into_iter().flatten();
        let Some(found) = conditions.find(|it| it["type"] == name && !is_stale(it)) else {
            return Some(format!(
                "The object's controller has not reported the condition {name:?}."
            ));
        };
        if found["status"] != "True" {
            let message =
                found["message"].as_str().or(found["reason"].as_str()).unwrap_or_default();
            return Some(format!("The condition {name:?} is {}. {message}", found["status"]));
        }
    }
    fields.iter().find_map(|(path, wanted)| {
        let (found, wanted) =
            (live.pointer(&format!("/{}", path.replace('.', "/"))), wanted.as_str()?);
        let found = found
            .filter(|it| !it.is_null())
            .map(|it| it.as_str().map_or(it.to_string(), String::from));
        match found {
            Some(found) if found == wanted || (wanted == ANY_VALUE && !found.is_empty()) => None,
            _ if wanted == ANY_VALUE => Some(format!("`{path}` has no value.")),
            _ => Some(format!("`{path}` is not {wanted:?}.")),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_status_of_an_earlier_generation_does_not_count_however_that_is_written() {
        let fields = Value::map(Type::STRING, [("status.phase", Value::from("Healthy"))]);
        let config = Value::object([("wait", Value::object([("fields", fields)]))]);
        let is_met = |observed: Json| {
            let status = json!({ "phase": "Healthy", "observedGeneration": observed });
            unmet(&config, &json!({ "metadata": { "generation": 2 }, "status": status })).is_none()
        };
        assert_eq!(
            [json!(1), json!("1"), json!(2), json!("2")].map(is_met),
            [false, false, true, true]
        );
    }
}
