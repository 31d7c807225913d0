//! Schemas in the format of Terraform's `providers schema -json`.

use esker_value::Schema;
use esker_value::schema::{
    Attribute, Block, Literal, Measure, Nested, Nesting, Package, Requirement, Rule, Shape, Syntax,
};
use serde_json::{Map, Value as Json, json};

use super::terraform::SECTIONS;
use crate::Result;

/// How much of a schema is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Only the keys that Terraform writes.
    Terraform,
    /// Also defaults and rules.
    Full,
}

#[derive(Clone, Copy)]
struct Options {
    detail: Detail,
    /// No plugin's schema is strict.
    is_strict: bool,
}

/// What is written for no providers.
pub(super) fn empty() -> Json {
    json!({"format_version": "1.0"})
}

/// Fails only for a default or a bound that JSON cannot hold.
pub fn to_json(packages: &[Package], detail: Detail) -> Result<Json> {
    let mut root = empty();
    for package in packages {
        let mut provider = json!({});
        if let Some(settings) = &package.settings {
            provider["provider"] = schema(settings, detail)?;
        }
        for (mode, key) in SECTIONS {
            for (name, it) in package.types_of(mode) {
                provider[key][name.as_str()] = schema(it, detail)?;
            }
        }
        root["provider_schemas"][&package.address] = provider;
    }
    if detail == Detail::Full && !packages.iter().any(|package| package.lacks_rules) {
        root["has_rules"] = true.into();
    }
    Ok(root)
}

fn schema(schema: &Schema, detail: Detail) -> Result<Json> {
    let mut block = block(&schema.block, true, Options { detail, is_strict: schema.strict })?;
    describe(&mut block, &schema.description, schema.deprecated.as_deref(), detail);
    Ok(json!({"version": schema.version, "block": block}))
}

fn describe(json: &mut Json, description: &str, deprecated: Option<&str>, detail: Detail) {
    json["description_kind"] = "plain".into();
    if !description.is_empty() {
        json["description"] = description.into();
    }
    if let Some(advice) = deprecated {
        json["deprecated"] = true.into();
        if detail == Detail::Full {
            json["deprecation_message"] = advice.into();
        }
    }
}

/// Terraform has no blocks inside a nested attribute, so there they are written as attributes.
fn block(
    block: &Block,
    may_hold_blocks: bool,
    options @ Options { detail, .. }: Options,
) -> Result<Json> {
    let mut json = Json::Object(Map::new());
    for (name, member) in block.iter() {
        let is_blocks = |it: &&Nested| it.syntax == Syntax::Blocks;
        let blocks =
            member.nested().filter(is_blocks).filter(|_| may_hold_blocks || detail == Detail::Full);
        let (key, mut entry) = match blocks {
            Some(nested) => ("block_types", block_type(member, nested, options)?),
            None => ("attributes", attribute(member, options)?),
        };
        if detail == Detail::Full {
            add_details(&mut entry, member)?;
        }
        json[key][name.as_str()] = entry;
    }
    if detail == Detail::Full {
        add_rules(&mut json, &block.rules)?;
    }
    Ok(json)
}

fn attribute(it: &Attribute, options @ Options { detail, is_strict }: Options) -> Result<Json> {
    let mut json = match &it.shape {
        Shape::Plain(ty) => json!({"type": ty}),
        // A plugin's list of objects, of which only the type is known.
        Shape::Nested(nested)
            if detail == Detail::Terraform && nested.syntax == Syntax::Either && !is_strict =>
        {
            json!({"type": it.ty()})
        }
        Shape::Nested(nested) => {
            let mut inner = block(&nested.block, false, options)?;
            inner["nesting_mode"] = nesting_mode(it, nested);
            json!({"nested_type": inner})
        }
    };
    describe(&mut json, &it.description, it.deprecated.as_deref(), detail);
    let flags = [
        ("required", it.required),
        ("optional", it.optional),
        ("computed", it.computed),
        ("sensitive", it.sensitive),
        ("write_only", it.write_only),
    ];
    for (key, _) in flags.into_iter().filter(|(_, is_set)| *is_set) {
        json[key] = true.into();
    }
    Ok(json)
}

fn block_type(
    it: &Attribute,
    nested: &Nested,
    options @ Options { detail, .. }: Options,
) -> Result<Json> {
    let mut inner = block(&nested.block, true, options)?;
    describe(&mut inner, &it.description, it.deprecated.as_deref(), detail);
    let mut json = json!({"nesting_mode": nesting_mode(it, nested), "block": inner});
    if it.required {
        json["min_items"] = 1.into();
        if nested.nesting == Nesting::Single {
            json["max_items"] = 1.into();
        }
    }
    for rule in &it.rules {
        let Rule::Check(Requirement::Within { measure: Measure::Size, least, most }) = rule else {
            continue;
        };
        for (key, limit) in [("min_items", least), ("max_items", most)] {
            // A check on the size skips blocks that are left out, and `min_items` would not.
            if let Some(limit) = limit.as_ref().filter(|_| it.required || key == "max_items") {
                json[key] = serde_json::to_value(limit)?;
            }
        }
    }
    Ok(json)
}

fn nesting_mode(it: &Attribute, nested: &Nested) -> Json {
    Json::from(match nested.nesting {
        Nesting::Single if it.is_group => "group",
        Nesting::Single => "single",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
    })
}

fn add_details(json: &mut Json, it: &Attribute) -> Result<()> {
    if let Some(default) = &it.default {
        json["default"] = serde_json::to_value(Literal(default.clone()))?;
    }
    for (key, name) in [("original_name", &it.original_name), ("copy_of", &it.copy_of)] {
        if let Some(name) = name {
            json[key] = name.as_str().into();
        }
    }
    if it.nested().is_some_and(|nested| nested.syntax == Syntax::Either) {
        json["also_blocks"] = true.into();
    }
    if it.sensitive {
        json["sensitive"] = true.into();
    }
    add_rules(json, &it.rules)
}

fn add_rules(json: &mut Json, rules: &[Rule]) -> Result<()> {
    let entry =
        |rule| Ok(json!({"rule": serde_json::to_value(rule)?, "description": format!("{rule}")}));
    if !rules.is_empty() {
        json["rules"] = rules.iter().map(entry).collect::<Result<_>>()?;
    }
    Ok(())
}
