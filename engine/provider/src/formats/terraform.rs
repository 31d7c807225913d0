//! What `providers schema -json` prints, and what `schema show -json` adds to it.

use std::sync::Arc;

use esker_value::schema::{Attribute, Block, Measure, Nesting, Package, Requirement, Rule, Syntax};
use esker_value::{Mode, Quoted, Schema, Type};
use serde::Deserialize;

use super::SchemaFile;
use super::build::{Budget, Members, add_type, nested, plain, set_default, settable};
use super::node::Node;
use crate::Result;

pub(super) const SECTIONS: [(Mode, &str); 3] = [
    (Mode::Managed, "resource_schemas"),
    (Mode::Data, "data_source_schemas"),
    (Mode::Ephemeral, "ephemeral_resource_schemas"),
];
const BLOCK_KEYS: &str = "attributes block_types description description_kind deprecated \
    deprecation_message nesting_mode min_items max_items rules";
const ATTRIBUTE_KEYS: &str = "type nested_type description description_kind deprecated \
    deprecation_message required optional computed sensitive default rules original_name copy_of \
    write_only also_blocks block nesting_mode min_items max_items";

pub(super) fn read(root: &Node<'_>) -> Result<SchemaFile> {
    let version = root.need("format_version")?;
    if !["0", "1"].contains(&version.string()?.split('.').next().unwrap_or_default()) {
        return Err(version.fault("the version must be 1.x"));
    }
    let (mut file, mut budget) = (SchemaFile::default(), Budget::default());
    let lacks_rules = !root.flag("has_rules")?;
    for (address, node) in root.entries("provider_schemas")? {
        let settings = node.get("provider")?.map(|it| schema(&it, &mut budget)).transpose()?;
        let mut package = Package { address: address.into(), lacks_rules, ..Package::default() };
        package.settings = settings.map(Arc::new);
        for (mode, key) in SECTIONS {
            for (name, node) in node.entries(key)? {
                add_type(&mut package, &node, (mode, name), schema(&node, &mut budget)?)?;
            }
        }
        for key in node.other_keys(
            "provider resource_schemas data_source_schemas ephemeral_resource_schemas",
        )? {
            file.left_out.push(format!("{} of {}", Quoted(key), Quoted(package.name())));
        }
        file.packages.push(package);
    }
    Ok(file)
}

fn schema(node: &Node<'_>, budget: &mut Budget) -> Result<Schema> {
    node.only("version block")?;
    let mut schema = Schema::default();
    if let Some(version) = node.get("version")? {
        let fault = || version.fault("expected a whole number");
        schema.version =
            version.value()?.as_i64().and_then(|it| it.try_into().ok()).ok_or_else(fault)?;
    }
    if let Some(node) = node.get("block")? {
        schema.block = block(&node, budget)?;
        (schema.description, schema.deprecated) = prose(&node)?;
    }
    Ok(schema)
}

/// The description, and the advice if it is deprecated.
fn prose(node: &Node<'_>) -> Result<(String, Option<String>)> {
    let advice = node.owned("deprecation_message")?.unwrap_or_default();
    Ok((node.owned("description")?.unwrap_or_default(), node.flag("deprecated")?.then_some(advice)))
}

fn block(node: &Node<'_>, budget: &mut Budget) -> Result<Block> {
    let mut members = Members { rules: rules(node, BLOCK_KEYS)?, ..Members::default() };
    for (key, read) in [("attributes", attribute as Read), ("block_types", block_type)] {
        for (name, node) in node.entries(key)? {
            budget.enter(&node)?;
            let mut member = read(&node, budget)?;
            member.sensitive = node.flag("sensitive")?;
            member.write_only = node.flag("write_only")?;
            member.original_name = node.text("original_name")?.map(Into::into);
            member.copy_of = node.text("copy_of")?.map(Into::into);
            member.rules.extend(rules(&node, ATTRIBUTE_KEYS)?);
            if let Some(default) = node.get("default")? {
                set_default(&mut member, &default.value()?);
            }
            members.add(&node, name, budget.leave(&node, member)?)?;
        }
    }
    Ok(members.into())
}

type Read = fn(&Node<'_>, &mut Budget) -> Result<Attribute>;

fn attribute(node: &Node<'_>, budget: &mut Budget) -> Result<Attribute> {
    let mut attribute = match node.get("nested_type")? {
        Some(inner) => {
            let syntax = if node.flag("also_blocks")? { Syntax::Either } else { Syntax::Attribute };
            nested(nesting(&inner)?, syntax, block(&inner, budget)?)
        }
        None => {
            let ty = node.need("type")?;
            plain(Type::deserialize(ty.json).map_err(|_| ty.fault("this is not a type"))?)
        }
    };
    attribute.required = node.flag("required")?;
    attribute.optional = node.flag("optional")?;
    attribute.computed = node.flag("computed")?;
    (attribute.description, attribute.deprecated) = prose(node)?;
    Ok(attribute)
}

fn block_type(node: &Node<'_>, budget: &mut Budget) -> Result<Attribute> {
    let (nesting, inner) = (nesting(node)?, node.need("block")?);
    let (least, most) = (node.number("min_items")?, node.number("max_items")?);
    let count = least.as_ref().and_then(|it| it.as_i64()).unwrap_or(0);
    let mut blocks = settable(nested(nesting, Syntax::Blocks, block(&inner, budget)?), count > 0);
    (blocks.description, blocks.deprecated) = prose(&inner)?;
    // Where there are `rules`, they hold the bounds.
    if nesting != Nesting::Single && (count > 1 || most.is_some()) && node.get("rules")?.is_none() {
        blocks.rules.push(Rule::Check(Requirement::within(Measure::Size, least, most)));
    }
    if node.json["nesting_mode"] == "group" {
        blocks.rules.push(Rule::Note("Left out, it is an object of nulls.".into()));
    }
    Ok(blocks)
}

fn nesting(node: &Node<'_>) -> Result<Nesting> {
    let mode = node.need("nesting_mode")?;
    match mode.string()? {
        "single" | "group" => Ok(Nesting::Single),
        "list" => Ok(Nesting::List),
        "set" => Ok(Nesting::Set),
        "map" => Ok(Nesting::Map),
        _ => Err(mode.none_of("single group list set map")),
    }
}

fn rules(node: &Node<'_>, known: &str) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    for item in node.items("rules")? {
        let rule = item.need("rule")?;
        rules.push(Rule::deserialize(rule.json).map_err(|_| rule.fault("this is not a rule"))?);
    }
    rules.extend(node.leftovers(known)?);
    Ok(rules)
}
