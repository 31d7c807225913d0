//! Questions about a collection, and picking one value out of several.

use esker_value::{Bound, Found, Number, Refinement, Type, TypeKind, Value, View, convert, unify};

use super::{element_type, require_ordered, require_sequence};
use crate::call::{Bools, Fault, Library, Loose, Raw, Rest, Result, Shallow};
use crate::string::character_count;

pub fn register(library: &mut Library) {
    library.add("alltrue", &["list"], alltrue);
    library.add("anytrue", &["list"], anytrue);
    library.add("coalesce", &["values"], coalesce);
    library.add("coalescelist", &["lists"], coalescelist).quick();
    library.add("contains", &["list", "value"], contains).quick();
    library.add("element", &["list", "index"], element).typed(type_of_element).maybe_null().quick();
    library.add("index", &["list", "value"], index).quick();
    library.add("length", &["value"], length).quick();
    library
        .add("one", &["list"], one)
        .typed(|arguments| type_of_one(&arguments[0]))
        .maybe_null()
        .quick();
}

fn length(Raw(value): Raw) -> Result {
    let length = match (value.view(), value.ty().kind()) {
        (View::Null, _) => return Err(Fault::new("`value` must not be null").at(0)),
        (_, TypeKind::Bool | TypeKind::Number) => {
            return Err(Fault::wrong_type("a string or a collection", value.ty()).at(0));
        }
        (_, TypeKind::Dynamic) => Value::unknown(Type::NUMBER),
        (_, TypeKind::Tuple(_) | TypeKind::Object(_)) => value.ty().children().len().into(),
        (View::String(text), _) => character_count(text).into(),
        (_, TypeKind::String) => count_between(character_count(&value.refinement().prefix), None),
        _ => {
            let known = value.refinement();
            count_between(known.min_length, known.max_length)
        }
    };
    Ok(length.with_marks(value.marks()))
}

fn count_between(least: usize, most: Option<usize>) -> Value {
    let bound = |count: usize| Bound { number: Number::from(count), inclusive: true };
    let range =
        Refinement { min: Some(bound(least)), max: most.map(bound), ..Refinement::not_null() };
    Value::refined(Type::NUMBER, range)
}

/// Stops at the first element that is not true, even if that is unknown, as OpenTofu does.
fn alltrue(Bools(list): Bools) -> Option<bool> {
    match list.items().iter().find(|item| item.as_bool() != Some(true)) {
        Some(item) => (!item.is_unknown()).then_some(false),
        None => Some(true),
    }
}

fn anytrue(Bools(list): Bools) -> Option<bool> {
    let found = list.items().iter().any(|item| item.as_bool() == Some(true));
    (found || !list.has_unknown()).then_some(found)
}

fn coalesce(Rest(values): Rest<Loose, 1>) -> Result {
    let types: Vec<Type> = values.iter().map(|Loose(value)| value.ty()).collect();
    let ty = unify(&types).ok_or_else(|| Fault::new("all arguments must have the same type"))?;
    for (at, Loose(value)) in values.iter().enumerate() {
        let value = convert(value, ty).map_err(|error| Fault::from(error).at(at))?;
        if value.is_unknown() {
            return Ok(Value::unknown(ty));
        }
        let is_empty = value.is_null() || (ty == Type::STRING && value.as_str() == Some(""));
        if !is_empty {
            return Ok(value);
        }
    }
    Err(Fault::new("every argument is null or an empty string"))
}

fn coalescelist(Rest(lists): Rest<Loose, 1>) -> Result {
    for (at, Loose(list)) in lists.iter().take_while(|Loose(list)| !list.is_unknown()).enumerate() {
        require_ordered(list, at)?;
    }
    match lists.into_iter().find(|Loose(list)| list.is_unknown() || !list.items().is_empty()) {
        Some(Loose(list)) if list.is_unknown() => Ok(Value::UNKNOWN),
        Some(Loose(list)) => Ok(list),
        None => Err(Fault::new("every list is null or empty")),
    }
}

fn contains(list: Value, value: Value) -> Result<Option<bool>> {
    require_sequence(&list, 0)?;
    let Found { equal, undecided } = list.find(&value);
    Ok((equal.is_some() || undecided.is_none()).then_some(equal.is_some()))
}

fn index(list: Value, value: Value) -> Result<Option<usize>> {
    require_ordered(&list, 0)?;
    match list.find(&value) {
        Found { equal: Some(at), undecided } => {
            Ok(undecided.is_none_or(|it| at < it).then_some(at))
        }
        Found { undecided: Some(_), .. } => Ok(None),
        _ => Err(Fault::new("the value is not in the list").at(1)),
    }
}

fn element(Shallow(list): Shallow, index: i64) -> Result {
    require_ordered(&list, 0)?;
    wrapping_get(list.items(), index).cloned()
}

fn type_of_element(arguments: &[Value]) -> Result<Type> {
    let list = &arguments[0];
    require_ordered(list, 0)?;
    match (list.ty().kind(), arguments[1].as_i64()) {
        (TypeKind::Tuple(types), Some(index)) => wrapping_get(types, index).copied(),
        _ => Ok(element_type(list.ty())),
    }
}

fn wrapping_get<T>(items: &[T], index: i64) -> Result<&T> {
    let at = index.checked_rem_euclid(items.len() as i64);
    at.map(|at| &items[at as usize]).ok_or_else(|| Fault::new("the list is empty").at(0))
}

fn one(list: Value) -> Result {
    let ty = type_of_one(&list)?;
    match list.known_length() {
        None => Ok(Value::unknown(ty)),
        Some(0) => Ok(Value::null(ty)),
        Some(1) => Ok(list.items()[0].clone()),
        Some(_) => Err(more_than_one()),
    }
}

fn type_of_one(list: &Value) -> Result<Type> {
    require_sequence(list, 0)?;
    match list.ty().children() {
        [] => Ok(Type::DYNAMIC),
        [only] => Ok(*only),
        _ => Err(more_than_one()),
    }
}

fn more_than_one() -> Fault {
    Fault::new("there is more than one element").at(0)
}
