//! Walking the objects of a value beside its schema.

use esker_value::schema::{Attribute, Block, Nested, Nesting};
use esker_value::{Path, Value};

pub static NULL: Value = Value::NULL;

/// An attribute of an object that may be null or unknown, and then has none.
pub fn member(object: &Value, at: usize) -> &Value {
    object.items().get(at).unwrap_or(&NULL)
}

pub fn is_present(value: &Value) -> bool {
    !value.is_null() && !value.is_unknown()
}

/// The objects that a nested value holds.
pub fn within<'a>(nested: &Nested, value: &'a Value) -> &'a [Value] {
    match nested.nesting {
        Nesting::Single if is_present(value) => std::slice::from_ref(value),
        _ => value.items(),
    }
}

/// The nested value, around other objects.
pub fn with_objects(nested: &Nested, value: &Value, mut objects: Vec<Value>) -> Value {
    if nested.nesting == Nesting::Single {
        return objects.pop().unwrap_or_else(|| value.clone());
    }
    // Where the schema says `any`, the objects may have come to differ in type.
    match (objects.windows(2).all(|pair| pair[0].ty() == pair[1].ty()), value.as_fields()) {
        (true, _) => value.with_items(objects),
        (false, Some(fields)) => Value::object(fields.keys().iter().zip(objects)),
        (false, None) => Value::tuple(objects),
    }
}

/// Changes each attribute at any depth, outer ones first.
pub fn map(block: &Block, object: &Value, change: &impl Fn(&Attribute, &Value) -> Value) -> Value {
    let items = block.iter().zip(object.items()).map(|((_, attribute), item)| {
        let item = change(attribute, item);
        let Some(nested) = attribute.nested() else { return item };
        let objects = within(nested, &item).iter().map(|it| map(&nested.block, it, change));
        with_objects(nested, &item, objects.collect())
    });
    object.with_items(items.collect())
}

/// Visits each attribute at any depth. A path stops at a set, and at a secret.
pub fn visit(
    block: &Block,
    object: &Value,
    (path, is_closed): (&Path, bool),
    each: &mut impl FnMut(&Path, &Attribute, &Value),
) {
    for ((name, attribute), item) in block.iter().zip(object.items()) {
        let path = if is_closed { path.clone() } else { path.attr(name) };
        each(&path, attribute, item);
        let Some(nested) = attribute.nested() else { continue };
        let is_closed = is_closed || nested.nesting == Nesting::Set || item.marks().is_secret();
        for (at, inner) in within(nested, item).iter().enumerate() {
            let has_step = !is_closed && nested.nesting != Nesting::Single;
            let path = if has_step { path.join(item.step_to(at)) } else { path.clone() };
            visit(&nested.block, inner, (&path, is_closed), each);
        }
    }
}

/// The older SDK reads no blocks as null, which a configuration never gives.
pub fn without_null_blocks(block: &Block, object: &Value) -> Value {
    map(block, object, &|attribute, value| match value.is_null() && !attribute.ty().is_dynamic() {
        true => attribute.absent(),
        false => value.clone(),
    })
}

/// What must never be stored is taken out, whatever the provider gives.
pub fn without_write_only(block: &Block, object: &Value) -> Value {
    map(block, object, &|attribute, value| match attribute.write_only {
        true => Value::null(attribute.ty()),
        false => value.clone(),
    })
}
