//! Plans an object from its CRD alone.

use esker_provider::protocol::{Answer, Effect, PlanRequest};
use esker_value::schema::{Attribute, Block, Nesting, Rule};
use esker_value::{Diagnostic, Diagnostics, Path, Type, Value};
use serde_json::Value as Json;

use crate::kind::{Kind, id_of, part, with_part};
use crate::manifest::{spelled, to_json};
use crate::ownership::{field_schema, is_atomic, known_part};

/// An object's private data is the manifest that was last applied. An imported one has none.
pub fn plan(kind: &Kind, request: PlanRequest<'_>) -> Answer {
    let (prior, config) = (&request.prior.value, request.config);
    let applied: Json = serde_json::from_slice(&request.prior.private).unwrap_or_default();
    let planned = with_defaults(&kind.schema.block, [config, prior], [&applied, &kind.open_api]);
    let mut planned = with_part(&kind.spelled_like(&planned, prior), &["id"], id_of(config));
    let uid = if prior.is_null() {
        &Value::unknown(Type::STRING)
    } else {
        part(prior, &["metadata", "uid"])
    };
    planned = with_part(&planned, &["metadata", "uid"], uid.clone());
    planned = with_part(&planned, &["status"], part(prior, &["status"]).clone());

    let mut warnings = Diagnostics::new();
    if !prior.is_null() && applied.is_null() {
        // Everything in an imported object is other managers', so more than is configured is no diff.
        let [has, wanted] = [prior, &planned].map(|it| to_json(&kind.schema.block, it));
        let [live, asked] = [prior, &planned].map(|it| to_json(&kind.manifest, it));
        let is_same = |name: &&str| has.get(name) == wanted.get(name);
        let seen = |live, known| known_part(live, known, &kind.open_api, &Json::Null);
        if !planned.has_unknown()
            && ["force_conflicts", "wait"].iter().all(is_same)
            && seen(&live, &asked) == asked
        {
            planned = prior.clone();
        } else if seen(&asked, &live) != seen(&live, &live) {
            warnings.push(
                Diagnostic::warning("Fields that are not in the configuration stay in the cluster").detail(
                    "The object was imported. A field that this plan removes is only removed from the state, unless it is inside an atomic list or map.",
                ),
            );
        }
    }
    if let Some(status) =
        kind.schema.block.get("status").filter(|_| planned != *prior || request.incomplete)
    {
        planned = with_part(&planned, &["status"], Value::unknown(status.ty()));
    }
    let renamed = ["name", "namespace"].into_iter().filter(|name| {
        !prior.is_null() && part(&planned, &["metadata", name]) != part(prior, &["metadata", name])
    });
    let effects = renamed.map(|name| Effect {
        path: Path::from("metadata").attr(name),
        rule: Rule::Replace.to_string(),
        replaces: true,
    });
    let effects = effects.collect();
    let mut answer = Answer::new(request.prior.with_value(planned), warnings);
    answer.effects = effects;
    answer
}

/// The server fills defaults into the objects that are given, and nobody owns them. So one that
/// has since been changed by another manager stays as it is, unless an apply replaces all around it.
fn with_defaults(
    block: &Block,
    [config, prior]: [&Value; 2],
    [applied, schema]: [&Json; 2],
) -> Value {
    let prior = if is_atomic(schema, false) { &Value::NULL } else { prior };
    let items = block.iter().zip(config.items()).map(|((name, attribute), wanted)| {
        let (old, field) = (part(prior, &[name]), spelled(name, attribute));
        let (applied, schema) = (&applied[field], field_schema(schema, field));
        match &attribute.default {
            Some(_) if wanted.is_null() && !old.is_null() && applied.is_null() => old.clone(),
            Some(default) if wanted.is_null() => {
                within(attribute, [default, &Value::NULL], [&Json::Null, schema])
            }
            _ => within(attribute, [wanted, old], [applied, schema]),
        }
    });
    config.with_items(items.collect())
}

fn within(
    attribute: &Attribute,
    [config, prior]: [&Value; 2],
    [applied, schema]: [&Json; 2],
) -> Value {
    let Some(nested) = attribute.nested() else { return config.clone() };
    if nested.nesting == Nesting::Single {
        return with_defaults(&nested.block, [config, prior], [applied, schema]);
    }
    let is_list = nested.nesting != Nesting::Map;
    let prior = if is_atomic(schema, is_list) { &Value::NULL } else { prior };
    let schema = &schema[if is_list { "items" } else { "additionalProperties" }];
    let objects = config.items().iter().enumerate().map(|(at, wanted)| {
        let (old, applied) = match config.as_fields().map(|fields| fields.keys()[at].as_str()) {
            Some(key) => (prior.get(key), &applied[key]),
            // An element that has changed may be another one altogether.
            None if wanted.has_unknown() || to_json(&nested.block, wanted) != applied[at] => {
                (None, &Json::Null)
            }
            None => (prior.items().get(at), &applied[at]),
        };
        with_defaults(&nested.block, [wanted, old.unwrap_or(&Value::NULL)], [applied, schema])
    });
    config.with_items(objects.collect())
}
