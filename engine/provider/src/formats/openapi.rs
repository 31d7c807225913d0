//! The OpenAPI 3 schemas that Kubernetes takes in a CRD.

use std::collections::BTreeSet;

use esker_value::schema::{Attribute, Measure, Nesting, Requirement, Rule, Shape};
use esker_value::{Type, Value};

use super::build::{
    Budget, Members, coded_check, collection, flatten, object, plain, primitive, set_default,
    settable, with_rule,
};
use super::node::Node;
use crate::Result;

pub(super) const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const INTERPRETED: &str = "type properties required additionalProperties items description title \
    default enum pattern minimum maximum minLength maxLength minItems maxItems minProperties \
    maxProperties x-kubernetes-validations x-kubernetes-preserve-unknown-fields \
    x-kubernetes-int-or-string";

pub(super) fn attribute(node: &Node<'_>, budget: &mut Budget) -> Result<Attribute> {
    budget.enter(node)?;
    let mut attribute = shape(node, budget)?;
    let description = node.owned("description")?.or(node.owned("title")?);
    attribute.description = description.unwrap_or(attribute.description);
    attribute.rules.extend(rules(node)?);
    if let Some(default) = node.get("default")? {
        set_default(&mut attribute, &default.value()?);
    }
    budget.leave(node, attribute)
}

/// The properties of an object, less those in `skipped`.
pub(super) fn members(node: &Node<'_>, skipped: &[&str], budget: &mut Budget) -> Result<Members> {
    let mut required: BTreeSet<&str> = node.strings("required")?.into_iter().collect();
    let mut members = Members::default();
    for (name, property) in node.entries("properties")? {
        let is_required = required.remove(name);
        if !skipped.contains(&name) {
            let attribute = settable(attribute(&property, budget)?, is_required);
            members.add_respelled(&property, name, attribute)?;
        }
    }
    members.rules.extend(required.iter().map(|name| coded_check(format!("required: {name}"))));
    Ok(members)
}

fn shape(node: &Node<'_>, budget: &mut Budget) -> Result<Attribute> {
    let any = plain(Type::DYNAMIC);
    if node.flag(INT_OR_STRING)? {
        return Ok(with_rule(any, coded_check(INT_OR_STRING)));
    }
    let has_properties = node.get("properties")?.is_some();
    let ty = match node.get("type")? {
        Some(ty) if !["object", "array"].contains(&ty.string()?) => return primitive(&ty),
        Some(ty) => ty.string()?,
        None if has_properties => "object",
        None if node.get("items")?.is_some() => "array",
        None => return Ok(any),
    };
    let others = node.get("additionalProperties")?;
    let is_open = node.flag(PRESERVE)? || others.as_ref().is_some_and(|it| *it.json == true);
    match others.filter(|it| !it.json.is_boolean()) {
        _ if ty == "array" => {
            Ok(collection(Nesting::List, attribute(&node.need("items")?, budget)?))
        }
        Some(_) if has_properties => {
            Err(node.fault("`properties` and `additionalProperties` exclude each other"))
        }
        Some(element) => Ok(collection(Nesting::Map, attribute(&element, budget)?)),
        None if is_open && has_properties => {
            let mut open = object(members(node, &[], budget)?);
            let declared = flatten(&mut open);
            open.shape = Shape::Plain(Type::DYNAMIC);
            Ok(with_rule(open, coded_check(format!("at least {declared}"))))
        }
        None if is_open => Ok(any),
        None => Ok(object(members(node, &[], budget)?)),
    }
}

/// All that a schema says beyond its shape and its default.
pub(super) fn rules(node: &Node<'_>) -> Result<Vec<Rule>> {
    let mut checks = Vec::new();
    if node.get("enum")?.is_some() {
        let choices = node.items("enum")?.iter().map(Node::value).collect::<Result<Vec<_>>>()?;
        checks.push(Requirement::one_of(choices.into_iter().filter(|it| !it.is_null())));
    }
    checks.extend(node.owned("pattern")?.map(Requirement::Matches));
    for (measure, least, most) in [
        (Measure::Value, "minimum", "maximum"),
        (Measure::Length, "minLength", "maxLength"),
        (Measure::Size, "minItems", "maxItems"),
        (Measure::Size, "minProperties", "maxProperties"),
    ] {
        let bounds = Requirement::within(measure, bound(node, least)?, bound(node, most)?);
        checks.extend(Some(bounds).filter(|it| *it != Requirement::within(measure, None, None)));
    }
    let mut rules: Vec<Rule> = checks.into_iter().map(Rule::Check).collect();
    for validation in node.items("x-kubernetes-validations")? {
        rules.push(coded_check(validation.need("rule")?.string()?.trim()));
        rules.extend(
            validation
                .text("message")?
                .map(|it| Rule::Note(format!("If not, the error is \"{it}\"."))),
        );
    }
    for key in node.other_keys(INTERPRETED)? {
        rules.extend(other_rule(node, key)?);
    }
    Ok(rules)
}

/// An integer's exclusive bound is an inclusive one, a step further in.
fn bound(node: &Node<'_>, key: &str) -> Result<Option<Value>> {
    let (limit, is_whole) = (node.number(key)?, node.json["type"] == "integer");
    let step = match key {
        "minimum" if is_whole && node.flag("exclusiveMinimum")? => 1,
        "maximum" if is_whole && node.flag("exclusiveMaximum")? => -1,
        _ => return Ok(limit),
    };
    Ok(limit.map(|it| it.as_i64().map_or(it, |whole| whole.saturating_add(step).into())))
}

fn other_rule(node: &Node<'_>, key: &str) -> Result<Option<Rule>> {
    let (value, is_whole) = (&node.json[key], node.json["type"] == "integer");
    let note = || Rule::Note(format!("Its schema also says `{}`.", node.quote(key)));
    Ok(Some(match key {
        "exclusiveMinimum" | "exclusiveMaximum" if is_whole || !node.flag(key)? => return Ok(None),
        "uniqueItems" | "nullable" if !node.flag(key)? => return Ok(None),
        // The usual long form of int-or-string.
        "anyOf"
            if *value == serde_json::json!([{"type": "integer"}, {"type": "string"}])
                && node.flag(INT_OR_STRING)? =>
        {
            return Ok(None);
        }
        "format" if value == "int64" => return Ok(None),
        "format" if ["int32", "float", "double", "password"].iter().any(|it| value == it) => note(),
        "x-kubernetes-list-type" if value == "atomic" => note(),
        "x-kubernetes-map-type" | "nullable" | "example" | "externalDocs" => note(),
        "format"
        | "multipleOf"
        | "uniqueItems"
        | "exclusiveMinimum"
        | "exclusiveMaximum"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "x-kubernetes-list-type"
        | "x-kubernetes-list-map-keys" => coded_check(node.quote(key)),
        _ => Rule::Opaque(node.quote(key)),
    }))
}
