//! `hashicorp/time`.

mod functions;
mod moment;
mod sleep;
mod stamps;

use esker_provider::{Attr, Object, Provider, RequiresReplace, Result, Type, Value, map};

use crate::logical::InState;

pub(crate) fn provider() -> Provider {
    crate::builder("hashicorp/time")
        .replacing_binary("0.14.0")
        .resource::<InState<stamps::Offset>>("time_offset")
        .resource::<InState<stamps::Rotating>>("time_rotating")
        .resource::<sleep::Sleep>("time_sleep")
        .resource::<InState<stamps::Static>>("time_static")
        .function("duration_parse", Type::STRING, functions::duration_parse)
        .function("rfc3339_parse", Type::STRING, functions::rfc3339_parse)
        .function("unix_timestamp_parse", Type::NUMBER, functions::unix_timestamp_parse)
        .build()
}

fn triggers() -> Attr {
    let was_imported = |old: &Value, new: &Value| new.is_null() && old.items().is_empty();
    map(Type::STRING)
        .optional()
        .modifier(RequiresReplace)
        .equal_if("An empty map, which an import stores, is treated as unset.", was_imported)
        .description("Arbitrary values.")
}

/// The original imports `triggers` as an empty map, not as null.
fn with_imported_triggers(blank: Object) -> Result<Object> {
    blank.with("triggers", Value::map(Type::STRING, Vec::<(&str, Value)>::new()))
}

/// The arguments that the parts of an imported id give. `None` unless there is a part for each
/// name, each is empty or readable, and not all are empty.
fn imported(
    blank: Object,
    names: &[&str],
    parts: &[&str],
    read: impl Fn(&str) -> Option<Value>,
) -> Result<Option<Object>> {
    let given = names.iter().zip(parts).filter(|(_, part)| !part.is_empty());
    let given: Option<Vec<_>> = given.map(|(name, part)| Some((*name, read(part)?))).collect();
    let given = given.filter(|given| !given.is_empty() && names.len() == parts.len());
    let blank = with_imported_triggers(blank)?;
    let fill = |given: Vec<(&str, Value)>| {
        given.into_iter().try_fold(blank, |object, (name, value)| object.with(name, value))
    };
    given.map(fill).transpose()
}
