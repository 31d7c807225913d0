//! What a pool puts on its Kubernetes nodes: labels, annotations and taints.

use esker_provider::validator::{one_of, predicate};
use esker_provider::{SchemaBuilder, Type, Value, map, object_list, string};
use serde_json::{Value as Json, json};

use crate::attributes::{Side, text, text_or_null};
use crate::patch;

/// Each attribute, with its field in the `spec`.
pub(super) const FIELDS: [(&str, &str); 3] =
    [("labels", "customLabels"), ("annotations", "customAnnotations"), ("taints", "customTaints")];

pub(super) fn declare(schema: SchemaBuilder, side: Side) -> SchemaBuilder {
    let effect =
        string().required().validator(one_of(["NoSchedule", "PreferNoSchedule", "NoExecute"]));
    let taint = SchemaBuilder::new("The taints of each node.")
        .attr("key", string().required().description("The taint's key."))
        .attr("value", string().optional().description("The taint's value."))
        .attr("effect", effect.description("The taint's effect on pods that do not tolerate it."));
    let is_whole =
        predicate("must not contain null", |taints| !taints.items().iter().any(Value::is_null));
    let taints = side.optional(object_list(taint));
    let taints = if side == Side::Resource { taints.validator(is_whole) } else { taints };
    let texts = |about: &str| side.optional(map(Type::STRING)).description(about);
    schema
        .attr("labels", texts("The labels of each node."))
        .attr("annotations", texts("The annotations of each node."))
        .attr("taints", taints)
}

pub(super) fn spec(attributes: &Json) -> Json {
    FIELDS.iter().map(|(name, field)| (*field, normal(&attributes[name], patch::pruned))).collect()
}

pub(super) fn attributes(spec: &Json) -> Json {
    FIELDS.iter().map(|(name, field)| (*name, normal(&spec[field], Json::clone))).collect()
}

/// A map or a list of taints, with null for whatever is empty. Each taint goes through `finish`.
fn normal(value: &Json, finish: fn(&Json) -> Json) -> Json {
    let taint = |it: &Json| {
        let (key, effect) = (text(&it["key"]), text(&it["effect"]));
        finish(&json!({ "key": key, "value": text_or_null(&it["value"]), "effect": effect }))
    };
    match value {
        Json::Array(taints) if taints.is_empty() => Json::Null,
        Json::Array(taints) => taints.iter().map(taint).collect(),
        map => patch::pruned(map),
    }
}
