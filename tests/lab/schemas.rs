//! The schemas.

use esker::provider::rule::{self, also_requires, at_least_one_of, conflicts_with, exactly_one_of};
use esker::provider::validator::{between, each, length, matches, one_of, size};
use esker::provider::{
    Diagnostic, RequiresReplace, RequiresReplaceIf, Result, SchemaBuilder, StoredAttributes, Type,
    UseStateForUnknown, Value, integer, list, object, object_list, object_map, object_set, string,
};
use sha1::{Digest, Sha1};

pub fn settings() -> SchemaBuilder {
    SchemaBuilder::new("A service that keeps its objects in files.")
        .attr("region", string().default("home").validator(matches("^[a-z]+$")))
        .attr("token", string().optional().sensitive())
}

pub fn digest(script: &str) -> String {
    hex::encode(Sha1::digest(script))
}

fn named(description: &str) -> SchemaBuilder {
    SchemaBuilder::new(description)
        .attr("id", string().computed().modifier(UseStateForUnknown))
        .attr("name", string().required())
}

pub fn thing() -> SchemaBuilder {
    part(2)
        .attr("label", string().computed().description("The plan hook derives it from `name`."))
        .attr("blocks", object_list(named("Written only as blocks.")).blocks_only())
        .attr("items", object_list(named("Written only with `=`.")).optional().attribute_only())
}

/// Every feature of a schema, and `depth` more levels of the same in each kind of nesting.
fn part(depth: usize) -> SchemaBuilder {
    let shrinks = |old: &Value, new: &Value| {
        old.as_i64().zip(new.as_i64()).is_some_and(|(old, new)| new < old)
    };
    let same_letters = |old: &Value, new: &Value| {
        old.as_str().zip(new.as_str()).is_some_and(|(old, new)| old.eq_ignore_ascii_case(new))
    };
    let part_without_nesting = named("A part with every feature.")
        .attr("note", string().optional())
        .attr("etag", string().computed().description("Every write changes it."))
        .attr("zone", string().optional().computed())
        .attr("kind", string().optional().modifier(RequiresReplace))
        .attr(
            "size",
            integer()
                .default(2)
                .validator(between(1, 64))
                .modifier(RequiresReplaceIf::new("It cannot shrink.", shrinks)),
        )
        .attr("script", string().optional().state_func(digest))
        .attr("host", string().optional().equal_if("Case does not matter.", same_letters))
        .attr("legacy", string().optional().deprecated("use `note`"))
        .attr("user", string().optional())
        .attr("password", string().optional().sensitive().validator(length(8..)))
        .attr(
            "colours",
            list(Type::STRING)
                .optional()
                .validator(size(..=2))
                .validator(each(one_of(["red", "blue"]))),
        )
        .attr("low", integer().optional())
        .attr("high", integer().optional())
        .attr(
            "boot",
            object(pair(["image", "snapshot"]).rule(exactly_one_of(["image", "snapshot"])))
                .optional(),
        )
        .attr("address", object(pair(["v4", "v6"]).rule(at_least_one_of(["v4", "v6"]))).optional())
        .rule(also_requires("user", ["password"]))
        .rule(conflicts_with("script", ["boot.snapshot"]))
        .rule(rule::custom(["low", "high"], "must be in rising order", rising));
    let Some(depth) = depth.checked_sub(1) else { return part_without_nesting };
    part_without_nesting
        .attr("one", object(part(depth)).optional())
        .attr("list", object_list(part(depth)).optional())
        .attr("set", object_set(part(depth)).optional())
        .attr("map", object_map(part(depth)).optional())
}

fn pair([first, second]: [&str; 2]) -> SchemaBuilder {
    SchemaBuilder::new("Two choices.")
        .attr(first, string().optional())
        .attr(second, string().optional())
}

fn rising(values: &[Value]) -> Result<(), String> {
    match (values[0].as_i64(), values[1].as_i64()) {
        (Some(low), Some(high)) if low > high => Err(format!("{low} is above {high}")),
        _ => Ok(()),
    }
}

/// Version 0 had `size = "2G"`, and version 1 had `gigabytes = 2`.
pub fn disk() -> SchemaBuilder {
    let capacity = SchemaBuilder::new("Its size.").attr("megabytes", integer().required());
    named("A type whose schema has changed twice.")
        .attr("capacity", object(capacity).required().modifier(RequiresReplace))
        .version(2)
        .upgrader(0, parse_size)
        .upgrader(1, nest_capacity)
}

fn parse_size(disk: &mut StoredAttributes) -> Result<()> {
    let size = disk.remove("size");
    let digits = size.as_ref().and_then(|size| size.as_str()?.strip_suffix('G'));
    let digits = digits.ok_or_else(|| Diagnostic::error("The stored size has no unit"))?;
    disk.insert("gigabytes".into(), digits.parse::<i64>()?.into());
    Ok(())
}

fn nest_capacity(disk: &mut StoredAttributes) -> Result<()> {
    let gigabytes = disk.remove("gigabytes").and_then(|it| it.as_i64()).unwrap_or_default();
    disk.insert("capacity".into(), Value::object([("megabytes", (gigabytes * 1024).into())]));
    Ok(())
}

pub fn relic() -> SchemaBuilder {
    named("A type that is on its way out.")
        .attr("password", string().optional().sensitive())
        .attr("grants", object_map(pair(["read", "write"])).blocks_only())
        .deprecated("use `lab_thing`")
}

pub fn lookup() -> SchemaBuilder {
    SchemaBuilder::new("Finds an object by its id.")
        .attr("id", string().required().validator(matches("^id-")))
        .attr("name", string().computed())
        .attr("region", string().computed())
        .attr("password", string().computed().sensitive())
}
