//! The settings of a `backend` or `cloud` block, in the form in which `init` records them.
//!
//! A number or a bool becomes a string, so that it equals the same text from `-backend-config`.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_lang::{
    Backend, Body, Expr, Module, Surroundings, evaluate_constant, evaluate_statically,
};
use esker_value::{Diagnostic, Type, Value, convert};
use serde_json::Value as Json;

use crate::result::Result;

/// The settings that are not null.
pub(crate) type BackendSettings = BTreeMap<String, Json>;

/// Those of the root module's block, or none if it has no block.
pub(crate) fn evaluate(
    root: &Arc<Module>,
    surroundings: &dyn Surroundings,
) -> Result<BackendSettings> {
    let value =
        |expr: &Expr| Ok(evaluate_statically(root, surroundings, [expr].into_iter())?.remove(0));
    root.backend.as_ref().map_or(Ok(BackendSettings::new()), |it| of_body(&it.settings, &value))
}

/// Whether these may be the block's settings, as far as that can be told with no variables.
pub(crate) fn may_have(block: &Backend, settings: &BackendSettings) -> bool {
    let Body { attributes, blocks } = &block.settings;
    let constant = |expr: &Expr| Ok(evaluate_constant(expr)?);
    let fits = |name: &str, part: Body| {
        of_body(&part, &constant).ok().is_none_or(|it| it.get(name) == settings.get(name))
    };
    let named =
        |name: &str| Vec::from_iter(blocks.iter().filter(|it| it.type_name == name).cloned());
    settings
        .keys()
        .all(|name| attributes.iter().any(|it| it.name == name.as_str()) || !named(name).is_empty())
        && attributes
            .iter()
            .all(|it| fits(&it.name, Body { attributes: vec![it.clone()], blocks: Vec::new() }))
        && blocks.iter().all(|it| {
            fits(&it.type_name, Body { attributes: Vec::new(), blocks: named(&it.type_name) })
        })
}

pub(crate) fn of_body(
    body: &Body,
    value: &dyn Fn(&Expr) -> Result<Value>,
) -> Result<BackendSettings> {
    let mut settings = BackendSettings::new();
    for attribute in &body.attributes {
        let json = setting(&attribute.name, &value(&attribute.value)?)
            .map_err(|it| it.at(attribute.value.span()))?;
        settings.extend(json.map(|json| (attribute.name.to_string(), json)));
    }
    for block in &body.blocks {
        let nested = Json::from_iter(of_body(&block.body, value)?);
        if settings.insert(block.type_name.to_string(), nested).is_some() {
            let summary = format!("The backend's `{}` is given twice", block.type_name);
            return Err(Diagnostic::error(summary).at(block.span).into());
        }
    }
    Ok(settings)
}

/// No error quotes the value.
pub(crate) fn setting(name: &str, value: &Value) -> Result<Option<Json>, Diagnostic> {
    let cause = match () {
        () if value.deep_marks().is_ephemeral() => {
            "it is ephemeral, but `init` must save the backend configuration"
        }
        () if value.has_unknown() => "it is not known before a plan",
        () => return Ok(to_json(&value.unmarked_deep())),
    };
    Err(Diagnostic::error(format!("Invalid value for the backend's `{name}`: {cause}")))
}

fn to_json(value: &Value) -> Option<Json> {
    if let Ok(text) = convert(value, Type::STRING) {
        return text.as_str().map(Into::into);
    }
    (!value.is_null()).then(|| match value.as_fields() {
        Some(fields) => {
            fields.iter().filter_map(|(name, it)| Some((name.to_string(), to_json(it)?))).collect()
        }
        None => value.items().iter().filter_map(to_json).collect(),
    })
}

/// The same for what `terraform init` recorded, in which an absent block is an empty list.
pub(crate) fn from_terraforms(json: &Json) -> Option<Json> {
    match json {
        Json::Null => None,
        Json::String(_) => Some(json.clone()),
        Json::Array(items) => {
            (!items.is_empty()).then(|| items.iter().filter_map(from_terraforms).collect())
        }
        Json::Object(fields) => Some(
            fields
                .iter()
                .filter_map(|(name, it)| Some((name.clone(), from_terraforms(it)?)))
                .collect(),
        ),
        other => Some(other.to_string().into()),
    }
}

pub(crate) fn to_value(json: &Json) -> Value {
    match json {
        Json::Array(items) => Value::tuple(items.iter().map(to_value)),
        Json::Object(fields) => {
            Value::object(fields.iter().map(|(name, it)| (name.as_str(), to_value(it))))
        }
        other => other.as_str().map_or(Value::NULL, Into::into),
    }
}
