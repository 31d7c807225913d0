//! Functions of lists, sets and maps.

mod maps;
mod search;
mod sequences;
mod sets;

use esker_value::{Type, TypeKind, Value, convert};

use crate::call::{Fault, Library, Result};

pub fn register(library: &mut Library) {
    maps::register(library);
    search::register(library);
    sequences::register(library);
    sets::register(library);
}

pub fn is_sequence(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::List(_) | TypeKind::Set(_) | TypeKind::Tuple(_))
}

fn is_list(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::List(_))
}

fn is_set(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Set(_))
}

pub fn require_sequence(value: &Value, position: usize) -> Result<()> {
    if is_sequence(value.ty()) {
        return Ok(());
    }
    Err(Fault::wrong_type("a list, a set or a tuple", value.ty()).at(position))
}

/// Requires a list or a tuple.
fn require_ordered(value: &Value, position: usize) -> Result<()> {
    match value.ty().kind() {
        TypeKind::List(_) | TypeKind::Tuple(_) => Ok(()),
        TypeKind::Set(_) => {
            Err(Fault::new("a set has no order; convert it to a list with `tolist`").at(position))
        }
        _ => Err(Fault::wrong_type("a list or a tuple", value.ty()).at(position)),
    }
}

pub fn require_mapping(value: &Value, position: usize) -> Result<()> {
    match value.ty().kind() {
        TypeKind::Map(_) | TypeKind::Object(_) => Ok(()),
        _ => Err(Fault::wrong_type("a map or an object", value.ty()).at(position)),
    }
}

/// The type of a collection's elements, or `any` for a tuple or an object.
fn element_type(ty: Type) -> Type {
    ty.element().unwrap_or(Type::DYNAMIC)
}

/// A list or a set of type `ty`, in which the items decide whatever `ty` leaves open.
fn collect(ty: Type, items: Vec<Value>) -> Result {
    let element = items.first().map_or(element_type(ty), Value::ty);
    if items.iter().any(|item| item.ty() != element) {
        return Ok(convert(&Value::tuple(items), ty)?);
    }
    Ok(if is_set(ty) { Value::set(element, items) } else { Value::list(element, items) })
}

/// A tuple if `source` is a tuple or an object, and otherwise a list of its element type.
fn sequence_like(source: &Value, items: impl IntoIterator<Item = Value>) -> Value {
    match source.ty().element() {
        Some(element) => Value::list(element, items),
        None => Value::tuple(items),
    }
}

/// The type that `sequence_like` gives, where a tuple's elements would be `elements`.
fn sequence_type_like(source: &Value, elements: &[Type]) -> Type {
    source.ty().element().map_or_else(|| Type::tuple(elements), Type::list)
}
