//! Conversion between types alone, for values that are null or unknown.

use super::{ConvertError, unify};
use crate::{Step, Type, TypeKind};

/// The type that a value of type `from` has once converted to `to`: that is `to`, with each `any`
/// decided where `from` allows. Converting the value itself can still fail, as `"x"` to a number.
pub fn converted_type(from: Type, to: Type) -> Result<Type, ConvertError> {
    use TypeKind::{Bool, Dynamic, List, Map, Number, Object, Set, String, Tuple};
    if from == to || to.is_dynamic() {
        return Ok(from);
    }
    let children = match (from.kind(), to.kind()) {
        (Dynamic, _) | (Bool | Number, String) | (String, Bool | Number) => {
            return Ok(to.without_optional());
        }
        (List(_) | Set(_) | Tuple(_), List(element) | Set(element))
        | (Map(_) | Object(_), Map(element)) => {
            vec![element_type(from.children(), element)?]
        }
        (Tuple(sources), Tuple(targets)) if sources.len() == targets.len() => {
            let pairs = sources.iter().zip(targets).enumerate();
            let converted = pairs.map(|(at, (source, target))| {
                converted_type(*source, *target).map_err(|error| error.within(Step::Index(at)))
            });
            converted.collect::<Result<_, _>>()?
        }
        (Object(_) | Map(_), Object(object)) => {
            let converted = object.iter().enumerate().map(|(at, (name, target))| {
                let source = from.element().or_else(|| from.as_object()?.get(name));
                match source.map(|source| converted_type(source, target)) {
                    Some(Ok(converted)) => Ok(converted),
                    // A map need not hold an optional attribute that it could not give.
                    Some(Err(error)) if !object.is_optional(at) || from.element().is_none() => {
                        Err(error.within(Step::Attr(name.clone())))
                    }
                    None if !object.is_optional(at) => Err(ConvertError::missing(name)),
                    _ => Ok(target.without_optional()),
                }
            });
            converted.collect::<Result<_, _>>()?
        }
        _ => return Err(ConvertError::mismatch(from, to)),
    };
    Ok(to.with_children(&children))
}

/// The one element type that `sources` give when each is converted to `target`.
pub(super) fn element_type(sources: &[Type], target: Type) -> Result<Type, ConvertError> {
    let converted = sources.iter().map(|source| converted_type(*source, target));
    let converted: Vec<Type> = converted.collect::<Result<_, _>>()?;
    if converted.is_empty() {
        return Ok(target.without_optional());
    }
    unify(&converted).ok_or_else(ConvertError::mixed)
}
