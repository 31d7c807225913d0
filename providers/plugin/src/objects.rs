//! Walking the objects of a value beside its schema.

use esker_value::schema::{Attribute, Block, Nesting};
use esker_value::{Path, Value};

pub static NULL: Value = Value::NULL;

/// An attribute of an object that may be null or unknown, and then has none.
pub fn member(object: &Value, at: usize) -> &Value {
    object.items().get(at).unwrap_or(&NULL)
}

pub fn is_present(value: &Value) -> bool {
    !value.is_null() && !value.is_unknown()
}

/// Changes each attribute at any depth, outer ones first.
pub fn map(block: &Block, object: &Value, change: &impl Fn(&Attribute, &Value) -> Value) -> Value {
    let items = block.iter().zip(object.items()).map(|((_, attribute), item)| {
        let item = change(attribute, item);
        let Some(nested) = attribute.nested() else { return item };
        let objects = nested.objects(&item).iter().map(|it| map(&nested.block, it, change));
        nested.with_objects(&item, objects.collect())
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
        for (at, inner) in nested.objects(item).iter().enumerate() {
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
